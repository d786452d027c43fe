"""An integer input's range is the one that serves the outputs best."""

import numpy as np
from models import interpret, quantized_samples, run
from support import sqnr

import npu_mlir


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
