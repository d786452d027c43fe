"""The vector kernels other than convolutions, against the portable ones."""

import subprocess
from itertools import compress

import numpy as np
import pytest
from kernel_calls import Bench
from operator_calls import MAKERS, assert_agree, seeded
from raw_calls import Call
from support import need_program

from npu_mlir.emitters.c.source import Source, source_file
from npu_mlir.files import joined
from npu_mlir.passes.commands.choose_kernels import ChooseKernels
from npu_mlir.passes.commands.pack_weights import PackWeights
from npu_mlir.program import Program
from npu_mlir.runtime import native
from npu_mlir.runtime import parameters as p

CASES = 60
MAIN = """#include <stdio.h>
int main(void) {
    static net_model model;
    if (!fread(&model, sizeof model, 1, stdin)) return 1;
    net_run(&model);
    return !fwrite(&model, sizeof model, 1, stdout);
}
"""


@pytest.fixture
def run_on(monkeypatch):
    """The arena after a call, and whether a vector kernel took it."""

    def run(variant, bench, call):
        monkeypatch.setenv("NPU_MLIR_ISA", variant)
        engine = bench.engine(call)
        return bench.run(engine), engine.vector_call(0) is not None

    return run


@pytest.fixture
def variants():
    if not (found := [name for name in native.variants() if name != native.PORTABLE]):
        pytest.skip("this processor has no vector kernels")
    return found


@pytest.mark.parametrize("kernel", MAKERS)
def test_seeded_calls(run_on, variants, kernel):
    taken = 0
    for seed in range(CASES):
        bench, call = seeded(kernel, seed)
        expected, _ = run_on(native.PORTABLE, bench, call)
        for variant in variants:
            actual, is_vector = run_on(variant, bench, call)
            assert_agree([call], actual, expected)
            taken += is_vector
    assert taken > 0.75 * CASES * len(variants)


@pytest.mark.parametrize("kernel", MAKERS)
def test_threads_give_the_same_bytes(kernel):
    for seed in range(8):
        bench, call = seeded(kernel, seed, scale=9)
        engine = bench.engine(call)
        np.testing.assert_array_equal(bench.run(engine, 3), bench.run(engine), str(call))


def flat_map(bench, kernel, values, result, **fields):
    size, kinds = len(values), [p.TYPES.index(np.dtype(t)) for t in (values.dtype, result)]
    x, y = (p.Tensor(kind, 1, 1, size, 0, 0, 1) for kind in kinds)
    x_at, y_at = bench.place(values), bench.place(np.zeros(size, result))
    return Call(kernel, p.Map(x, y, **fields), y_at, (x_at,), range(1), range(size))


@pytest.mark.parametrize("ties_away", [0, 1])
def test_quantize_next_to_every_tie(run_on, variants, ties_away):
    """The vector kernel does not divide, and must still round as the quotient does."""
    for seed in range(8):
        bench = Bench(np.random.default_rng(seed))
        scale = np.float32([1 / 255, 2 - 2**-23, *np.exp(bench.rng.uniform(-40, 40, 6))][seed])
        ties = np.arange(-32768.5, 32768, dtype="float32") * scale
        near = (ties.view("int32")[:, None] + np.arange(-2, 3, dtype="int32")).view("float32")
        values = np.append(near, np.float32([np.nan, np.inf, -np.inf, 3e38, 1e-44, -0.0]))
        fields = {"function": ties_away, "scale": scale, "bounds": p.Bounds(-32768, 32767)}
        call = flat_map(bench, "quantize", values, "int16", **fields)
        expected, _ = run_on(native.PORTABLE, bench, call)
        for variant in variants:
            actual, is_vector = run_on(variant, bench, call)
            assert is_vector
            np.testing.assert_array_equal(actual, expected)


def test_a_cast_wraps_around(run_on, variants):
    bench, values = Bench(np.random.default_rng(0)), np.arange(-400, 400, dtype="int16")
    call = flat_map(bench, "requantize", values, "int8", bounds=p.Bounds(-(2**31), 2**31 - 1))
    for variant in variants:
        arena, _ = run_on(variant, bench, call)
        np.testing.assert_array_equal(
            arena[call.output.offset :].view("int8"), values.astype("int8")
        )


def test_emitted_c_gives_the_native_bytes(variants, tmp_path, monkeypatch):
    """With flags that let the compiler fuse a product and a sum. No call has scratch."""
    monkeypatch.setenv("NPU_MLIR_ISA", variants[0])
    bench = Bench(np.random.default_rng(0))
    calls = [make(bench, kernel, 1) for kernel, make in MAKERS.items() for _ in range(6)]
    ChooseKernels().run((program := bench.program(*calls)).function)
    kept = [bool(op.call.variant) for op in program.commands]
    assert {op.call.kernel for op in compress(program.commands, kept)} >= {*MAKERS} - {"attention"}
    PackWeights().run(program.function)
    program = Program(program.function)
    program.run = list(compress(program.commands, kept))
    model = f"typedef struct {{ _Alignas(8) unsigned char bytes[{len(bench.arena)}]; }} net_model;"
    (tmp_path / "net.h").write_text(model)
    source = joined(source_file({"net.h": Source("net", program)})).decode() + MAIN
    command = [need_program("cc"), "-std=gnu11", "-O2", "-Wall", "-Wextra", "-Werror", "-xc", "-"]
    subprocess.run([*command, "-o", "net"], input=source.encode(), cwd=tmp_path, check=True)
    result = subprocess.run([tmp_path / "net"], input=bench.arena, capture_output=True, check=True)
    expected = bench.run(bench.engine(*compress(calls, kept)))
    assert_agree(calls, np.frombuffer(result.stdout, np.uint8), expected, rounded=())
