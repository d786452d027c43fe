"""From a camera's bytes to pixels, bit for bit as in kernels/camera.h."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from npu_mlir.numerics.quantization import Array

Format = Literal["nv12", "rgb888", "xrgb8888", "gray"]
CHANNELS: dict[Format, int] = {"nv12": 3, "rgb888": 3, "xrgb8888": 4, "gray": 1}
FRACTION_BITS = 8  # of colour coefficients, interpolation weights and border values


def frame_shape(format: Format, batch: int, height: int, width: int) -> tuple[int, ...]:
    """NV12 has its rows of luma, then half as many of interleaved chroma."""
    if format == "nv12":
        return (batch, height * 3 // 2, width, 1)
    return (batch, height, width, CHANNELS[format])


def image_size(format: Format, shape: tuple[int, ...]) -> tuple[int, int]:
    return shape[1] * 2 // 3 if format == "nv12" else shape[1], shape[2]


def unpack(format: Format, frames: Array) -> Array:
    """Every channel of every pixel. Chroma is repeated over two rows and two columns."""
    if format != "nv12":
        return frames
    height, width = image_size(format, frames.shape)
    chroma = frames[:, height:].reshape(-1, height // 2, width // 2, 2)
    return np.concatenate([frames[:, :height], chroma.repeat(2, 1).repeat(2, 2)], 3)


@dataclass(frozen=True)
class Colours:
    """A conversion of the first three channels. With no matrix, they stay as they are."""

    matrix: tuple[int, ...] = ()
    input_bias: tuple[int, ...] = (0, 0, 0)
    output_bias: tuple[int, ...] = (0, 0, 0)

    def convert(self, pixels: Array) -> Array:
        if not self.matrix:
            return pixels
        mixed = (pixels[..., :3] - self.input_bias) @ np.reshape(self.matrix, (3, 3)).T
        converted = np.clip((mixed >> FRACTION_BITS) + self.output_bias, 0, 255)
        return np.concatenate([converted, pixels[..., 3:]], -1)


def resize_region(image: Array, region: Array, size: tuple[int, ...]) -> Array:
    """Bilinear, corner to corner. A region is (left, top, right, bottom), all inclusive."""
    left, top, right, bottom = region.tolist()
    for axis, (first, last) in enumerate([(top, bottom), (left, right)]):
        before, after, weight = _taps(first, last, image.shape[axis], size[axis])
        weight = weight.reshape(-1, *[1] * (2 - axis))
        image = image.take(before, axis) * (256 - weight) + image.take(after, axis) * weight
    return np.asarray((image + (1 << 15)) >> 16)


def _taps(first: int, last: int, length: int, count: int) -> tuple[Array, Array, Array]:
    first = min(max(first, 0), length - 1)
    last = min(max(last, first), length - 1)
    span, gaps = (last - first) << 16, max(count - 1, 1)
    positions = np.minimum(np.arange(count) * ((span + gaps // 2) // gaps), span)
    before = first + (positions >> 16)
    return before, np.minimum(before + 1, last), positions >> 8 & 255
