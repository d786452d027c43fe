"""What older versions of the dependencies get wrong. .ci/minimums-check runs it on the oldest."""

import numpy as np
import pytest
from models import quantized_samples
from onnx import TensorProto, helper

import npu_mlir
from npu_mlir.testing import random_inputs, random_module


@pytest.mark.parametrize("raw", [True, False])
@pytest.mark.parametrize(
    ("code", "bits"),
    [(TensorProto.BFLOAT16, [0x3F80, 0xC020]), (TensorProto.FLOAT16, [0x3C00, 0xC100])],
)
def test_onnx_reads_16_bit_floats(tmp_path, code, bits, raw):
    stored = {"raw_data": np.array(bits, "<u2").tobytes()} if raw else {"int32_data": bits}
    nodes = [
        helper.make_node("Cast", ["narrow"], ["wide"], to=TensorProto.FLOAT),
        helper.make_node("Mul", ["x", "wide"], ["y"]),
    ]
    x, y = ([helper.make_tensor_value_info(name, TensorProto.FLOAT, [2])] for name in "xy")
    weights = [TensorProto(name="narrow", data_type=code, dims=[2], **stored)]
    model = helper.make_model(
        helper.make_graph(nodes, "scale", x, y, weights),
        opset_imports=[helper.make_opsetid("", 21)],
    )
    (path := tmp_path / "m.onnx").write_bytes(model.SerializeToString())
    assert npu_mlir.compile(path).run({"x": np.ones(2, "f4")})["y"].tolist() == [1, -2.5]


@pytest.mark.parametrize("kind", ["onnx", "tflite"])
def test_an_export_reads_back(tmp_path, kind):
    module = random_module(1, 3, ["conv", "dense"])
    samples = random_inputs(module, 4)
    model = npu_mlir.compile(module, calibration=samples, effort="quick", integer_io=True)
    (path,) = model.emit(kind, tmp_path / f"m.{kind}")
    (feed,) = quantized_samples(model, samples[:1])
    (expected,), (actual,) = (m.run(feed).values() for m in (model, npu_mlir.compile(path)))
    np.testing.assert_allclose(actual.astype(int), expected, atol=kind == "onnx")
