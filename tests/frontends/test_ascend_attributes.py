"""The attributes of Ascend's ops, in both formats."""

import numpy as np
import onnx
import pytest
from onnx_models import model_of

import npu_mlir

X = np.float32([0.35, 0.85, -0.1, 0.25, -1.2, -1.75, -2.3, 1, 100, -100])


def as_onnx(folder, mode, offset):
    nodes = f"""
        q = AscendQuant<scale = 2.0, offset = 3.0, round_mode = "{mode}">(x)
        y = AscendAntiQuant<scale = 0.5, offset = {offset:f}>(q)
    """
    onnx.save(model_of(nodes, {"x": [10]}), path := folder / "m.onnx")
    return path


def as_tensorflow(folder, mode, offset):
    def node(name, kind, input, **values):
        attributes = (f'attr {{ key: "{k}" value {{ {v} }} }}' for k, v in values.items())
        return f'node {{ name: "{name}" op: "{kind}" input: [{input}] {" ".join(attributes)} }}'

    (path := folder / "m.pbtxt").write_text(
        node("x", "Placeholder", "", shape="shape { dim { size: 10 } }")
        + node("q", "AscendQuant", '"x"', scale="f: 2", offset="f: 3", round_mode=f's: "{mode}"')
        + node("y", "AscendAntiQuant", '"q"', scale="f: 0.5", offset=f"f: {offset}")
    )
    return path


@pytest.mark.parametrize("write", [as_onnx, as_tensorflow])
@pytest.mark.parametrize(
    ("mode", "rounded"), [("Floor", np.floor), ("Ceil", np.ceil), ("Trunc", np.trunc)]
)
def test_round_mode(write, mode, rounded, tmp_path):
    expected = (np.clip(rounded(X * 2 + 3), -128, 127) - 3) / 2
    actual = npu_mlir.compile(write(tmp_path, mode, 3)).run({"x": X})["y"]
    assert actual.tolist() == expected.tolist()


@pytest.mark.parametrize("write", [as_onnx, as_tensorflow])
@pytest.mark.parametrize(
    ("mode", "offset", "message"),
    [("Up", 3, "round_mode is 'Up'"), ("Round", 4, "offset 4 is not")],
)
def test_what_cannot_be_followed_is_refused(write, mode, offset, message, tmp_path):
    with pytest.raises(npu_mlir.CompileError, match=message):
        npu_mlir.compile(write(tmp_path, mode, offset))


def test_stored_integers_from_outside_lose_their_offset(tmp_path):
    nodes = "y = AscendAntiQuant<scale = 0.5, offset = 3.0>(x)"
    onnx.save(model_of(nodes, {"x": (onnx.TensorProto.INT8, [2])}), path := tmp_path / "m.onnx")
    assert npu_mlir.compile(path).run({"x": np.int8([-128, 4])})["y"].tolist() == [-65.5, 0.5]
