"""Every vector variant that this processor can run, against the portable kernels."""

import numpy as np
import pytest
from kernel_calls import Bench, random_product

from npu_mlir.diagnostics import CompileError
from npu_mlir.runtime import native

CASES = 300


@pytest.fixture(params=["avx2", "avx512_vnni"])
def compare(request, monkeypatch):
    """Runs a call on a variant and portably. Returns whether the variant packed it."""
    if request.param not in native.variants():
        pytest.skip(f"this processor has no {request.param}")

    def run(bench, call, *, exact=True):
        monkeypatch.setenv("NPU_MLIR_ISA", "portable")
        expected = bench.run(bench.engine(call))
        monkeypatch.setenv("NPU_MLIR_ISA", request.param)
        engine = bench.engine(call)
        actual = bench.run(engine)
        if exact:
            np.testing.assert_array_equal(actual, expected, str(call))
        else:
            np.testing.assert_allclose(
                actual.view("f4"), expected.view("f4"), 0, 1e-3, True, str(call)
            )
        return engine.packed(0) is not None

    return run


@pytest.mark.parametrize("kernel", ["conv_int", "depthwise_int", "conv_real", "depthwise_real"])
def test_convolutions(compare, kernel):
    packed = 0
    for seed in range(CASES):
        bench = Bench(np.random.default_rng(seed))
        packed += compare(bench, random_product(bench, kernel), exact=kernel.endswith("int"))
    assert packed > 0.9 * CASES


def test_unknown_variant(monkeypatch):
    monkeypatch.setenv("NPU_MLIR_ISA", "mmx")
    with pytest.raises(CompileError, match=r"NPU_MLIR_ISA is 'mmx'.*portable"):
        native.chosen_variant()
