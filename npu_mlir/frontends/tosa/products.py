"""tosa's convolutions and its matrix product."""

import math
from collections.abc import Callable
from functools import reduce
from typing import Any

import numpy as np

from npu_mlir.diagnostics import CompileError, note
from npu_mlir.dialects import npu, tf
from npu_mlir.dialects.rules import checked_window, product_shape, windowed_shape
from npu_mlir.frontends import volumes
from npu_mlir.frontends.tosa.call import Call, operator, quantized, retyped, scale_of, steps
from npu_mlir.frontends.tosa.deferred import Deferred, Rescale, Sums
from npu_mlir.ir.locations import names
from npu_mlir.ir.op import constant_value
from npu_mlir.ir.types import F32, I8, I32, Value, shape_of, type_of
from npu_mlir.numerics.window import Window

_WHOLE_FLOATS = 1 << 24


def _window(call: Call) -> dict[str, Any]:
    fields = {"strides": "stride", "dilations": "dilation", "padding": "pad"}
    return {ours: tuple(call.field(theirs)) for ours, theirs in fields.items()}


def _is_float(call: Call, zero_points: tuple[int, int]) -> bool:
    for index in zero_points:
        call.zero_point(index)
    if call.dtype != F32 and {type_of(call.held(i)).dtype for i in (0, 1)} != {I8}:
        raise CompileError("takes floats or int8; export the model in f32 or int8")
    return call.dtype == F32


@operator(5, "conv2d")
def _conv(call: Call) -> Value | Deferred:
    b, x, weights, window = call.b, call.held(0), call.plain(1), _window(call)
    bias = b.broadcast(call.plain(2), shape_of(weights)[:1])
    if not _is_float(call, (3, 4)):
        return _integer_conv(call, npu.Conv, x, weights, bias, window)
    return b(tf.Conv2D(x, b.transpose(weights, (1, 2, 3, 0)), bias, **window))


@operator(5, "conv3d")
def _volume_conv(call: Call) -> Value | Deferred:
    b, x, weights = call.b, call.held(0), call.plain(1)
    bias, filter = b.broadcast(call.plain(2), shape_of(weights)[:1]), b.move_axis(weights, 0, -1)
    window = Window(shape_of(filter)[:3], **_window(call))
    if _is_float(call, (3, 4)):
        return volumes.convolve(b, x, filter, bias, window)
    image, filter = volumes.as_planes(b, quantized(b, x, call.zero_point(3)), filter, window)
    planar = {name: tuple(n[len(n) // 3 :]) for name, n in _window(call).items()}
    sums = _integer_conv(call, npu.Conv, image, b.move_axis(filter, -1, 0), bias, planar)
    shape = (shape_of(x)[0], sums.shape[0] // shape_of(x)[0], *sums.shape[1:])

    def fuse(by: Rescale) -> Value | None:
        return None if (planes := sums.fuse(by)) is None else b.reshape(planes, shape)

    return Sums(shape, lambda: b.reshape(sums.value, shape), fuse)


@operator(5, "depthwise_conv2d")
def _depthwise(call: Call) -> Value | Deferred:
    b, x, weights, window = call.b, call.held(0), call.plain(1), _window(call)
    *kernel, channels, multiplier = shape_of(weights)
    if shape_of(x)[3] != channels:
        raise ValueError(channels)
    filter = b.reshape(weights, (*kernel, 1, -1))
    bias = b.broadcast(call.plain(2), (channels * multiplier,))
    if _is_float(call, (3, 4)):
        return b(tf.DepthwiseConv2dNative(x, filter, bias, **window))
    if multiplier == 1 < channels:
        return _integer_conv(call, npu.Depthwise, x, b.squeeze(filter, [2]), bias, window)
    return _integer_conv(call, npu.Conv, x, b.transpose(filter, (3, 0, 1, 2)), bias, window)


@operator(5, "transpose_conv2d")
def _transposed(call: Call) -> Value | Deferred:
    b, x, weights = call.b, call.held(0), call.plain(1)
    (down, across), growth = call.field("stride"), call.field("out_pad")
    bias = b.broadcast(call.plain(2), shape_of(weights)[:1])
    if _is_float(call, (3, 4)):
        filter, crops = b.transpose(weights, (1, 2, 3, 0)), tuple(-width for width in growth)
        return b(tf.Conv2DBackpropInput(x, filter, bias, (down, across), padding=crops))
    # A plain convolution, with its filter turned round, over the input with zeros put in.
    (batch, height, width, _), (_, rows, columns, _) = shape_of(x), shape_of(weights)
    split = b.reshape(quantized(b, x, call.zero_point(3)), (batch, height, 1, width, 1, -1))
    gapped = b.pad(split, [0] * 6, (0, 0, down - 1, 0, across - 1, 0))
    before = (0, rows - 1 + growth[0], columns - 1 + growth[2], 0)
    after = (0, rows - down + growth[1], columns - across + growth[3], 0)
    image = b.pad(b.reshape(gapped, (batch, height * down, width * across, -1)), before, after)
    turned = b.slice(weights, dict.fromkeys((1, 2), slice(None, None, -1)))
    window = {"strides": (1, 1), "dilations": (1, 1), "padding": (0, 0, 0, 0)}
    return _integer_conv(call, npu.Conv, image, turned, bias, window)


def _integer_conv(
    call: Call, kind: type[npu.Conv], x: Value, weights: Value, bias: Value, window: dict[str, Any]
) -> Sums:
    b, zeros, (channels,) = call.b, (call.zero_point(3), call.zero_point(4)), shape_of(bias)
    kernel = shape_of(weights)[-3:-1]
    shape = windowed_shape(shape_of(x), checked_window(kernel, *window.values()), channels)

    def fuse(by: Rescale) -> Value | None:
        if by.multiplier.size > 1 and constant_value(weights) is None:
            return None
        source, axis = quantized(b, x, zeros[0]), 2 if kind is npu.Depthwise else 0
        stored = retyped(b, weights, steps(by.factor / scale_of(source), zeros[1], axis))
        factor: dict[str, Any] = {
            "multiplier": np.broadcast_to(by.multiplier, channels).astype(I32),
            "shift": np.broadcast_to(31 - by.shift, channels).astype(I8),
        }
        return b(kind(source, stored, bias, **window, **factor, element=steps(1, by.zero_point)))

    def part(image: Value, filter: Value) -> Value:
        no_bias, ones = b.constant(np.zeros(channels), I32), np.ones(channels, F32)
        return b(kind(image, filter, no_bias, **window, multiplier=ones, element=F32))

    def build() -> Value:
        axes = (3, 3) if kind is npu.Conv and shape_of(weights)[3] > 1 else None
        return b(tf.AddV2(_whole_sums(b, part, (x, weights), zeros, math.prod(kernel), axes), bias))

    return Sums(shape, build, fuse)


@operator(4, "matmul")
def _matmul(call: Call) -> Value | Deferred:
    b, lhs, rhs = call.b, call.held(0), call.held(1)
    if _is_float(call, (2, 3)):
        return b.matmul(lhs, rhs)
    zeros = call.zero_point(2), call.zero_point(3)

    def fuse(by: Rescale) -> Value | None:
        if by.multiplier.size > 1:
            return None
        x, y = quantized(b, lhs, zeros[0]), quantized(b, rhs, zeros[1])
        output = steps(scale_of(x) * scale_of(y) / (by.factor.item() or 1), by.zero_point)
        return b(npu.Matmul(x, y, (by.multiplier.item(), 31 - by.shift.item()), element=output))

    def build() -> Value:
        return _whole_sums(
            b, lambda x, y: b(npu.Matmul(x, y, element=F32)), (lhs, rhs), zeros, 1, (-1, -2)
        )

    return Sums(product_shape(shape_of(lhs), shape_of(rhs)), build, fuse)


def _whole_sums(
    b: tf.Builder,
    multiply: Callable[[Value, Value], Value],
    operands: tuple[Value, Value],
    zeros: tuple[int, int],
    taps: int,
    axes: tuple[int, int] | None,
) -> Value:
    """No kernel writes int32 sums, so they come as floats, in parts too short to be rounded."""
    lhs, rhs = (retyped(b, x, steps(1, zero)) for x, zero in zip(operands, zeros, strict=True))
    reach = taps * math.prod(max(127 - zero, zero + 128) for zero in zeros)
    if reach > _WHOLE_FLOATS:
        raise CompileError("its window is too large for int32 sums; rescale them by DOUBLE_ROUND")
    note(
        f"layer '{next(iter(names(b.location)), '')}': no rescale to int8 by DOUBLE_ROUND takes "
        "its sums, so it runs as several slow ops"
    )
    pairs, most = [(lhs, rhs)], _WHOLE_FLOATS // reach
    if axes:
        parts = (slice(start, start + most) for start in range(0, shape_of(lhs)[-1], most))
        pairs = [(b.slice(lhs, {axes[0]: part}), b.slice(rhs, {axes[1]: part})) for part in parts]
    sums = (b(tf.Cast(multiply(*pair), I32)) for pair in pairs)
    return reduce(lambda x, y: b(tf.AddV2(x, y)), sums)
