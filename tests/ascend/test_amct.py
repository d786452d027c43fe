"""The AMCT calls, on a live TensorFlow graph."""

import json

import numpy as np
import pytest
from ascend_support import noise, run_pb
from support import need, sqnr

import npu_mlir
from npu_mlir import CompileError
from npu_mlir.compat import amct
from npu_mlir.data.record_file import read_record

tf = need("tensorflow")
v1 = tf.compat.v1

OUTPUTS = ["model/outputs"]
GAIN = np.abs(noise(8)) + 0.5


def user_graph(is_training=False, size=8):
    with tf.Graph().as_default() as graph:
        x = v1.placeholder("float32", (None, size, size, 3), "inputs")
        x = tf.nn.conv2d(x * 0.5, noise(3, 3, 3, 8) / 4, 1, "SAME", name="conv")
        statistics = (GAIN, noise(8, seed=1), noise(8, seed=2), np.ones(8, "f"))
        x = tf.nn.relu6(v1.nn.fused_batch_norm(x, *statistics, is_training=is_training)[0])
        x = tf.nn.depthwise_conv2d(x, noise(3, 3, 8, 2) / 3, [1, 2, 2, 1], "SAME", name="depthwise")
        x = tf.nn.avg_pool2d(tf.nn.relu(x), 2, 2, "VALID", name="pool")
        x = tf.matmul(tf.reshape(x, (-1, 64)), noise(64, 5) / 8, name="dense")
        tf.identity(tf.nn.bias_add(x, noise(5)), OUTPUTS[0])
    return graph


@pytest.fixture
def graph(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    graph = user_graph()
    (tmp_path / "user_model.pb").write_bytes(graph.as_graph_def().SerializeToString())
    return graph


def run(graph, x):
    with v1.Session(graph=graph) as session:
        return session.run(f"{OUTPUTS[0]}:0", {"inputs:0": x})


def calibrate(graph, **settings):
    amct.create_quant_config("config.json", graph, **settings)
    assert amct.quantize_model(graph, "config.json", "record.txt") == []
    run(graph, noise(32, 8, 8, 3))
    return read_record("record.txt")


def test_no_call_replaces_its_input(graph, tmp_path):
    calibrate(graph)
    (tmp_path / "simple.cfg").write_text("batch_num: 1\n")
    (tmp_path / "m_quantized.pb").symlink_to("user_model.pb")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    fresh = user_graph()
    with pytest.raises(CompileError, match="would overwrite"):
        amct.create_quant_config("simple.cfg", fresh, config_defination="simple.cfg")
    with pytest.raises(CompileError, match="would overwrite"):
        amct.quantize_model(fresh, "config.json", "./config.json")
    with pytest.raises(CompileError, match="would overwrite"):
        amct.save_model("user_model.pb", OUTPUTS, "record.txt", "m")
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before
    assert fresh.as_graph_def() == user_graph().as_graph_def()


def test_the_save_model_ascend_page(graph, tmp_path):
    amct.create_quant_config_ascend(config_file="./config.json", graph=graph)
    calibration_graph, calibration_outputs = amct.quantize_model_ascend(
        graph=graph,
        config_file="./config.json",
        record_file="./record_scale_offset.txt",
        outputs=OUTPUTS,
    )
    with calibration_graph.as_default(), v1.Session() as sess:
        sess.run(calibration_outputs, feed_dict={"inputs:0": noise(32, 8, 8, 3)})
    (deploy := tmp_path / "inference/model_quantized.pb").parent.mkdir()
    deploy.write_bytes(b"an earlier one")
    returned = amct.save_model_ascend(
        pb_model="./user_model.pb",
        outputs=OUTPUTS,
        record_file="./record_scale_offset.txt",
        save_path="./inference/model",
    )
    assert returned is None
    origins = json.loads((tmp_path / "inference/model_quant.json").read_text())["nodes"]
    assert origins["conv/dequant/AscendDequant"] == "conv"
    assert set(origins.values()) == {"conv", "depthwise", "pool", "dense"}

    x = noise(5, 8, 8, 3)  # the batch size is still open
    (simulated,) = run_pb(deploy, {"inputs": x}, OUTPUTS)
    assert 28 < sqnr(run(graph, x), simulated) < 60
    shapes = {"inputs": x.shape}
    imported = npu_mlir.compile(deploy, inputs=shapes).run({"inputs": x})[OUTPUTS[0]]
    direct = npu_mlir.compile("user_model.pb", inputs=shapes, record="record_scale_offset.txt")
    np.testing.assert_array_equal(imported, direct.run({"inputs": x})[OUTPUTS[0]])
    assert sqnr(simulated, imported) > 35


def test_a_training_graph_is_refused(graph, tmp_path):
    calibrate(graph)
    (tmp_path / "training.pb").write_bytes(user_graph(True).as_graph_def().SerializeToString())
    with pytest.raises(CompileError, match="is_training"):
        amct.save_model_ascend("training.pb", OUTPUTS, "record.txt", "out/model")
    assert not (tmp_path / "out").exists()


def test_the_record_has_folded_weights_and_the_layers_own_inputs(graph):
    record = calibrate(graph)
    folded = (noise(3, 3, 3, 8) / 4 * GAIN / np.sqrt(1.001)).reshape(-1, 8)
    steps = np.maximum(folded.max(0) / 127, folded.min(0) / -128)
    np.testing.assert_allclose(record["conv"].scale_w, steps, rtol=1e-5)
    span = np.ptp(noise(32, 8, 8, 3) * 0.5)
    assert 0.8 < record["conv"].scale_d * 255 / span < 1.2
    assert record["depthwise"].offset_d == -128
    assert [len(record[name].scale_w) for name in ("depthwise", "pool", "dense")] == [16, 0, 1]


def test_the_record_fills_after_batch_num_runs(graph):
    amct.create_quant_config("config.json", graph, ["pool"], 2, False)
    amct.quantize_model(graph, "config.json", "record.txt")
    run(graph, noise(2, 8, 8, 3))
    with pytest.raises(CompileError, match="run batch_num batches"):
        amct.save_model("user_model.pb", OUTPUTS, "record.txt", "model")
    np.testing.assert_allclose(run(graph, x := noise(3, 8, 8, 3)), run(user_graph(), x), atol=1e-5)
    record = read_record("record.txt")
    assert list(record) == ["conv", "depthwise", "dense"]
    assert {layer.offset_d for layer in record.values()} == {0}


def test_a_simple_config_acts(graph, tmp_path, caplog):
    (tmp_path / "simple.cfg").write_text(
        'do_fusion: false\nskip_layer_types: "AvgPool"\nbatch_nom: 3\n'
        "common_config { hfmg_quantize { num_of_bins: 1024 } }\n"
        'override_layer_configs { layer_name: "depthwise"\n'
        "  calibration_config { arq_quantize { channel_wise: false } } }"
    )
    record = calibrate(graph, config_defination="simple.cfg")
    assert "did you mean 'batch_num'" in caplog.text
    assert "pool" not in record
    assert record["conv"].skip_fusion
    assert len(record["depthwise"].scale_w) == 1
    np.testing.assert_allclose(
        record["conv"].scale_w, np.abs(noise(3, 3, 3, 8) / 4).max((0, 1, 2)) / 127, rtol=0.01
    )
    amct.convert_model("user_model.pb", OUTPUTS, "record.txt", "model")
    x = noise(1, 8, 8, 3)
    (simulated,) = run_pb(tmp_path / "model_quantized.pb", {"inputs": x}, OUTPUTS)
    assert sqnr(run(graph, x), simulated) > 25


def test_an_open_image_size_is_pinned_with_inputs(graph):
    graph = user_graph(size=None)
    amct.create_quant_config("config.json", graph)
    with pytest.raises(CompileError, match="pin it with inputs"):
        amct.quantize_model(graph, "config.json", "record.txt")
    amct.quantize_model(graph, "config.json", "record.txt", inputs={"inputs": (1, 8, 8, 3)})
    run(graph, noise(2, 8, 8, 3))
    assert len(read_record("record.txt")) == 4
