"""Every tf op with weights, as the one npu convolution."""

from collections.abc import Callable

import numpy as np

from npu_mlir.dialects import npu, tf
from npu_mlir.ir.locations import error_at
from npu_mlir.ir.op import constant_value
from npu_mlir.ir.types import F32, Value, shape_of, type_of
from npu_mlir.numerics.quantization import Array, Quant
from npu_mlir.numerics.window import Window


def lower_product(op: tf.Linear, b: npu.Builder) -> Value:
    bias = b.constant(np.zeros(op.channels)) if op.bias is None else op.bias
    if isinstance(op, tf.Conv2DBackpropInput):
        return _transposed(op, bias, b)
    if not isinstance(op, tf.Convolution):
        rows = b.reshape(op.input, (1, -1, 1, shape_of(op.filter)[0]))
        weights = _outputs_first(b, op.filter, (1, 1, *shape_of(op.filter)))
        return b.reshape(b(npu.Conv(rows, weights, bias, element=F32)), op.type.shape)
    kind, shape = npu.Conv, shape_of(op.filter)
    if 1 < op.groups == op.channels and shape[2] == 1:
        kind = npu.Depthwise
        weights = _rearranged(b, op.filter, lambda w: w[:, :, 0], 2) or b.reshape(
            op.filter, (*shape[:2], -1)
        )
    else:
        weights = _outputs_first(b, op.filter, shape)
    return b(kind(op.input, weights, bias, None, op.strides, op.dilations, op.padding, element=F32))


def _outputs_first(b: npu.Builder, filter: Value, shape: tuple[int, ...]) -> Value:
    known = _rearranged(b, filter, lambda w: w.reshape(shape).transpose(3, 0, 1, 2), 0)
    return known or b.transpose(b.reshape(filter, shape), (3, 0, 1, 2))


def _rearranged(
    b: npu.Builder,
    weights: Value,
    arrange: Callable[[Array], Array],
    channel_axis: int,
    arrange_channels: Callable[[Array], Array] = np.asarray,
) -> Value | None:
    """Constant weights in a new layout, still quantized if they were. `arrange` may add zeros."""
    cast = weights.owner
    source = cast.input if isinstance(cast, npu.Convert) and cast.dequantizes else weights
    stored, element = constant_value(source), type_of(source).quant
    if stored is None:
        return None
    if element is None:
        return b.constant(arrange(stored))
    if element.axis not in (None, stored.ndim - 1):
        return b.constant(arrange(element.dequantize(stored)))
    scales, zeros = np.array(element.scales), np.array(element.zero_points)
    steps = arrange(stored - zeros.astype(stored.dtype) if zeros.any() else stored)  # may wrap
    if element.axis is not None:
        scales, zeros = arrange_channels(scales), arrange_channels(zeros)
    if zeros.any():
        steps = steps + zeros.astype(stored.dtype).reshape(
            -1, *[1] * (steps.ndim - 1 - channel_axis)
        )
    moved = Quant.of(element.dtype, scales, zeros, channel_axis)
    return b(npu.Convert(b.constant(steps, moved), element=F32))


def _transposed(op: tf.Conv2DBackpropInput, bias: Value, b: npu.Builder) -> Value:
    """One plain convolution computes every phase of the stride, and a shuffle interleaves them."""
    (down, across), groups, window = op.strides, op.groups, op.window
    kernel = tuple(-(-extent // s) for extent, s in zip(window.extent, op.strides, strict=True))

    def by_phase(values: Array) -> Array:
        return np.repeat(values.reshape(groups, 1, -1), down * across, 1).reshape(-1)

    def split_phases(filter: Array) -> Array:
        full = np.zeros((kernel[0] * down, kernel[1] * across, *filter.shape[2:]), filter.dtype)
        full[: window.extent[0] : op.dilations[0], : window.extent[1] : op.dilations[1]] = filter
        phases = full.reshape(kernel[0], down, kernel[1], across, filter.shape[2], groups, -1)
        return (
            phases[::-1, :, ::-1]
            .transpose(5, 1, 3, 6, 0, 2, 4)
            .reshape(-1, *kernel, filter.shape[2])
        )

    weights = _rearranged(b, op.filter, split_phases, 0, by_phase)
    biases = _rearranged(b, bias, by_phase, 0, by_phase)
    if weights is None or biases is None:
        raise error_at(op, "the filter and bias must be constant; freeze them before export")
    padding, crops = _phase_padding(op, Window(kernel, op.strides, (1, 1), op.padding))
    phases = b(npu.Conv(op.input, weights, biases, padding=padding, element=F32))
    batch, height, width, _ = shape_of(phases)
    split = b.reshape(phases, (batch, height, width, groups, down, across, -1))
    image = b.transpose(split, (0, 1, 4, 2, 5, 3, 6)) if down * across > 1 else split
    return b.slice(b.reshape(image, (batch, height * down, width * across, -1)), crops)


def _phase_padding(op: tf.Linear, phases: Window) -> tuple[tuple[int, ...], dict[int, slice]]:
    """The least padding that yields the wanted pixels, and where those lie once interleaved."""
    padding: list[int] = []
    crops = {}
    for axis, (taps, stride) in enumerate(zip(phases.kernel, phases.strides, strict=True)):
        start, length = phases.padding[2 * axis], op.type.shape[1 + axis]
        first = min(start // stride, taps - 1)
        end = -(-(start + length) // stride)
        padding += [taps - 1 - first, max(end - shape_of(op.input)[1 + axis], 0)]
        crops[1 + axis] = slice(start - first * stride, start - first * stride + length)
    return tuple(padding), crops
