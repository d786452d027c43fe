"""An integer input's range is the one that serves the outputs best."""

import numpy as np
import pytest
from accuracy_models import Net, ops_of, transformed
from models import interpret, quantized_samples, run
from support import sqnr

import npu_mlir
from npu_mlir.dialects import tf
from npu_mlir.passes.quantize.clip_inputs import ClipInputs


def feeds(seed):
    values = np.random.default_rng(seed).normal(size=(200, 1, 16)).astype("f")
    values[::20, 0, 0] = -200
    return [{"x": x} for x in values]


def compiled(squashes, **options):
    g = npu_mlir.Graph()
    x = g.dense(g.input("x", (1, 16)), np.random.default_rng(0).normal(size=(16, 8)) / 4)
    g.output("y", g.op("Tanh", x) if squashes else x)
    model = npu_mlir.compile(
        g, calibration=feeds(0), integer_io=True, check_accuracy=False, **options
    )
    steps, y = run(model, quantized_samples(model, feeds(1)))["y"], model.outputs["y"]
    return model, sqnr(
        interpret(g.to_module(), feeds(1))["y"], (steps - float(y.zero_point)) * y.scale
    )


def test_extremes_that_saturate_later_are_clipped_at_no_cost():
    (clipped, better), (plain, worse) = compiled(True), compiled(True, equalize=False)
    assert better > worse + 6
    assert [layer.op for layer in clipped.layers] == [layer.op for layer in plain.layers]


def test_extremes_that_reach_the_output_stay():
    assert compiled(False)[0].inputs["x"].scale > 0.75


def test_a_named_estimator_decides():
    assert compiled(True, estimator="minmax")[0].inputs["x"].scale > 0.75


@pytest.mark.parametrize(
    ("norms", "options", "clips"),
    [
        (False, {}, True),
        (False, {"layer_precision": "l0=int16"}, False),
        (False, {"layer_precision": "l0=int16", "integer_io": True}, False),
        (True, {}, False),
        (True, {"integer_io": True}, True),
    ],
)
def test_only_what_is_rounded_to_int8_is_clipped(norms, options, clips):
    net = Net(1, 16)
    x = net(tf.Mul(net.reshape(net.x, (2, 8)), net.constant(0.5)))
    x = net(tf.LayerNorm(x, axes=(1,), epsilon=1e-5)) if norms else x
    model = net.finish(net(tf.Tanh(net.dense(x, 8))))
    clipped = transformed(model, ClipInputs(feeds(0)[:16], **options))
    assert bool(ops_of(clipped, tf.Clamp)) == clips
