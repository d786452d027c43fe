"""Camera input as plain npu ops, since the chip has no unit for it."""

from typing import Any

import numpy as np

from npu_mlir.cvi.passes.formulas import apply, real, stored
from npu_mlir.dialects import npu
from npu_mlir.dialects.npu.camera import ReadsCamera
from npu_mlir.ir.locations import error_at
from npu_mlir.ir.op import constant_value
from npu_mlir.ir.types import F32, I8, I32, U8, Value, shape_of, type_of
from npu_mlir.numerics.camera import FRACTION_BITS
from npu_mlir.numerics.quantization import Array, Quant

MIDDLE = 128  # the pixel that int8 stores as 0


def expand_first_layer(op: npu.AippConv, b: npu.Builder) -> Value:
    """The convolution reads the bytes. Around the image it sees the nearest whole pixel.

    Where the channels' means differ, one pad value cannot stand for all, and the image is framed.
    """
    weights, bias = constant_value(op.weights), constant_value(op.bias)
    assert weights is not None and bias is not None
    image, order = _pixels(op, b), op.channel_order[: op.depth]
    if op.matrix:
        image = b(npu.Convert(_colours(op, b, image, op.depth), element=Quant.of(U8, 1)))
        order = tuple(range(op.depth))
    channels = shape_of(image)[3]
    filter = np.full((*weights.shape[:3], channels), op.weight_zero_point, I8)
    filter[..., order], borders = weights, np.zeros((2, channels))
    borders[:, order] = np.ldexp([op.margin_pixel, op.padding_pixel], -FRACTION_BITS).round()
    if (borders != borders.clip(0, 255))[[any(op.margins), any(op.padding)]].any():
        raise error_at(op, "no byte stands for its padding; give fuse-first-layer byte-padding")
    borders = borders.clip(0, 255)
    is_even = len(set(borders[1, order])) == 1
    zero = int(borders[1, order[0]]) if is_even else MIDDLE
    signed = b(npu.Convert(image, element=Quant.of(I8, 1, -MIDDLE)))
    signed = _surrounded(
        b, b(npu.Bitcast(signed, Quant.of(I8, 1, zero - MIDDLE))), op.margins, borders[0] - MIDDLE
    )
    if not is_even:
        signed = _surrounded(b, signed, op.padding, borders[1] - MIDDLE)
    bias = bias + zero * (weights.astype(np.int64) - op.weight_zero_point).sum((1, 2, 3))
    fields: dict[str, Any] = {
        n: getattr(op, n)
        for n in ("strides", "dilations", "multiplier", "shift", "element", "clamp")
    }
    operands = signed, b.constant(filter, type_of(op.weights).element), b.constant(bias, I32)
    return b(npu.Conv(*operands, padding=op.padding if is_even else (0, 0, 0, 0), **fields))


def expand_aipp(op: npu.Aipp, b: npu.Builder) -> Value:
    if op.region is not None:
        raise error_at(op, "the chip has no resizer; resize the frames before they reach it")
    image = _colours(op, b, _pixels(op, b), len(op.mean))
    image = apply(
        b, "mul", apply(b, "sub", image, b.constant(op.mean, F32)), b.constant(op.scale, F32)
    )
    return stored(op, b, _surrounded(b, image, op.margins, np.array(op.fills)))


def _pixels(op: ReadsCamera, b: npu.Builder) -> Value:
    """The cropped frames, with their channels in the stored order."""
    image, (height, width) = b(npu.Bitcast(op.input, Quant.of(U8, 1))), op.frame_size
    if op.format == "nv12":
        chroma = b.reshape(
            b.slice(image, {1: slice(height, None)}), (-1, height // 2, width // 2, 2)
        )
        for axis, length in ((2, width), (1, height)):
            chroma = b.gather(chroma, np.arange(length) // 2, axis)
        image = b.concat([b.slice(image, {1: slice(height)}), chroma], 3)
    top, left, rows, columns = op.kept
    return b.slice(image, {1: slice(top, top + rows), 2: slice(left, left + columns)})


def _colours(op: ReadsCamera, b: npu.Builder, pixels: Value, count: int) -> Value:
    """The channels that the model reads, as floats."""
    if not op.matrix:
        return real(b, b.gather(pixels, op.channel_order[:count], 3))
    matrix, offsets = np.eye(shape_of(pixels)[3]), np.zeros(shape_of(pixels)[3])
    matrix[:3, :3] = np.ldexp(np.reshape(op.matrix, (3, 3)), -FRACTION_BITS)
    offsets[:3] = (
        np.subtract(op.output_bias, matrix[:3, :3] @ op.input_bias) - 0.5
    )  # AIPP rounds down
    filter = b.constant(matrix[:count, None, None, np.argsort(op.channel_order)], F32)
    return b(
        npu.Conv(
            real(b, pixels), filter, b.constant(offsets[:count], F32), element=F32, clamp=(0, 255)
        )
    )


def _surrounded(b: npu.Builder, image: Value, widths: tuple[int, ...], pixel: Array) -> Value:
    filler = b.constant(pixel, type_of(image).element)
    for axis, sides in ((2, widths[2:]), (1, widths[:2])):
        shape = shape_of(image)
        before, after = (b.broadcast(filler, (*shape[:axis], n, *shape[axis + 1 :])) for n in sides)
        image = b.concat([before, image, after], axis)
    return image
