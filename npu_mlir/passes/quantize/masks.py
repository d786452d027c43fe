"""Finds the masks before softmaxes, and how small each may become while it still hides."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple, Self, TypeGuard

import numpy as np
from xdsl.ir import Operation

from npu_mlir.dialects import quant, tf
from npu_mlir.dialects.npu import placement
from npu_mlir.ir.function import Function
from npu_mlir.ir.op import TensorOp, constant_value
from npu_mlir.ir.reachability import reachable
from npu_mlir.ir.types import Value
from npu_mlir.numerics.histogram import Extremes
from npu_mlir.numerics.quantization import Array
from npu_mlir.passes.simplify.matching import float_constant, float_scalar

MASKING = 5000.0  # models mask with 1e4, 1e9, the largest float or infinity
LEAST_DEPTH = 128.0
# Floats can afford a depth that no score of int8 operands makes up for, so kernels skip such keys.
FLOAT_DEPTH = 2.0**24
MASK = "npu.mask"  # on an op: which operand is a mask, its depth, and that for a softmax in floats


class Seen(Extremes):
    """What a tensor held, and whether that was only ever whole numbers."""

    is_whole = True

    @classmethod
    def between(cls, *ends: float) -> Self:
        (seen := cls()).add(np.array(ends, np.float32), 0)
        return seen

    def add(self, array: Array, sample: int) -> None:
        super().add(array, sample)
        self.is_whole = self.is_whole and np.array_equal(array, np.rint(array))

    def merge(self, other: Self) -> None:
        super().merge(other)
        self.is_whole &= other.is_whole


Observe = Callable[[Sequence[Value]], Mapping[Value, Seen]]
"""What is known of some tensors. It leaves out those of which nothing is."""


class _Mask(NamedTuple):
    """A constant operand with one huge value, which `sign` times lowers the scores.

    A factor is a mask only while its `switch` holds whole numbers of one sign.
    """

    op: TensorOp
    position: int
    huge: float
    sign: int
    switch: Value | None = None

    @property
    def constant(self) -> Value:
        return self.op.operands[self.position]

    def hides(self, seen: Mapping[Value, Seen]) -> bool:
        if self.switch is None:
            return self.sign * self.huge < 0
        if (switch := seen.get(self.switch)) is None or not switch.is_whole:
            return False
        return all(self.sign * self.huge * float(end) <= 0 for end in (switch.least, switch.most))


def bound_masks(function: Function, observe: Observe) -> None:
    """Make each mask as shallow as the scores allow. Without their range, it stays."""
    signs = _signs(function)
    sums = [op for op in function.walk() if isinstance(op, TensorOp) and op.result in signs]
    candidates = {(m.op, m.position): m for op in sums for m in _masks(op, signs[op.result])}
    marked = reachable((op.result for op, _ in candidates), lambda v: _sums_of(v, signs))
    softmaxes = [op for op in function.walk() if _is_softmax(op) and op.input in marked]
    terms = reachable((op.input for op in softmaxes), lambda v: _terms(v, signs))
    leaves = {v for v in terms if not _terms(v, signs) and constant_value(v) is None}
    leaves |= {mask.switch for mask in candidates.values() if mask.switch}
    seen = observe([value for value in function.value_names() if value in leaves])
    masks = {place: mask for place, mask in candidates.items() if mask.hides(seen)}

    reach: dict[Value, float] = defaultdict(lambda: math.inf)
    reach |= {value: float(max(-s.least, s.most)) for value, s in seen.items()}
    for op in sums:
        if (op, 1) in masks and masks[op, 1].switch:
            reach[op.result] = 0
        elif operands := _terms(op.result, signs):
            parts = [
                _reach(op, i, masks, reach) for i, v in enumerate(op.operands) if v in operands
            ]
            reach[op.result] = sum(parts) if isinstance(op, tf.Binary) else max(parts)
    # Two scores lie within twice the reach of each other. As much again is for unseen data.
    depths = [max(LEAST_DEPTH / op.beta, 4 * reach[op.input]) for op in softmaxes]
    least = 2 ** np.ceil(np.log2(np.max(depths, initial=1)))
    # Where a whole row is hidden, the shallower masks still decide it.
    ranks = sorted({abs(mask.huge) for mask in masks.values()})
    for mask in masks.values():
        depth = least * (steps := 4 ** ranks.index(abs(mask.huge)))
        if depth < abs(mask.huge):
            _set_depth(mask.op, mask.position, mask.huge, depth)
            if depth < (deepest := min(abs(mask.huge), FLOAT_DEPTH * steps)):
                placement.write(mask.op, MASK, (mask.position, int(depth), int(deepest)))


def deepen_masks(function: Function) -> None:
    """Take back most of what `bound_masks` did, if no cast rounds a mask or a sum with one."""
    signs = _signs(function)
    marks = {op: mark for op in function.walk() if (mark := placement.read(op, MASK))}
    masked: list[Value] = [op.results[0] for op in marks]
    in_floats = reachable(masked, lambda v: _sums_of(v, signs)) <= signs.keys()
    in_floats &= all(_is_exact(op, position) for op, (position, _, _) in marks.items())
    for op, (position, depth, deepest) in marks.items():
        for huge in (depth, -depth) if in_floats else ():
            _set_depth(op, position, huge, deepest)
        del op.attributes[MASK]


def _is_exact(op: Operation, position: int) -> bool:
    """A deep factor would magnify any rounding of its switch."""
    own = op.operands if isinstance(op, tf.Mul) else [op.operands[position]]
    sources = reachable(own, lambda v: v.owner.operands if isinstance(v.owner, TensorOp) else ())
    return not any(isinstance(value.owner, quant.DCast) for value in sources)


def _set_depth(op: Operation, position: int, old: float, depth: float) -> None:
    if (known := constant_value(op.operands[position])) is not None and (known == old).any():
        changed = np.where(known == old, math.copysign(depth, old), known)
        op.operands[position] = tf.Builder(op).constant(changed, known.dtype)


def with_infinities(function: Function) -> set[Value]:
    """The tensors into which the model itself may put an infinity, up to a softmax or product."""

    def made_from(value: Value) -> Iterator[Value]:
        readers = (use.operation for use in value.uses if not _is_softmax(use.operation))
        return (op.result for op in readers if isinstance(op, TensorOp) and not op.macs)

    constants = (op for op in function.walk() if isinstance(op, tf.Const) and op.type.is_float)
    weights = {op.filter for op in function.walk() if isinstance(op, tf.Linear)}
    masks = (op.result for op in constants if op.result not in weights and np.isinf(op.value).any())
    return reachable(masks, made_from)


def _is_softmax(op: object) -> TypeGuard[tf.Softmax]:
    return isinstance(op, tf.Softmax) and not op.log


def _passes_on(op: object) -> TypeGuard[TensorOp]:
    """Whether each element of its result is a sum of some of its operands'."""
    is_sum = isinstance(op, tf.AddV2 | tf.Sub | tf.SelectV2)
    return isinstance(op, TensorOp) and (is_sum or op.moves_data) and op.type.is_float


def _signs(function: Function) -> dict[Value, int]:
    """The values that only ever enter softmaxes, as terms of their scores, each with its sign."""
    signs: dict[Value, int] = {}
    for op in reversed(list(function.walk())):
        if isinstance(op, TensorOp) and op.operands and op.type.is_float:
            found = {_sign_in(use.operation, use.index, signs) for use in op.result.uses}
            if found in ({1}, {-1}):
                signs[op.result] = found.pop()
    return signs


def _sign_in(reader: object, index: int, signs: Mapping[Value, int]) -> int:
    if not _passes_on(reader):
        return int(_is_softmax(reader))
    return signs.get(reader.result, 0) * (-1 if isinstance(reader, tf.Sub) and index else 1)


def _terms(value: Value, signs: Mapping[Value, int]) -> Sequence[Value]:
    return value.owner.data_operands if value in signs and _passes_on(value.owner) else ()


def _sums_of(value: Value, signs: Mapping[Value, int]) -> Iterator[Value]:
    return (sum for use in value.uses for sum in use.operation.results if sum in signs)


def _masks(op: TensorOp, sign: int) -> Iterator[_Mask]:
    if isinstance(op, tf.Mul):
        is_added = not any(_is_softmax(use.operation) for use in op.result.uses)
        if is_added and abs(factor := float_scalar(op.rhs) or 0) >= MASKING:
            yield _Mask(op, 1, factor, sign, op.lhs)
    for index, known in enumerate(map(float_constant, op.operands) if _passes_on(op) else ()):
        if known is not None and len(huge := np.unique(known[abs(known) >= MASKING])) == 1:
            yield _Mask(op, index, huge.item(), _sign_in(op, index, {op.result: sign}))


def _reach(
    op: TensorOp,
    index: int,
    masks: Mapping[tuple[TensorOp, int], _Mask],
    known: Mapping[Value, float],
) -> float:
    """The largest magnitude of an operand, but for its mask."""
    if (values := constant_value(op.operands[index])) is None:
        return known[op.operands[index]]
    kept = values != masks[op, index].huge if (op, index) in masks else True
    return float(np.abs(values).max(initial=0, where=kept))
