"""A camera input whose rows are streamed."""

import pytest
from camera_support import IMAGENET, write_config
from models import assert_same_bytes, run
from stream_support import assert_c_pulls, both, network


@pytest.mark.parametrize("fuses", [False, True])
def test_a_cropping_camera_drops_the_other_rows(fuses, tmp_path):
    block = {"input_format": "RGB888_U8", "src_image_size_h": 50, "src_image_size_w": 16}
    block |= {"crop": True, "load_start_pos_h": 7, "load_start_pos_w": 2, **IMAGENET}
    config = write_config(tmp_path, block | {"crop_size_h": 40, "crop_size_w": 12})
    options = {"aipp": str(config), "enable_first_layer_quantization": fuses, "opt": "size"}
    streamed, whole, samples = both(network(), **options)
    assert streamed.inputs["x"].rows == 50
    assert ("npu.aipp_conv" in [layer.op for layer in streamed.layers]) == fuses
    assert_same_bytes(run(whole, samples), run(streamed, samples))
    if fuses:
        assert_c_pulls(streamed, whole, samples[0], tmp_path)
