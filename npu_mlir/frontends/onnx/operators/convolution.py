"""Convolution and pooling. A signal of one axis becomes an image of one row."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from npu_mlir.diagnostics import CompileError
from npu_mlir.dialects import tf
from npu_mlir.frontends.onnx.call import Call, Table
from npu_mlir.ir.op import require
from npu_mlir.ir.types import Shape, Value, shape_of, type_of
from npu_mlir.numerics.window import Window, same_padding

TABLE = Table()
_PLANAR = "1-D and 2-D"
_AUTO_PADS = ("NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER", "")


def channels_last(b: tf.Builder, value: Value, apply: Callable[[Value], Value]) -> Value:
    """Apply a function of NHWC images to an NCHW or NCW tensor."""
    rank = type_of(value).rank
    if rank not in (3, 4):
        raise CompileError(f"its input is {type_of(value)}; use a 1-D or 2-D layer")
    row = [1] if rank == 3 else []
    result = apply(b.expand_dims(b.move_axis(value, 1, -1), row))
    return b.move_axis(b.squeeze(result, row), -1, 1)


@TABLE.add("Conv", limits=_PLANAR)
def convolution(call: Call) -> Value:
    b, groups = call.b, call.get("group", 1)

    def apply(image: Value) -> Value:
        filter = b.transpose(_planar_filter(call), (2, 3, 1, 0))
        *kernel, depth, _ = shape_of(filter)
        channels = shape_of(image)[3]
        fits = depth * groups == channels
        require(fits, f"{groups} groups of {depth} do not make {channels} input channels")
        window = _padded_window(call, image, kernel)
        kind = tf.DepthwiseConv2dNative if depth == 1 < groups else tf.Conv2D
        bias = call.optional(2)
        return b(kind(image, filter, bias, window.strides, window.dilations, window.padding))

    return channels_last(b, call[0], apply)


@TABLE.add("ConvTranspose", limits=_PLANAR)
def transposed_convolution(call: Call) -> Value:
    b, groups = call.b, call.get("group", 1)

    def apply(image: Value) -> Value:
        weights = _planar_filter(call)
        inputs, outputs, *kernel = shape_of(weights)
        require(inputs == shape_of(image)[3], f"{type_of(weights)} does not fit the input channels")
        grouped = (groups, inputs // groups, outputs, *kernel)
        filter = b.shuffle(weights, grouped, (3, 4, 1, 0, 2), (*kernel, inputs // groups, -1))
        window = _window(call, kernel)
        crops = _crops(call, shape_of(image)[1:3], window)
        bias = call.optional(2)
        return b(
            tf.Conv2DBackpropInput(image, filter, bias, window.strides, window.dilations, crops)
        )

    return channels_last(b, call[0], apply)


@TABLE.add("MaxPool", limits=f"{_PLANAR}, without indices", keeps_scale=True)
def max_pool(call: Call) -> Value:
    return channels_last(call.b, call[0], partial(_pool, call, tf.MaxPool))


@TABLE.add("AveragePool", limits=_PLANAR)
def average_pool(call: Call) -> Value:
    return channels_last(call.b, call[0], partial(_pool, call, tf.AvgPool))


@TABLE.add("LpPool", limits=f"{_PLANAR}, without ceil_mode")
def norm_pool(call: Call) -> Value:
    if call.get("ceil_mode", 0):
        raise CompileError("ceil_mode is 1; pad the input instead")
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


def _pool(call: Call, kind: type[tf.Pool], image: Value) -> Value:
    window = _padded_window(call, image, _pair(call, "kernel_shape", call.need("kernel_shape"), 1))
    overhang = _overhang(shape_of(image)[1:3], window) if call.get("ceil_mode", 0) else (0, 0)
    if call.get("count_include_pad", 0):
        top, bottom, left, right = window.padding
        image = call.b.pad(image, (0, top, left, 0), (0, bottom, right, 0))
        window = replace(window, padding=(0, 0, 0, 0))
    top, bottom, left, right = window.padding
    padding = (top, bottom + overhang[0], left, right + overhang[1])
    return call.b(kind(image, window.kernel, window.strides, window.dilations, padding))


def _overhang(size: Shape, window: Window) -> Shape:
    """How far `ceil_mode`'s last window passes the padding. It must start inside the image."""
    overhang = []
    for axis, (length, stride) in enumerate(zip(size, window.strides, strict=True)):
        before, after = window.padding[2 * axis : 2 * axis + 2]
        travel = before + length + after - window.extent[axis]
        extra = -travel % stride
        overhang.append(extra if travel + extra < before + length else 0)
    return tuple(overhang)


def _planar_filter(call: Call) -> Value:
    rank = type_of(call[0]).rank
    require(type_of(call[1]).rank == rank, f"{type_of(call[1])} is no filter for {rank} axes")
    return call.b.expand_dims(call[1], [2] if rank == 3 else [])


def _pair(call: Call, name: str, numbers: Sequence[int], neutral: int) -> Shape:
    """A number for the rows and one for the columns."""
    axes = type_of(call[0]).rank - 2
    require(len(numbers) in (0, axes), f"{name} {list(numbers)} does not fit a {axes}-D layer")
    return (neutral, neutral, *numbers)[-2:]


def _window(call: Call, kernel: Sequence[int]) -> Window:
    """The window as the attributes spell it out."""
    strides, dilations = (_pair(call, n, call.get(n, ()), 1) for n in ("strides", "dilations"))
    require(min(strides + dilations) > 0, "strides and dilations must be positive")
    pads: Sequence[int] = call.get("pads", ())
    top, left = _pair(call, "pads", pads[: len(pads) // 2], 0)
    bottom, right = _pair(call, "pads", pads[len(pads) // 2 :], 0)
    is_valid = call.choice("auto_pad", *_AUTO_PADS) == "VALID"
    padding = (0, 0, 0, 0) if is_valid else (top, bottom, left, right)
    return Window(tuple(kernel), strides, dilations, padding)


def _padded_window(call: Call, image: Value, kernel: Sequence[int]) -> Window:
    window, mode = _window(call, kernel), call.choice("auto_pad", *_AUTO_PADS)
    if not mode.startswith("SAME"):
        return window
    size = shape_of(image)[1:3]
    top, bottom, left, right = same_padding(size, kernel, window.strides, window.dilations)
    padding = (top, bottom, left, right) if mode == "SAME_UPPER" else (bottom, top, right, left)
    return replace(window, padding=padding)


def _crops(call: Call, size: Shape, window: Window) -> Shape:
    """What a transposed convolution drops at each edge of its full result."""
    mode, axes = call.choice("auto_pad", *_AUTO_PADS), type_of(call[0]).rank - 2
    growth = _pair(call, "output_padding", call.get("output_padding", ()), 0)
    wanted: Shape | None = None
    if "output_shape" in call.attributes:
        wanted = _pair(call, "output_shape", call.need("output_shape")[-axes:], 1)
    elif mode.startswith("SAME"):
        wanted = (size[0] * window.strides[0], size[1] * window.strides[1])
    crops: list[int] = []
    for axis in range(2):
        before, after = window.padding[2 * axis : 2 * axis + 2]
        if wanted:
            full = (size[axis] - 1) * window.strides[axis] + window.extent[axis] + growth[axis]
            excess = full - wanted[axis]
            before = max(excess + (mode != "SAME_UPPER"), 0) // 2
            after = excess - before
        crops += [before, after - growth[axis]]
    return tuple(crops)
