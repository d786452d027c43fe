import numpy as np
import pytest
from camera_support import identity_model, manual_images, random_frames

import npu_mlir
from npu_mlir.data.text_proto import read_message
from npu_mlir.passes.camera.config import read_config

HEAD = "aipp_op {\n aipp_mode: static # 静态配置\n input_format: RGB888_U8\n"
TEXT = HEAD + " min_chn_0 : 1.5}\n"
NV12, FRAME = HEAD.replace("RGB888", "YUV420SP"), "src_image_size_w: 12 src_image_size_h: 10 "


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "gbk"])
def test_any_editor_may_have_saved_it(tmp_path, encoding, ending):
    (path := tmp_path / "a.cfg").write_bytes(TEXT.replace("\n", ending).encode(encoding))
    (block,) = read_config(path)
    assert (block.format, block.mean) == ("rgb888", (1.5, 0, 0, 0))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "has no aipp_op block"),
        (HEAD, "a.cfg:3: a block is still open"),
        ("a\0i\0p\0p\0", "not UTF-8 text"),
        ("crop: true", "a.cfg:1: 'crop' is in the wrong block"),
        (HEAD + "crop\uff1atrue }", "a.cfg:4: .* fullwidth colon.* write ':' instead"),
        (HEAD + "mean_chn0: 1 }", "a.cfg:4: unknown key 'mean_chn0'; did you mean 'mean_chn_0'"),
        (HEAD + "mean_chn_0: 1.5 }", "a.cfg:4: .*integer: 1.5 in 'mean_chn_0"),
        (HEAD + "mean_chn_0: 256 }", "mean_chn_0 cannot be 256; give a value from 0 to 255"),
        (HEAD + "var_reci_chn_0: nan }", "var_reci_chn_0 cannot be nan"),
        (HEAD + "crop: true crop: false }", "'crop' is set twice"),
        (HEAD + "crop: true }", "need src_image_size_w"),
        (HEAD + "input_edge_idx: 0 }", "input_edge_idx is not supported"),
        (HEAD + "related_input_rank: 1 }", "related_input_rank is 1, but the inputs are x"),
        (HEAD + FRAME + "}", "makes an image of 12x10, but input 'x' is 8x6"),
        (HEAD + FRAME + "crop: true load_start_pos_w: 5 }", "8x6 at 5x0 leaves the frame"),
        (HEAD + FRAME + "padding: true top_padding_size: 33 }", "from 0 to 32"),
        (NV12 + FRAME + "crop: true load_start_pos_w: 1 }", "make load_start_pos even"),
        (TEXT + TEXT, "aipp_op 2: input 'x' has a block already"),
        (TEXT.replace("static", "dynamic"), "aipp_mode is dynamic"),
        (TEXT.replace("aipp_mode: static", ""), "aipp_mode is missing"),
        (TEXT.replace("RGB888_U8", "RGB888"), "input_format cannot be 'RGB888'; did you mean"),
        (TEXT.replace("RGB888", "YUYV"), "input_format is YUYV_U8; choose from"),
        (TEXT.replace("RGB888", "YUV400"), "has 3 channels, but gray frames have 1"),
    ],
)
def test_a_mistake_is_named(tmp_path, text, message):
    (path := tmp_path / "a.cfg").write_text(text, encoding="utf-8")
    with pytest.raises(npu_mlir.CompileError, match=message):
        npu_mlir.compile(identity_model((1, 6, 8, 3)), aipp=path)


def test_keys_without_effect_are_named(tmp_path, caplog):
    (path := tmp_path / "a.cfg").write_text(HEAD + "matrix_r0c0: 256 resize: true }", "utf-8")
    npu_mlir.compile(identity_model((1, 6, 8, 3)), aipp=path)
    assert "matrix_r0c0, resize have no effect" in caplog.text


def test_a_lenient_reader_skips_unknown_fields_and_keeps_the_last_value(tmp_path):
    (path := tmp_path / "a.txt").write_text('item { key: "a" key: "b" new { x: 1 } w: [1, 2.5] }')
    schema = {"item": [{"key": str, "w": [float]}]}
    assert read_message(path, schema, lenient=True) == {"item": [{"key": "b", "w": [1.0, 2.5]}]}


def plain_settings(path):
    """A reading of a config that owes nothing to the one under test."""
    lines = [line.split("#")[0] for line in path.read_bytes().decode("latin-1").split("\n")]
    pairs = [[part.strip(" \t\r}") for part in line.split(":")] for line in lines if ":" in line]
    words = {"true": True, "false": False}
    return {
        key: words.get(text, text) if text[0].isalpha() else (float if "." in text else int)(text)
        for key, text in pairs
    }


def test_published_configs_follow_the_manual_or_are_refused_with_a_cause(corpus):
    refusals = {}
    for path in sorted((corpus / "configs/aipp").iterdir()):
        try:
            (block,) = read_config(path)
        except npu_mlir.CompileError as error:
            refusals[path.name.split("_")[0]] = str(error)
            continue
        height, width = (side or 224 for side in block.crop_size or block.size)
        shape = (1, height + sum(block.margins[:2]), width + sum(block.margins[2:]), 3)
        model = npu_mlir.compile(identity_model(shape), aipp=path)
        expected = manual_images(frames := random_frames(model), plain_settings(path), 3)
        np.testing.assert_allclose(model.run({"x": frames})["y"], expected, rtol=1e-5, atol=1e-5)
    assert refusals.keys() == {"dynamic", "yuv"}
    assert "is dynamic" in refusals["dynamic"] and "fullwidth colon" in refusals["yuv"]
