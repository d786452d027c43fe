import logging

import numpy as np
import pytest
from camera_support import IMAGENET, conv_model, manual_images, random_frames, write_config
from models import assert_same_bytes, run, run_emitted_c
from support import sqnr

import npu_mlir

NV12 = {"input_format": "YUV420SP_U8", "csc_switch": True} | IMAGENET
RGB = {"input_format": "RGB888_U8"}
PADDED = {"src_image_size_h": 20, "src_image_size_w": 20, "crop": True, "load_start_pos_w": 2}
PADDED |= {"crop_size_h": 13, "crop_size_w": 15, "padding": True, "padding_value": 0.7}
PADDED |= {"top_padding_size": 2, "bottom_padding_size": 1, "left_padding_size": 1}
ASCEND = {"enable_first_layer_quantization": True, "small_channel": True}
SHAPE = (1, 16, 16, 3)
CASES = {
    "plain": (NV12, SHAPE, {}),
    "stem": (NV12, (2, 16, 16, 3), {"kernel": 7, "strides": 2, "channels_first": True}),
    "wide": (NV12, SHAPE, {"kernel": 11, "outputs": 70}),
    "dilated": (NV12 | PADDED, SHAPE, {"dilations": 2}),
    "own normalization": (RGB, SHAPE, {"normalize": True, "channels_first": True}),
    "gray": (
        {"input_format": "YUV400_U8", "min_chn_0": 99.5},
        (1, 16, 16, 1),
        {"channels_first": True},
    ),
    "four channels": ({"input_format": "XRGB8888_U8", "var_reci_chn_1": -2}, (1, 16, 16, 4), {}),
}


def model_inputs(frames, settings, shape, channels_first=False, **_):
    images = manual_images(frames, settings, shape[3])
    return images.transpose(0, 3, 1, 2) if channels_first else images


def build(tmp_path, settings=NV12, shape=SHAPE, layer=None, target="portable", **options):
    """The int8 model, some frames, and what the float model makes of them."""
    graph, config = conv_model(shape, **(layer or {})), write_config(tmp_path, settings)
    camera = npu_mlir.compile(graph, aipp=config)
    frames = [random_frames(camera, seed) for seed in range(4)]
    data = [{"x": model_inputs(batch, settings, shape, **(layer or {}))} for batch in frames]
    model = npu_mlir.compile(graph, target, aipp=config, **{"calibration": data} | options)
    return model, [{"x": batch} for batch in frames], run(npu_mlir.compile(graph), data)["y"]


def ops(model):
    return [layer.op for layer in model.layers]


@pytest.mark.parametrize("case", CASES)
def test_it_is_as_close_to_float_as_the_separate_ops(tmp_path, case):
    fused, samples, expected = build(tmp_path, *CASES[case])
    apart, _, _ = build(tmp_path, *CASES[case], enable_first_layer_quantization=False)
    assert (ops(fused), ops(apart)) == (["npu.aipp_conv"], ["npu.aipp", "npu.conv"])
    results = run(fused, samples)
    assert_same_bytes(run(fused, samples, engine="reference"), results)
    assert sqnr(expected, results["y"]) > max(40, sqnr(expected, run(apart, samples)["y"]) - 1)


@pytest.mark.parametrize("settings", [RGB, RGB | PADDED])
def test_borders_are_exact_with_a_mean_that_is_not_whole(tmp_path, settings):
    graph, settings = npu_mlir.Graph(), settings | {f"min_chn_{i}": 100.5 + i for i in range(3)}
    graph.output("y", graph.conv2d(graph.input("x", SHAPE), np.ones((3, 3, 3, 1)), padding="same"))
    data = np.random.default_rng(0).uniform(-100, 150, (2, *SHAPE))
    model = npu_mlir.compile(
        graph, "portable", aipp=write_config(tmp_path, settings), calibration=data
    )
    frames = random_frames(model)
    expected = npu_mlir.compile(graph).run({"x": manual_images(frames, settings, 3)})["y"]
    np.testing.assert_allclose(model.run({"x": frames})["y"], expected, atol=0.05)


def test_the_weights_are_rounded_only_after_the_fold(tmp_path, caplog):
    """The channel with the small scale has large weights, which would drown the others."""
    graph, settings = npu_mlir.Graph(), RGB | {"var_reci_chn_0": 0.01}
    weights = np.random.default_rng(0).standard_normal((3, 3, 3, 8)) * [[100], [1], [1]]
    graph.output("y", graph.conv2d(graph.input("x", SHAPE), weights))
    frames = np.random.default_rng(1).integers(0, 256, SHAPE, np.uint8)
    images, config = manual_images(frames, settings, 3), write_config(tmp_path, settings)
    with caplog.at_level(logging.INFO, "npu_mlir"):
        model = npu_mlir.compile(graph, "portable", aipp=config, calibration=[images])
    assert ops(model) == ["npu.aipp_conv"] and "rounded again" not in caplog.text
    assert sqnr(npu_mlir.compile(graph).run({"x": images})["y"], model.run({"x": frames})["y"]) > 40


def test_a_table_of_the_plain_model_serves(tmp_path):
    table = str(tmp_path / "ranges.txt")
    build(tmp_path, calibration_table=table, enable_first_layer_quantization=False)
    model, samples, expected = build(tmp_path, calibration=None, calibration_table=table)
    assert ops(model) == ["npu.aipp_conv"]
    assert sqnr(expected, run(model, samples)["y"]) > 40


@pytest.mark.parametrize("case", ["stem", "dilated", "own normalization"])
def test_emitted_c_gives_its_integers(tmp_path, case):
    model, samples, expected = build(tmp_path, *CASES[case], integer_io=True)
    assert ops(model) == ["npu.aipp_conv"]
    results, sanitized = (
        run(model, samples),
        ["-fsanitize=address,undefined", "-fno-sanitize-recover=all"],
    )
    assert_same_bytes(results, run_emitted_c(model, samples, tmp_path, sanitized))
    assert_same_bytes(results, run(model, samples, engine="reference"))
    output = model.outputs["y"]
    assert sqnr(expected, (results["y"].astype(int) - output.zero_point) * output.scale) > 33


@pytest.mark.parametrize(
    ("target", "options", "reasons"),
    [
        ("ascend310b", ASCEND, []),
        ("ascend310p", ASCEND, []),
        ("ascend310b", {"small_channel": True}, ["enable_first_layer_quantization is off"]),
        ("ascend310b", ASCEND | {"small_channel": False}, ["small_channel is off"]),
        ("ascend910b", ASCEND, ["ascend910b has no first-layer quantization"]),
        ("ascend310", {}, ["quantization is off", "small_channel is off", "ascend310 has no"]),
        ("host", {}, ["vector kernels are faster apart"]),
        ("host", {"enable_first_layer_quantization": True}, []),
        ("portable", {"precision": "int16"}, ["does not read int8"]),
        ("bayes", {}, []),
    ],
)
def test_each_missing_condition_is_named(tmp_path, caplog, target, options, reasons):
    with caplog.at_level(logging.INFO, "npu_mlir"):
        model, samples, expected = build(tmp_path, target=target, **options)
    remarks = [line for line in caplog.messages if "is not fused" in line][1:]
    assert len(remarks) == len(reasons) and all(map(str.__contains__, remarks, reasons))
    assert ("npu.aipp_conv" in ops(model)) == (not reasons)
    assert sqnr(expected, run(model, samples)["y"]) > 35


@pytest.mark.parametrize("form", ["dict", "array", "iterator", "npz", "npy"])
def test_camera_bytes_calibrate_as_the_models_inputs_do(tmp_path, form):
    expected, samples, _ = build(tmp_path, *CASES["stem"], integer_io=True)
    frames = np.stack([sample["x"] for sample in samples])
    np.savez(tmp_path / "data.npz", x=frames)
    np.save(tmp_path / "data.npy", frames)
    forms = {"dict": {"x": frames}, "array": frames, "iterator": iter(samples)}
    data = forms.get(form, tmp_path / f"data.{form}")
    model, _, _ = build(tmp_path, *CASES["stem"], integer_io=True, calibration=data)
    assert model.outputs["y"].scale == pytest.approx(expected.outputs["y"].scale, rel=1e-4)
