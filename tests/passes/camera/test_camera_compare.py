"""`compare` and goals for accuracy hold a camera model against the float one on the same frames."""

import json

import numpy as np
import pytest
from camera_support import IMAGENET, manual_images, write_config
from PIL import Image
from support import sqnr

import npu_mlir
from npu_mlir.cli import npuc
from npu_mlir.ir.function import Function
from npu_mlir.passes.camera.inputs import camera_inputs
from npu_mlir.passes.camera.samples import camera_samples

NV12 = {"input_format": "YUV420SP_U8", "csc_switch": True} | IMAGENET
FRAMES = np.random.default_rng(0).integers(64, 192, (8, 12, 8, 1), np.uint8)
IMAGES = manual_images(FRAMES, NV12, 3)


def network(channels_first=False):
    rng, graph = np.random.default_rng(0), npu_mlir.Graph()
    x = graph.input("x", (1, 3, 8, 8) if channels_first else (1, 8, 8, 3))
    x = graph.op("Transpose", x, perm=(0, 2, 3, 1)) if channels_first else x
    for name, depth in (("first", 3), ("second", 8), ("last", 8)):
        x = graph.relu(graph.conv2d(x, rng.normal(size=(3, 3, depth, 8)) / 5, name=name))
    graph.output("y", x)
    return graph


def outputs(model, batches):
    return [model.run({"x": x[None]})["y"] for x in batches]


def measured(model):
    return sqnr(outputs(npu_mlir.compile(network()), IMAGES), outputs(model, FRAMES))


@pytest.mark.parametrize("target", ["host", "portable"])
def test_the_figures_are_those_of_the_compiled_model(target, tmp_path):
    options = {"calibration": FRAMES, "aipp": write_config(tmp_path, NV12)}
    found = npu_mlir.compare(network(), FRAMES, target, **options)
    model = npu_mlir.compile(network(), target, **options)
    assert found.outputs["y"] == pytest.approx(measured(model), abs=0.01)
    ops = {layer.name: layer.op for layer in found.layers}
    assert ops["first"] == {"host": "npu.conv", "portable": "npu.aipp_conv"}[target]
    assert min(layer.own_sqnr for layer in found.layers) > 35
    for mend in found.worst:
        mended = npu_mlir.compile(network(), target, **options, **mend.options)
        assert mend.sqnr == pytest.approx(measured(mended), abs=0.01)


def test_a_goal_is_met_on_frames(tmp_path):
    options = {"calibration": FRAMES, "aipp": write_config(tmp_path, NV12)}
    model = npu_mlir.compile(network(), "portable", target_sqnr=70, **options)
    assert "first" in model.raised and measured(model) >= 70
    again = npu_mlir.compile(network(), "portable", layer_precision=model.raised, **options)
    assert sqnr(outputs(model, FRAMES), outputs(again, FRAMES)) > 100


def test_a_metric_gets_the_camera_model(tmp_path):
    options = {"calibration": IMAGES, "aipp": write_config(tmp_path, NV12), "effort": "quick"}
    assert measured(npu_mlir.compile(network(), metric=measured, target_metric=42, **options)) >= 42


def test_the_command_takes_photos_for_the_resizer(tmp_path, capsys):
    (folder := tmp_path / "photos").mkdir()
    for index, photo in enumerate(np.random.default_rng(0).integers(0, 256, (3, 20, 20, 3), "u1")):
        Image.fromarray(photo).save(folder / f"{index}.png")
    npu_mlir.compile(network(True)).emit("onnx", tmp_path / "m.onnx")
    words = ["compare", tmp_path / "m.onnx", folder, "--calibration", folder, "--json"]
    assert npuc.main([*map(str, words), "--input-source", "resizer:16x12"]) == 0
    record = json.loads(capsys.readouterr().out)
    assert record["outputs"]["y"] > 30
    assert min(layer["own_sqnr"] for layer in record["layers"]) > 30


def test_a_quantized_file_gives_the_pyramid_its_scale(tmp_path):
    model = npu_mlir.compile(network(), calibration=IMAGES * 3, integer_io=True, effort="quick")
    model.emit("tflite", tmp_path / "m.tflite")
    found = npu_mlir.compare(tmp_path / "m.tflite", FRAMES, input_source="pyramid")
    assert found.outputs["y"] > 25


CROP = {"crop": True, "src_image_size_h": 12, "src_image_size_w": 10, "load_start_pos_h": 2}
CROP |= {"crop_size_h": 6, "crop_size_w": 8, "padding": True, "top_padding_size": 2}


@pytest.mark.parametrize(
    ("settings", "channels"),
    [
        (NV12 | CROP | {"rbuv_swap_switch": True}, 3),
        ({"input_format": "XRGB8888_U8", "ax_swap_switch": True} | IMAGENET, 3),
        ({"input_format": "RGB888_U8", "csc_switch": True}, 1),
    ],
)
def test_preprocessed_data_becomes_frames_that_give_it_again(settings, channels, tmp_path):
    graph = npu_mlir.Graph()
    graph.output("y", graph.input("x", (1, 8, 8, channels)))
    function = Function.main(graph.to_module())
    (camera,) = camera_inputs(function, write_config(tmp_path, settings), None)
    frames = np.random.default_rng(0).integers(90, 166, (2, *camera.frames.shape[1:]), np.uint8)
    images = manual_images(frames, settings, channels)
    found = np.concatenate([sample["x"] for sample in camera_samples(images, function, [camera])])
    pixel = max(camera.block.scale[:channels])
    np.testing.assert_allclose(manual_images(found, settings, channels), images, atol=2.01 * pixel)
