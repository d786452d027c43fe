"""Turns RGB photos, or a model's own inputs, into the frames that a camera would give of them."""

import numpy as np

from npu_mlir.ir.types import U8, Type
from npu_mlir.numerics.camera import CHANNELS, FRACTION_BITS
from npu_mlir.numerics.quantization import Array
from npu_mlir.passes.camera.inputs import CameraInput

# BT.601, from RGB to luma and to chroma around zero.
_TO_YUV = np.array(
    [[0.299, 0.587, 0.114], [-0.168736, -0.331264, 0.5], [0.5, -0.418688, -0.081312]]
)
_NARROW_RANGE = np.array([219, 224, 224]) / 255
_COLOUR_STEPS = 6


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
    black = block.colours.input_bias[0] if block.colours.matrix else 16
    yuv = photos @ _TO_YUV.T * (_NARROW_RANGE if black else 1) + (black, 128, 128)
    return _as_nv12(yuv[..., [0, 2, 1]] if block.order else yuv)  # NV21


def frames_behind(images: Array, camera: CameraInput) -> tuple[Array, Array]:
    """Frames, and regions for the resizer, that the camera turns into nearly these NHWC images."""
    block, channels = camera.block, images.shape[3]
    top, bottom, left, right = block.margins
    images = images[:, top : images.shape[1] - bottom, left : images.shape[2] - right]
    for axis, side in enumerate(block.size, 1):
        if side < (length := images.shape[axis]):  # the resizer enlarges them again
            images = images.take(np.linspace(0, length - 1, side).round().astype(int), axis)
    scales = np.array(block.scale[:channels])
    pixels = images / np.where(scales, scales, np.inf) + block.mean[:channels]
    stored = _unconverted(np.nan_to_num(pixels).clip(0, 255), camera)
    stored = stored[..., np.argsort(block.order)] if block.order else stored
    batch, height, width, _ = stored.shape
    starts = block.crop_start if block.crop_size else (0, 0)
    sides = zip(starts, (height, width), block.size, strict=True)
    around = [(start, whole - start - part) for start, part, whole in sides]
    stored = np.pad(stored, [(0, 0), *around, (0, 0)], "edge")
    regions = np.tile(np.array([0, 0, width - 1, height - 1], np.int32), (batch, 1))
    return _as_nv12(stored) if block.format == "nv12" else stored, regions


def _unconverted(pixels: Array, camera: CameraInput) -> Array:
    """The bytes before the colour matrix. They start from gray, and clipping takes a few steps."""
    colours, channels = camera.block.colours, pixels.shape[3]
    matrix = np.eye(CHANNELS[camera.block.format])
    if colours.matrix:
        matrix[:3, :3] = np.ldexp(colours.matrix, -FRACTION_BITS).reshape(3, 3)
    inverse = np.linalg.pinv(matrix[:channels])
    stored = np.full((*pixels.shape[:3], len(matrix)), 128)
    for _ in range(_COLOUR_STEPS if colours.matrix else 1):
        missing = pixels - colours.convert(stored)[..., :channels]
        stored = np.rint(stored + missing @ inverse.T).clip(0, 255).astype(int)
    return stored.astype(np.uint8)


def _as_nv12(yuv: Array) -> Array:
    batch, height, width, _ = yuv.shape
    chroma = yuv[..., 1:].reshape(batch, height // 2, 2, width // 2, 2, 2).mean((2, 4))
    planes = np.concatenate([yuv[..., 0], chroma.reshape(batch, height // 2, width)], 1)
    return np.asarray(planes.round().clip(0, 255), np.uint8)[..., None]
