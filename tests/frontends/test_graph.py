import numpy as np
import pytest
from support import need, sqnr

from npu_mlir.diagnostics import CompileError
from npu_mlir.frontends.graph import Graph
from npu_mlir.frontends.importer import Signature, import_graph
from npu_mlir.ir.function import Function
from npu_mlir.ir.interpreter import Interpreter
from npu_mlir.ir.locations import layer_name


def interpreter(module):
    module.verify()
    return Interpreter(Function.main(module))


def test_a_convolutional_network_matches_tensorflow():
    tf = need("tensorflow")
    rng = np.random.default_rng(0)
    shapes = (1, 9, 8, 3), (3, 3, 3, 4), (4,), (3, 3, 1, 4), (8, 5)
    x, filter, bias, depthwise, weights = (rng.normal(size=s).astype("float32") for s in shapes)
    graph = Graph()
    stem = graph.conv2d(graph.input("x", x.shape), filter, bias, strides=2, padding="same")
    pooled = graph.pool("max", graph.relu(stem), 2, strides=1, padding="same")
    mixed = graph.op("LeakyRelu", graph.conv2d(pooled, depthwise, padding=(1, 1, 1, 1)), alpha=0.1)
    both = graph.concat([graph.multiply(mixed, 0.25), graph.add(stem, 1)], -1)
    graph.output("y", graph.softmax(graph.dense(graph.mean(both, (1, 2)), weights)))

    stem = tf.nn.conv2d(x, filter, 2, "SAME") + bias
    pooled = tf.nn.max_pool2d(tf.nn.relu(stem), 2, 1, "SAME")
    mixed = tf.nn.depthwise_conv2d(pooled, depthwise.reshape(3, 3, 4, 1), [1] * 4, "SAME")
    both = tf.concat([tf.nn.leaky_relu(mixed, 0.1) * 0.25, stem + 1], -1)
    expected = tf.nn.softmax(tf.reduce_mean(both, (1, 2)) @ weights)
    assert sqnr(expected, interpreter(graph.to_module()).run({"x": x})["y"]) > 100


def test_a_state_is_kept_between_runs():
    graph = Graph()
    total = graph.state("total", (2,))
    following = graph.add(total, graph.input("x", (2,)))
    graph.update(total, following)
    graph.output("sum", following)
    model, feed = interpreter(graph.to_module()), {"x": np.float32([1, 2])}
    assert [model.run(feed)["sum"].tolist() for _ in range(3)] == [[1, 2], [2, 4], [3, 6]]
    assert list(model.run(feed)) == ["sum"]


def test_layers_keep_their_names_and_can_be_cut():
    graph = Graph()
    hidden = graph.dense(graph.input("x", (1, 2)), np.eye(2) * 3, name="triple")
    graph.output("y", graph.relu(hidden, name="rectify"))
    ops = Function.main(graph.to_module()).walk()
    assert [name for name in map(layer_name, ops) if name] == ["triple", "rectify"]
    cut = import_graph(graph.to_source(), Signature({"x": (2, 2)}, ["triple"]))
    assert interpreter(cut).run({"x": -np.ones((2, 2), "float32")})["triple"].sum() == -12


def test_changing_an_array_afterwards_leaves_the_graph_alone():
    graph, factor = Graph(), np.float32([2])
    graph.output("y", graph.multiply(graph.input("x", (1,)), factor))
    factor[0] = 5
    assert interpreter(graph.to_module()).run({"x": np.float32([1])})["y"] == 2


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda g, x: g.dense(x, np.ones((5, 2)), name="head"), "layer 'head'.*cannot multiply"),
        (lambda g, x: g.conv2d(x, np.ones((3, 3, 3, 1)), padding="full"), "unknown padding 'full'"),
        (lambda g, x: g.conv2d(x, np.ones((3, 3))), "four axes"),
        (lambda g, x: g.pool("mean", x, 2), "unknown kind 'mean'"),
        (lambda g, x: g.op("Sigmod", x), "did you mean 'Sigmoid'"),
        (lambda g, x: g.op("Elu", x, beta=1), "no field beta"),
        (lambda g, x: g.relu(x, name="x"), "'x' is empty or taken"),
        (lambda g, x: g.input("y", (None, 3)), "positive lengths"),
        (lambda g, x: Graph().relu(x), "another graph"),
        (lambda g, x: g.update(x, x), "no state"),
        (lambda g, x: g.update(g.state("h", (2,)), x), "cannot take"),
        (lambda g, x: g.to_module(), "no output"),
        (lambda g, x: (g.output("y", g.state("h", (2,))), g.to_module()), "never changes"),
    ],
)
def test_a_mistake_is_refused_where_it_is_made(mistake, message):
    graph = Graph()
    with pytest.raises(CompileError, match=message):
        mistake(graph, graph.input("x", (1, 4, 4, 3)))
