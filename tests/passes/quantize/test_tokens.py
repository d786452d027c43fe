"""Transformers in int8: rotations, scales for each token, masks and counters."""

import numpy as np
import pytest
from accuracy_models import Net, noise, ops_of, outputs, quality, transformed
from models import assert_engines_give, interpret
from support import need, sqnr

import npu_mlir
from npu_mlir.dialects import tf
from npu_mlir.ir.types import shape_of
from npu_mlir.numerics import hadamard
from npu_mlir.passes.quantize.prepare_softmax import PrepareSoftmax
from npu_mlir.passes.quantize.recipe import Quantize
from npu_mlir.passes.quantize.rotate_tokens import RotateTokens
from npu_mlir.passes.quantize.scale_tokens import ScaleTokens

TOKENS, WIDTH = 8, 96


def block():
    """One token is huge in the hidden layer, as those that soak up attention are."""
    net, loudness = Net(TOKENS, WIDTH), np.ones((TOKENS, 1))
    loudness[0] = 30
    x = net(tf.LayerNorm(net.x, axes=(1,), epsilon=1e-5))
    x = net(tf.Mul(net(tf.Gelu(net.dense(x, 128))), net.constant(loudness)))
    return net.finish(net(tf.LayerNorm(net.dense(x, WIDTH), axes=(1,), epsilon=1e-5)))


def test_the_transform_is_sylvesters():
    matrix = np.kron(np.kron([[1, 1], [1, -1]], [[1, 1], [1, -1]]), [[1, 1], [1, -1]])
    rows = np.random.default_rng(0).integers(-9, 9, (3, 16)).astype(np.float32)
    np.testing.assert_array_equal(hadamard.transform(rows, 8), rows @ np.kron(np.eye(2), matrix))


def test_in_floats_nothing_changes():
    model = block()
    assert quality(model, noise(model, 4, 1), RotateTokens(noise(model, 8)), ScaleTokens()) > 110


def test_a_token_of_zeros_stays_finite():
    model = block()
    assert quality(model, np.zeros_like(noise(model, 1)), ScaleTokens()) > 110


def test_a_huge_token_no_longer_drowns_the_others():
    model = block()
    data, unseen = noise(model, 32), noise(model, 8, 1)
    plain = quality(model, unseen, Quantize(data, wide=False))
    assert quality(model, unseen, Quantize(data, tokens=True)) > max(plain + 10, 33)


def test_rotation_helps_where_outliers_wander_between_channels():
    net = Net(TOKENS, 128)
    x = net(tf.LayerNorm(net.x, axes=(1,), epsilon=1e-5))
    model = net.finish(net.dense(x, 16))
    data, unseen = (noise(model, 64, seed) ** 7 for seed in (0, 1))
    plain = quality(model, unseen, Quantize(data))
    assert quality(model, unseen, RotateTokens(data), Quantize(data)) > plain + 2


def test_engines_emitted_c_and_onnx_runtime_agree(tmp_path):
    function = block()
    model = npu_mlir.compile(function.module, "portable", calibration=noise(function, 16))
    assert "npu.hadamard" in {layer.op for layer in model.layers}
    feeds = [{"x": x} for x in noise(function, 2, 1)]
    expected = [[model.run(feed)["y0"]] for feed in feeds]
    assert_engines_give(expected, model, feeds, tmp_path, decibels=45)
    model.emit("onnx", tmp_path / "m.onnx")
    session = need("onnxruntime").InferenceSession(tmp_path / "m.onnx")
    assert sqnr(expected[0][0], session.run(None, feeds[0])[0]) > 40


def test_all_integer_models_have_no_such_ops():
    function = block()
    model = npu_mlir.compile(function.module, calibration=noise(function, 16), integer_io=True)
    assert "npu.hadamard" not in {layer.op for layer in model.layers}


def test_a_tied_table_is_turned_back_and_stays_single():
    rng, g = np.random.default_rng(0), npu_mlir.Graph()
    table = np.float32(rng.normal(size=(500, 64)))
    x = g.op("GatherV2", table, g.input("token", (3,), "int64"), axis=0)
    g.output("y", g.dense(g.op("LayerNorm", x, axes=(1,), epsilon=1e-5), table.T))
    feeds = [{"token": tokens} for tokens in rng.integers(0, 500, (16, 3))]
    model = npu_mlir.compile(module := g.to_module(), calibration=feeds)
    assert {"npu.hadamard", "npu.tokenwise"} <= {layer.op for layer in model.layers}
    assert model.memory.weights < 1.3 * table.size
    assert_engines_give([[y] for y in interpret(module, feeds)["y"]], model, feeds, decibels=35)


def masked_attention():
    net = Net(TOKENS, TOKENS)
    mask = net.constant(np.triu(np.full((TOKENS, TOKENS), -np.inf), 1))
    scores = net(tf.AddV2(net.dense(net.x, TOKENS), mask))
    shares = net(tf.Softmax(net(tf.Mul(scores, net.constant(0.5))), axes=(1,)))
    return net.finish(net(tf.BatchMatMulV2(shares, net.x)))


def test_a_mask_of_infinities_is_calibrated_around():
    function = masked_attention()
    model, unseen = (
        npu_mlir.compile(function.module, calibration=noise(function)),
        noise(function, 4, 1),
    )
    actual = [model.run({"x": x})["y0"].ravel() for x in unseen]
    assert sqnr(outputs(function, unseen), actual) > 30


def test_a_mask_that_cannot_be_bounded_has_no_integer_form():
    function = masked_attention()
    with pytest.raises(npu_mlir.CompileError, match="reads an infinity"):
        npu_mlir.compile(function.module, calibration=noise(function), integer_io=True)


def test_infinities_from_the_data_are_still_refused():
    net = Net(1, 4)
    function = net.finish(net.dense(net(tf.Exp(net.x)), 4))
    with pytest.raises(npu_mlir.CompileError, match="not finite"):
        transformed(function, Quantize(np.full((4, 1, 4), 1e3, np.float32)))


def test_layers_that_are_sparse_stay_so():
    net = Net(TOKENS, 64)
    x = net(tf.LayerNorm(net.x, axes=(1,), epsilon=1e-5))
    model = net.finish(net.dense(x, 8, before=np.arange(64) % 2))
    assert not ops_of(transformed(model, RotateTokens(noise(model, 4))), tf.Hadamard)


def front_end(size=(1, 40), kernel=(1, 3, 64), attends=True, **window):
    """A norm over time leaves quiet frames quiet, until one over channels lifts their errors."""
    net = Net(1, *size, 64)
    loudness = np.geomspace(1, 300, np.prod(size)).reshape(*size, 1)
    x = net(tf.Mul(net.x, net.constant(loudness)))
    x = net(tf.LayerNorm(x, axes=(1, 2), epsilon=1e-5))
    x = net.layer(tf.Conv2D, x, (*kernel, 64), **window)
    x = net(tf.LayerNorm(net.reshape(x, (-1, 64)), axes=(1,), epsilon=1e-5))
    if not attends:
        return net.finish(x)
    shares = net(tf.Softmax(net.dense(x, shape_of(x)[0]), axes=(1,)))
    return net.finish(net(tf.BatchMatMulV2(shares, x)))


@pytest.mark.parametrize(
    "options",
    [
        {"strides": (1, 2)},
        {"kernel": (1, 1, 64)},
        {"kernel": (3, 3, 64), "padding": (1, 1, 1, 1)},
        {"size": (40, 1), "kernel": (3, 1, 64), "dilations": (2, 1), "padding": (4, 0, 0, 0)},
    ],
)
def test_a_convolution_ahead_of_attention_becomes_a_dense_layer(options):
    model = front_end(**options)
    rotate = RotateTokens(noise(model, 4))
    assert not ops_of(transformed(model, rotate), tf.Conv2D)
    assert quality(model, noise(model, 2, 1), rotate, ScaleTokens()) > 100


@pytest.mark.parametrize(
    ("options", "widths"),
    [
        ({"size": (4, 10)}, None),
        ({"kernel": (1, 3, 16)}, None),
        ({"attends": False}, None),
        ({"before": np.arange(64) % 2}, None),
        ({}, {"l0": "int16"}),
    ],
)
def test_other_convolutions_stay(options, widths):
    model = front_end(**options)
    rotate = RotateTokens(noise(model, 4), layer_precision=widths)
    assert ops_of(transformed(model, rotate), tf.Conv2D)


def test_quiet_frames_survive_a_convolution():
    function = front_end(strides=(1, 2))
    model = npu_mlir.compile(function.module, calibration=noise(function, 32))
    unseen = noise(function, 4, 1)
    actual = [model.run({"x": x})["y0"].ravel() for x in unseen]
    assert sqnr(outputs(function, unseen), actual) > 35


def guarded_attention(hidden):
    """As PyTorch exports it. The mask hides the whole of the first row."""
    net = Net(64, 64)
    mask = net.constant(np.triu(np.full((64, 64), hidden)))
    shares = net(tf.Softmax(net(tf.AddV2(net.dense(net.x, 64), mask)), axes=(1,)))
    shares = net(tf.SelectV2(net(tf.NotEqual(shares, shares)), net.constant(0.0), shares))
    return net.finish(net(tf.BatchMatMulV2(shares, net.x)))


@pytest.mark.parametrize(("hidden", "guards"), [(-50.0, 0), (-np.inf, 1)])
def test_a_guard_against_nans_stays_only_if_they_can_arise(hidden, guards):
    model = guarded_attention(hidden)
    assert len(ops_of(transformed(model, PrepareSoftmax()), tf.NotEqual)) == guards
    assert quality(model, noise(model, 2), PrepareSoftmax(), ScaleTokens()) > 110


def test_attention_is_found_behind_a_guard():
    assert ops_of(transformed(guarded_attention(-np.inf), ScaleTokens()), tf.RealDiv)


@pytest.mark.parametrize("squashes", [True, False])
def test_logits_may_be_masked_with_infinities(squashes):
    net = Net(2, 16)
    y = net(tf.AddV2(net.dense(net.x, 4), net.constant([0, 0, 0, -np.inf])))
    function = net.finish(net(tf.Softmax(y, axes=(1,))) if squashes else y)
    data = noise(function, 16)
    expected = outputs(function, data)
    model = npu_mlir.compile(function.module, calibration=data)
    np.testing.assert_allclose([model.run({"x": x})["y0"].ravel() for x in data], expected, 0, 0.1)
