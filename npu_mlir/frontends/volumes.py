"""Convolutions and pools over NDHWC volumes, as layers over images with the depth in the batch.

A window has three axes here, the depth first.
"""

import numpy as np

from npu_mlir.dialects import quant, tf
from npu_mlir.ir.op import require
from npu_mlir.ir.types import Shape, Value, shape_of, type_of
from npu_mlir.numerics.window import Window


def convolve(
    b: tf.Builder, volume: Value, filter: Value, bias: Value | None, window: Window
) -> Value:
    """The filter is (depth, rows, columns, inputs of a group, outputs)."""
    groups, (batch, _, height, width, channels) = _groups(volume, filter), shape_of(volume)
    taps, rows, columns, inputs, outputs = shape_of(filter)
    strides, dilations, padding = window.strides[1:], window.dilations[1:], window.padding[2:]
    kind: type[tf.Conv2D] = tf.Conv2D
    if inputs == 1 < groups and dilations[0] == 1:
        # Taps that take turns in the rows leave the layer a depthwise one.
        kind, shape = tf.DepthwiseConv2dNative, (-1, height * taps, width, channels)
        image = _interleaved(b, volume, window, width * channels, shape)
        filter = b.reshape(b.move_axis(filter, 0, 1), (rows * taps, columns, 1, outputs))
        strides = (strides[0] * taps, strides[1])
        padding = (padding[0] * taps, padding[1] * taps, *padding[2:])
    else:
        image, filter = as_planes(b, volume, filter, window)
    result = b(kind(image, filter, bias, strides, dilations, padding))
    return b.reshape(result, (batch, -1, *shape_of(result)[1:]))


def as_planes(b: tf.Builder, volume: Value, filter: Value, window: Window) -> tuple[Value, Value]:
    """The images and the filter of a 2-D convolution, with the depth's taps in their channels."""
    (*_, height, width, channels), (taps, *plane, inputs, outputs) = map(shape_of, (volume, filter))
    image = _interleaved(b, volume, window, inputs, (-1, height, width, taps * channels))
    return image, b.reshape(b.move_axis(filter, 0, 2), (*plane, taps * inputs, outputs))


def convolve_transposed(
    b: tf.Builder, volume: Value, filter: Value, bias: Value | None, window: Window
) -> Value:
    """As `tf.Conv2DBackpropInput`. Each phase of the depth's stride has its own output channels."""
    groups, (batch, depth, height, width, _) = _groups(volume, filter), shape_of(volume)
    _, rows, columns, inputs, outputs = shape_of(filter)
    stride, extent, (start, crop) = window.strides[0], window.extent[0], window.padding[:2]
    end, taps = (depth - 1) * stride + extent - crop, -(-extent // stride)
    require(start < end, f"padding {list(window.padding)} leaves no result")
    b.reserve(taps, stride, rows, columns, inputs, outputs)
    first, last = start // stride, -(-end // stride)
    plain = Window((taps,), (1,), (1,), (taps - 1 - first, last - depth))
    image = _interleaved(b, volume, plain, inputs, (-1, height, width, taps * inputs * groups))

    offsets = np.arange(taps * stride).reshape(taps, stride)[::-1].ravel()
    is_tap = (offsets % window.dilations[0] == 0) & (offsets < extent)
    chosen = np.where(is_tap, offsets // window.dilations[0], window.kernel[0])
    filter = b.shuffle(
        b.gather(_with_zero_tap(b, filter), chosen, 0),
        (taps, stride, rows, columns, inputs, groups, -1),
        (2, 3, 0, 4, 5, 1, 6),
        (rows, columns, taps * inputs, stride * outputs),
    )
    if bias is not None:
        each = np.arange(outputs).reshape(groups, 1, -1).repeat(stride, 1)
        bias = b.gather(bias, each.ravel(), 0)
    geometry = window.strides[1:], window.dilations[1:], window.padding[2:]
    phases = b(tf.Conv2DBackpropInput(image, filter, bias, *geometry))
    size = shape_of(phases)[1:3]
    split = (batch * (last - first), size[0] * size[1], groups, stride, -1)
    whole = b.shuffle(phases, split, (0, 3, 1, 2, 4), (batch, -1, *size, outputs))
    return b.slice(whole, {1: slice(start - first * stride, end - first * stride)})


def pool(b: tf.Builder, kind: type[tf.Pool], volume: Value, window: Window) -> Value:
    """Each plane, and then along the depth, since a box's maximum and mean are both separable."""
    require(type_of(volume).rank == 5, f"takes a volume of five axes, not {type_of(volume)}")
    batch, depth, *plane = shape_of(volume)
    fields = window.kernel, window.strides, window.dilations
    images = b.reshape(volume, (-1, *plane))
    kernel, strides, dilations = (numbers[1:] for numbers in fields)
    pooled = b(kind(images, kernel, strides, dilations, window.padding[2:]))
    plane = list(shape_of(pooled)[1:])
    stack = b.reshape(pooled, (batch, depth, -1, plane[-1]))
    kernel, strides, dilations = ((numbers[0], 1) for numbers in fields)
    pooled = b(kind(stack, kernel, strides, dilations, (*window.padding[:2], 0, 0)))
    return b.reshape(pooled, (batch, -1, *plane))


def _groups(volume: Value, filter: Value) -> int:
    given, wanted = shape_of(volume), shape_of(filter)
    require(len(given) == len(wanted) == 5, "takes a volume and a filter of five axes each")
    fits = 0 not in given + wanted and given[4] % wanted[3] == 0
    fits = fits and wanted[4] % (given[4] // wanted[3]) == 0
    require(fits, f"a filter of shape {list(wanted)} does not fit {given[4]} input channels")
    return given[4] // wanted[3]


def _interleaved(b: tf.Builder, volume: Value, window: Window, run: int, shape: Shape) -> Value:
    """The planes that each tap along the depth sees, taking turns to give `run` elements."""
    taps, stride, dilation, before = window.reaches[0]
    require(min(taps, stride, dilation) > 0, "strides and dilations must be positive")
    padded = b.pad(volume, (0, before, 0, 0, 0), (0, window.padding[1], 0, 0, 0))
    travel = shape_of(padded)[1] - (taps - 1) * dilation
    require(travel > 0, f"its window is deeper than {type_of(volume)}; check the input shapes")
    starts = range(0, taps * dilation, dilation)
    planes = (b.slice(padded, {1: slice(start, start + travel, stride)}) for start in starts)
    return b.reshape(b.concat([b.reshape(plane, (-1, run)) for plane in planes], 1), shape)


def _with_zero_tap(b: tf.Builder, filter: Value) -> Value:
    """Quantized weights keep their integers."""
    cast, known = filter.owner, quant.real_constant(filter)
    if isinstance(cast, quant.DCast) and known is not None and cast.quant.axis != 0:
        padded = np.concatenate([known, np.zeros_like(known[:1])])
        return b.dequantize(b.constant(cast.quant.quantize(padded), cast.quant))
    return b.pad(filter, [0] * 5, (1, 0, 0, 0, 0))
