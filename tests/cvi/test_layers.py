"""Layers at the edges of what the chip's fields, tables and local memory reach."""

import numpy as np
import pytest
from models import interpret, run, worst_sqnr
from random_cases import require_simulated

import npu_mlir
from npu_mlir.cvi import dialect as cvi
from npu_mlir.cvi.isa import bf16
from npu_mlir.testing import random_inputs


def weights(*shape):
    return np.random.default_rng(0).standard_normal(shape)


def dilated(gap, strides=1):
    return lambda g, x: g.conv2d(
        x, weights(3, 3, 40, 4), dilations=gap, strides=strides, padding="same"
    )


LAYERS = {
    "wide dense": ((1, 32000), lambda g, x: g.dense(x, weights(32000, 8))),
    "dense of a prime length": ((1, 4099), lambda g, x: g.dense(x, weights(4099, 8))),
    "rows 18 apart": ((1, 33, 33, 40), dilated(18, 2)),
    "rows 36 apart": ((1, 40, 33, 40), dilated(36)),
    "depthwise": (
        (1, 7, 7, 512),
        lambda g, x: g.conv2d(g.relu(x), weights(3, 3, 1, 512), padding="same"),
    ),
}


def module_of(shape, layer):
    graph = npu_mlir.Graph()
    graph.output("y", layer(graph, graph.input("x", shape)))
    return graph.to_module()


@pytest.mark.parametrize("is_int8", [True, False])
@pytest.mark.parametrize("name", LAYERS)
def test_it_keeps_its_meaning_in_few_commands(simulate, tmp_path, name, is_int8):
    samples = random_inputs(module := module_of(*LAYERS[name]))
    options = {"calibration": samples, "effort": "quick"} if is_int8 else {}
    model = npu_mlir.compile(module, "cv181x", **options)
    assert worst_sqnr(interpret(module, samples), run(model, samples)) > 30
    assert sum(isinstance(op, cvi.Command) for op in model.commands.walk()) < 900
    require_simulated(model, samples, tmp_path / "m.cvimodel")


@pytest.mark.parametrize(
    ("name", "low", "high"),
    [("Sigmoid", -36, 30), ("Softplus", -36, 30), ("Exp", -36, 80), ("Rsqrt", 0.01, 900)],
)
def test_a_table_keeps_the_precision_of_small_results(name, low, high):
    module = module_of((1, 4096), lambda g, x: g.op(name, x))
    x = bf16.nearest(np.linspace(low, high, 4096, dtype=np.float32))[None]
    ours = npu_mlir.compile(module, "cv181x").run({"x": x})["y"]
    np.testing.assert_allclose(ours, interpret(module, [{"x": x}])["y"][0], rtol=0.03)
