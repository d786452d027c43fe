"""Records compile, and deploy graphs are written and read again."""

import numpy as np
import onnx
import pytest
from ascend_support import noise, run_onnx, run_pb, write_onnx
from support import sqnr
from xdsl.ir import Block

import npu_mlir
from npu_mlir import CompileError
from npu_mlir.api import import_model
from npu_mlir.cli.npuc import main
from npu_mlir.compat.amct import recording
from npu_mlir.compat.amct.config import QuantConfig
from npu_mlir.compat.amct.simple_config import expand
from npu_mlir.data.record_file import LayerRecord, format_record, read_record
from npu_mlir.dialects import tf
from npu_mlir.ir.function import Function
from npu_mlir.ir.locations import named
from npu_mlir.ir.types import F32, Type
from npu_mlir.testing import random_inputs, random_module

SHAPE = {"x": (1, 3, 8, 8)}
KINDS = {"ascend-pb": "deploy.pb", "ascend-onnx": "deploy.onnx"}


def record_of(module, samples):
    config = QuantConfig.of(expand({}, recording.layer_types(module)), "config")
    return recording.calibrate(module, config.layers, samples)


@pytest.fixture(scope="module")
def net(tmp_path_factory):
    path = write_onnx(tmp_path_factory.mktemp("net") / "net.onnx")
    record = record_of(import_model(path, SHAPE), noise(16, 1, 3, 8, 8))
    path.with_name("record.txt").write_text(format_record(record))
    return path, path.with_name("record.txt")


def test_a_record_makes_its_layers_int8_and_leaves_the_rest_float(net):
    model = npu_mlir.compile(net[0], inputs=SHAPE, record=net[1])
    precisions = {
        layer.name: layer.precision for layer in model.layers if layer.op != "npu.convert"
    }
    assert [layer.precision for layer in model.layers if layer.macs] == ["int8"] * 3
    assert precisions["pool"] == "fp32"
    feed = {"x": noise(1, 3, 8, 8)}
    assert sqnr(run_onnx(net[0], feed)[0], model.run(feed)["y"]) > 35


def test_a_float_residual_leaves_its_convolution_on_the_npu(net):
    model = npu_mlir.compile(net[0], "ascend310b", inputs=SHAPE, record=net[1], cpu_fallback=False)
    assert "add" not in [layer.name for layer in model.layers]


def test_npuc_takes_a_record_in_place_of_calibration(net, tmp_path):
    flags = ["--input", "x=1,3,8,8", "--record", str(net[1]), "-o", str(tmp_path / "m.npum")]
    assert main(["compile", str(net[0]), *flags]) == 0
    assert {x.precision for x in npu_mlir.load(tmp_path / "m.npum").layers if x.macs} == {"int8"}


@pytest.mark.parametrize("target", ["host", "ascend310b"])
@pytest.mark.parametrize("kind", KINDS)
def test_a_deploy_graph_imports_to_the_same_bytes(net, tmp_path, kind, target):
    model = npu_mlir.compile(net[0], target, inputs=SHAPE, record=net[1])
    (path,) = model.emit(kind, tmp_path / KINDS[kind])
    again = npu_mlir.compile(path, target)
    for x in noise(8, 1, 3, 8, 8):
        np.testing.assert_array_equal(again.run({"x": x})["y"], model.run({"x": x})["y"])


def test_onnx_layers_sit_right_between_their_casts(net, tmp_path):
    npu_mlir.compile(net[0], inputs=SHAPE, record=net[1]).emit("ascend-onnx", tmp_path / "d.onnx")
    kinds = [node.op_type for node in onnx.load(tmp_path / "d.onnx").graph.node]
    assert kinds[:7] == [*(layer := ["AscendQuant", "Conv", "AscendDequant"]), "Relu", *layer]
    assert kinds.count("Transpose") <= 1


def test_uneven_padding_is_a_node_of_its_own_in_tensorflow(tmp_path):
    b = tf.Builder(body := Block(arg_types=[Type((1, 6, 6, 4), F32).to_attribute()]), named("dw"))
    weights, bias = b.constant(noise(3, 3, 1, 4)), b.constant(noise(4))
    y = b(tf.DepthwiseConv2dNative(body.args[0], weights, bias, (2, 2), padding=(1, 1, 1, 1)))
    module, feed = Function.build(body, ["x"], [("y", y)], {}), {"x": noise(1, 6, 6, 4)}
    model = npu_mlir.compile(module, record=record_of(module.clone(), [feed]))
    model.emit("ascend-pb", path := tmp_path / "deploy.pb")
    assert b"EXPLICIT" not in path.read_bytes()
    assert sqnr(model.run(feed)["y"], run_pb(path, feed, ["y"])[0]) > 100
    np.testing.assert_array_equal(npu_mlir.compile(path).run(feed)["y"], model.run(feed)["y"])


def plain_models(count):
    """Random models that have layers to quantize, and neither states nor loops."""
    seed = 0
    while count:
        module = random_module(seed := seed + 1)
        function = Function.main(module)
        has_loops = any(isinstance(op, tf.For) for op in function.walk())
        if not has_loops and not function.states and recording.layer_types(module):
            count -= 1
            yield module


@pytest.mark.parametrize("kind", KINDS)
def test_random_models_run_alike_in_other_runtimes_and_when_imported(tmp_path, kind):
    written = 0
    for module in plain_models(12):
        feed, *_ = samples = random_inputs(module, 4)
        model = npu_mlir.compile(module, record=record_of(module.clone(), samples))
        try:
            (path,) = model.emit(kind, tmp_path / KINDS[kind])
        except CompileError as error:
            assert "cannot go into a deploy graph" in str(error)
            continue
        written += 1
        ours = model.run(feed)
        theirs = run_pb(path, feed, ours) if kind == "ascend-pb" else run_onnx(path, feed)
        again = npu_mlir.compile(path, inputs=list(feed), outputs=list(ours)).run(feed)
        for (name, expected), actual in zip(ours.items(), theirs, strict=True):
            assert sqnr(expected, actual) > 35, name
            assert sqnr(expected, again[name]) > 100, name
    assert written >= 5


def test_a_calibrated_model_is_written_with_all_its_layers_int8(net, tmp_path):
    model = npu_mlir.compile(net[0], inputs=SHAPE, calibration=noise(8, 1, 3, 8, 8))
    model.emit("ascend-onnx", path := tmp_path / "deploy.onnx")
    assert [node.op_type for node in onnx.load(path).graph.node].count("AscendDequant") == 3
    feed = {"x": noise(1, 3, 8, 8)}
    assert sqnr(model.run(feed)["y"], run_onnx(path, feed)[0]) > 35


def test_a_saved_model_has_no_layers_to_write(net, tmp_path):
    npu_mlir.compile(net[0], inputs=SHAPE).save(tmp_path / "m.npum")
    with pytest.raises(CompileError, match="compile the source"):
        npu_mlir.load(tmp_path / "m.npum").emit("ascend-pb", tmp_path / "m.pb")


def test_a_record_file_keeps_every_bit(tmp_path):
    scales = np.exp(noise(50) * 4).tolist()
    record = {'层 "a"\\': LayerRecord(scales[0], -7, tuple(scales), True), "p": LayerRecord(1, 0)}
    (path := tmp_path / "record.txt").write_bytes(format_record(record).encode())
    assert read_record(path) == record


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "gbk"])
def test_a_record_file_as_windows_saves_it(tmp_path, encoding):
    text = '# 量化\r\nrecord { key: "a" value { scale_d: 0.5 offset_d: 1 channels: 3 } }\r\n'
    (path := tmp_path / "record.txt").write_bytes(text.encode(encoding))
    assert read_record(path) == {"a": LayerRecord(0.5, 1)}


@pytest.mark.parametrize(
    ("key", "fields", "message"),
    [
        ("first", "scale_d: 0 offset_d: 0", "scale_d cannot be 0"),
        ("first", "scale_d: 1 offset_d: 200", "offset_d cannot be 200"),
        ("first", "offset_d: 0", "has no scale_d"),
        ("first", "scale_d: 1 offset_d: 0 scale_w: [1, 1]", "2 scale_w; give 1 or 16"),
        ("first", 'scale_d: 1 offset_d: 0 dst_type: "INT4"', "INT4 is not supported"),
        ("first", "scale_d: 1e-9 offset_d: 0 scale_w: 0.01", "bias overflows"),
        ("frist", "scale_d: 1 offset_d: 0", "did you mean 'first'"),
    ],
)
def test_a_bad_record_is_explained(net, tmp_path, key, fields, message):
    (path := tmp_path / "record.txt").write_text(f'record {{ key: "{key}" value {{ {fields} }} }}')
    with pytest.raises(CompileError, match=message):
        npu_mlir.compile(net[0], inputs=SHAPE, record=path)


def test_a_record_conflicts_with_calibration(net):
    with pytest.raises(CompileError, match="record conflicts with calibration"):
        npu_mlir.compile(net[0], inputs=SHAPE, record=net[1], calibration=noise(2, 1, 3, 8, 8))
