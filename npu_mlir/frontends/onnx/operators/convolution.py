"""Convolution and pooling. A signal of one axis becomes an image of one row."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from npu_mlir.diagnostics import CompileError
from npu_mlir.dialects import tf
from npu_mlir.frontends import patches, volumes
from npu_mlir.frontends.onnx.call import Call, Table
from npu_mlir.ir.op import require
from npu_mlir.ir.types import I64, Shape, Value, shape_of, type_of
from npu_mlir.numerics.window import Window, same_padding

TABLE = Table()
AXES = "1-D to 3-D"
_AUTO_PADS = ("NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER", "")


def channels_last(b: tf.Builder, value: Value, apply: Callable[[Value], Value]) -> Value:
    """Apply a function of NHWC images, or of NDHWC volumes, to a tensor with channels first."""
    rank = type_of(value).rank
    if rank not in (3, 4, 5):
        raise CompileError(f"an input of {type_of(value)} is not supported; use a {AXES} layer")
    row = [1] if rank == 3 else []
    result = apply(b.expand_dims(b.move_axis(value, 1, -1), row))
    return b.move_axis(b.squeeze(result, row), -1, 1)


@TABLE.add("Conv", limits=AXES)
def convolution(call: Call) -> Value:
    b, groups = call.b, call.get("group", 1)

    def apply(image: Value) -> Value:
        filter = b.transpose(_filter(call), (*range(2, type_of(image).rank), 1, 0))
        *kernel, depth, _ = shape_of(filter)
        channels = shape_of(image)[-1]
        fits = depth * groups == channels
        require(fits, f"{groups} groups of {depth} do not make {channels} input channels")
        window, bias = _padded_window(call, image, kernel), call.optional(2)
        if len(kernel) == 3:
            return volumes.convolve(b, image, filter, bias, window)
        kind = tf.DepthwiseConv2dNative if depth == 1 < groups else tf.Conv2D
        return b(kind(image, filter, bias, window.strides, window.dilations, window.padding))

    return channels_last(b, call[0], apply)


@TABLE.add("ConvTranspose", limits=f"{AXES}; constant weights and bias")
def transposed_convolution(call: Call) -> Value:
    b, groups = call.b, call.get("group", 1)

    def apply(image: Value) -> Value:
        weights = _filter(call)
        inputs, outputs, *kernel = shape_of(weights)
        fits = inputs == shape_of(image)[-1]
        require(fits, f"{type_of(weights)} does not fit the input channels")
        grouped = (groups, inputs // groups, outputs, math.prod(kernel))
        filter = b.shuffle(weights, grouped, (3, 1, 0, 2), (*kernel, inputs // groups, -1))
        window, bias = _window(call, kernel), call.optional(2)
        crops = _crops(call, shape_of(image)[1:-1], window)
        if len(kernel) == 3:
            window = replace(window, padding=crops)
            return volumes.convolve_transposed(b, image, filter, bias, window)
        return b(
            tf.Conv2DBackpropInput(image, filter, bias, window.strides, window.dilations, crops)
        )

    return channels_last(b, call[0], apply)


@TABLE.add("MaxPool", limits=AXES, keeps_scale=True)
def max_pool(call: Call) -> list[Value]:
    pooled = channels_last(call.b, call[0], partial(_pool, call, tf.MaxPool))
    if not any(call.outputs[1:]):
        return [pooled]
    return [pooled, channels_last(call.b, call[0], partial(_indices, call))]


@TABLE.add("MaxUnpool", limits="constant output_shape")
def unpool(call: Call) -> Value:
    """The indices count through the whole result."""
    b, (batch, channels, *size) = call.b, shape_of(call[0])
    window = window_of(call, call.need("kernel_shape"))
    if (shape := call.numbers("output_shape", 2)) is None:
        shape = [batch, channels]
        for axis, (length, stride) in enumerate(zip(size, window.strides, strict=True)):
            padding = sum(window.padding[2 * axis : 2 * axis + 2])
            shape.append((length - 1) * stride + window.kernel[axis] - padding)
    fits = shape_of(call[1]) == shape_of(call[0]) and min(shape) >= 0
    require(fits, f"cannot spread {type_of(call[0])} by {type_of(call[1])} over {shape}")
    # Padding an update gives zeros that the file need not store, as it would a constant.
    one = b.slice(b.reshape(call[0], [-1]), {0: slice(1)})
    zeros = b.slice(b.pad(one, [math.prod(shape)], [0]), {0: slice(-1)})
    return b.reshape(b.scatter(zeros, call[1], call[0], 0), shape)


@TABLE.add("AveragePool", limits=AXES)
def average_pool(call: Call) -> Value:
    return channels_last(call.b, call[0], partial(_pool, call, tf.AvgPool))


@TABLE.add("LpPool", limits=f"{AXES}, without ceil_mode")
def norm_pool(call: Call) -> Value:
    if call.get("ceil_mode", 0):
        raise CompileError("ceil_mode is not supported; pad the input instead")
    b, p = call.b, call.get("p", 2)
    powers = b.with_constant(tf.Pow, b(tf.Abs(call[0])), p)
    mean = average_pool(call.on(powers, count_include_pad=1))
    total = b.with_constant(tf.Mul, mean, math.prod(call.need("kernel_shape")))
    return b.with_constant(tf.Pow, total, 1 / p)


@TABLE.add("GlobalAveragePool")
def global_average_pool(call: Call) -> Value:
    return call.b.reduce(tf.Mean, call[0], range(2, type_of(call[0]).rank), keep_dims=True)


@TABLE.add("GlobalMaxPool", keeps_scale=True)
def global_max_pool(call: Call) -> Value:
    return call.b.reduce(tf.Max, call[0], range(2, type_of(call[0]).rank), keep_dims=True)


def window_of(call: Call, kernel: Sequence[int]) -> Window:
    """The window as the attributes spell it out."""
    axes = len(kernel)
    strides, dilations = (_listed(call, name, axes, 1) for name in ("strides", "dilations"))
    require(min(strides + dilations) > 0, "strides and dilations must be positive")
    pads = _listed(call, "pads", 2 * axes, 0)
    return Window(
        tuple(kernel), strides, dilations, tuple(n for i in range(axes) for n in pads[i::axes])
    )


def _pool(call: Call, kind: type[tf.Pool], image: Value) -> Value:
    window, overhang = _pool_window(call, image)
    if call.get("count_include_pad", 0):
        if any(n and gap > 1 for n, gap in zip(overhang[1::2], window.dilations, strict=True)):
            raise CompileError(
                "ceil_mode with dilations and count_include_pad is not supported, since ONNX and "
                "ONNX Runtime disagree on it; pad the input instead"
            )
        image = call.b.pad(image, (0, *window.padding[::2], 0), (0, *window.padding[1::2], 0))
        window = replace(window, padding=(0,) * len(overhang))
    window = _extended(window, overhang)
    if len(window.kernel) == 3:
        return volumes.pool(call.b, kind, image, window)
    return call.b(kind(image, window.kernel, window.strides, window.dilations, window.padding))


def _indices(call: Call, image: Value) -> Value:
    """They count through the whole input, with its channels first."""
    b, (batch, *size, channels) = call.b, shape_of(image)
    by_columns = call.get("storage_order", 0)
    steps = [math.prod(size[:i] if by_columns else size[i + 1 :]) for i in range(len(size))]
    found = patches.locate_maxima(b, image, _extended(*_pool_window(call, image)), steps)
    planes = np.arange(batch * channels).reshape(batch, *[1] * len(size), channels)
    return b(tf.Cast(b.with_constant(tf.AddV2, found, planes * math.prod(size)), I64))


def _pool_window(call: Call, image: Value) -> tuple[Window, Shape]:
    """The window, and how far `ceil_mode`'s last one passes the padding, in the same form."""
    call.need("kernel_shape")
    window = _padded_window(call, image, _for_each_axis(call, "kernel_shape", 1))
    overhang: list[int] = []
    for axis, length in enumerate(shape_of(image)[1:-1]):
        before, after = window.padding[2 * axis : 2 * axis + 2]
        travel = before + length + after - window.extent[axis]
        extra = -travel % window.strides[axis] if call.get("ceil_mode", 0) else 0
        overhang += [0, extra if travel + extra < before + length else 0]  # it must start inside
    return window, tuple(overhang)


def _extended(window: Window, overhang: Shape) -> Window:
    return replace(window, padding=tuple(map(sum, zip(window.padding, overhang, strict=True))))


def _filter(call: Call) -> Value:
    rank = type_of(call[0]).rank
    require(type_of(call[1]).rank == rank, f"{type_of(call[1])} is no filter for {rank} axes")
    return call.b.expand_dims(call[1], [2] if rank == 3 else [])


def _listed(call: Call, name: str, count: int, neutral: int) -> Shape:
    numbers: Sequence[int] = call.get(name, ())
    require(len(numbers) in (0, count), f"{name} is {list(numbers)}, but needs {count} numbers")
    return tuple(numbers) or (neutral,) * count


def _for_each_axis(call: Call, name: str, neutral: int) -> Shape:
    """With a number for the row that a signal is given."""
    axes = type_of(call[0]).rank - 2
    return (neutral,) * (axes == 1) + _listed(call, name, axes, neutral)


def _window(call: Call, kernel: Sequence[int]) -> Window:
    if type_of(call[0]).rank == 3:
        row = window_of(call, kernel[1:])
        window = Window(tuple(kernel), (1, *row.strides), (1, *row.dilations), (0, 0, *row.padding))
    else:
        window = window_of(call, kernel)
    is_valid = call.choice("auto_pad", *_AUTO_PADS) == "VALID"
    return replace(window, padding=(0, 0) * len(kernel)) if is_valid else window


def _padded_window(call: Call, image: Value, kernel: Sequence[int]) -> Window:
    window, mode = _window(call, kernel), call.choice("auto_pad", *_AUTO_PADS)
    if not mode.startswith("SAME"):
        return window
    padding = same_padding(shape_of(image)[1:-1], kernel, window.strides, window.dilations)
    swapped = tuple(padding[side ^ 1] for side in range(len(padding)))
    return replace(window, padding=padding if mode == "SAME_UPPER" else swapped)


def _crops(call: Call, size: Shape, window: Window) -> Shape:
    """What a transposed convolution drops at each edge of its full result."""
    mode, axes = call.choice("auto_pad", *_AUTO_PADS), type_of(call[0]).rank - 2
    growth = _for_each_axis(call, "output_padding", 0)
    wanted: Shape | None = None
    if "output_shape" in call.attributes:
        given = call.on(call[0], output_shape=call.need("output_shape")[-axes:])
        wanted = _for_each_axis(given, "output_shape", 1)
    elif mode.startswith("SAME"):
        wanted = tuple(n * stride for n, stride in zip(size, window.strides, strict=True))
    crops: list[int] = []
    for axis, length in enumerate(size):
        before, after = window.padding[2 * axis : 2 * axis + 2]
        if wanted:
            full = (length - 1) * window.strides[axis] + window.extent[axis] + growth[axis]
            excess = full - wanted[axis]
            before = max(excess + (mode != "SAME_UPPER"), 0) // 2
            after = excess - before
        crops += [before, after - growth[axis]]
    return tuple(crops)
