"""The extension takes only feeds that need no conversion, and models run without it too."""

import gc
import pickle
import sys
import sysconfig
from pathlib import Path

import numpy as np
import pytest
from support import need_file

import npu_mlir
from npu_mlir.runtime import extension, native

X = np.arange(6, dtype="float32").reshape(2, 3)


def compiled():
    graph = npu_mlir.Graph()
    a, b = (graph.input(name, X.shape) for name in "ab")
    graph.output("sum", graph.add(a, b))
    graph.output("rectified", graph.relu(b))
    return npu_mlir.compile(graph)


@pytest.fixture(scope="module")
def model():
    need_file(Path(sysconfig.get_path("include"), "Python.h"))
    model = compiled()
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


@pytest.mark.parametrize("header", [None, "#error unfit headers"])
def test_ctypes_serves_without_the_extension(tmp_path, monkeypatch, caplog, header):
    native.library(native.chosen_variant())
    if header:
        (tmp_path / "Python.h").write_text(header)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setattr(sysconfig, "get_path", lambda name: str(tmp_path))
    monkeypatch.setattr(native, "extension", extension.extension.__wrapped__)
    model = compiled()
    np.testing.assert_array_equal(model.run({"a": X, "b": X})["sum"], 2 * X)
    assert model._native.run_if_ready({"a": X, "b": X}) is None
    assert ("goes through ctypes" in caplog.text) == bool(header)
