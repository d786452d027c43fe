"""What keeps a compile quick. Nothing is timed: the tests count calls."""

import cProfile
import pstats

import numpy as np
import pytest

import npu_mlir

IMAGE = (1, 4, 4, 2)
SAMPLES = {"x": np.random.default_rng(0).standard_normal((4, *IMAGE), np.float32)}


def model_of(body, count):
    graph, rng = npu_mlir.Graph(), np.random.default_rng(0)

    def layer(x):
        return graph.conv2d(x, rng.standard_normal((1, 1, 2, 2), np.float32))

    graph.output("y", body(graph, layer, layer(graph.input("x", IMAGE)), count))
    return graph


def elementwise(graph, layer, x, count):
    for _ in range(count):
        x = graph.op("Tanh", x)
    return layer(x)


def fan_out(graph, layer, x, count):
    return graph.concat([layer(x) for _ in range(count)], 1)


@pytest.mark.parametrize(("body", "target"), [(elementwise, "host"), (fan_out, "ascend310b")])
def test_calls_grow_in_step_with_the_graph(body, target):
    def calls(count):
        graph, profile = model_of(body, count), cProfile.Profile()
        profile.runcall(npu_mlir.compile, graph, target)
        return pstats.Stats(profile).total_calls

    calls(2)  # for the imports
    first, second, third = map(calls, (20, 40, 80))
    assert third - second < 2.1 * (second - first)


def test_a_long_chain_of_functions_between_two_layers_is_quantized():
    model = npu_mlir.compile(model_of(elementwise, 500), calibration=SAMPLES, effort="quick")
    assert [layer.precision for layer in model.layers if layer.macs] == ["int8", "int8"]
