"""The `cvi-expand` pass."""

import math
from dataclasses import dataclass
from functools import reduce
from typing import Any, Literal

import numpy as np

from npu_mlir.cvi.isa.rules import LONGEST_SIDE, LONGEST_STRIDE, MOST_PADDING, WIDEST_DILATION
from npu_mlir.cvi.isa.views import VECTOR
from npu_mlir.cvi.passes.camera import expand_aipp, expand_first_layer
from npu_mlir.cvi.passes.formulas import apply, binary, normalize, real, softmax, stored, unary
from npu_mlir.cvi.passes.select.frames import DENSE_WINDOW, dense_window
from npu_mlir.dialects import npu
from npu_mlir.dialects.npu.compute import quant_of
from npu_mlir.ir.function import Function
from npu_mlir.ir.op import constant_value
from npu_mlir.ir.passes import Pass
from npu_mlir.ir.rewrite import rewrite
from npu_mlir.ir.types import F32, I8, I16, I32, Value, shape_of, type_of
from npu_mlir.numerics import fixed_point as fixed
from npu_mlir.numerics.integer_functions import RESIZE_BITS
from npu_mlir.numerics.quantization import Quant
from npu_mlir.numerics.window import sum_pool

NEAR_ROWS = 12  # the widest dilation whose rows a tile holds
LONGEST_REDUCTION = 13_000  # bytes of one channel, of which a lane holds two


@dataclass(frozen=True)
class Expand(Pass):
    """Restates npu ops in those that the chip has instructions for.

    A scale or a shift by channels becomes a depthwise convolution. Other int8 ops that it lacks
    are computed in floats, and composite functions in their parts. Padding, dilation, strides,
    vectors and reductions beyond its reach take an op more. Each output gets a buffer of its own.
    """

    name = "cvi-expand"
    changes_numbers = True

    def run(self, function: Function) -> None:
        rewrite(function, expand_first_layer, expand_aipp)
        rewrite(
            function,
            _undilate_pool,
            _by_channels,
            _in_floats,
            softmax,
            normalize,
            unary,
            binary,
            _least,
        )
        rewrite(
            function,
            _skip_wide,
            _split_resize,
            _split_reduction,
            _pad_vector,
            _unfold_rows,
            _fill_gaps,
            _pad_first,
            _stride_after,
        )
        _separate_outputs(function)


def _by_channels(op: npu.Binary, b: npu.Builder) -> Value | None:
    """Its multiplier has 31 bits, where an elementwise instruction's constant has 8."""
    flipped = constant_value(op.lhs) is not None
    signal, other = (op.rhs, op.lhs) if flipped else (op.lhs, op.rhs)
    source, known, output = type_of(signal), constant_value(other), op.type.quant
    if known is None or op.function not in ("add", "sub", "mul") or not source.quant or not output:
        return None
    if (source.dtype, output.dtype, source.shape) != (I8, I8, op.type.shape) or math.prod(
        known.shape[:-1]
    ) > 1:
        return None
    image = b.reshape(signal, (1, -1, *(1, 1, *source.shape)[-2:]))
    numbers = np.broadcast_to(
        quant_of(other).dequantize(known).reshape(-1), shape_of(image)[3:]
    ).astype(np.float64)
    signs = (-1, 1) if flipped else (1, -1)
    gains, shifts = (numbers, 0 * numbers) if op.function == "mul" else (numbers**0, numbers)
    if op.function == "sub":
        gains, shifts = gains * signs[0], shifts * signs[1]
    steps = np.where(gains, np.abs(gains), 1) / 127
    if np.abs(bias := np.rint(shifts / steps / source.quant.scale)).max() >= 1 << 30:
        return None
    weights = b.constant(127 * np.sign(gains).reshape(1, 1, -1), Quant.of(I8, steps, 0, 2))
    multiplier, shift = fixed.split(steps * source.quant.scale / output.scale)
    fields: dict[str, Any] = {
        "multiplier": multiplier,
        "shift": shift,
        "element": output,
        "clamp": op.clamp,
    }
    return b.reshape(
        b(npu.Depthwise(image, weights, b.constant(bias, I32), **fields)), op.type.shape
    )


def _in_floats(op: npu.Compute, b: npu.Builder) -> Value | None:
    if not op.on_integers or not op.type.quant or not _lacks_int8_form(op):
        return None
    fields: dict[str, Any] = {name: () for name in ("alignment", "factor") if name in op.fields}
    if isinstance(op, npu.Resize):
        fields |= {
            name: (getattr(op, name) / 2**RESIZE_BITS).astype(F32)
            for name in ("row_weights", "column_weights")
        }
    operands = [real(b, value) for value in op.operands]
    return stored(op, b, b(op.with_operands(operands, element=F32, clamp=(), **fields)))


def _lacks_int8_form(op: npu.Compute) -> bool:
    is_wide = any(type_of(value).dtype == I16 for value in (*op.operands, op.result))
    match op:
        case npu.Binary():
            return is_wide or op.function not in ("add", "sub", "mul")
        case npu.Resize():
            return any(np.count_nonzero(weights, axis=1).max() > 1 for _, weights in op.tables)
        case npu.Reduce():
            return is_wide or op.function == "min" or _is_too_long(op)
    return isinstance(op, npu.Normalize)


def _skip_wide(op: npu.Convert, b: npu.Builder) -> Value | None:
    """An int16 that only stands between floats and another cast."""
    first = op.input.owner
    if (
        op.source.dtype != I16
        or not isinstance(first, npu.Convert)
        or not first.quantizes
        or first.clamp
    ):
        return None
    return b(npu.Convert(first.input, element=op.element, clamp=op.clamp))


def _least(op: npu.Reduce, b: npu.Builder) -> Value | None:
    if op.function != "min" or not type_of(op.input).is_float:
        return None
    most = b(npu.Reduce(apply(b, "mul", op.input, -1), op.axes, "max", element=F32))
    return stored(op, b, apply(b, "mul", most, -1))


def _is_too_long(op: npu.Reduce) -> bool:
    length, size = op.extents[1], 2 if type_of(op.input).is_float else 1
    sides = [shape_of(op.input)[axis] for axis in op.axes]
    return length * size > LONGEST_REDUCTION or max(sides) > LONGEST_SIDE


def _split_reduction(op: npu.Reduce, b: npu.Builder) -> Value | None:
    """First along the last axis, or in blocks that are padded with what changes nothing."""
    if (
        op.function not in ("sum", "mean", "max")
        or not type_of(op.input).is_float
        or not _is_too_long(op)
    ):
        return None
    (before, length, after), last = op.extents, shape_of(op.input)[op.axes[-1]]
    if 1 < last < length:
        first = b(op.with_(axes=op.axes[-1:], clamp=()))
        return b(op.with_(input=first))
    block = math.isqrt(length) + 1
    function: Literal["max", "sum"] = "max" if op.function == "max" else "sum"
    filler = -np.inf if function == "max" else 0
    lines = b.pad(b.reshape(op.input, op.extents), (0, 0, 0), (0, -length % block, 0), filler)
    blocks = b.reshape(lines, (before, -1, block, after))
    parts = b(npu.Reduce(blocks, (2,), function, element=F32))
    total = b.reshape(b(npu.Reduce(parts, (1,), function, element=F32)), op.type.shape)
    return stored(op, b, apply(b, "mul", total, 1 / length) if op.function == "mean" else total)


def _split_resize(op: npu.Resize, b: npu.Builder) -> Value | None:
    """Along the columns, and then along the rows."""
    (_, height, width, _) = shape_of(op.input)
    same = [np.arange(length, dtype=I32).reshape(-1, 1) for length in (height, op.type.shape[2])]
    if np.array_equal(op.rows, same[0]) or np.array_equal(
        op.columns, np.arange(width).reshape(-1, 1)
    ):
        return None
    ones = [
        np.full(indices.shape, 2**RESIZE_BITS if op.on_integers else 1, op.row_weights.dtype)
        for indices in same
    ]
    wider = b(op.with_(rows=same[0], row_weights=ones[0], clamp=()))
    return b(op.with_(input=wider, columns=same[1], column_weights=ones[1]))


def _pad_vector(op: npu.Conv, b: npu.Builder) -> Value | None:
    """A long input of a dense layer, which no even cut spreads over the lanes."""
    weights, (_, rows, columns, length) = constant_value(op.weights), shape_of(op.input)
    if weights is None or type(op) is not npu.Conv or rows * columns * op.groups > 1:
        return None
    if length <= 2 * DENSE_WINDOW or dense_window(length) >= VECTOR:
        return None
    after = (0, 0, 0, -length % DENSE_WINDOW)
    filter = np.pad(weights, [(0, n) for n in after])
    padded = b.pad(op.input, (0, 0, 0, 0), after, 0)
    return b(op.with_(input=padded, weights=b.constant(filter, type_of(op.weights).element)))


def _unfold_rows(op: npu.Conv, b: npu.Builder) -> Value | None:
    """A filter's distant rows become channels, so that a tile need not hold the rows between."""
    weights, gap = constant_value(op.weights), op.dilations[0]
    if weights is None or type(op) is not npu.Conv or op.groups > 1 or gap <= NEAR_ROWS:
        return None
    (top, bottom, left, right), (outputs, rows, columns, _) = op.padding, weights.shape
    padded = b.pad(op.input, (0, top, 0, 0), (0, bottom, 0, 0), 0)
    span, stride = (op.type.shape[1] - 1) * op.strides[0] + 1, op.strides[0]
    taps = [b.slice(padded, {1: slice(n * gap, n * gap + span, stride)}) for n in range(rows)]
    filter = weights.transpose(0, 2, 1, 3).reshape(outputs, 1, columns, -1)
    return b(
        op.with_(
            input=b.concat(taps, 3),
            weights=b.constant(filter, type_of(op.weights).element),
            strides=(1, op.strides[1]),
            dilations=(1, op.dilations[1]),
            padding=(0, 0, left, right),
        )
    )


def _fill_gaps(op: npu.Conv, b: npu.Builder) -> Value | None:
    """A wide dilation becomes a narrower one, with zeros between the taps."""
    weights = constant_value(op.weights)
    if weights is None or max(op.dilations) <= WIDEST_DILATION:
        return None
    narrower = [max(n for n in range(1, WIDEST_DILATION + 1) if d % n == 0) for d in op.dilations]
    for axis, (old, new) in enumerate(
        zip(op.dilations, narrower, strict=True), not isinstance(op, npu.Depthwise)
    ):
        gaps = np.arange(1, weights.shape[axis]).repeat(old // new - 1)
        weights = np.insert(weights, gaps, op.weight_zero_point, axis)
    return b(
        op.with_(
            weights=b.constant(weights, type_of(op.weights).element), dilations=tuple(narrower)
        )
    )


def _undilate_pool(op: npu.Pool, b: npu.Builder) -> Value | None:
    """The largest of some slices, or their sum times each output's share."""
    if op.dilations == (1, 1):
        return None
    top, bottom, left, right = op.padding
    _, rows, columns, _ = op.type.shape
    is_max = op.function == "max"
    padded = b.pad(
        real(b, op.input), (0, top, left, 0), (0, bottom, right, 0), -np.inf if is_max else 0
    )
    taps = []
    for position in np.ndindex(*op.ksize):
        axes = zip((1, 2), position, op.dilations, op.strides, (rows, columns), strict=True)
        taps.append(
            b.slice(
                padded,
                {
                    a: slice(n * gap, n * gap + (count - 1) * s + 1, s)
                    for a, n, gap, s, count in axes
                },
            )
        )
    total = reduce(lambda x, y: apply(b, "max" if is_max else "add", x, y), taps)
    counts = sum_pool(np.ones((1, *shape_of(op.input)[1:3], 1)), op.window)[1]
    return stored(op, b, total if is_max else apply(b, "mul", total, b.constant(1 / counts)))


def _pad_first(op: npu.Conv | npu.Pool, b: npu.Builder) -> Value | None:
    """Also where a window could lie wholly in the padding."""
    top, bottom, left, right = op.padding
    rows, columns = (min(extent - 1, MOST_PADDING) for extent in op.window.extent)
    if (max(top, bottom) <= rows and max(left, right) <= columns) or getattr(
        op, "function", ""
    ) == "mean":
        return None
    filler = -np.inf if isinstance(op, npu.Pool) else 0
    padded = b.pad(op.input, (0, top, left, 0), (0, bottom, right, 0), filler)
    return b(op.with_(input=padded, padding=(0, 0, 0, 0)))


def _stride_after(op: npu.Conv | npu.Pool, b: npu.Builder) -> Value | None:
    """A slice takes the rest of a long stride."""
    if max(op.strides) <= LONGEST_STRIDE:
        return None
    counts = op.type.shape[1:3]
    shorter = [
        max(n for n in range(1, LONGEST_STRIDE + 1) if stride % n == 0) for stride in op.strides
    ]
    denser = b(op.with_(strides=tuple(shorter)))
    steps = [old // new for old, new in zip(op.strides, shorter, strict=True)]
    return b.slice(
        denser,
        {
            axis: slice(0, n * step, step)
            for axis, n, step in zip((1, 2), counts, steps, strict=True)
        },
    )


def _separate_outputs(function: Function) -> None:
    end, taken = function.terminator, set[Value](function.arguments)
    for index, value in enumerate(function.returned):
        source = value
        while isinstance(source.owner, npu.View):
            source = source.owner.input
        if source in taken or constant_value(source) is not None:
            copy = npu.Copy(value)
            npu.Builder.before(end).insert(copy)
            end.operands[index] = copy.result
        taken.add(source)
