"""The ops that read a camera's bytes."""

import math
from collections.abc import Sequence
from dataclasses import field
from typing import Any

import numpy as np

from npu_mlir.dialects.npu.compute import Compute, is_activation, quant_of
from npu_mlir.dialects.rules import checked_window, windowed_shape
from npu_mlir.ir.fields import Floats, Ints
from npu_mlir.ir.op import require
from npu_mlir.ir.types import F32, I8, I32, U8, Shape, Type, Value, shape_of, type_of
from npu_mlir.numerics import camera
from npu_mlir.numerics import fixed_point as fixed
from npu_mlir.numerics.quantization import Array
from npu_mlir.numerics.window import Window, convolve

LONGEST_SIDE = 1 << 14  # positions in a resized region have sixteen bits of fraction


class ReadsCamera(Compute):
    """Makes an image of frames: it reorders channels, crops, converts colours and adds margins.

    `order` lists the stored channels as they are to be read. `crop` is (top, left, height, width),
    and `margins` are (top, bottom, left, right). The colour `matrix` is in 256ths.
    """

    input: Value
    format: camera.Format = field(kw_only=True)
    order: Ints = field(default=(), kw_only=True)
    crop: Ints = field(default=(), kw_only=True)
    matrix: Ints = field(default=(), kw_only=True)
    input_bias: Ints = field(default=(0, 0, 0), kw_only=True)
    output_bias: Ints = field(default=(0, 0, 0), kw_only=True)
    margins: Ints = field(default=(0, 0, 0, 0), kw_only=True)

    @property
    def data_operands(self) -> Sequence[Value]:
        return [self.input]

    @property
    def frame_size(self) -> tuple[int, int]:
        return camera.image_size(self.format, shape_of(self.input))

    @property
    def channel_order(self) -> Ints:
        return self.order or tuple(range(camera.CHANNELS[self.format]))

    @property
    def kept(self) -> Ints:
        """The crop, or else the whole frame."""
        return self.crop or (0, 0, *self.frame_size)

    @property
    def image_size(self) -> Shape:
        return self.kept[2] + sum(self.margins[:2]), self.kept[3] + sum(self.margins[2:])

    def camera_fields(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ReadsCamera.fields.keys() - Compute.fields}

    def require_image(self, channels: int) -> None:
        frames, stored = type_of(self.input), camera.CHANNELS[self.format]
        fits = frames.rank == 4 and frames.dtype == U8 and not frames.quant
        fits = fits and frames.shape == camera.frame_shape(
            self.format, frames.shape[0], *self.frame_size
        )
        is_even = fits and (self.format != "nv12" or not any(n % 2 for n in self.frame_size))
        require(is_even, f"{frames} holds no {self.format} frames")
        require(0 < channels <= stored, f"{self.format} cannot give {channels} channels")
        require(sorted(self.channel_order) == list(range(stored)), "order lists each channel once")
        require(len(self.margins) == 4 and min(self.margins) >= 0, "needs four margins from 0 up")
        axes = zip(self.kept[:2], self.kept[2:], self.frame_size, strict=True)
        fits = len(self.kept) == 4 and all(0 <= at < at + n <= whole for at, n, whole in axes)
        require(fits, f"the crop {list(self.crop)} leaves the frame")
        is_even = self.format != "nv12" or not any(start % 2 for start in self.kept[:2])
        require(is_even, "a crop of nv12 starts at an even row and column")
        biases = (*self.input_bias, *self.output_bias)
        fits = len(self.input_bias) == len(self.output_bias) == 3 and set(biases) <= set(range(256))
        require(fits, "each bias is three numbers from 0 to 255")
        fits = len(self.matrix) == 9 and stored >= 3 and max(map(abs, self.matrix)) <= 1 << 15
        require(fits or not self.matrix, "the matrix is nine int16 values, for colour frames")

    def cropped(self, frames: Array) -> Array:
        top, left, height, width = self.kept
        pixels = camera.unpack(self.format, frames)[:, top : top + height, left : left + width]
        return pixels[..., list(self.channel_order)]

    def converted(self, pixels: Array, channels: int) -> Array:
        colours = camera.Colours(self.matrix, self.input_bias, self.output_bias)
        return colours.convert(pixels)[..., :channels]


class Aipp(ReadsCamera):
    """Each channel is `(pixel - mean) * scale`, and `fill` in the margins.

    With a `region` for each frame, (left, top, right, bottom), that part is resized to `size`.
    """

    name = "npu.aipp"
    region: Value | None = None
    mean: Floats = field(kw_only=True)
    scale: Floats = field(kw_only=True)
    fill: Floats = field(default=(), kw_only=True)
    size: Ints = field(default=(), kw_only=True)
    ties_away: bool = field(default=False, kw_only=True)

    @property
    def fills(self) -> Floats:
        return self.fill or (0.0,) * len(self.mean)

    @property
    def step(self) -> float:
        return quant_of(self.result).scale if self.type.quant else 1.0

    def output_shape(self) -> Shape:
        self.require_image(channels := len(self.mean))
        fits = len(self.scale) == len(self.fills) == channels
        require(fits, "needs a mean, a scale and a fill for each channel")
        result = Type((), self.element)
        is_whole = result.dtype.kind in "iu" and result.dtype.itemsize <= 2
        has_one_scale = not result.quant or result.quant.axis is None
        require(result.is_float or (is_whole and has_one_scale), f"cannot write {result.dtype}")
        batch = shape_of(self.input)[0]
        require(bool(self.size) == (self.region is not None), "region and size go together")
        if self.region is not None:
            regions = type_of(self.region)
            require((regions.shape, regions.dtype) == ((batch, 4), I32), "a region is four int32")
            require(not self.crop and not any(self.margins), "a region has no crop and no margins")
            sides = (*self.size, *self.frame_size)
            fits = len(self.size) == 2 and 0 < min(sides) <= max(sides) <= LONGEST_SIDE
            require(fits, f"resizes between sides of 1 to {LONGEST_SIDE}")
        return (batch, *(self.size or self.image_size), channels)

    def compute(self, *operands: Array) -> Array:
        pixels = self.cropped(operands[0])
        if self.region is not None:
            pairs = zip(pixels, operands[1], strict=True)
            pixels = np.stack([camera.resize_region(*pair, self.size) for pair in pairs])
        pixels = self.converted(pixels, len(self.mean)).astype(F32)
        reals = (pixels - np.array(self.mean, F32)) * np.array(self.scale, F32)
        reals = _surround(reals, self.margins, self.fills)
        if self.type.is_float:
            return reals
        steps = fixed.round_real(reals / np.float32(self.step), self.ties_away)
        return steps if self.type.quant else np.clip(steps, *self.bounds)


class AippConv(ReadsCamera):
    """An integer convolution of the image's pixels, which is rescaled as in `npu.conv`.

    Normalization lies in the weights and the bias, so a zero of the model is no longer a pixel of
    zero. Taps in the margins see `margin_pixel`, and those in the padding see `padding_pixel`.
    Both are in 256ths, since a mean is rarely whole.
    """

    name = "npu.aipp_conv"
    weights: Value
    bias: Value
    strides: Ints = (1, 1)
    dilations: Ints = (1, 1)
    padding: Ints = (0, 0, 0, 0)
    multiplier: Array = field(kw_only=True)
    shift: Array | None = field(default=None, kw_only=True)
    margin_pixel: Ints = field(kw_only=True)
    padding_pixel: Ints = field(kw_only=True)

    @property
    def window(self) -> Window:
        kernel = shape_of(self.weights)[1:3]
        return checked_window(kernel, self.strides, self.dilations, self.padding)

    @property
    def depth(self) -> int:
        return shape_of(self.weights)[3]

    @property
    def on_integers(self) -> bool:
        return True

    @property
    def weight_zero_point(self) -> int:
        return quant_of(self.weights).zero_points[0]

    @property
    def macs(self) -> int:
        return self.type.size * math.prod(shape_of(self.weights)[1:])

    def output_shape(self) -> Shape:
        weights, bias = type_of(self.weights), type_of(self.bias)
        fits = weights.rank == 4 and weights.quant and weights.dtype == I8
        require(fits, "takes quantized int8 weights of four axes")
        self.require_image(self.depth)
        each = weights.shape[:1]
        require((bias.shape, bias.dtype) == (each, I32), "needs an int32 bias for each channel")
        kinds = [(t.dtype, t.shape) for t in (self.multiplier, self.shift) if t is not None]
        by_shifts = kinds == [(I32, each), (I8, each)] and is_activation(self.element)
        require(by_shifts or kinds == [(F32, each)], "needs a multiplier for each channel")
        require(is_activation(self.element) or Type((), self.element).is_float, "cannot write that")
        fits = len(self.margin_pixel) == len(self.padding_pixel) == self.depth
        require(fits, f"margin_pixel and padding_pixel need {self.depth} channels")
        return windowed_shape((shape_of(self.input)[0], *self.image_size), self.window, *each)

    def compute(self, *operands: Array) -> Array:
        frames, weights, bias = operands
        pixels = self.converted(self.cropped(frames), self.depth) << camera.FRACTION_BITS
        image = _surround(pixels.astype(np.float64), self.margins, self.margin_pixel)
        image = _surround(image, self.padding, self.padding_pixel)
        filter = weights.transpose(1, 2, 3, 0).astype(np.float64) - self.weight_zero_point
        fine = convolve(image, filter, Window(self.window.kernel, self.strides, self.dilations))
        sums = ((fine.astype(np.int64) + 128) >> camera.FRACTION_BITS) + bias
        if self.shift is not None:
            return fixed.rescale(sums, self.multiplier, self.shift)
        reals = sums.astype(F32) * self.multiplier
        return reals if self.type.is_float else fixed.round_real(reals)


def _surround(image: Array, widths: Ints, pixel: Sequence[float]) -> Array:
    (top, bottom, left, right), (batch, height, width, channels) = widths, image.shape
    shape = (batch, top + height + bottom, left + width + right, channels)
    result = np.full(shape, pixel, image.dtype)
    result[:, top : top + height, left : left + width] = image
    return result
