"""The AArch64 kernels under QEMU, against the reference engine."""

import subprocess
from pathlib import Path

import numpy as np
import pytest
from c_builds import functions
from kernel_calls import Bench, plain_convolution, random_product
from models import quantized_samples, worst_sqnr
from operator_calls import MAKERS, assert_agree
from support import need_program

import npu_mlir
from npu_mlir.runtime import sources
from npu_mlir.testing import random_inputs, random_module

PROCESSORS = [("max", ["neon_i8mm", "neon_dot"]), ("cortex-a76", ["neon_dot"]), ("cortex-a53", [])]


def compiled(module, precision):
    samples = random_inputs(module, 2)
    if precision == "fp32":
        return npu_mlir.compile(module), samples
    options = {"calibration": samples, "precision": precision, "effort": "quick"}
    model = npu_mlir.compile(module, integer_io=True, **options)
    return model, quantized_samples(model, samples)


@pytest.fixture(scope="module")
def aarch64_runtime(tmp_path_factory):
    """Built as a user might, with fast math."""
    program = tmp_path_factory.mktemp("aarch64") / "run_variants"
    files = [Path(__file__).with_name("run_variants.c"), *sources.FOLDER.glob("*.c")]
    flags = ["-std=c99", "-O1", "-ffast-math", "-static", "-pthread", f"-I{sources.FOLDER}"]
    subprocess.run(
        [need_program("aarch64-linux-gnu-gcc"), *flags, *files, "-o", program], check=True
    )
    return program


@pytest.mark.parametrize("precision", ["int8", "int16", "fp32"])
@pytest.mark.parametrize("seed", range(3))
def test_neon(aarch64_runtime, tmp_path, seed, precision):
    model, samples = compiled(random_module(seed, 10, size=20), precision)
    model.save(tmp_path / "m.npum")
    processor, variants = PROCESSORS[seed]
    command = [
        need_program("qemu-aarch64"),
        "-cpu",
        processor,
        aarch64_runtime,
        tmp_path / "m.npum",
    ]
    result = subprocess.run(
        command, input=samples[0]["x"].tobytes(), capture_output=True, check=True
    )
    assert result.stderr.decode().split() == [*variants, "neon", "portable"]
    expected = model.run(samples[0], engine="reference")
    record = np.dtype(
        [(name, tensor.dtype, tensor.shape) for name, tensor in model.outputs.items()]
    )
    for outputs in np.frombuffer(result.stdout, record, len(variants) + 2):
        actual = {name: outputs[name] for name in expected}
        assert worst_sqnr(expected, actual) >= (80 if precision == "fp32" else 150)


def test_neon_keeps_nan_infinities_and_subnormals(aarch64_runtime, tmp_path):
    model, x = functions("host")
    model.save(tmp_path / "m.npum")
    command = [need_program("qemu-aarch64"), "-cpu", "cortex-a76", aarch64_runtime, "m.npum"]
    output = subprocess.check_output(command, input=x.tobytes(), cwd=tmp_path)
    for actual in np.frombuffer(output, np.float32).reshape(3, -1):
        np.testing.assert_array_equal(actual, model.run({"x": x})["y"])


def on_each_variant(runtime, folder, bench, calls):
    """The arena after the calls: with i8mm, with the dot product, with plain Neon, and portably."""
    (folder / "m.npum").write_bytes(bench.file(*calls))
    command = [need_program("qemu-aarch64"), "-cpu", "max", runtime, "m.npum"]
    result = subprocess.run(command, input=bench.arena, cwd=folder, capture_output=True, check=True)
    arenas = np.frombuffer(result.stdout, np.uint8).reshape(4, -1)
    assert arenas[-1].tobytes() != bench.arena
    return arenas


@pytest.mark.parametrize(
    ("kernel", "geometry", "size"),
    [
        ("conv_int", None, None),
        ("conv_int", (3, 1, 1), (7, 12)),
        ("conv_int", (1, 1, 1), (1, 1)),
        ("depthwise_int", None, None),
        ("depthwise_int", (3, 1, 1), None),
        ("depthwise_int", (5, 2, 1), None),
    ],
)
def test_neon_convolutions(aarch64_runtime, tmp_path, kernel, geometry, size):
    bench = Bench(np.random.default_rng(0))
    calls = [random_product(bench, kernel, 1, geometry, size) for _ in range(60)]
    *arenas, portable = on_each_variant(aarch64_runtime, tmp_path, bench, calls)
    for arena in arenas:
        np.testing.assert_array_equal(arena, portable)


@pytest.mark.parametrize("least", [-127, -128])
def test_neon_at_the_largest_products(aarch64_runtime, tmp_path, least):
    """Plain Neon adds two products in int16, but not if that could overflow."""
    bench = Bench(np.random.default_rng(0))
    x, weights = bench.rng.choice([-128, 127], (3, 5, 24)), np.full((20, 1, 1, 24), least)
    weights[10:] = bench.rng.choice([least, 127], (10, 1, 1, 24))
    call = plain_convolution(bench, x, weights, np.zeros(20), np.full(20, 2.0**-4), "int16")
    *arenas, portable = on_each_variant(aarch64_runtime, tmp_path, bench, [call])
    for arena in arenas:
        np.testing.assert_array_equal(arena, portable)


@pytest.mark.parametrize("kernel", MAKERS)
def test_neon_operators(aarch64_runtime, tmp_path, kernel):
    bench = Bench(np.random.default_rng(0))
    calls = [MAKERS[kernel](bench, kernel, 1) for _ in range(25)]
    *arenas, portable = on_each_variant(aarch64_runtime, tmp_path, bench, calls)
    for arena in arenas:
        assert_agree(calls, arena, portable)
