"""The thread pool: equal results at any count, through fork, and beside other models."""

import multiprocessing
import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
from kernel_calls import MAKERS, Bench, random_product
from raw_calls import Address, Call

import npu_mlir
from npu_mlir.runtime.parameters import Map, Tensor
from npu_mlir.testing import random_inputs, random_module


def large_convolution(seed):
    bench = Bench(np.random.default_rng(seed))
    call = random_product(bench, "conv_int", scale=5)
    output = call.parameters.output
    return bench, bench.engine(
        replace(call, rows=range(output.height), channels=range(output.channels))
    )


@pytest.mark.parametrize("kernel", MAKERS)
def test_any_count_gives_the_same_bytes(kernel):
    for seed in range(12):
        bench = Bench(np.random.default_rng(seed))
        scale = 3 if kernel.startswith("conv") else 8
        engine = bench.engine(MAKERS[kernel](bench, kernel, scale))
        expected = bench.run(engine)
        for threads in (2, 3, 7, 1):
            np.testing.assert_array_equal(bench.run(engine, threads), expected)


def test_winograd_floats_do_not_depend_on_the_split():
    for seed in range(20):
        bench = Bench(np.random.default_rng(seed))
        engine = bench.engine(random_product(bench, "conv_real", 3, (3, 1, 1)))
        np.testing.assert_array_equal(bench.run(engine, 5), bench.run(engine))


def test_an_output_over_its_input_is_not_split():
    bench = Bench(np.random.default_rng(0))
    rows, length = 64, 1 << 14
    values = bench.values("int8", (rows + 1, length))
    bench.place(values)
    tensor, size = Tensor(0, rows, 1, length, length, length, 1), rows * length
    below = (Address(length, size),)
    shift = Call("copy", Map(tensor, tensor), Address(0, size), below, range(rows), range(length))
    engine = bench.engine(shift)
    for _ in range(20):
        np.testing.assert_array_equal(bench.run(engine, 4)[:size].view("int8"), values[1:].ravel())


@pytest.mark.filterwarnings("ignore:.*fork")
def test_fork():
    bench, engine = large_convolution(1)
    expected = bench.run(engine, 3)

    def child():
        os._exit(int(not np.array_equal(bench.run(engine, 3), expected)))

    process = multiprocessing.get_context("fork").Process(target=child, daemon=True)
    process.start()
    process.join(60)
    assert process.exitcode == 0
    np.testing.assert_array_equal(bench.run(engine, 3), expected)


@pytest.mark.filterwarnings("ignore:.*fork")
def test_fork_while_another_thread_runs_the_model():
    module = random_module(0, 3)
    model, (feed,) = npu_mlir.compile(module), random_inputs(module, 1)
    model.run(feed)
    process = multiprocessing.get_context("fork").Process(
        target=model.run, args=[feed], daemon=True
    )
    with model._lock:
        process.start()
    process.join(60)
    assert process.exitcode == 0


def test_concurrent_models():
    def agrees(seed):
        bench, engine = large_convolution(seed)
        expected = bench.run(engine)
        return all(np.array_equal(bench.run(engine, 2), expected) for _ in range(10))

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(agrees, range(4)))


@pytest.mark.skipif(not os.path.isdir("/proc/self/task"), reason="counts threads through /proc")
def test_threads_start_on_demand_and_end_with_the_model():
    bench, engine = large_convolution(1)
    before = set(os.listdir("/proc/self/task"))
    bench.run(engine, 4)
    started = set(os.listdir("/proc/self/task")) - before
    assert len(started) == 3
    del engine
    bench.run(large_convolution(1)[1])  # the kernel lists a joined thread for a moment longer
    assert not started & set(os.listdir("/proc/self/task"))
