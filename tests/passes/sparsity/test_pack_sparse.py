import numpy as np
import pytest
from compress_support import images, network, run_emitted
from support import sqnr

import npu_mlir
from npu_mlir.frontends.graph import Graph
from npu_mlir.numerics import sparsity

FEED = {"x": images(1)[0]}


def thinned(filter):
    """At random, up to two weights of every four input channels."""
    rng, depth = np.random.default_rng(0), filter.shape[-2]
    pattern = rng.permuted(np.tile([0, 0, 1, 1], (filter.size, 1)), axis=1)
    rows = pattern[: filter.size // depth * -(-depth // 4)].reshape(filter.size // depth, -1)
    keep = rows[:, :depth].reshape(*filter.shape[:-2], -1, depth).swapaxes(-1, -2)
    return 1.5 * filter * keep * (rng.random(filter.shape) < 0.9)


def test_the_stored_form():
    weights = np.array([[0, 5, 0, 6, 7, 0, 8, 0, 0, 0, 0, 9]], np.int8)
    values, indices = sparsity.pack(weights)
    assert values.tolist() == [[5, 6, 7, 8, 0, 9]]
    assert indices.tolist() == [[0b01_00_10_01, 0b10_00]]


@pytest.mark.parametrize("precision", ["int8", "int16", "fp16", "fp32"])
def test_packed_weights_give_the_dense_kernels_bytes(precision, tmp_path):
    options = {"precision": precision, "calibration": images(8) if "int" in precision else None}
    options["opt"] = "O0"  # so that neither loses dead channels
    dense = npu_mlir.compile(network(0, thinned), "portable", **options)
    sparse = npu_mlir.compile(network(0, thinned), "portable", sparsity="keep", **options)
    packed = {layer.name for layer in sparse.layers if layer.op == "npu.sparse_conv"}
    assert packed == {"stem", "grouped", "project", "strided", "head"}
    assert sparse.memory.weights < 0.7 * dense.memory.weights
    expected = dense.run(FEED)["y"]
    np.testing.assert_array_equal(sparse.run(FEED)["y"], expected)
    np.testing.assert_array_equal(run_emitted(sparse, FEED["x"], tmp_path), expected)
    sparse.save(path := tmp_path / "m.npum")
    assert sqnr(expected, npu_mlir.load(path).run(FEED, "reference")["y"]) > 60


@pytest.mark.parametrize("target", ["host", "portable"])
@pytest.mark.parametrize("depth", range(8, 16))
def test_any_number_of_input_channels(depth, target):
    rng, g = np.random.default_rng(depth), Graph()
    g.output("y", g.dense(g.input("x", (3, depth)), thinned(rng.normal(size=(depth, 17)))))
    samples = rng.normal(size=(4, 3, depth))
    dense, sparse = (
        npu_mlir.compile(g, target, calibration=samples, sparsity=mode) for mode in ("off", "keep")
    )
    assert "npu.sparse_conv" in {layer.op for layer in sparse.layers}
    for engine in ("native", "reference"):
        feed = {"x": samples[0]}
        np.testing.assert_array_equal(sparse.run(feed, engine)["y"], dense.run(feed)["y"])


def test_a_dense_model_gets_a_warning(caplog):
    model = npu_mlir.compile(network(), sparsity="keep")
    assert "no layer is 2:4" in caplog.text
    assert model.memory == npu_mlir.compile(network()).memory


@pytest.mark.parametrize("precision", ["int8", "fp32"])
def test_the_host_gives_the_dense_bytes_on_any_number_of_threads(precision):
    options = {"calibration": images(8)} if precision == "int8" else {}
    dense = npu_mlir.compile(network(0, thinned), **options)
    sparse = npu_mlir.compile(network(0, thinned), sparsity="keep", **options)
    for threads in (1, 3):
        np.testing.assert_array_equal(sparse.run(FEED, threads=threads)["y"], dense.run(FEED)["y"])
