"""Finds the channels that can be scaled, and those that must be scaled together.

A layer with weights starts a class for each output channel, and takes the gain back out of its
input. In between, classes follow the ops for which f(g * x) = g * f(x). Any other op fixes them.
"""

import math
from collections.abc import Sequence
from functools import singledispatchmethod

import numpy as np
from xdsl.ir import Operation

from npu_mlir.dialects import movement, tf
from npu_mlir.ir.function import Function
from npu_mlir.ir.op import TensorOp, constant_value
from npu_mlir.ir.types import Value, shape_of, type_of
from npu_mlir.numerics.equalization import FIXED
from npu_mlir.numerics.quantization import Array
from npu_mlir.passes.simplify.matching import collapse_repeats
from npu_mlir.passes.simplify.tie_tables import is_tied


class ChannelClasses:
    """`layers` absorb gains, `offsets` add a constant that must follow, `clamps` have limits."""

    def __init__(self, function: Function) -> None:
        from networkx.utils import UnionFind

        self.layers: list[tf.Linear] = []
        self.offsets: list[tf.Binary] = []
        self.clamps: list[tf.Clamp] = []
        self._ids: dict[Value, Array] = {}  # of the value's rank, with length one where uniform
        self._sets: UnionFind[int] = UnionFind()
        self._count = FIXED + 1
        self._by_filter: dict[tuple[Value, int], tf.Linear] = {}
        for op in function.walk():
            if isinstance(op, TensorOp) and not op.type.size:
                self._fix(op.operands)
            elif (ids := self._follow(op)) is not None:
                self._ids[op.results[0]] = collapse_repeats(ids)
        roots = np.array([self._sets[i] for i in range(self._count)])
        self._classes = np.where(roots == roots[FIXED], FIXED, roots)

    @property
    def count(self) -> int:
        return self._count

    def of(self, value: Value) -> Array:
        """The class of each element, in an array that broadcasts to the value's shape."""
        return np.asarray(self._classes[self._of(value)])

    def by_channel(self, value: Value) -> Array | None:
        """The class at each index of the last axis, if no other axis matters."""
        classes = collapse_repeats(self.of(value))
        if not classes.ndim or classes.size != classes.shape[-1]:
            return None
        return np.broadcast_to(classes.reshape(-1), shape_of(value)[-1:])

    def _of(self, value: Value) -> Array:
        return self._ids.get(value, np.full((1,) * type_of(value).rank, FIXED))

    def _unite(self, first: Array, second: Array) -> Array:
        first, second = np.broadcast_arrays(first, second)
        for pair in np.unique(first * self._count + second).tolist():
            self._sets.union(*divmod(pair, self._count))
        return first

    def _fix(self, values: Sequence[Value]) -> None:
        for value in values:
            self._unite(self._of(value), np.array(FIXED))

    def _mix(self, value: Value, axes: Sequence[int]) -> Array:
        """The ids of a tensor whose elements meet along these axes."""
        ids = self._of(value)
        first = ids[tuple(slice(1 if axis in axes else None) for axis in range(ids.ndim))]
        if first.size < ids.size:
            self._unite(ids, first)
        return first

    def _mix_all_but_channels(self, value: Value) -> Array:
        return self._mix(value, range(type_of(value).rank - 1))

    @singledispatchmethod
    def _follow(self, op: Operation) -> Array | None:
        self._fix(op.operands)
        return None

    @_follow.register
    def _(self, op: tf.Linear) -> Array | None:
        if (
            not op.macs
            or is_tied(op)
            or any(constant_value(value) is None for value in op.operands[1:])
        ):
            self._fix(op.operands)
            return None
        self.layers.append(op)
        read = self._mix_all_but_channels(op.input).reshape(-1)
        twin = self._by_filter.setdefault((op.filter, op.groups), op)
        if twin is op:
            self._count += op.channels
            ids = np.arange(self._count - op.channels, self._count)
        else:  # steps that share their weights must go on sharing them
            self._unite(read, self._mix_all_but_channels(twin.input).reshape(-1))
            ids = self._of(twin.result)
        return ids.reshape(*[1] * (op.type.rank - 1), -1)

    @_follow.register
    def _(self, op: tf.Clamp) -> Array | None:
        low, high = op.bounds
        if low > 0 or high < 0:
            self._fix(op.operands)
            return None
        if low in (0, -math.inf) and high in (0, math.inf):
            return self._of(op.input)
        self.clamps.append(op)
        return self._mix_all_but_channels(op.input)

    @_follow.register
    def _(self, op: tf.LeakyRelu | tf.Abs | tf.Neg) -> Array:
        return self._of(op.input)

    @_follow.register
    def _(self, op: tf.Pool | tf.Resize) -> Array:
        return self._mix(op.input, (1, 2))

    @_follow.register
    def _(self, op: tf.Mean | tf.Sum | tf.Max | tf.Min) -> Array:
        return self._mix(op.input, op.axes)

    @_follow.register
    def _(self, op: tf.AddV2 | tf.Sub | tf.Maximum | tf.Minimum) -> Array:
        signals = [self._of(value) for value in op.operands if constant_value(value) is None]
        if len(signals) == 1:
            self.offsets.append(op)
        ids = self._unite(signals[0], signals[-1]) if signals else np.array(FIXED)
        return _with_rank(ids, op)

    @_follow.register
    def _(self, op: tf.Mul | tf.RealDiv | tf.PRelu) -> Array:
        """One factor carries the gain, and the other, such as a gate, has none."""
        signal, other = op.lhs, op.rhs
        if op.commutes and self._freedom(other) > self._freedom(signal):
            signal, other = other, signal
        self._fix([other])
        return _with_rank(self._of(signal), op)

    def _freedom(self, value: Value) -> int:
        return type_of(value).size if self._of(value).any() else 0

    @_follow.register
    def _(self, op: movement.Pad) -> Array | None:
        if op.value != 0:
            self._fix(op.operands)
            return None
        ids = self._of(op.input)
        sides = zip(ids.shape, op.before, op.after, strict=True)
        return np.pad(ids, [pair if n > 1 else (0, 0) for n, *pair in sides], constant_values=FIXED)

    @_follow.register
    def _(self, op: movement.Movement | movement.Concat) -> Array | None:
        signals = op.data_operands
        known = [constant_value(value) for value in op.operands[len(signals) :]]
        others = [array for array in known if array is not None]
        if len(others) < len(known) or not any(value in self._ids for value in signals):
            self._fix(op.operands)
            return None
        return op.evaluate(*(np.broadcast_to(self._of(v), shape_of(v)) for v in signals), *others)


def _with_rank(ids: Array, op: TensorOp) -> Array:
    return ids.reshape((1,) * (op.type.rank - ids.ndim) + ids.shape)
