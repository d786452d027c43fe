"""The quantizer keeps to the precisions that a target's engines have."""

import numpy as np
import pytest
from support import sqnr

import npu_mlir

SHAPE = (1, 8, 8, 4)


def residual_net(with_ends):
    """`with_ends` puts arithmetic before the first product, and a pool after the last."""
    rng, graph = np.random.default_rng(0), npu_mlir.Graph()
    x = graph.input("x", SHAPE)
    x = graph.multiply(x, graph.relu(x)) if with_ends else x
    first = graph.conv2d(x, rng.normal(size=(3, 3, 4, 8)) / 6, padding="same")
    second = graph.conv2d(graph.relu(first), rng.normal(size=(1, 1, 8, 8)) / 3)
    mixed = graph.add(graph.op("Tanh", second), first)
    last = graph.conv2d(graph.multiply(mixed, second), rng.normal(size=(1, 1, 8, 4)) / 3)
    graph.output("y", graph.mean(graph.relu(last), (1, 2)) if with_ends else last)
    return graph


@pytest.mark.parametrize("target", ["bernoulli2", "bayes"])
@pytest.mark.parametrize("with_ends", [False, True])
def test_an_integer_npu_runs_every_layer_between_float_inputs_and_outputs(
    target, with_ends, caplog
):
    data = np.random.default_rng(1).standard_normal((8, *SHAPE), np.float32)
    graph, sample = residual_net(with_ends), {"x": data[0]}
    model = npu_mlir.compile(graph, target, calibration=data, cpu_fallback=not with_ends)
    assert "host CPU" not in caplog.text
    assert model.inputs["x"].dtype == model.outputs["y"].dtype == np.float32
    assert sqnr(npu_mlir.compile(graph).run(sample)["y"], model.run(sample)["y"]) > 22


@pytest.mark.parametrize(("target", "is_refused"), [("bernoulli2", True), ("ascend310b", False)])
def test_plain_integers_need_wide_lanes(target, is_refused, caplog):
    graph = npu_mlir.Graph()
    graph.output("y", graph.op("Square", graph.input("x", (1, 8), "int32")))
    model = npu_mlir.compile(graph, target)
    assert ("not plain integers" in caplog.text) == is_refused
    assert model.run({"x": [[40001] * 8]})["y"][0, 0] == 40001**2
