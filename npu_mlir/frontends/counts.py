"""Numbers that follow from the counts of padded results alone, and so have bounds."""

import math
from collections.abc import Iterable, Iterator, Sequence
from graphlib import TopologicalSorter
from itertools import product

import numpy as np
from xdsl.ir import Block, SSAValue

from npu_mlir.diagnostics import CompileError
from npu_mlir.dialects import tf
from npu_mlir.frontends.marks import Count, LostCount, Padded, follows_padding, sources_of
from npu_mlir.ir.locations import layer_name
from npu_mlir.ir.op import Constant, TensorOp, constant_value
from npu_mlir.ir.reachability import reachable
from npu_mlir.ir.types import BOOL, I32, Value, type_of
from npu_mlir.numerics.quantization import Array

_LONGEST_SHAPE = 16  # a table of widths has two numbers for each axis
_SAMPLES, _ALL_CASES = 24, 1024


def marked_count(b: tf.Builder, count: Value, maximum: int) -> Value:
    """Results that one mask selects share a mark, so that their lengths are seen to be equal."""
    for op in b.created:
        is_alike = isinstance(op, Count) and (op.maximum, op.parent) == (maximum, b.place)
        if is_alike and _is_same(op.operands[0], count):
            return op.results[0]
    return b(Count(count, maximum))


def is_counted(*values: Value) -> bool:
    """Whether counts have a part in them, and no other data has."""
    return bool(counts_in(*values))


def is_lost(value: Value) -> bool:
    return any(isinstance(count, LostCount) for count in counts_in(value))


def counts_in(*values: Value) -> list[Count]:
    return [op for op in _formula(values) if isinstance(op, Count)]


def outcomes(value: Value) -> Array | None:
    """A row of its values for each of some counts, among which are the least and the largest."""
    if (known := constant_value(value)) is not None:
        return known[None]
    return np.stack(list(_evaluated(ops, _SAMPLES))) if (ops := _formula([value])) else None


def largest(value: Value) -> Array | None:
    """What a static shape must hold."""
    rows = outcomes(value)
    return None if rows is None else np.asarray(rows.max(0))


def batch_first(shape: Value | None) -> list[int] | None:
    """The largest of a shape in which only the first length follows from counts."""
    rows = outcomes(shape) if shape and is_counted(shape) else None
    is_batch = rows is not None and np.all(rows[:, 1:] == rows[0, 1:])
    return [int(n) for n in rows.max(0)] if rows is not None and is_batch else None


def settled(b: tf.Builder, value: Value) -> Value:
    """A constant if the counts make no difference, as for the other axes of a padded shape."""
    if not isinstance(value, SSAValue) or type_of(value).size > _LONGEST_SHAPE:
        return value
    if not (ops := _formula([value])):
        return value
    # A comparison may single out one count, which samples would miss.
    compares = any(op.type.dtype == BOOL for op in ops)
    if compares and math.prod(n + 1 for n in _maxima(ops).values()) > _ALL_CASES:
        return value
    first = next(cases := _evaluated(ops, _ALL_CASES if compares else _SAMPLES))
    is_fixed = all(np.array_equal(first, other) for other in cases)
    return b.constant(first, type_of(value).element) if is_fixed else value


def as_count(b: tf.Builder, value: Value) -> Value:
    """An int32 scalar. Exporters spell "to the end" with the largest int64."""
    if type_of(value).is_plain_integer and type_of(value).dtype.itemsize > 4:
        value = b.clamp(value, -(1 << 30), 1 << 30)
    return b(tf.Cast(b.reshape(value, ()), I32))


def refuse_lost_counts(body: Block) -> None:
    for op in body.walk():
        if isinstance(op, LostCount):
            raise CompileError(
                "reading the length of its padded result is not supported; "
                "read the length before this layer",
                layer=layer_name(op),
            )


def _is_same(first: Value, second: Value) -> bool:
    """Whether the same ops compute them from the same values."""

    def operands(pair: tuple[Value, Value]) -> Iterable[tuple[Value, Value]]:
        if pair[0] is pair[1] or not are_alike(*pair):
            return ()
        return zip(*map(sources_of, pair), strict=True)

    def are_alike(*pair: Value) -> bool:
        x, y = (value.owner for value in pair)
        if not isinstance(x, TensorOp) or not isinstance(y, TensorOp):
            return False
        facts = [(op.name, op.type, op.properties, len(op.operands)) for op in (x, y)]
        return facts[0] == facts[1]

    return all(x is y or are_alike(x, y) for x, y in reachable([(first, second)], operands))


def _formula(values: Iterable[Value]) -> list[TensorOp]:
    """The ops from counts and constants to the values, in order. Empty if other data has a part."""
    pending, reads = list(values), dict[TensorOp, list[TensorOp]]()
    if not any(map(follows_padding, pending)):
        return []
    while pending:
        if not isinstance(op := pending.pop().owner, TensorOp) or isinstance(op, Padded):
            return []
        if op not in reads:
            operands = () if isinstance(op, Count) else op.operands
            reads[op] = [v.owner for v in operands if isinstance(v.owner, TensorOp)]
            pending += operands
    return list(TopologicalSorter(reads).static_order())


def _maxima(ops: Sequence[TensorOp]) -> dict[Value, int]:
    return {op.result: op.maximum for op in ops if isinstance(op, Count)}


def _evaluated(ops: Sequence[TensorOp], most: int) -> Iterator[Array]:
    maxima = _maxima(ops)
    for case in _cases(ops, most):
        arrays = {count: np.array(n, I32) for count, n in zip(maxima, case, strict=True)}
        for op in ops:
            if op.result not in arrays:
                arrays[op.result] = op.run([arrays[value] for value in op.operands])
        yield arrays[ops[-1].result]


def _cases(ops: Sequence[TensorOp], most: int) -> Iterable[Sequence[int]]:
    """All if they are few, or else the extremes, those next to a constant, and some between."""
    maxima = list(_maxima(ops).values())
    if math.prod(n + 1 for n in maxima) <= most:
        return product(*(range(n + 1) for n in maxima))
    alone = np.diag(maxima)
    between = np.random.default_rng(0).integers(0, np.add(maxima, 1), (most, len(maxima)))
    limits = {op.value.item() for op in ops if isinstance(op, Constant) and op.value.size == 1}
    near = {int(n) + i for n in limits | {1} if 0 <= n <= max(maxima) for i in (-1, 0, 1)}
    return [maxima, *(np.clip(n, 0, maxima) for n in near), *alone, *(maxima - alone), *between]
