"""The built-in function that runs a model takes only feeds that need no conversion."""

import gc
import pickle
import sys

import numpy as np
import pytest

import npu_mlir

X = np.arange(6, dtype="float32").reshape(2, 3)


@pytest.fixture(scope="module")
def model():
    graph = npu_mlir.Graph()
    a, b = (graph.input(name, X.shape) for name in "ab")
    graph.output("sum", graph.add(a, b))
    graph.output("rectified", graph.relu(b))
    model = npu_mlir.compile(graph)
    model.run({"a": X, "b": X})
    gc.collect()
    return model


@pytest.mark.parametrize("a", [X, pickle.loads(pickle.dumps(X))], ids=["plain", "equal dtype"])
def test_a_ready_feed_gives_arrays_of_its_own(model, a):
    first = model._native.run_if_ready({"b": X - 2, "a": a})
    model.run({"a": X, "b": -X})
    assert list(first) == ["sum", "rectified"]
    np.testing.assert_array_equal(first["sum"], 2 * X - 2, strict=True)
    np.testing.assert_array_equal(first["rectified"], np.maximum(X - 2, 0), strict=True)


@pytest.mark.parametrize(
    "a",
    [np.asfortranarray(X), X[::-1].copy()[::-1], X.astype(">f4"), X.astype("int32"), X.tolist()],
    ids=["columns first", "reversed", "big-endian", "integers", "list"],
)
def test_other_layouts_are_converted(model, a):
    assert model._native.run_if_ready({"a": a, "b": X}) is None
    np.testing.assert_array_equal(model.run({"a": a, "b": X})["sum"], 2 * X)


@pytest.mark.parametrize(
    "feed",
    [{"a": X}, {"a": X, "c": X}, {"a": X, "b": X, "c": X}, {"a": X, "b": X.reshape(3, 2)}, [X, X]],
)
def test_wrong_feeds_reach_their_message(model, feed):
    with pytest.raises(npu_mlir.CompileError):
        model.run(feed)


def test_no_references_leak(model):
    feed = {"a": X.copy(), "b": X.copy()}
    watched = (feed, feed["a"], X.dtype, np.ndarray)
    before = [*map(sys.getrefcount, watched)]
    for _ in range(100):
        model.run(feed)
    assert [*map(sys.getrefcount, watched)] == before
