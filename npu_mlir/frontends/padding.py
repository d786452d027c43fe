"""Results whose length depends on data, which are padded to their maximum.

A converter marks one with `padded`. Once the graph is whole, `mask_padding` keeps the padding out
of whatever ranks, sums or scatters, and makes it zero in the outputs.
"""

import math
from collections.abc import Container, Mapping, Sequence
from functools import reduce, singledispatchmethod
from itertools import chain

import numpy as np
from xdsl.ir import Block, Operation

from npu_mlir.diagnostics import note
from npu_mlir.dialects import tf
from npu_mlir.dialects.movement import positive
from npu_mlir.frontends.counts import counts_in, marked_count
from npu_mlir.frontends.indexing import below_all, take_along
from npu_mlir.frontends.lengths import Lengths
from npu_mlir.frontends.marks import Count, FromEnd, LostCount, Mark, Padded, follows_padding
from npu_mlir.ir.locations import layer_name, named
from npu_mlir.ir.op import TensorOp, constant_value
from npu_mlir.ir.reachability import reachable
from npu_mlir.ir.types import BOOL, F32, I32, I64, Value, shape_of, type_of

Outputs = list[tuple[str, Value]]
# What these make of padding may not be finite, which calibration refuses.
_PARTIAL = (tf.Sqrt, tf.Rsqrt, tf.Reciprocal, tf.RealDiv, tf.Log, tf.Log1p, tf.Exp, tf.Pow)
# These may have a result though there is nothing but padding, as in `where(n > 0, max(x), -1)`.
_TOTAL = (tf.Sum, tf.Prod, tf.MatMul, tf.BatchMatMulV2, tf.SelectV2)
_VANISHING = 128.0  # the exponential of its negative is zero in float32


def sliced(b: tf.Builder, value: Value, slices: Mapping[int, slice]) -> Value:
    """The builder's `slice`, but what counts from the end skips the padding."""
    backward = {
        positive(axis, value): part
        for axis, part in slices.items()
        if min(part.start or 0, part.stop or 0, part.step or 0) < 0
    }
    if not backward or not follows_padding(value):
        return b.slice(value, slices)
    value = b.slice(value, {n: p for n, p in slices.items() if positive(n, value) not in backward})
    for axis, part in backward.items():
        length, step = shape_of(value)[axis], part.step or 1
        if not type_of(value).size or not range(length)[part]:
            value = b.slice(value, {axis: part})
            continue
        ends = zip((part.start, part.stop), (0, length) if step > 0 else (-1, ~length), strict=True)
        start, stop = (whole if n is None else min(max(n, ~length), length) for n, whole in ends)
        value = b(FromEnd(value, axis, start, stop, min(max(step, -length), length)))
    return value


def padded(b: tf.Builder, value: Value, count: Value, axis: int = 0) -> Value:
    """A value of which only the first `count` slices along the axis exist."""
    count = b(tf.Cast(b.reshape(count, ()), I32))
    if (known := constant_value(count)) is not None:
        return b.slice(value, {axis: slice(int(known))})
    return b(Padded(value, marked_count(b, count, shape_of(value)[axis]), axis))


def count_true(b: tf.Builder, flags: Value) -> Value:
    """Along the last axis."""
    return b.reduce(tf.Sum, b(tf.Cast(flags, I32)), [-1])


def true_positions(b: tf.Builder, value: Value) -> Value:
    """The int64 coordinates of the elements that are not zero, a padded row for each."""
    if (known := constant_value(value)) is not None or not type_of(value).size:
        return b.constant(np.argwhere(np.empty(shape_of(value)) if known is None else known), I64)
    flags, shape = b.reshape(b(tf.Cast(value, BOOL)), [-1]), shape_of(value)
    flat = b.expand_dims(b(tf.Cast(b(tf.TopKV2(flags, math.prod(shape))), I64)), [1])
    steps = [math.prod(shape[axis + 1 :]) for axis in range(len(shape))]
    points = b.with_constant(tf.FloorMod, b.with_constant(tf.FloorDiv, flat, steps), shape)
    return padded(b, points, count_true(b, flags))


def mask_padding(body: Block, outputs: Outputs) -> Outputs:
    """The outputs, and after them the count of each padded result that they come from."""
    marks = [op for op in body.walk() if isinstance(op, Padded)]
    if not marks:
        return outputs
    roots, ops = [op for op in marks if not op.is_derived], list(body.walk())
    lengths = Lengths(tf.Builder(body))
    masks = _Masks({op for op in ops if isinstance(op, _TOTAL) and not lengths.of(op.result)})
    origins = {op: counts_in(op.count) for op in marks if op.is_derived}
    for op in ops:
        if isinstance(op, Count):
            continue
        if isinstance(op, Padded | FromEnd) or not masks.keys().isdisjoint(op.operands):
            masks.sources |= {r: [v for v in op.operands if v in masks] for r in op.results}
            masks.follow(op, tf.Builder.before(op))
    for op, found in origins.items():
        first = ([root.result for root in roots if root.count is n.result][:1] for n in found)
        masks.sources[op.result] += [] if op.input in masks else chain.from_iterable(first)
    outputs = [(name, masks.replaced.get(value, value)) for name, value in outputs]
    b, counts = tf.Builder(body), {}
    shown = reachable([v for _, v in outputs if v in masks], lambda v: masks.sources.get(v, ()))
    for op in roots:
        name = f"{layer_name(op)}/count"
        if is_counted := op.parent is body and op.result in shown:
            counts[name] = b.reshape(op.count, [1])
        told = f"; the output '{name}' counts it" if is_counted else ""
        note(
            f"layer '{layer_name(op)}' is padded to its maximum of {op.type.shape[op.axis]}, "
            f"and a shape read from it gives the true length{told}"
        )
    results = [(name, masks.filled(tf.Builder(body, named(name)), v, 0)) for name, v in outputs]
    return _without_marks(body, [*results, *counts.items()])


def _without_marks(body: Block, outputs: Outputs) -> Outputs:
    stand_ins: dict[Value, Value] = {}
    for op in body.walk():
        if isinstance(op, Mark) and not isinstance(op, LostCount):
            stand_ins[op.result] = op.input
            op.result.replace_all_uses_with(op.input)
    return [(name, stand_ins.get(value, value)) for name, value in outputs]


class _Masks(dict[Value, Value]):
    """For each tensor with padding: where it has none, in a shape that broadcasts to its own."""

    def __init__(self, unpadded: Container[Operation]) -> None:
        self._unpadded = unpadded
        self.replaced: dict[Value, Value] = {}
        # The padded operands of each value, as they were before any was filled.
        self.sources: dict[Value, list[Value]] = {}

    def filled(self, b: tf.Builder, value: Value, filler: float) -> Value:
        if value not in self:
            return value
        type = type_of(value)
        if type.quant:
            real = b(tf.SelectV2(self[value], b.dequantize(value), b.constant(float(filler))))
            return b.quantize(real, type.quant)
        if not type.is_float:
            limits = (
                (0, 1)
                if type.dtype == BOOL
                else (np.iinfo(type.dtype).min, np.iinfo(type.dtype).max)
            )
            filler = min(max(filler, limits[0]), limits[1])
        return b(tf.SelectV2(self[value], value, b.constant(filler, type.dtype)))

    def _last(
        self, b: tf.Builder, value: Value, axes: Sequence[int], least: bool, gap: float = 1.0
    ) -> Value:
        """With padding that ranks last along the axes. An infinity could not be calibrated."""
        if not type_of(value).is_float:
            return self.filled(b, value, math.inf if least else -math.inf)
        real = self.filled(b, value, 0)
        filler = below_all(b, b(tf.Neg(real)) if least else real, axes, gap)
        return b(tf.SelectV2(self[value], value, b(tf.Neg(filler)) if least else filler))

    def _whole(self, b: tf.Builder, value: Value) -> Value:
        return b.broadcast(self.get(value) or b.constant(True), shape_of(value))

    def _any(self, b: tf.Builder, value: Value, axes: Sequence[int]) -> Value:
        mask = b.with_rank(self.get(value) or b.constant(True), type_of(value).rank)
        return b.reduce(tf.Max, mask, axes, keep_dims=True)

    @singledispatchmethod
    def follow(self, op: Operation, b: tf.Builder) -> None:
        """Other layers work on each item of their first axis, and so do loops on their own."""
        if not isinstance(op, TensorOp):
            if isinstance(op, tf.Yield):
                op.operands = [self.filled(b, value, 0) for value in op.operands]
            return
        masked = [value for value in op.operands if value in self]
        if isinstance(op, tf.SelectV2) and op in self._unpadded:
            test, *sides = (self.get(value) or b.constant(True) for value in op.operands)
            self[op.result] = b(tf.LogicalAnd(test, b(tf.SelectV2(op.condition, *sides))))
        elif op.elementwise:
            if isinstance(op, _PARTIAL):
                op.operands = [self.filled(b, value, 1) for value in op.operands]
            self[op.result] = reduce(
                lambda x, y: b(tf.LogicalAnd(x, y)), map(self.__getitem__, masked)
            )
        elif op.moves_data:
            signals = op.data_operands
            operands = [self._whole(b, v) if v in signals else v for v in op.operands]
            self[op.result] = b(op.with_operands(operands))
        else:
            items = self._any(b, masked[0], range(1, type_of(masked[0]).rank))
            if shape_of(masked[0])[:1] == op.type.shape[:1]:
                self[op.result] = b.reshape(items, (-1, *[1] * (op.type.rank - 1)))
            op.operands = [self.filled(b, value, 0) for value in op.operands]

    @follow.register
    def _(self, op: Padded, b: tf.Builder) -> None:
        positions = np.indices(op.type.shape, sparse=True)[op.axis]
        mask = b.with_constant(tf.Greater, op.count, positions)
        self[op.result] = b(tf.LogicalAnd(mask, self[op.input])) if op.input in self else mask

    @follow.register
    def _(self, op: FromEnd, b: tf.Builder) -> None:
        if op.input not in self:
            self.replaced[op.result] = b.slice(op.input, {op.axis: op.part})
            op.result.replace_all_uses_with(self.replaced[op.result])
            return
        mask, others = self._whole(b, op.input), set(range(op.type.rank)) - {op.axis}
        line = b.reduce(tf.Max, mask, list(others)) if others else mask
        count, is_reversed = count_true(b, line), int(op.step < 0)

        def bound(end: int) -> Value:
            if end < 0:
                return b.clamp(b.with_constant(tf.AddV2, count, end), -is_reversed)
            return b.clamp(b.with_constant(tf.Sub, count, is_reversed), high=end)

        steps = np.indices(op.type.shape, sparse=True)[op.axis] * op.step
        ranks = b.with_constant(tf.AddV2, bound(op.start), steps)
        exists = b((tf.Greater if is_reversed else tf.Less)(ranks, bound(op.stop)))
        places = b.gather(b(tf.TopKV2(line, type_of(line).size)), b.reshape(ranks, [-1]), 0)
        kept = b(tf.LogicalAnd(b.gather(mask, places, op.axis), exists))
        self._replace(op, b.gather(op.input, places, op.axis), kept)

    @follow.register
    def _(self, op: tf.PadV2, b: tf.Builder) -> None:
        self[op.result] = b(op.with_(input=self._whole(b, op.input), value=1.0))

    @follow.register
    def _(self, op: tf.GatherV2, b: tf.Builder) -> None:
        masks = [b(op.with_(input=self._whole(b, op.input)))] if op.input in self else []
        if op.indices in self:
            after = op.source.rank - op.axis - 1
            masks.append(b.reshape(self[op.indices], (*shape_of(self[op.indices]), *[1] * after)))
        self[op.result] = reduce(lambda x, y: b(tf.LogicalAnd(x, y)), masks)

    @follow.register
    def _(self, op: tf.TensorScatterUpdate | tf.TensorScatterReduce, b: tf.Builder) -> None:
        op.operands[2] = self.filled(b, op.indices, math.inf)
        if op.input in self:
            self[op.result] = self[op.input]

    @follow.register
    def _(self, op: tf.TopKV2, b: tf.Builder) -> None:
        mask = self._whole(b, op.input)
        op.operands[0] = self._last(b, op.input, [-1], op.least)
        b.place = op.next_op or op.parent or op
        self[op.result] = take_along(b, mask, op.result, -1)

    @follow.register
    def _(self, op: tf.NonMaxSuppression, b: tf.Builder) -> None:
        exists = b(
            tf.LogicalAnd(self._whole(b, op.scores), b.swap_last(self._any(b, op.boxes, [2])))
        )
        floor = b.reshape(below_all(b, self.filled(b, op.scores, 0), range(3)), ())
        op.operands[1] = b(tf.SelectV2(exists, op.scores, floor))
        is_open = constant_value(op.threshold) == -math.inf
        op.operands[3] = floor if is_open else b(tf.Maximum(op.threshold, floor))

    @follow.register
    def _(self, op: tf.MatMul | tf.BatchMatMulV2, b: tf.Builder) -> None:
        lhs, rhs = op.operands[:2]
        exists = b(tf.LogicalAnd(self._any(b, lhs, [-1]), self._any(b, rhs, [-2])))
        self[op.result] = b.constant(True) if op in self._unpadded else exists
        op.operands[0], op.operands[1] = self.filled(b, lhs, 0), self.filled(b, rhs, 0)

    @follow.register
    def _(self, op: tf.AlongAxes, b: tf.Builder) -> None:
        source, is_reduced = op.input, isinstance(op, tf.Reduction)
        exists = self._any(b, source, op.axes) if is_reduced else self[source]
        self[op.result] = b.constant(True) if op in self._unpadded else exists
        if isinstance(op, tf.LogSoftmax):
            op.operands[0] = self._last(b, source, op.axes, False, _VANISHING / op.beta)
        elif isinstance(op, tf.Max | tf.Min | tf.ArgMax):
            op.operands[0] = self._last(b, source, op.axes, isinstance(op, tf.Min | tf.ArgMin))
        else:
            op.operands[0] = self.filled(b, source, _NEUTRAL.get(type(op), 0))

    @follow.register
    def _(self, op: tf.Mean, b: tf.Builder) -> None:
        self._replace(op, self._mean(b, op.input, op.axes), self._any(b, op.input, op.axes))

    @follow.register
    def _(self, op: tf.LayerNorm, b: tf.Builder) -> None:
        centred = b(tf.Sub(op.input, self._mean(b, op.input, op.axes)))
        self[squares := b(tf.Square(centred))] = self[op.input]
        variance = b.with_constant(tf.AddV2, self._mean(b, squares, op.axes), op.epsilon)
        self._replace(op, b(tf.RealDiv(centred, b(tf.Sqrt(variance)))), self[op.input])

    def _mean(self, b: tf.Builder, value: Value, axes: Sequence[int]) -> Value:
        type = type_of(value)
        terms = (self.filled(b, value, 0), self._whole(b, value))
        wide = (b(tf.Cast(term, F32 if type.is_float else I64)) for term in terms)
        total, count = (b.reduce(tf.Sum, term, axes, keep_dims=True) for term in wide)
        return b(tf.Cast(b(tf.RealDiv(total, b.clamp(count, 1))), type.dtype))

    def _replace(self, op: TensorOp, value: Value, mask: Value) -> None:
        op.result.replace_all_uses_with(value)
        self[value], self.replaced[op.result], self.sources[value] = mask, value, [op.result]


# The quantizer knows a softmax's mask, and bounds it.
_NEUTRAL: dict[type, float] = {tf.Softmax: -math.inf, tf.Prod: 1}
