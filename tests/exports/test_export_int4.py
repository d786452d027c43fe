"""4-bit weights stay packed where a format has the type, and come back as they left."""

import numpy as np
import pytest
from compress_support import int4_network
from export_judges import assert_same_bytes, exported_pairs, random_feeds, vela
from support import need
from test_export_versions import versions

import npu_mlir

SCALES = ["channel", "block"]


def int4_count(path):
    tflite = need("tflite")
    graph = tflite.Model.GetRootAs(path.read_bytes()).Subgraphs(0)
    types = [graph.Tensors(index).Type() for index in range(graph.TensorsLength())]
    return types.count(tflite.TensorType.INT4)


def assert_within_a_step(model, kind, folder):
    for _, ours, theirs in exported_pairs(model, kind, folder):
        assert np.abs(ours.astype(int) - theirs).max() <= 1


@pytest.mark.parametrize("kind", ["tflite", "tflite-micro"])
@pytest.mark.parametrize("scales", SCALES)
def test_tflite_micro_gives_the_same_bytes(scales, kind, tmp_path, caplog):
    assert_same_bytes(int4_network(scales), kind, tmp_path)
    assert int4_count(tmp_path / f"model.{kind}") == {"channel": 4, "block": 0}[scales]
    assert ('weight_scales="channel"' in caplog.text) == (scales == "block")


def test_litert_runs_int4_weights(tmp_path):
    assert_within_a_step(int4_network("channel"), "litert", tmp_path)
    assert versions((tmp_path / "model.litert").read_bytes())["CONV_2D"] == 7


def test_vela_takes_the_same_values_as_int8(tmp_path, caplog):
    int4_network("channel").emit("tflite", tmp_path / "narrow.tflite")
    assert "skip pack-int4" in caplog.text
    int4_network("channel", skip="pack-int4").emit("tflite", path := tmp_path / "wide.tflite")
    assert "no effect" not in caplog.text
    assert vela(path) == int4_count(path) == 0


def test_tosa_holds_int8_and_says_so(tmp_path, caplog):
    assert_same_bytes(int4_network("channel"), "tosa", tmp_path)
    assert "grouped, project, strided, head become int8" in caplog.text


@pytest.mark.parametrize("scales", SCALES)
def test_onnx_runtime_runs_int4_initializers(scales, tmp_path):
    onnx = need("onnx")
    assert_within_a_step(int4_network(scales), "onnx", tmp_path)
    file = onnx.load(tmp_path / "model.onnx")
    narrow = {t.name for t in file.graph.initializer if t.data_type == onnx.TensorProto.INT4}
    readers = [node for node in file.graph.node if node.input[0] in narrow]
    assert [node.op_type for node in readers] == ["DequantizeLinear"] * 4
    sizes = [a.i for node in readers for a in node.attribute if a.name == "block_size"]
    assert sizes == [32] * 4 * (scales == "block")
    assert file.opset_import[0].version == 21


@pytest.mark.parametrize("kind", ["tflite", "onnx"])
@pytest.mark.parametrize("scales", SCALES)
def test_a_file_is_packed_again_without_data(scales, kind, tmp_path, caplog):
    model = int4_network(scales)
    (path,) = model.emit(kind, tmp_path / f"model.{kind}")
    caplog.clear()
    again = npu_mlir.compile(path, weight_bits=4, precision="int8" if kind == "onnx" else None)
    assert not caplog.text
    assert again.memory.weights == model.memory.weights
    for feed in random_feeds(model):
        np.testing.assert_array_equal(again.run(feed)["y"], model.run(feed)["y"])
