"""Chooses the order of axes in which each op runs, so that few bytes are transposed.

A tensor is held "in order `o`" when what lies in memory is `tensor.transpose(o)`. A walk from the
outputs finds the orders that each tensor's readers want, and what disappointing them would cost.
A walk from the inputs then gives each op the cheapest order, given how its operands are held.
"""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from xdsl.ir import Block, Operation

from npu_mlir.dialects import tf
from npu_mlir.ir.function import Function
from npu_mlir.ir.op import TensorOp, sole_user
from npu_mlir.ir.types import Shape, Value, shape_of, type_of
from npu_mlir.passes.simplify.matching import is_constant

Order = tuple[int, ...]
# The later tensors at which a wanted order is best reached, if this one does not come in it.
Sites = frozenset[Value]

MOST_SITES = 32


class Layout(NamedTuple):
    """The orders of an op's operands and of its result, which differ only for a reshape."""

    operands: Order
    result: Order


def plan_layouts(function: Function) -> dict[Operation, Layout]:
    """The ops that should run in another order than their own."""
    planner, ops = _Planner(), list(function.walk())
    if not any(isinstance(op, tf.Transpose) for op in ops):
        return {}
    for op in reversed(ops):
        planner.pass_wishes_up(op)
    return {op: layout for op in ops if (layout := planner.choose(op))}


def inverse(order: Sequence[int]) -> Order:
    return tuple(sorted(range(len(order)), key=order.__getitem__))


def laid_out(op: TensorOp) -> Sequence[Value]:
    """The operands whose axes follow the result's, unlike indices."""
    return op.operands if op.elementwise else op.data_operands


def long_axes(shape: Shape, order: Sequence[int]) -> Order:
    """Orders that agree on these put the same bytes in memory."""
    return tuple(axis for axis in order if shape[axis] != 1)


def own_order(value: Value, order: Order) -> Order:
    """An operand's part of the order of a result, which may have more axes."""
    missing = len(order) - type_of(value).rank
    return tuple(axis - missing for axis in order if axis >= missing)


def order_across(source: Shape, order: Order, target: Shape) -> Order | None:
    """The order in which a reshape's result is held for nothing, if its input is in `order`."""
    # An axis covers a span of the strides of the plain tensor. Adjoining spans merge into runs.
    runs: list[tuple[int, int]] = []
    for axis in long_axes(source, order):
        low, high = math.prod(source[axis + 1 :]), math.prod(source[axis:])
        runs.append((low, runs.pop()[1] if runs and runs[-1][0] == high else high))
    strides = {math.prod(target[a + 1 :]): a for a in long_axes(target, range(len(target)))}
    if any(low not in strides for low, _ in runs):
        return None
    moved = (a for low, high in runs for stride, a in strides.items() if low <= stride < high)
    return tuple(axis if length == 1 else next(moved) for axis, length in enumerate(target))


def is_pointwise(op: object) -> bool:
    """Whether an op does the same to every element of its only operand."""
    return isinstance(op, TensorOp) and op.elementwise and len(op.operands) == 1 and _is_free(op)


class _Planner:
    def __init__(self) -> None:
        self.wishes: dict[Value, dict[Order, Sites]] = defaultdict(dict)
        self.held: dict[Value, Order] = {}
        self.paid: set[tuple[Value, Order]] = set()  # transposes that some reader needs anyway

    def pass_wishes_up(self, op: Operation) -> None:
        if not isinstance(op, TensorOp) or not _is_free(op):
            for value in op.operands:
                self._wish(value, _plain(value), frozenset([value]))
            return
        if isinstance(op, tf.Reshape):
            if _feeds_dense_layers(op):
                return
            if len(long_axes(op.shape, _plain(op.result))) < 2:  # a flat tensor has one order
                self._wish(op.input, _plain(op.input), frozenset([op.input]))
        for order, sites in self.wishes[op.result].items():
            if isinstance(op, tf.Transpose):
                earlier = frozenset(op.input if site is op.result else site for site in sites)
                self._wish(op.input, tuple(op.perm[axis] for axis in order), earlier)
            elif layout := _from_result(op, order):
                for value in laid_out(op):
                    self._wish(value, own_order(value, layout.operands), sites)

    def _wish(self, value: Value, order: Order, sites: Sites) -> None:
        type = type_of(value)
        if len(axes := long_axes(type.shape, order)) < 2:
            return
        others = self.wishes[value].get(order, frozenset())
        is_certain = value in sites or bool(others)  # a lone later wish may yet be met elsewhere
        sites |= others
        if value in sites or _bytes(sites) > type.nbytes or len(sites) > MOST_SITES:
            sites = frozenset([value])
            if is_certain and sole_user(value) is None:
                self.paid.add((value, axes))
        self.wishes[value][order] = sites

    def choose(self, op: Operation) -> Layout | None:
        if not isinstance(op, TensorOp) or not _is_free(op):
            return None
        if isinstance(op, tf.Transpose):
            self.held[op.result] = tuple(op.perm.index(axis) for axis in self._order(op.input))
            return None
        best = min(self._candidates(op), key=lambda layout: self._cost(op, layout))
        self.held[op.result] = best.result
        for value in laid_out(op):
            self.paid.add((value, _own_axes(value, best.operands)))
        is_plain = all(order == tuple(sorted(order)) for order in (best.operands, best.result))
        return None if is_plain else best

    def _candidates(self, op: TensorOp) -> Iterator[Layout]:
        """Ties go to the first, which sinks the transposes and keeps a layer by its activation."""
        plain = _plain(op.input if isinstance(op, tf.Reshape) else op.result)
        for order in map(self._order, laid_out(op)):
            if order != plain and len(order) == len(plain) and (layout := _from_operand(op, order)):
                yield layout
        yield Layout(plain, _plain(op.result))
        yield from filter(None, (_from_result(op, order) for order in self.wishes[op.result]))

    def _cost(self, op: TensorOp, layout: Layout) -> int:
        shape = op.type.shape
        unmet = [
            sites
            for order, sites in self.wishes[op.result].items()
            if long_axes(shape, order) != long_axes(shape, layout.result)
        ]
        fetches = (self._fetch_cost(value, layout.operands) for value in set(laid_out(op)))
        return sum(fetches) + sum(map(_bytes, unmet))

    def _fetch_cost(self, value: Value, order: Order) -> int:
        axes, source = _own_axes(value, order), value
        if axes == long_axes(shape_of(value), self._order(value)):
            return 0
        if is_constant(value) or (value, axes) in self.paid:
            return 0
        if isinstance(value.owner, tf.Transpose):
            source = value.owner.input
        # On a tie, an input is transposed at once, so that its preprocessing has channels last.
        return type_of(value).nbytes - isinstance(source.owner, Block)

    def _order(self, value: Value) -> Order:
        return self.held.get(value) or _plain(value)


def _is_free(op: TensorOp) -> bool:
    """Whether an op can run in any order of axes."""
    types = [type_of(value) for value in (*op.operands, op.result)]
    if any(not type.size or (type.quant and type.quant.axis is not None) for type in types):
        return False
    if isinstance(op, tf.Reshape | tf.Transpose):
        return True
    if not op.operands or is_constant(op.result):
        return False
    same_rank = op.elementwise or all(type_of(v).rank == op.type.rank for v in laid_out(op))
    return same_rank and op.permuted(range(max(op.type.rank, 1))) is not None


def _from_operand(op: TensorOp, order: Order) -> Layout | None:
    if not isinstance(op, tf.Reshape):
        return Layout(order, order)
    result = order_across(op.source.shape, order, op.shape)
    return None if result is None else Layout(order, result)


def _from_result(op: TensorOp, order: Order) -> Layout | None:
    if not isinstance(op, tf.Reshape):
        return Layout(order, order)
    operands = order_across(op.shape, order, op.source.shape)
    return None if operands is None else Layout(operands, order)


def _feeds_dense_layers(op: tf.Reshape) -> bool:
    """Such readers take a flattened tensor in any order, by permuting their weights."""
    if math.prod(op.shape[:-1]) not in (1, *op.source.shape[:1]):
        return False
    reader = sole_user(value := op.result)
    while isinstance(reader, TensorOp) and is_pointwise(reader):
        reader = sole_user(value := reader.result)
    readers = (use.operation for use in value.uses)
    return all(isinstance(dense, tf.MatMul) and is_constant(dense.filter) for dense in readers)


def _own_axes(value: Value, order: Order) -> Order:
    return long_axes(shape_of(value), own_order(value, order))


def _plain(value: Value) -> Order:
    return tuple(range(type_of(value).rank))


def _bytes(sites: Sites) -> int:
    return sum(type_of(site).nbytes for site in sites)
