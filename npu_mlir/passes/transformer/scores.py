"""Follows attention's shares back through its softmax and masks, to the product of its scores."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

from xdsl.ir import Operation

from npu_mlir.dialects import npu
from npu_mlir.ir.op import TensorOp
from npu_mlir.ir.types import F32, Shape, Value, shape_of, type_of
from npu_mlir.passes.transformer.matching import (
    binary,
    either_way,
    feeds_only,
    scalar,
    scaled,
    swaps_last_axes,
)


class Mask(NamedTuple):
    """`factor` times the value is added to scores of `shape`, which are `turned` or not.

    With `choices`, the value is a condition that picks one of them, and zero keeps the score.
    """

    value: Value
    shape: Shape
    turned: bool
    factor: float
    choices: tuple[float, float] | None = None


@dataclass(frozen=True)
class Scores:
    """How `value` leads to the shares, through `ops`. If `turned`, its rows are the keys."""

    value: Value
    ops: tuple[Operation, ...] = ()
    turned: bool = False
    guarded: bool = False
    factor: float | None = None  # by which it is multiplied, once the softmax is passed
    masks: tuple[Mask, ...] = ()

    def traced(self) -> "Scores | None":
        """The same from the product on, if nothing else reads what lies between."""
        op = self.value.owner
        if not isinstance(op, TensorOp) or op.type.dtype != F32 or op.type.rank < 2:
            return None
        if isinstance(op, npu.Compute) and op.clamp:
            return None
        if isinstance(op, npu.Matmul):
            return None if self.factor is None else self
        steps = self._through_move(op) or (
            self._before_shares(op) if self.factor is None else self._before_scores(op, self.factor)
        )
        fitting = (step for step in steps if feeds_only(step.value, *step.ops))
        return next(filter(None, (step.traced() for step in fitting)), None)

    def _from(self, value: Value, *ops: Operation) -> "Scores":
        return replace(self, value=value, ops=(*ops, *self.ops))

    def _through_move(self, op: TensorOp) -> list["Scores"]:
        if isinstance(op, npu.Reshape) and op.source.shape[-2:] == op.shape[-2:]:
            return [self._from(op.input, op)]
        if swaps_last_axes(op):
            return [replace(self._from(op.input, op), turned=not self.turned)]
        if isinstance(op, npu.Reshape) and op.source.shape[-2:] == op.shape[-2:][::-1]:
            is_vector = 1 in op.shape[-2:]
            return [replace(self._from(op.input, op), turned=not self.turned)] * is_vector
        return []

    def _before_shares(self, op: TensorOp) -> list["Scores"]:
        if isinstance(op, npu.Softmax) and not op.log and op.beta > 0:
            is_along_keys = op.axes == (op.type.rank - 1 - self.turned,)
            return [replace(self._from(op.input, op), factor=op.beta)] * is_along_keys
        if isinstance(op, npu.Select) and isinstance(test := op.condition.owner, npu.Binary):
            is_nan = test.function == "not_equal" and test.lhs is test.rhs is op.otherwise
            if is_nan and scalar(op.chosen) == 0 and feeds_only(op.condition, op):
                return [replace(self._from(op.otherwise, test, op), guarded=True)]
        return []

    def _before_scores(self, op: TensorOp, factor: float) -> list["Scores"]:
        def masked(
            value: Value, mask: Value, choices: tuple[float, float] | None = None
        ) -> "Scores":
            own = Mask(mask, op.type.shape, self.turned, factor, choices)
            return replace(self._from(value, op), masks=(*self.masks, own))

        if found := scaled(op.result):
            return [replace(self._from(found[0], op), factor=factor * found[1])]
        steps: list[Scores] = []
        if isinstance(op, npu.Select) and not self.masks:
            if fill := scalar(op.otherwise):
                steps.append(masked(op.chosen, op.condition, (0, fill)))
            if fill := scalar(op.chosen):
                steps.append(masked(op.otherwise, op.condition, (fill, 0)))
        elif not any(mask.choices for mask in self.masks):
            steps += [masked(x, mask) for x, mask in either_way(binary(op.result, "add"))]
        return [step for step in steps if shape_of(step.value) == op.type.shape]


def as_four_axes(b: npu.Builder, mask: Mask, scores: Shape) -> Value:
    """The floats to add to scores of (batch, heads, queries, keys), still without repeats."""
    value, rank = mask.value, len(mask.shape)
    if mask.choices:
        chosen, otherwise = (b.constant(choice * mask.factor, F32) for choice in mask.choices)
        value = b(npu.Select(value, chosen, otherwise))
    elif mask.factor != 1:
        value = b(npu.Binary(value, b.constant(mask.factor), "mul", element=F32))
    value = b.with_rank(value, rank)
    *lead, rows, columns = shape_of(value)
    if mask.turned and 1 in (rows, columns):
        value = b.reshape(value, (*lead, columns, rows))
    elif mask.turned:
        value = b.transpose(value, (*range(rank - 2), -1, -2))
    queries = shape_of(value)[-2]
    if math.prod(lead) > 1 and mask.shape[:-2] != scores[:2]:
        lead = list(mask.shape[:-2])
    value = b.broadcast(value, (*lead, queries, scores[3]))
    is_whole = type_of(value).size == math.prod(scores) // scores[2] * queries
    heads = scores[:2] if is_whole else lead if len(lead) == 2 else (1, 1)
    return b.reshape(value, (*heads, queries, scores[3]))
