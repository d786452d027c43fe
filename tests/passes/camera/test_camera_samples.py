"""Frames and photos reach the model as the camera's own would, from every kind of source."""

import numpy as np
import pytest
from camera_support import IMAGENET, manual_images, write_config
from PIL import Image

import npu_mlir
from npu_mlir.data import ImageFolder, open_samples
from npu_mlir.ir.function import Function
from npu_mlir.passes.camera.inputs import camera_inputs
from npu_mlir.passes.camera.samples import model_samples

SHAPE = (1, 8, 8, 3)
NV12 = {"input_format": "YUV420SP_U8", "csc_switch": True}
RGB = {"input_format": "RGB888_U8"}
COLOURS = np.array([[200, 30, 90], [10, 220, 140], [255, 255, 255]], np.uint8)


def read(data, folder, settings, source=None):
    graph = npu_mlir.Graph()
    graph.output("y", graph.input("x", SHAPE))
    function = Function.main(graph.to_module())
    cameras = camera_inputs(function, write_config(folder, settings), source)
    samples = open_samples(model_samples(data, function, cameras), {"x": (SHAPE, np.float32)})
    return np.concatenate([sample["x"] for sample in samples])


@pytest.mark.parametrize(("settings", "shape"), [(NV12, (12, 8, 1)), (RGB, (8, 8, 3))])
def test_frames_from_any_source(settings, shape, tmp_path):
    frames = np.random.default_rng(0).integers(0, 256, (8, *shape), np.uint8)
    expected = manual_images(frames, settings | IMAGENET, 3)
    for name in ("raw", "npy", "floats"):
        (tmp_path / name).mkdir()
    for index, frame in enumerate(frames):
        frame.tofile(tmp_path / f"raw/{index}.bin")
        np.save(tmp_path / f"npy/{index}.npy", frame.squeeze())
        expected[index].tofile(tmp_path / f"floats/{index}.bin")
    frames.tofile(tmp_path / "all.bin")
    np.savez(tmp_path / "a.npz", x_train=frames, y_train=np.arange(8))
    (tmp_path / "list.txt").write_text("".join(f"raw/{index}.bin\n" for index in range(8)))
    paths = [tmp_path / name for name in ("raw", "npy", "floats", "all.bin", "a.npz", "list.txt")]
    for data in (*paths, lambda: ((batch, 0) for batch in np.split(frames, [5])), lambda: expected):
        np.testing.assert_allclose(read(data, tmp_path, settings | IMAGENET), expected, atol=1e-5)


@pytest.mark.parametrize(
    ("settings", "source", "order"),
    [
        (RGB, None, [0, 1, 2]),
        (RGB | {"rbuv_swap_switch": True}, None, [2, 1, 0]),
        ({"input_format": "XRGB8888_U8", "ax_swap_switch": True}, None, [0, 1, 2]),
        (NV12, None, [2, 1, 0]),
        (NV12 | {"rbuv_swap_switch": True}, None, [2, 1, 0]),
        (NV12, "resizer:16x12", [2, 1, 0]),
    ],
)
def test_photos_are_preprocessed_as_frames_are(settings, source, order, tmp_path):
    (photos := tmp_path / "photos").mkdir()
    for index, colour in enumerate(COLOURS):
        Image.new("RGB", (20, 10), tuple(colour)).save(photos / f"{index}.png")
    settings = settings | {f"mean_chn_{channel}": 100 for channel in range(3)}
    expected = np.broadcast_to(COLOURS[:, None, None] - 100.0, (3, 8, 8, 3))
    np.testing.assert_allclose(
        read(photos, tmp_path, settings, source), expected[..., order], atol=2
    )
    normalized = read(ImageFolder(photos, mean=100), tmp_path, settings, source)
    np.testing.assert_array_equal(normalized, expected)
