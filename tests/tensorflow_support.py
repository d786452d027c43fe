"""Builds TensorFlow graphs for the tests, and compares their import with TensorFlow's own run."""

import numpy as np
from support import need, sqnr

import npu_mlir
from npu_mlir.frontends import load_graph
from npu_mlir.frontends.importer import Signature, import_graph
from npu_mlir.ir.function import Function
from npu_mlir.ir.interpreter import Interpreter
from npu_mlir.ir.verifier import verify


def noise(*shape, seed=0):
    return np.random.default_rng([seed, *shape]).standard_normal(shape).astype(np.float32)


def imported(path, inputs=None, outputs=()):
    module = import_graph(load_graph(path), Signature(inputs or {}, outputs))
    verify(module)
    return Function.main(module)


def op_names(function):
    return [op.name for op in function.walk()]


def assert_matches(function, feed, expected, decibels=80):
    _assert_close(Interpreter(function).run(feed), expected, decibels)


def check_file(path, feed, expected, decibels=80):
    """Both the import and the compiled model give what is expected. Returns the import."""
    inputs, outputs = {name: x.shape for name, x in feed.items()}, list(expected)
    assert_matches(function := imported(path, inputs, outputs), feed, expected, decibels)
    _assert_close(
        npu_mlir.compile(path, inputs=inputs, outputs=outputs).run(feed), expected, decibels
    )
    return function


def _assert_close(actual, expected, decibels):
    assert list(actual) == list(expected)
    for name, value in expected.items():
        assert actual[name].dtype == np.asarray(value).dtype
        assert sqnr(value, actual[name]) >= decibels, name


def write_graph(folder, build, shape):
    """A graph from `x`, whose batch size is open, to what `build(x)` gives as `y0`, `y1`, ..."""
    tf = need("tensorflow")
    with tf.Graph().as_default() as graph:
        results = tf.nest.flatten(
            build(tf.compat.v1.placeholder("float32", (None, *shape[1:]), "x"))
        )
        names = [tf.identity(result, f"y{i}").op.name for i, result in enumerate(results)]
    (path := folder / "model.pb").write_bytes(graph.as_graph_def().SerializeToString())
    return path, graph, names


def check_graph(folder, build, shape, decibels=80, judge=None, compiles=True):
    """`judge` stands in for graphs that TensorFlow cannot run on a CPU.

    Activations with a scale for each channel import, but do not compile.
    """
    tf, x = need("tensorflow"), noise(*shape)
    path, graph, names = write_graph(folder, build, shape)
    if judge:
        expected = {"y0": np.asarray(judge(x))}
    else:
        with tf.compat.v1.Session(graph=graph) as session:
            expected = session.run({name: f"{name}:0" for name in names}, {"x:0": x})
    if compiles:
        return check_file(path, {"x": x}, expected, decibels)
    assert_matches(function := imported(path, {"x": shape}, names), {"x": x}, expected, decibels)
    return function
