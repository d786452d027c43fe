"""Layers that are dead or tiny on the calibration data, and scales that a model brings along."""

import numpy as np
import pytest
from export_judges import (
    IMAGE,
    assert_same_bytes,
    compiled,
    exported_pairs,
    module_of,
    random_feeds,
)
from support import need, sqnr

import npu_mlir
from npu_mlir.dialects import tf
from npu_mlir.numerics.quantization import Quant

WEIGHTS = np.random.default_rng(0).standard_normal((4, 4))
ANY_BYTES = [{"x0": np.random.default_rng(0).integers(-128, 128, IMAGE.shape).astype("i1")}]


def dense(b, x, bias=0.0):
    return b.matmul(x, b.constant(WEIGHTS), b.constant(np.zeros(4) + bias))


def below(b, x):
    return dense(b, x, -50)


def dead(b, x):
    return b(tf.Relu(below(b, x)))


CASES = {
    "dense": dead,
    "add": lambda b, x: b(tf.Relu(b(tf.AddV2(below(b, x), x)))),
    "sub": lambda b, x: b(tf.Sub(x, x)),
    "mul": lambda b, x: b(tf.Relu(b(tf.Mul(below(b, x), b(tf.Abs(x)))))),
    "minimum": lambda b, x: b(tf.Relu(b(tf.Minimum(below(b, x), x)))),
    "squared difference": lambda b, x: b(tf.SquaredDifference(x, x)),
    "sum": lambda b, x: b(tf.Relu(b(tf.Sum(below(b, x), (1, 2))))),
    "mean": lambda b, x: b(tf.Relu(b(tf.Mean(below(b, x), (1, 2))))),
    "product": lambda b, x: b(tf.Relu(b.matmul(below(b, x), b.swap_last(b(tf.Abs(x)))))),
    "leaky": lambda b, x: b(tf.LeakyRelu(below(b, x), 0.0)),
    "requantize": lambda b, x: b(tf.AddV2(b(tf.Relu(y := below(b, x))), y)),
    "concat": lambda b, x: b.concat([dead(b, x), x], 3),
    "softmax": lambda b, x: b(tf.Softmax(dead(b, x), (3,))),
    "steep tanh": lambda b, x: b(tf.Tanh(b.with_constant(tf.Mul, x, 1e4))),
    "zero weights": lambda b, x: b.matmul(x, b.constant(WEIGHTS * 0), b.constant(WEIGHTS[0])),
}


@pytest.mark.parametrize("case", CASES)
def test_every_runtime_follows(case, tmp_path):
    model = compiled(CASES[case])
    for kind in ("onnx", "litert"):
        for _, ours, theirs in exported_pairs(model, kind, tmp_path, ANY_BYTES):
            assert np.abs(ours.astype(int) - theirs).mean() <= 1
    for kind in ("tflite", "tosa"):
        assert_same_bytes(model, kind, tmp_path, ANY_BYTES)


def test_a_huge_bias_costs_the_other_channels_nothing(tmp_path):
    bias = np.array([0, -1e12, 1, 0])
    model = compiled(lambda b, x: b(tf.Relu(dense(b, x, bias))))
    x, y = model.inputs["x0"], model.outputs["y"]
    steps = ANY_BYTES[0]["x0"] // 4
    wanted = np.maximum((steps.astype(int) - x.zero_point) * x.scale @ WEIGHTS + bias, 0)
    assert sqnr(wanted, (model.run({"x0": steps})["y"].astype(int) - y.zero_point) * y.scale) > 30
    for kind in ("tflite", "tosa"):
        assert_same_bytes(model, kind, tmp_path, ANY_BYTES)


def came_quantized(build):
    """With a result a billion times finer than its input."""

    def between_casts(b, x):
        return b.quantize(build(b, b.dequantize(x)), Quant.of("int8", 1e-9))

    return npu_mlir.compile(module_of(between_casts, IMAGE.holding(Quant.of("int8", 1))))


@pytest.mark.parametrize("kind", ["tflite", "tosa"])
def test_a_given_scale_that_is_too_fine_makes_a_table_or_is_refused(kind, tmp_path):
    for binary in (tf.AddV2, tf.Mul):
        with pytest.raises(npu_mlir.CompileError, match=r"layer 'layer': .*too fine"):
            came_quantized(lambda b, x, op=binary: b(op(x, x))).emit(kind, tmp_path / "m")
    for build in (lambda b, x: x, lambda b, x: b(tf.LeakyRelu(x, 0.1))):
        assert_same_bytes(came_quantized(build), kind, tmp_path, ANY_BYTES)


def test_onnx_runtime_keeps_a_wide_bias_when_it_optimizes(tmp_path):
    """The first channel is all but dead, so its bias takes more than 32 bits of steps."""

    def build(b, x):
        filter = b.constant(WEIGHTS[None, None] * [1e-9, 1, 1, 1])
        return dense(b, b(tf.Conv2D(x, filter, b.constant(np.full(4, 3.0)))))

    model = compiled(build, precision="int16", integer_io=False)
    (path,), (feed,) = model.emit("onnx", tmp_path / "m.onnx"), random_feeds(model, 1)
    (theirs,) = need("onnxruntime").InferenceSession(path).run(None, feed)
    assert sqnr(model.run(feed)["y"], theirs) > 60
