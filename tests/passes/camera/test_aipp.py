import numpy as np
import pytest
from camera_support import (
    IMAGENET,
    conv_model,
    identity_model,
    manual_images,
    planes,
    random_frames,
    write_config,
)
from models import assert_same_bytes, run, run_emitted_c
from support import sqnr

import npu_mlir

NV12, RGB = {"input_format": "YUV420SP_U8"}, {"input_format": "RGB888_U8"}
XRGB, GRAY = {"input_format": "XRGB8888_U8"}, {"input_format": "YUV400_U8"}
FRAME = {"src_image_size_h": 12, "src_image_size_w": 16}
CROP = FRAME | {"crop": True, "load_start_pos_h": 2, "load_start_pos_w": 4}
PADDED = CROP | {"crop_size_h": 5, "crop_size_w": 7, "padding": True, "padding_value": -1.5}
PADDED |= {"top_padding_size": 1, "left_padding_size": 2, "right_padding_size": 1}
SANITIZED = ["-fsanitize=address,undefined", "-fno-sanitize-recover=all", "-O0"]
CASES = {
    "yuv": (NV12, 3),
    "default matrix": (NV12 | IMAGENET | {"csc_switch": True}, 3),
    "nv21": (NV12 | {"csc_switch": True, "rbuv_swap_switch": True, "matrix_r1c1": -88}, 3),
    "luma": (NV12 | {"mean_chn_0": 100, "min_chn_0": 0.25}, 1),
    "nv12 padded": (NV12 | PADDED | IMAGENET | {"csc_switch": True, "input_bias_0": 0}, 3),
    "bgr cropped": (
        RGB | CROP | {"crop_size_h": 6, "crop_size_w": 10, "rbuv_swap_switch": True},
        3,
    ),
    "rgb to yuv": (RGB | {"csc_switch": True, "output_bias_1": 250, "input_bias_0": 9}, 3),
    "matrix unused": (RGB | {"csc_switch": False, "matrix_r0c0": 7}, 3),
    "rgbx": (XRGB | IMAGENET, 3),
    "xbgr": (XRGB | {"ax_swap_switch": True, "rbuv_swap_switch": True, "mean_chn_3": 9}, 4),
    "xrgb to yuv": (XRGB | {"ax_swap_switch": True, "csc_switch": True}, 4),
    "gray": (GRAY | PADDED | {"var_reci_chn_0": -0.5}, 1),
}


def on_both_engines(model, sample):
    native = model.run(sample)
    assert_same_bytes(model.run(sample, engine="reference"), native)
    return native["y"]


@pytest.mark.parametrize("channels_first", [False, True])
@pytest.mark.parametrize("case", CASES)
def test_it_follows_the_manual(tmp_path, case, channels_first):
    settings, channels = CASES[case]
    shape = (2, channels, 6, 10) if channels_first else (2, 6, 10, channels)
    model = npu_mlir.compile(identity_model(shape), aipp=write_config(tmp_path, settings))
    frames = random_frames(model)
    expected = manual_images(frames, settings, channels)
    actual = on_both_engines(model, {"x": frames})
    actual = actual.transpose(0, 2, 3, 1) if channels_first else actual
    np.testing.assert_allclose(actual, expected, rtol=1e-6, atol=1e-6)


def test_the_default_matrix_gives_bgr(tmp_path):
    config = write_config(tmp_path, NV12 | {"csc_switch": True})
    model = npu_mlir.compile(identity_model((1, 2, 2, 3)), aipp=config)
    red = np.array([81, 81, 81, 81, 90, 240], np.uint8).reshape(1, 3, 2, 1)
    np.testing.assert_allclose(model.run({"x": red})["y"][0, 0, 0], [0, 0, 255], atol=1)


@pytest.mark.parametrize("precision", ["fp32", "fp16", "int8", "int16"])
def test_emitted_c_gives_the_bytes_of_run(tmp_path, precision):
    settings = CASES["nv12 padded"][0]
    data = np.random.default_rng(0).uniform(-2, 2.6, (4, 2, 6, 10, 3))
    model = npu_mlir.compile(
        conv_model((2, 6, 10, 3)),
        "portable",
        aipp=write_config(tmp_path, settings),
        precision=precision,
        calibration=data if "int" in precision else None,
        enable_first_layer_quantization=False,
    )
    samples = [{"x": random_frames(model, seed)} for seed in range(2)]
    results = run(model, samples)
    assert_same_bytes(results, run_emitted_c(model, samples, tmp_path, SANITIZED))
    floats = npu_mlir.compile(conv_model((2, 6, 10, 3)))
    assert (
        sqnr(floats.run({"x": manual_images(samples[0]["x"], settings, 3)})["y"], results["y"][0])
        > 30
    )


@pytest.mark.parametrize("channels_first", [False, True])
def test_the_models_own_normalization_and_layout_cost_nothing(tmp_path, channels_first):
    graph, settings = conv_model((1, 6, 10, 3), 3, channels_first, normalize=True), RGB | PADDED
    model = npu_mlir.compile(graph, aipp=write_config(tmp_path, settings))
    assert [layer.op for layer in model.layers] == ["npu.aipp", "npu.conv"]
    images = manual_images(frames := random_frames(model), settings, 3)
    images = images.transpose(0, 3, 1, 2) if channels_first else images
    assert (
        sqnr(npu_mlir.compile(graph).run({"x": images})["y"], model.run({"x": frames})["y"]) > 100
    )


@pytest.mark.parametrize(("dtype", "mean"), [("uint8", 0), ("int8", 100)])
def test_an_integer_input_gets_saturated_pixels(tmp_path, dtype, mean):
    config = write_config(tmp_path, GRAY | {"mean_chn_0": mean})
    model = npu_mlir.compile(identity_model((1, 16, 16, 1), dtype), aipp=config)
    frames = np.arange(256, dtype=np.uint8).reshape(1, 16, 16, 1)
    expected = np.minimum(frames.astype(int) - mean, np.iinfo(dtype).max)
    np.testing.assert_array_equal(on_both_engines(model, {"x": frames}), expected)


def three_inputs():
    graph = npu_mlir.Graph()
    left, gain, right = (
        graph.input(n, s)
        for n, s in [("left", (1, 6, 6, 3)), ("gain", (1,)), ("right", (1, 6, 6, 3))]
    )
    graph.output("y", graph.add(graph.multiply(left, gain), right))
    return graph


def test_each_input_has_its_own_block(tmp_path):
    config = write_config(
        tmp_path, NV12 | {"related_input_rank": 2}, RGB | {"related_input_name": '"left"'}
    )
    model = npu_mlir.compile(three_inputs(), aipp=config)
    assert list(model.inputs) == ["left", "gain", "right"]
    left, right = random_frames(model, 0, "left"), random_frames(model, 1, "right")
    actual = on_both_engines(model, {"left": left, "gain": np.float32([2]), "right": right})
    np.testing.assert_array_equal(actual, 2.0 * left + manual_images(right, NV12, 3))


def test_each_input_has_its_own_source():
    model = npu_mlir.compile(three_inputs(), input_source="resizer:32x20,ddr,pyramid")
    shapes = {name: tensor.shape for name, tensor in model.inputs.items()}
    assert shapes == {
        "left": (1, 30, 32, 1),
        "gain": (1,),
        "right": (1, 9, 6, 1),
        "left_roi": (1, 4),
    }


@pytest.mark.parametrize("channels", [1, 3])
def test_the_pyramid_gives_centred_yuv(channels):
    model = npu_mlir.compile(identity_model((1, 6, 10, channels)), input_source="pyramid")
    frames = random_frames(model)
    yuv = manual_images(frames, NV12 if channels == 3 else GRAY, channels)
    np.testing.assert_array_equal(on_both_engines(model, {"x": frames}), (yuv - 128) / 128)


def test_the_pyramid_keeps_the_scale_of_a_quantized_model():
    from npu_mlir.dialects import tf
    from npu_mlir.ir.function import Function
    from npu_mlir.numerics.quantization import Quant

    module = identity_model((1, 6, 10, 3)).to_module()
    end = Function.main(module).terminator
    end.operands[0] = tf.Builder(end).fake_quantize(end.operands[0], Quant.of("int8", 0.5))
    model = npu_mlir.compile(module, input_source="pyramid")
    frames = random_frames(model)
    expected = (manual_images(frames, NV12, 3) - 128) * 0.5
    np.testing.assert_array_equal(on_both_engines(model, {"x": frames}), expected)


def test_the_resizer_interpolates_each_region(tmp_path):
    config = write_config(tmp_path, NV12 | FRAME)
    model = npu_mlir.compile(identity_model((4, 7, 9, 3)), aipp=config, input_source="resizer")
    regions = np.int32([[0, 0, 15, 11], [3, 2, 11, 8], [5, 5, 7, 6], [4, 4, 4, 4]])
    sample = {"x": random_frames(model), "x_roi": regions}
    images = on_both_engines(model, sample)
    for frame, (left, top, right, bottom), image in zip(sample["x"], regions, images, strict=True):
        for channel, plane in enumerate(planes(frame, "YUV420SP_U8")):
            rows = [np.interp(np.linspace(left, right, 9), range(16), row) for row in plane]
            columns = [
                np.interp(np.linspace(top, bottom, 7), range(12), c) for c in np.transpose(rows)
            ]
            np.testing.assert_allclose(image[..., channel], np.transpose(columns), atol=2.5)
    np.testing.assert_array_equal(images[1], manual_images(sample["x"], NV12, 3)[1, 2:9, 3:12])


def test_a_region_outside_the_frame_is_brought_inside(tmp_path):
    model = npu_mlir.compile(identity_model((2, 7, 9, 3)), "portable", input_source="resizer:16x12")
    frames, most = random_frames(model), np.iinfo(np.int32).max
    wild = {"x": frames, "x_roi": np.int32([[-most, -5, most, 99], [9, 99, 2, -1]])}
    tame = {"x": frames, "x_roi": np.int32([[0, 0, 15, 11], [9, 11, 9, 11]])}
    np.testing.assert_array_equal(on_both_engines(model, wild), on_both_engines(model, tame))
    assert_same_bytes(run(model, [tame]), run_emitted_c(model, [wild], tmp_path, SANITIZED))


@pytest.mark.parametrize(
    ("target", "source", "message"),
    [
        ("host", "piramid", "did you mean 'pyramid'"),
        ("host", "pyramid,ddr", "has 2 values, but the inputs are left, gain, right"),
        ("host", "pyramid", r"input 'gain' is float32\[1\], not an NHWC"),
        ("host", {"lefty": "pyramid"}, "did you mean 'left'"),
        ("host", {"left": "resizer:big"}, "as in resizer:640x480"),
        ("host", {"left": "resizer:33x20"}, "even sides, not 33x20"),
        ("ascend310b", {"left": "pyramid"}, "ascend310b has no pyramid"),
    ],
)
def test_a_wrong_source_is_named(target, source, message):
    with pytest.raises(npu_mlir.CompileError, match=message):
        npu_mlir.compile(three_inputs(), target, input_source=source)


def test_calibration_data_of_another_range_is_pointed_out(tmp_path, caplog):
    data = np.random.default_rng(0).uniform(0, 255, (2, 1, 6, 6, 3))
    npu_mlir.compile(
        conv_model((1, 6, 6, 3)), aipp=write_config(tmp_path, RGB | IMAGENET), calibration=data
    )
    assert "but its pixels become -2.12 to 2.64" in caplog.text


@pytest.mark.parametrize("integer_io", [False, True])
def test_the_pyramid_gives_a_calibrated_model_steps_of_a_128th(integer_io, caplog):
    data = np.random.default_rng(0).uniform(-1, 1, (8, 1, 6, 6, 3))
    source = conv_model((1, 6, 6, 3))
    npu_mlir.compile(source, input_source="pyramid", calibration=data, integer_io=integer_io)
    assert "(YUV - 128) * 0.0078125;" in caplog.text and "its pixels become" not in caplog.text


@pytest.mark.parametrize("source", [["ddr"], "ddr,ddr,ddr", {"left": "ddr"}])
def test_ddr_in_any_spelling_is_no_camera(source, caplog):
    npu_mlir.compile(three_inputs(), input_source=source, enable_first_layer_quantization=True)
    assert "has no effect without aipp or input_source" in caplog.text


def test_small_channel_says_that_a_cpu_has_no_use_for_it(caplog):
    npu_mlir.compile(conv_model((1, 6, 6, 3)), small_channel=True)
    assert "small_channel has no effect" in caplog.text
