"""Ops and forms that random models do not reach."""

import re

import numpy as np
import pytest
from export_judges import (
    IMAGE,
    assert_same_bytes,
    compiled,
    exported_pairs,
    module_of,
    tflite_operators,
)

import npu_mlir
from npu_mlir.cli import translate
from npu_mlir.dialects import tf
from npu_mlir.ir.function import Function
from npu_mlir.ir.interpreter import Interpreter
from npu_mlir.ir.types import F32, I32, U8, Type
from npu_mlir.passes.export.expand_for_tflite import ExpandForTflite
from npu_mlir.testing import random_inputs


def weights(b, *shape):
    return b.constant(np.random.default_rng(0).standard_normal(shape))


def other(b, x):
    return b(tf.Tanh(b.slice(x, {3: slice(None, None, -1)})))


def six_axes(b, x):
    x = b.reshape(x, (2, 3, 7, 2, 1, 2))
    x = b.transpose(b.broadcast(x, (2, 3, 7, 2, 3, 2)), (3, 0, 5, 2, 4, 1))
    x = b.pad(b.slice(x, {3: slice(5, None, -2)}), (0, 1, 0, 0, 1, 0), (0, 0, 0, 1, 0, 0))
    x = b(tf.AddV2(b.concat([x, b(tf.Sigmoid(x))], 2), weights(b, 4, 4, 1)))
    return b(tf.Mean(x, (3,)))


def chosen(comparison):
    return lambda b, x: b(tf.SelectV2(b(comparison(x, other(b, x))), x, other(b, x)))


def resized(size, *rule):
    return lambda b, x: b(tf.Resize(x, size, *rule))


# Each case, with an operator that its TFLite file must have.
CASES = {
    "dense": (lambda b, x: b.matmul(x, weights(b, 4, 9)), "FULLY_CONNECTED"),
    "one output": (lambda b, x: b.matmul(x, weights(b, 4, 1)), "RESHAPE"),
    "sigmoid": (lambda b, x: b(tf.Sigmoid(x)), "LOGISTIC"),
    "joined tanh": (lambda b, x: b.concat([b(tf.Tanh(x)), x], 3), "TANH"),
    "swish": (lambda b, x: b(tf.Swish(x)), "LOGISTIC"),
    "hard swish": (lambda b, x: b(tf.HardSwish(x)), "HARD_SWISH"),
    "leaky": (lambda b, x: b(tf.LeakyRelu(x, 0.137)), "LEAKY_RELU"),
    "gelu": (lambda b, x: b(tf.Gelu(x)), "GATHER"),
    "odd clamp": (lambda b, x: b.concat([b.clamp(x, -0.3, 0.7), x], 1), "MINIMUM"),
    "shared relu": (lambda b, x: b(tf.AddV2(b(tf.Relu(x)), x)), "QUANTIZE"),
    "layer norm": (lambda b, x: b(tf.LayerNorm(x, (3,), 1e-3)), "RSQRT"),
    "maximum": (lambda b, x: b(tf.Maximum(x, other(b, x))), "MAXIMUM"),
    "softmax of rows": (lambda b, x: b(tf.Softmax(x, (1,))), "SOFTMAX"),
    "global pool": (lambda b, x: b(tf.AvgPool(x, (6, 7))), "MEAN"),
    "padded pool": (lambda b, x: b(tf.AvgPool(x, (3, 3), (2, 2), padding=(1,) * 4)), "SLICE"),
    "bilinear": (resized((12, 14), "linear"), "RESIZE_BILINEAR"),
    "odd bilinear": (resized((13, 5), "linear"), "RESIZE_BILINEAR"),
    "corners": (resized((11, 12), "linear", "align_corners"), "RESIZE_BILINEAR"),
    "asymmetric": (resized((9, 16), "linear", "asymmetric"), "RESIZE_BILINEAR"),
    "nearest": (resized((12, 14), "nearest", "asymmetric"), "RESIZE_NEAREST_NEIGHBOR"),
    "odd nearest": (resized((11, 9), "nearest", "half_pixel", "ceil"), "GATHER"),
    "argmax": (lambda b, x: b(tf.ArgMax(x, (3,), I32)), "ARG_MAX"),
    "argmin": (lambda b, x: b(tf.ArgMin(x, (1,), np.dtype("int64"))), "ARG_MIN"),
    "less": (chosen(tf.Less), "LESS"),
    "not equal": (chosen(tf.NotEqual), "NOT_EQUAL"),
    "mask": (
        lambda b, x: b(tf.Mul(x, b(tf.Cast(b(tf.LogicalNot(b(tf.Greater(x, other(b, x))))), F32)))),
        "LOGICAL_NOT",
    ),
    "gather": (lambda b, x: b.gather(x, [[6, -1, 0, 3, 3, 2], [1, 0, 5, 5, -7, 4]], 2), "GATHER"),
    "many joined": (lambda b, x: b.concat([x] * 23, 3), "CONCATENATION"),
    "broadcast": (lambda b, x: b.broadcast(x, (3, 6, 7, 4)), "BROADCAST_TO"),
    "six axes": (six_axes, "TRANSPOSE"),
    "batches of six axes": (
        lambda b, x: b.matmul(b.reshape(x, (2, 3, 1, 7, 2, 2)), b.reshape(x, (42, 1, 2, 2))),
        "BATCH_MATMUL",
    ),
    "wider slope": (lambda b, x: b(tf.PRelu(b(tf.Mean(x, (1, 2))), x)), "PRELU"),
    "input as output": (lambda b, x: x, "RESHAPE"),
}


def assert_exports(model, folder):
    for kind in ("tflite", "tosa"):
        assert_same_bytes(model, kind, folder)
    for _, ours, theirs in exported_pairs(model, "onnx", folder):
        assert (theirs.shape, theirs.dtype) == (ours.shape, ours.dtype)
        assert np.abs(ours.astype(int) - theirs).mean() <= 0.6


@pytest.mark.parametrize("case", CASES)
def test_operator(case, tmp_path):
    build, operator = CASES[case]
    assert_exports(compiled(build), tmp_path)
    assert operator in tflite_operators(tmp_path / "model.tflite")


def test_indices_are_clamped_and_count_from_the_end(tmp_path):
    model = compiled(lambda b, x, i: b.gather(x, i, 1), IMAGE, Type((2, 9), I32))
    assert_exports(model, tmp_path)


def test_bytes_as_input(tmp_path):
    module = module_of(
        lambda b, x: b.matmul(b(tf.Cast(x, F32)), weights(b, 4, 3)), IMAGE.holding(U8)
    )
    pixels = np.random.default_rng(0).integers(0, 256, (4, *IMAGE.shape), U8)
    assert_exports(npu_mlir.compile(module, calibration={"x0": pixels}, integer_io=True), tmp_path)


def test_long_softmax(tmp_path):
    assert_exports(compiled(lambda b, x: b(tf.Softmax(x, (1,))), Type((2, 300), F32)), tmp_path)


def test_a_flat_softmax_is_too_long_for_tflite_micro(tmp_path):
    model = compiled(
        lambda b, x: b(tf.Softmax(b.with_constant(tf.Mul, x, 0.01), (1,))), Type((1, 5000), F32)
    )
    with pytest.raises(npu_mlir.CompileError, match=r"layer 'layer': .*below 1/512"):
        model.emit("tflite", tmp_path / "m.tflite")
    assert_same_bytes(model, "tosa", tmp_path)


@pytest.mark.parametrize(
    "kind",
    [tf.Log1p, tf.Expm1, tf.Erfc, tf.RoundToHalf, tf.RoundToBfloat16, tf.FloorDiv, tf.FloorMod],
)
def test_onnx_spells_functions_to_their_last_digits(kind, tmp_path):
    sizes = np.concatenate([np.geomspace(1e-12, 9, 120), [0, 1, 2.5, 3e7, np.inf]])
    x = np.concatenate([sizes, -sizes]).astype(F32)
    arity = (0.1,) if issubclass(kind, tf.Binary) else ()
    module = module_of(lambda b, x: b(kind(x, *map(b.constant, arity))), Type(x.shape, F32))
    ((_, ours, theirs),) = exported_pairs(npu_mlir.compile(module), "onnx", tmp_path, [{"x0": x}])
    np.testing.assert_allclose(theirs, ours, rtol=1e-4)


def test_sparse_weights_are_unpacked(tmp_path):
    filter = np.random.default_rng(0).standard_normal((32, 16)) * np.tile([1, 0, 0, 1], 8)[:, None]
    model = compiled(
        lambda b, x: b.matmul(x, b.constant(filter)), Type((3, 32), F32), sparsity="keep"
    )
    assert "sparse" in model.layers[0].op
    assert_exports(model, tmp_path)


@pytest.mark.parametrize("precision", ["int8", "int16"])
def test_onnx_spells_out_a_table_without_a_name(precision, tmp_path):
    def build(b, x):
        x = b(tf.Sin(b(tf.Softplus(b.matmul(x, weights(b, 4, 4))))))
        return b.matmul(x, weights(b, 4, 4))

    model = compiled(build, integer_io=False, precision=precision)
    for _, ours, theirs in exported_pairs(model, "onnx", tmp_path):
        np.testing.assert_allclose(theirs, ours, atol=0.05 if precision == "int8" else 0.002)
    assert b"Gather" in (tmp_path / "model.onnx").read_bytes()


@pytest.mark.parametrize(
    "case", ["swish", "layer norm", "global pool", "odd bilinear", "corners", "quotient"]
)
def test_expansion_keeps_the_function(case):
    def quotient(b, x):
        return b(tf.RealDiv(b(tf.RealDiv(x, b(tf.Exp(x)))), b(tf.Sqrt(b(tf.Sigmoid(x))))))

    module = module_of(quotient if case == "quotient" else CASES[case][0])
    function, (feed,) = Function.main(module), random_inputs(module)
    before = Interpreter(function).run(feed)["y"]
    ExpandForTflite().run(function)
    tolerance = 0.03 if case in ("odd bilinear", "corners") else 1e-4
    np.testing.assert_allclose(Interpreter(function).run(feed)["y"], before, 1e-5, tolerance)


@pytest.mark.parametrize(
    ("kind", "case", "options", "words"),
    [
        ("tflite", "dense", {"integer_io": False}, "integer_io"),
        ("tosa", "dense", {"integer_io": False}, "integer_io"),
        ("tflite", "dense", {"precision": "int16"}, "int16.*precision int8"),
        ("tflite", "dense", {"target": "ascend310b"}, "target host"),
        ("tflite", "cubic", {}, "bilinear or nearest"),
    ],
)
def test_refusal_names_the_layer_and_a_way_out(kind, case, options, words, tmp_path):
    model = compiled(resized((9, 9), "cubic") if case == "cubic" else CASES[case][0], **options)
    with pytest.raises(npu_mlir.CompileError, match=f"layer 'layer': .*{words}"):
        model.emit(kind, tmp_path / "model")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("case", ["sigmoid", "leaky"])
def test_a_stored_table_without_a_function_is_gathered(case, tmp_path):
    """As in the files of release 0.1."""
    compiled(CASES[case][0]).emit("mlir", stored := tmp_path / "m.mlir")
    text, count = re.subn(r', function = "\w+"(, alpha = [\d.]+)?', "", stored.read_text())
    stored.write_text(text)
    assert count == 1
    assert translate.main([str(stored), "-o", str(tmp_path / "m.npum")]) == 0
    assert_exports(npu_mlir.load(tmp_path / "m.npum"), tmp_path)
    assert tflite_operators(tmp_path / "model.tflite")[-1] == "GATHER"


@pytest.mark.parametrize("precision", ["int8", "int16"])
def test_onnx_names_the_function_of_a_table(precision, tmp_path):
    def build(b, x):
        return b.matmul(b(tf.Elu(b.matmul(x, weights(b, 4, 4)), 0.3)), weights(b, 4, 4))

    model = compiled(build, integer_io=False, precision=precision)
    for _, ours, theirs in exported_pairs(model, "onnx", tmp_path):
        np.testing.assert_allclose(theirs, ours, atol=0.05 if precision == "int8" else 0.005)
    assert b"Elu" in (tmp_path / "model.onnx").read_bytes()
