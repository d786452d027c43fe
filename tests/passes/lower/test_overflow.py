"""Sums that would pass 32 bits, judged by ONNX Runtime."""

import numpy as np
import pytest
from formula import Formula
from support import sqnr

import npu_mlir

DEPTH = 150_000
X = np.random.default_rng(0).uniform(0.5, 1, (1, 2, DEPTH)).astype(np.float32)
WEIGHTS = np.random.default_rng(1).uniform(0.5, 1, (DEPTH, 2)) / DEPTH


def compiled(folder, formula, x=X, **options):
    f = Formula()
    path, expected = f.judged(folder, {"x": x}, [f.Identity(formula(f), name="y")])
    model = npu_mlir.compile(path, **options)
    for engine in ("reference", "native"):
        assert sqnr(expected["y"], model.run({"x": x}, engine)["y"]) > 35
    return [layer.precision for layer in model.layers if layer.macs]


@pytest.mark.parametrize("target", ["host", "portable"])
@pytest.mark.parametrize(
    "formula",
    [
        lambda f: f.MatMul(f.MatMul("x", f.Transpose("x", perm=[0, 2, 1])), np.eye(2)),
        lambda f: f.MatMul(f.MatMul("x", WEIGHTS), np.eye(2)),
    ],
)
def test_a_long_sum_is_widened(tmp_path, formula, target):
    options = {"calibration": X[None], "effort": "quick", "target": target}
    assert compiled(tmp_path, formula, **options) == ["int16", "int8"]


def test_weights_that_cancel_prove_32_bits_enough(tmp_path):
    weights = WEIGHTS * np.resize([1, 0, -0.2, 0], DEPTH)[:, None]
    options = {"calibration": X[None], "effort": "quick"}
    assert compiled(tmp_path, lambda f: f.MatMul("x", weights), **options) == ["int8"]


@pytest.mark.parametrize("kind", ["Mul", "MatMul"])
def test_int16_with_a_zero_point(tmp_path, kind):
    def formula(f):
        def rounded(x, *grid):
            return f.DequantizeLinear(f.QuantizeLinear(x, *grid), *grid)

        x = rounded("x", 1 / 65535, np.int16(-32768))
        other = x if kind == "Mul" else f.DequantizeLinear(np.eye(8, dtype="i1"), 0.5)
        return rounded(getattr(f, kind)(x, other), 1 / 32767, np.int16(0))

    compiled(tmp_path, formula, X[0, :, :8])
