import numpy as np
import pytest
from camera_support import IMAGENET, conv_model, random_frames, write_config
from models import assert_same_bytes, run

import npu_mlir
from npu_mlir.reports.estimate import estimate

TARGET = """
version = 1
name = "small"
input_sources = ["ddr", "resizer"]
[assumed]
clock_mhz = 100
cores = 3
matrix_pixels = 2
matrix_depth = 8
matrix_channels = 4
vector_rate = 8
main_rate = 4
copy_rate = 8
local_bytes = {}
"""
NV12 = {"input_format": "YUV420SP_U8", "csc_switch": True} | IMAGENET
CROPPED = {"src_image_size_h": 30, "src_image_size_w": 40, "crop": True, "load_start_pos_h": 4}
CROPPED |= {"load_start_pos_w": 6, "crop_size_h": 9, "crop_size_w": 23, "padding": True}
CROPPED |= {"top_padding_size": 5, "bottom_padding_size": 6, "left_padding_size": 7}
CROPPED |= {"padding_value": 0.5}
SHAPE = (2, 20, 30, 3)


def calibration(shape):
    return np.random.default_rng(0).uniform(-2.1, 2.6, (2, *shape))


def checked_layers(model):
    samples = [{"x": random_frames(model)}]
    if "x_roi" in model.inputs:
        samples[0]["x_roi"] = np.int32([[1, 2, 30, 20], [0, 0, 9, 9]])
    assert_same_bytes(run(model, samples, engine="reference"), run(model, samples))
    return estimate(model._module).layers


@pytest.mark.parametrize("fused", [True, False])
@pytest.mark.parametrize(
    ("settings", "layer", "local_bytes"),
    [
        (NV12, {"kernel": 5, "strides": 2}, 700),
        (NV12 | CROPPED, {}, 200),
        (NV12 | CROPPED, {"dilations": 2, "strides": 3}, 330),
        (NV12 | CROPPED | {"input_format": "XRGB8888_U8"}, {}, 400),
    ],
)
def test_tiles_give_the_untiled_result(tmp_path, settings, layer, local_bytes, fused):
    (target := tmp_path / "small.toml").write_text(TARGET.format(local_bytes))
    model = npu_mlir.compile(
        conv_model(SHAPE, **layer),
        target,
        aipp=write_config(tmp_path, settings),
        calibration=calibration(SHAPE),
        enable_first_layer_quantization=fused,
        effort="quick",
    )
    first = checked_layers(model)[0]
    assert first.op == ("npu.aipp_conv" if fused else "npu.aipp")
    assert first.tile and first.tile[0] < 10


def test_the_resizer_reads_its_frame_where_it_lies(tmp_path):
    (target := tmp_path / "small.toml").write_text(TARGET.format(700))
    model = npu_mlir.compile(
        conv_model(SHAPE), target, input_source="resizer:40x30", calibration=calibration(SHAPE) / 2
    )
    first = checked_layers(model)[0]
    assert (first.op, first.tile) == ("npu.aipp", ())


def test_the_estimate_shows_the_saving(tmp_path):
    shape, config = (1, 64, 64, 3), write_config(tmp_path, NV12)

    def latency(**options):
        model = npu_mlir.compile(
            conv_model(shape, 7, outputs=32, strides=2),
            "ascend310b",
            aipp=config,
            calibration=calibration(shape),
            effort="quick",
            opt="O1",  # in one tile loop, the stores would hide both layers
            **options,
        )
        return estimate(model._module).latency_us

    fused = latency(small_channel=True, enable_first_layer_quantization=True)
    assert fused < latency(small_channel=True) < latency()
