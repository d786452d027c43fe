"""Per-layer precision, and the softmax forms that resist integers, through the whole compiler."""

import numpy as np
import pytest
from accuracy_models import Net, noise, outputs, quality
from support import sqnr

import npu_mlir
from npu_mlir.dialects import tf
from npu_mlir.ir.text import print_module
from npu_mlir.passes.quantize.prepare_softmax import PrepareSoftmax


@pytest.fixture
def compiled(tmp_path):
    def build(function, **options):
        """The compiled model, and its SQNR on the calibration data."""
        (path := tmp_path / "model.mlir").write_text(print_module(function.module))
        data = noise(function)
        model = npu_mlir.compile(path, calibration=data, **options)
        x, y = model.inputs["x"], model.outputs["y0"]
        feed = (np.rint(data / x.scale) + x.zero_point).astype(x.dtype) if x.scale else data
        results = np.array([model.run({"x": sample})["y0"].ravel() for sample in feed], float)
        return model, sqnr(
            outputs(function, data), (results - (y.zero_point or 0)) * (y.scale or 1)
        )

    return build


def residual():
    net = Net(1, 4, 4, 8)
    first = net(tf.Relu(net.conv(net.x, 8)))
    return net.finish(net.conv(net(tf.AddV2(net.conv(first, 8), net.conv(first, 8))), 4))


@pytest.mark.parametrize(
    ("precision", "layers", "expected"),
    [
        ("int8", {"l1": "int16", "l3": "fp32"}, "int8 int16 int8 fp32"),
        ("int8", "l*=int16,l2=int8", "int16 int16 int8 int16"),
        ("int16", {"l0": "fp32", "l1": "int8"}, "fp32 int8 int16 int16"),
        ("fp32", {"l2": "int8"}, "fp32 fp32 int8 fp32"),
        ("int8", {"op3": "fp32"}, "fp32 int8 int8 int8"),  # the ReLU speaks for its layer
    ],
)
def test_layers_take_the_precision_asked_for(compiled, precision, layers, expected):
    model, decibels = compiled(residual(), precision=precision, layer_precision=layers)
    found = sorted((layer.name, layer.precision) for layer in model.layers if layer.macs)
    assert [precision for _, precision in found] == expected.split()
    assert decibels > 32


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"layer_precision": {"l00": "int16"}}, "no layer is 'l00'; did you mean 'l0'"),
        ({"layer_precision": {"l0": "int4"}}, "layer 'l0': layer_precision cannot be 'int4'"),
        ({"layer_precision": "l0"}, "write it as name=value"),
        ({"layer_precision": "l0=fp32", "integer_io": True}, "integer_io conflicts"),
        ({"estimator": "percentil"}, "did you mean 'percentile'"),
    ],
)
def test_bad_settings_are_refused(compiled, options, message):
    with pytest.raises(npu_mlir.CompileError, match=message):
        compiled(residual(), **options)


def attention(mask):
    net = Net(6, 8)
    scores = net(tf.BatchMatMulV2(net.dense(net.x, 4), net.swap_last(net.dense(net.x, 4))))
    weights = net(tf.Softmax(mask(net, scores), (1,)))
    return net.finish(net(tf.BatchMatMulV2(weights, net.dense(net.x, 4))))


FUTURE = np.triu(np.ones((6, 6), bool), 1)


def computed_mask(net, scores):
    hidden = net(tf.Greater(net.slice(net.x, {1: slice(6)}), net.constant(1.0)))
    return net(
        tf.AddV2(
            scores, net.with_constant(tf.Mul, net(tf.Cast(hidden, scores.owner.type.element)), -1e9)
        )
    )


MASKS = {
    "added": lambda net, x: net.with_constant(tf.AddV2, x, np.where(FUTURE, -1e9, 0)),
    "infinite": lambda net, x: net.with_constant(tf.AddV2, x, np.where(FUTURE, -np.inf, 0)),
    "selected": lambda net, x: net(tf.SelectV2(net.constant(FUTURE), net.constant(-1e9), x)),
    "computed": computed_mask,
}


@pytest.mark.parametrize("precision", ["int8", "int16"])
@pytest.mark.parametrize("mask", MASKS)
def test_masks_do_not_ruin_the_scores(compiled, mask, precision):
    assert compiled(attention(MASKS[mask]), precision=precision)[1] > 27


def test_large_scores_are_no_mask():
    model = attention(lambda net, x: net.with_constant(tf.Mul, x, 1e4))
    assert quality(model, noise(model), PrepareSoftmax()) == 150


@pytest.mark.parametrize(("precision", "least"), [("int8", 25), ("int16", 45)])
def test_log_softmax_has_an_integer_form(compiled, precision, least):
    net = Net(3, 8)
    model = net.finish(net(tf.LogSoftmax(net.dense(net.x, 10), (1,))))
    integer, decibels = compiled(model, precision=precision, integer_io=True)
    assert {layer.precision for layer in integer.layers} == {precision}
    assert decibels > least


@pytest.mark.parametrize(("growth", "dtype"), [(0.1, np.int16), (100, np.float32)])
def test_only_a_state_that_outgrows_sixteen_bits_stays_in_floats(compiled, growth, dtype):
    net = Net(1, 4)
    steps = net.with_constant(tf.AddV2, net.dense(net.x, 4, after=0.2), [growth, 0, 0, 0])
    cell = net(tf.AddV2(net.argument(1, 4), steps))
    counter = net.finish(net.dense(net(tf.Tanh(cell)), 4), cell, states={1: 1})
    model, decibels = compiled(counter, precision="int16")
    assert model.states["h"].dtype == dtype
    assert {layer.precision for layer in model.layers if layer.macs} == {"int16"}
    assert decibels > 35
