"""The true lengths of padded axes, as values that the model computes.

Where a length is known, the real slices come first. Where they are strewn, it is a `LostCount`.
"""

import math
from functools import reduce, singledispatchmethod

from xdsl.ir import Operation

from npu_mlir.dialects import tf
from npu_mlir.frontends.counts import is_lost, settled
from npu_mlir.frontends.marks import (
    Count,
    FromEnd,
    LostCount,
    Padded,
    follows_padding,
    sources_of,
)
from npu_mlir.ir.op import TensorOp, constant_value
from npu_mlir.ir.types import I32, Element, Value, shape_of, type_of

Axes = dict[int, Value]


def true_lengths(b: tf.Builder, value: Value) -> list[Value]:
    """An int32 scalar for each axis."""
    axes = Lengths(b).of(value)
    return [axes.get(axis) or b.constant(n, I32) for axis, n in enumerate(shape_of(value))]


def true_shape(b: tf.Builder, value: Value, element: Element) -> Value:
    if not Lengths(b).of(value):
        return b.constant(shape_of(value), element)
    return b.stack([b(tf.Cast(n, element)) for n in true_lengths(b, value)], 0)


def true_size(b: tf.Builder, value: Value, element: Element) -> Value:
    if not Lengths(b).of(value):
        return b.constant(type_of(value).size, element)
    return b(tf.Cast(reduce(lambda x, y: b(tf.Mul(x, y)), true_lengths(b, value)), element))


def broadcast_lengths(b: tf.Builder, *shapes: Value) -> Value:
    """The shape to which two broadcast."""
    rank = max(type_of(shape).size for shape in shapes)
    first, second = (b.pad(shape, [rank - type_of(shape).size], [0], 1) for shape in shapes)
    return b(tf.SelectV2(b.with_constant(tf.Equal, first, 1), second, first))


def slice_span(
    b: tf.Builder, length: Value, start: Value, end: Value, step: int
) -> tuple[Value, Value]:
    """The first index and the number of elements of Python's `start:end:step`."""
    last = b.with_constant(tf.Sub, length, int(step < 0))

    def inside(index: Value) -> Value:
        wrapped = b(tf.Mul(b(tf.Cast(b.with_constant(tf.Less, index, 0), I32)), length))
        return b(tf.Minimum(b.clamp(b(tf.AddV2(index, wrapped)), -int(step < 0)), last))

    first = inside(start)
    return first, steps_between(b, first, inside(end), step)


def steps_between(b: tf.Builder, start: Value, end: Value, step: float) -> Value:
    """The length of a range."""
    short = b.with_constant(tf.FloorDiv, b(tf.Sub(start, end)), step)
    return b.clamp(b(tf.Cast(b(tf.Neg(short)), I32)), 0)


class Lengths:
    """Finds the padded axes of tensors, and builds their lengths."""

    def __init__(self, b: tf.Builder) -> None:
        self._b, self._found = b, dict[Value, Axes]()

    def of(self, value: Value) -> Axes:
        pending, entered = [value], set[Value]()
        while pending:
            if (top := pending[-1]) in self._found:
                pending.pop()
            elif isinstance(top.owner, Count) or not follows_padding(top):
                self._found[top] = {}
            elif top not in entered:
                entered.add(top)
                pending += sources_of(top)
            else:
                self._found[top] = self._of_result(top)
        return self._found[value]

    def _of_result(self, value: Value) -> Axes:
        op, shape = value.owner, shape_of(value)
        padded = [source for source in sources_of(value) if self._found[source]]
        if not padded and not isinstance(op, Padded):
            return {}
        if not isinstance(op, TensorOp):  # a loop, which may put an axis anywhere
            maxima = {shape_of(source)[axis] for source in padded for axis in self._found[source]}
            return {axis: self._lost(value, axis) for axis, n in enumerate(shape) if n in maxima}
        axes = self._follow(op)
        if isinstance(op, Padded | FromEnd | tf.StridedSlice | tf.TopKV2):
            axes = {axis: settled(self._b, count) for axis, count in axes.items()}
        return {axis: n for axis, n in axes.items() if constant_value(n) != shape[axis]}

    def _lost(self, value: Value, axis: int) -> Value:
        count = self._b(op := LostCount(value, shape_of(value)[axis]))
        op.location = getattr(value.owner, "location", op.location)
        return count

    def _aligned(self, op: TensorOp, *operands: Value) -> Axes:
        """Those that broadcasting hands on."""
        axes: Axes = {}
        for value in operands:
            for own, count in self._found[value].items():
                axis = own + op.type.rank - type_of(value).rank
                is_open = axis not in axes or is_lost(axes[axis])
                if is_open and op.type.shape[axis] == shape_of(value)[own]:
                    axes[axis] = count
        return axes

    @singledispatchmethod
    def _follow(self, op: Operation) -> Axes:
        """Other layers work on each item of their first axis."""
        assert isinstance(op, TensorOp)
        if op.elementwise or isinstance(op, tf.BroadcastTo | tf.FusedBatchNormV3):
            return self._aligned(op, *op.operands)
        source = next(value for value in op.operands if self._found[value])
        if self._found[source].keys() == {0} and shape_of(source)[:1] == op.type.shape[:1]:
            return self._found[source]
        return {axis: self._lost(op.result, axis) for axis in range(op.type.rank)}

    @_follow.register
    def _(self, op: Padded) -> Axes:
        return self._found[op.input] | {op.axis: op.count}

    @_follow.register
    def _(self, op: FromEnd) -> Axes:
        b, axes = self._b, self._found[op.input]
        if op.axis not in axes:
            return axes
        ends = (b.constant(end, I32) for end in (op.start, op.stop))
        return axes | {op.axis: slice_span(b, axes[op.axis], next(ends), next(ends), op.step)[1]}

    @_follow.register
    def _(self, op: tf.StridedSlice) -> Axes:
        b, axes = self._b, dict(self._found[op.input])
        for axis, count in axes.items():
            if (part := op.ranges[axis]).step < 0:
                axes[axis] = self._lost(op.result, axis)
            elif len(part) < op.source.shape[axis]:
                taken = steps_between(b, b.constant(part.start, I32), count, part.step)
                axes[axis] = b.clamp(taken, high=len(part))
        return axes

    @_follow.register
    def _(self, op: tf.Reshape) -> Axes:
        old, new, axes = op.source.shape, op.type.shape, Axes()
        is_index = isinstance(op.input.owner, tf.StridedSlice | FromEnd) and len(new) < len(old)
        for axis, count in self._found[op.input].items():
            if is_index and old[axis] == 1:
                continue
            outer = math.prod(old[:axis])
            places = [i for i in range(len(new)) if math.prod(new[:i]) == outer]
            if len(same := [i for i in places if new[i] == old[axis]]) == 1:
                axes.setdefault(same[0], count)
            elif places and not same and len(self._found[op.input]) == 1:
                b, common = self._b, math.gcd(new[places[-1]], old[axis])
                scaled = b.with_constant(tf.Mul, count, new[places[-1]] // common)
                axes[places[-1]] = b.with_constant(tf.FloorDiv, scaled, old[axis] // common)
            else:
                axes |= {
                    i: self._lost(op.result, i)
                    for i in range(len(new))
                    if i in same
                    or (outer < math.prod(new[: i + 1]) and math.prod(new[:i]) <= outer * old[axis])
                }
        return axes

    @_follow.register
    def _(self, op: tf.Transpose) -> Axes:
        return {op.perm.index(axis): count for axis, count in self._found[op.input].items()}

    @_follow.register
    def _(self, op: tf.PadV2) -> Axes:
        return {
            axis: self._lost(op.result, axis)
            if op.after[axis]
            else self._b.with_constant(tf.AddV2, count, op.before[axis])
            for axis, count in self._found[op.input].items()
        }

    @_follow.register
    def _(self, op: tf.ConcatV2) -> Axes:
        axes, (*others, last) = self._aligned(op, *op.inputs), op.inputs
        if any(op.axis in self._found[value] for value in others):
            axes[op.axis] = self._lost(op.result, op.axis)
        elif count := self._found[last].get(op.axis):
            before = op.type.shape[op.axis] - shape_of(last)[op.axis]
            axes[op.axis] = self._b.with_constant(tf.AddV2, count, before)
        return axes

    @_follow.register
    def _(self, op: tf.GatherV2) -> Axes:
        shift, table = type_of(op.indices).rank - 1, self._found[op.input]
        axes = {axis + shift * (axis > op.axis): n for axis, n in table.items() if axis != op.axis}
        return axes | {op.axis + axis: n for axis, n in self._found[op.indices].items()}

    @_follow.register
    def _(self, op: tf.TensorScatterUpdate | tf.TensorScatterReduce) -> Axes:
        return self._found[op.input]

    @_follow.register
    def _(self, op: tf.TopKV2) -> Axes:
        last, k = op.type.rank - 1, op.type.shape[-1]
        return {
            axis: self._b.clamp(count, high=k) if axis == last else count
            for axis, count in self._found[op.input].items()
        }

    @_follow.register
    def _(self, op: tf.NonMaxSuppression) -> Axes:
        return {}

    @_follow.register
    def _(self, op: tf.MatMul | tf.BatchMatMulV2) -> Axes:
        lhs, rhs = (self._aligned(op, value) for value in op.operands[:2])
        lhs.pop(op.type.rank - 1, None)
        rhs.pop(op.type.rank - 2, None)
        return rhs | lhs

    @_follow.register
    def _(self, op: tf.AlongAxes) -> Axes:
        gone = op.axes if isinstance(op, tf.Reduction) else ()
        return {axis: count for axis, count in self._found[op.input].items() if axis not in gone}
