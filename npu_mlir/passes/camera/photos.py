"""Turns RGB photos into the frames that a camera would give of the same scene."""

import numpy as np

from npu_mlir.ir.types import U8, Type
from npu_mlir.numerics.quantization import Array
from npu_mlir.passes.camera.inputs import CameraInput

# BT.601, from RGB to luma and to chroma around zero.
_TO_YUV = np.array(
    [[0.299, 0.587, 0.114], [-0.168736, -0.331264, 0.5], [0.5, -0.418688, -0.081312]]
)
_NARROW_RANGE = np.array([219, 224, 224]) / 255


def photo_type(camera: CameraInput) -> Type:
    channels = 1 if camera.block.format == "gray" else 3
    return Type((camera.shape[0], *camera.block.size, channels), U8)


def whole_frames(camera: CameraInput) -> Array:
    """Regions for the resizer."""
    height, width = camera.block.size
    return np.tile(np.array([0, 0, width - 1, height - 1], np.int32), (camera.shape[0], 1))


def as_frames(photos: Array, camera: CameraInput) -> Array:
    block = camera.block
    if block.format == "xrgb8888":
        is_x_first = block.order[-1:] == (0,)
        return np.insert(photos, 0 if is_x_first else 3, 255, axis=-1)
    if block.format != "nv12":
        return photos
    batch, height, width, _ = photos.shape
    black = block.colours.input_bias[0] if block.colours.matrix else 16
    yuv = photos @ _TO_YUV.T * (_NARROW_RANGE if black else 1) + (black, 128, 128)
    chroma = yuv[..., 1:].reshape(batch, height // 2, 2, width // 2, 2, 2).mean((2, 4))
    chroma = chroma[..., ::-1] if block.order else chroma  # NV21
    planes = np.concatenate([yuv[..., 0], chroma.reshape(batch, height // 2, width)], 1)
    return np.asarray(planes.round().clip(0, 255), np.uint8)[..., None]
