"""Files from ONNX Runtime's quantizer keep their scales and agree with ONNX Runtime."""

import numpy as np
import onnx
import pytest
from onnx import TensorProto, numpy_helper
from onnx_models import (
    LEVELS,
    assert_matches_runtime,
    imported,
    model_of,
    noise_for,
    results,
    session,
)
from onnxruntime import quantization

from npu_mlir.dialects import quant, tf
from npu_mlir.ir.types import type_of

NETWORK = """
    a = Conv <pads=[1,1,1,1]> (x, w1, b1)
    r = Relu (a)
    p = MaxPool <kernel_shape=[2,2], strides=[2,2]> (r)
    padded = Pad (p, pads)
    d = Conv <group=8> (padded, w2)
    l = LeakyRelu <alpha=0.1> (d)
    s = Add (l, p)
    g = Sigmoid (s)
    m = Mul (s, g)
    c = Concat <axis=1> (m, p)
    v = AveragePool <kernel_shape=[3,3]> (c)
    o = GlobalAveragePool (v)
    f = Flatten (o)
    e = Gemm <transB=1> (f, w3, b3)
    z = MatMul (e, w4)
    y = Softmax (z)
"""


class Samples(quantization.CalibrationDataReader):
    def __init__(self, model):
        self.feeds = (noise_for(model, seed) for seed in range(4))

    def get_next(self):
        return next(self.feeds, None)


def quantized(folder, form, activations):
    weights = {"w1": [8, 3, 3, 3], "b1": [8], "w2": [8, 1, 3, 3], "w3": [12, 16], "b3": [12]}
    weights["w4"] = np.float32(np.random.default_rng(0).normal(0, 0.05, (12, 10)))
    pads = np.array([0, 0, 1, 1, 0, 0, 1, 1])
    model = model_of(NETWORK, {"x": [4, 3, 8, 8]}, pads=pads, **weights)
    model.graph.output[0].CopyFrom(onnx.helper.make_tensor_value_info("y", 1, [4, 10]))
    model.graph.output.append(onnx.helper.make_tensor_value_info("z", 1, [4, 10]))
    samples = Samples(model)
    onnx.save(model, folder / "float.onnx")
    quantization.quantize_static(
        folder / "float.onnx",
        folder / "quantized.onnx",
        samples,
        quant_format=quantization.QuantFormat[form],
        activation_type=quantization.QuantType[activations],
        per_channel=True,
        reduce_range=True,  # ONNX Runtime's own kernels saturate otherwise, on some processors
    )
    return onnx.load(folder / "quantized.onnx")


@pytest.mark.parametrize("activations", ["QUInt8", "QInt8"])
@pytest.mark.parametrize("form", ["QDQ", "QOperator"])
def test_a_quantized_network(tmp_path, form, activations):
    model = quantized(tmp_path, form, activations)
    assert_matches_runtime(model, decibels=30)

    stored = {tuple(numpy_helper.to_array(t).ravel().tolist()) for t in model.graph.initializer}
    ops = list(imported(model).walk())
    layers = [op for op in ops if isinstance(op, tf.Linear)]
    assert len(layers) == 4
    for layer in layers:
        assert all(isinstance(operand.owner, quant.DCast) for operand in layer.operands[1:])
        assert layer.filter.owner.quant.scales in stored
        assert layer.filter.owner.quant.axis == type_of(layer.filter).rank - 1
    assert not any(isinstance(op, quant.StorageCast) for op in ops)


def test_a_quantized_network_that_onnx_runtime_turned_channels_last(tmp_path):
    session(quantized(tmp_path, "QDQ", "QUInt8"), LEVELS.ORT_ENABLE_ALL, tmp_path / "saved.onnx")
    model = onnx.load(tmp_path / "saved.onnx")
    assert any(a.name == "channels_last" for node in model.graph.node for a in node.attribute)
    assert_matches_runtime(model, decibels=30)


def test_integer_ends_have_quantized_types():
    nodes = """
        t = Transpose (x)
        real = DequantizeLinear (t, s, z)
        r = Relu (real)
        q = QuantizeLinear (r, s2, z)
        y = Flatten (q)"""
    scales = {"s": np.float32(0.5), "s2": np.float32(0.75), "z": np.uint8(100)}
    model = model_of(nodes, {"x": (TensorProto.UINT8, [4, 6])}, **scales)
    function = imported(model)
    ends = [type_of(value).quant for value in (function.inputs["x"], function.outputs["y"])]
    assert [(end.scale, end.zero_point) for end in ends] == [(0.5, 100), (0.75, 100)]
    assert_matches_runtime(model)


@pytest.mark.parametrize(
    "nodes",
    [
        "m = Pad (q, pads)",
        "m = Pad (q, pads, top)",
        "m = Clip (q, z, top)",
        "other = QuantizeLinear (x, s2, top)  m = Concat <axis=0> (q, other)",
    ],
)
def test_operators_between_quantized_ones_work_on_the_integers(nodes):
    constants = {"s": np.float32(0.03), "s2": np.float32(0.05), "z": np.uint8(100)}
    constants |= {"top": np.uint8(120), "pads": np.array([1, 0, 0, 2])}
    text = f"q = QuantizeLinear (x, s, z)  {nodes}  y = DequantizeLinear (m, s, z)"
    model = model_of(text, {"x": [4, 6]}, **constants)
    feed = noise_for(model)
    (expected,) = session(model).run(None, feed)
    for actual in results(model, feed):
        np.testing.assert_array_equal(actual["y"], expected)
