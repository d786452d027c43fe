"""Functions that a deploy graph's format may lack."""

import numpy as np
import pytest
from ascend_support import run_onnx, run_pb

import npu_mlir

X = np.concatenate([np.geomspace(1e-9, 8, 40), -np.geomspace(1e-9, 0.9, 40)]).astype("f4")


def model_of(function):
    g = npu_mlir.Graph()
    g.output("y", g.op(function, g.input("x", X.shape)))
    return npu_mlir.compile(g)


@pytest.mark.parametrize("kind", ["ascend-onnx", "ascend-pb"])
@pytest.mark.parametrize("function", ["Log1p", "Expm1", "Erfc", "RoundToHalf"])
def test_a_function_keeps_its_digits(function, kind, tmp_path):
    model = model_of(function)
    (path,) = model.emit(kind, tmp_path / "deploy")
    (theirs,) = run_pb(path, {"x": X}, ["y"]) if kind == "ascend-pb" else run_onnx(path, {"x": X})
    np.testing.assert_allclose(theirs, model.run({"x": X})["y"], rtol=1e-4)


@pytest.mark.parametrize("kind", ["ascend-onnx", "ascend-pb"])
def test_bfloat16_is_refused(kind, tmp_path):
    with pytest.raises(npu_mlir.CompileError, match="cannot go into a deploy graph"):
        model_of("RoundToBfloat16").emit(kind, tmp_path / "deploy")
