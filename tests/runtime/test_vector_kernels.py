"""Every vector variant that this processor can run, against the portable kernels."""

import numpy as np
import pytest
from kernel_calls import MAKERS, Bench, random_product

from npu_mlir.diagnostics import CompileError
from npu_mlir.numerics.fixed_point import Alignment
from npu_mlir.runtime import native
from npu_mlir.runtime.commands import Call
from npu_mlir.runtime.parameters import Binary, Bounds, Tensor

CASES = 300
TOLERANCES = {"conv_real": 1e-3, "depthwise_real": 1e-5, "softmax_real": 1e-6}


@pytest.fixture(params=["avx2", "avx512_vnni"])
def compare(request, monkeypatch):
    """Runs a call on a variant and portably. Returns whether the variant took it."""
    if request.param not in native.variants():
        pytest.skip(f"this processor has no {request.param}")

    def run(bench, call):
        monkeypatch.setenv("NPU_MLIR_ISA", "portable")
        expected = bench.run(bench.engine(call))
        monkeypatch.setenv("NPU_MLIR_ISA", request.param)
        engine = bench.engine(call)
        actual = bench.run(engine)
        if tolerance := TOLERANCES.get(call.kernel):
            floats = actual.view("f4"), expected.view("f4")
            np.testing.assert_allclose(*floats, 0, tolerance, err_msg=str(call))
        else:
            np.testing.assert_array_equal(actual, expected, str(call))
        return engine.vector_call(0) is not None

    return run


@pytest.mark.parametrize("kernel", MAKERS)
def test_seeded_calls(compare, kernel):
    taken = 0
    for seed in range(CASES):
        bench = Bench(np.random.default_rng(seed))
        taken += compare(bench, MAKERS[kernel](bench, kernel))
    assert taken > 0.7 * CASES


@pytest.mark.parametrize("kernel", ["conv_int", "conv_real"])
@pytest.mark.parametrize(
    ("geometry", "size"),
    [((3, 1, 1), (7, 9)), ((3, 1, 1), (12, 30)), ((1, 1, 1), (1, 1))],
    ids=["odd winograd", "wide winograd", "dense"],
)
def test_special_shapes(compare, kernel, geometry, size):
    benches = [Bench(np.random.default_rng(seed)) for seed in range(CASES // 4)]
    calls = [random_product(bench, kernel, 1, geometry, size) for bench in benches]
    assert sum(map(compare, benches, calls)) > 0.9 * len(calls)


def test_sums_of_every_pair_of_bytes(compare):
    """The estimate in floats must notice each pair that it could round wrongly."""
    for seed in range(100):
        bench = Bench(np.random.default_rng(seed))
        lhs, rhs = (Tensor(0, 1, 1, 1 << 16, 0, 0, 1, 0, int(z)) for z in bench.values("int8", 2))
        inputs = tuple(bench.place(side) for side in np.indices((256, 256)).astype("int8"))
        output, at = bench.tensor("int8", 1, 1, 1 << 16)
        add = Binary(lhs, rhs, output, seed % 2, bench.alignment(False), Bounds(-128, 127))
        assert compare(bench, Call("binary_int", add, at, inputs, range(1), range(1 << 16)))


def test_int16_sums_that_cancel(compare):
    """Large terms with a small sum are where the estimate is least sure."""
    for seed in range(40):
        bench, count = Bench(np.random.default_rng(seed)), 1 << 16
        scales = bench.rng.uniform(0.2, 0.9), 1.0, bench.rng.uniform(0.5, 3)
        x = bench.values("int16", count) >> bench.pick(0, 5, 7)
        y = (bench.values("int8", count) - x * scales[0]).astype("int16")
        wide, inputs = Tensor(2, 1, 1, count, 0, 0, 1), (bench.place(x), bench.place(y))
        output, at = bench.tensor("int8", 1, 1, count)
        add = Binary(wide, wide, output, 0, Alignment.of(15, *scales), Bounds(-128, 127))
        assert compare(bench, Call("binary_int", add, at, inputs, range(1), range(count)))


def test_unknown_variant(monkeypatch):
    monkeypatch.setenv("NPU_MLIR_ISA", "mmx")
    with pytest.raises(CompileError, match=r"NPU_MLIR_ISA is 'mmx'.*portable"):
        native.chosen_variant()
