"""The `prepare-softmax` pass."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from xdsl.ir import Operation

from npu_mlir.dialects import quant, tf
from npu_mlir.dialects.movement import unshaped
from npu_mlir.ir.function import Function
from npu_mlir.ir.locations import layer_name, named
from npu_mlir.ir.op import TensorOp, constant_value
from npu_mlir.ir.passes import Pass
from npu_mlir.ir.rewrite import erase_dead, rewrite
from npu_mlir.ir.types import Value
from npu_mlir.passes.quantize.calibration_table import read_table
from npu_mlir.passes.quantize.gather import Jobs, gather, samples_for
from npu_mlir.passes.quantize.masks import Seen, bound_masks, with_infinities
from npu_mlir.passes.quantize.tokens import attention_shares, behind_guard


@dataclass(frozen=True)
class PrepareSoftmax(Pass):
    """Rewrites what would keep a softmax from integers.

    A mask of -5000 or less that is added to a softmax's scores becomes -128, or four times the
    largest score if that is more. Deeper masks stay deeper. The scores' range comes from `data`, or
    else from `table`, and with neither, masks stay. A large factor is a mask only if what it
    multiplies is whole numbers. A LogSoftmax is spelled out in ops that have integer forms, if a
    product follows it or with `integer_io`. Attention loses its guard against NaNs, unless a mask
    of infinities is left. Infinities in a bias become such a mask.
    """

    name = "prepare-softmax"
    integer_io: bool = False
    data: str | Any = None
    table: str | None = None
    budget: float | None = None
    jobs: Jobs = 1

    def run(self, function: Function) -> None:
        # Quantized weights alone settle no activation's scale.
        if any(isinstance(op, quant.QCast) for op in function.walk()):
            return
        _split_biases(function)
        bound_masks(function, partial(self._observe, function))
        erase_dead(function.walk())
        _drop_guards(function)
        rewrite(function, _spell_out if self.integer_io else _spell_out_before_product)

    def _observe(self, function: Function, values: Sequence[Value]) -> Mapping[Value, Seen]:
        if values and self.data is not None:
            samples = samples_for(function, self.data, self.budget)
            seen = gather(function, samples, [(v, Seen()) for v in values], self.jobs, "masks")
            return dict(zip(values, seen, strict=True))
        ranges = read_table(self.table) if values and self.table else {}
        names = function.value_names()
        return {v: Seen.between(*ranges[names[v]][2:]) for v in values if names[v] in ranges}


def _split_biases(function: Function) -> None:
    """A mask of logits is folded into the bias before it, where no integer could hold it."""
    for op in [op for op in function.walk() if isinstance(op, tf.Linear)]:
        if (bias := constant_value(op.bias)) is not None and (hidden := np.isinf(bias)).any():
            readers = set(op.result.uses)
            op.operands[2] = tf.Builder(op).constant(np.where(hidden, 0, bias))
            b = tf.Builder.after(op.result, named(f"{layer_name(op)}/mask"))
            masked = b(tf.AddV2(op.result, b.constant(np.where(hidden, bias, 0))))
            op.result.replace_uses_with_if(masked, readers.__contains__)


def _drop_guards(function: Function) -> None:
    products = filter(attention_shares, function.walk())
    rows = dict.fromkeys(unshaped(op.operands[0], transposes=True) for op in products)
    guarded = {guard: shares for guard in rows if (shares := behind_guard(guard))}
    infinite = with_infinities(function) if guarded else set()
    for guard, shares in guarded.items():
        if isinstance(softmax := shares.owner, tf.Softmax) and softmax.input not in infinite:
            guard.replace_all_uses_with(shares)
    erase_dead(guard.owner for guard in guarded if isinstance(guard.owner, Operation))


def _spell_out(op: tf.LogSoftmax, b: tf.Builder) -> Value:
    scores = b.with_constant(tf.Mul, op.input, op.beta)
    lowered = b(tf.Sub(scores, b(tf.Max(scores, op.axes))))
    return b(tf.Sub(lowered, b(tf.Log(b(tf.Sum(b(tf.Exp(lowered)), op.axes))))))


def _spell_out_before_product(op: tf.LogSoftmax, b: tf.Builder) -> Value | None:
    pending, seen = [op.result], set[Operation]()
    while pending:
        for reader in {use.operation for use in pending.pop().uses} - seen:
            if isinstance(reader, TensorOp) and reader.macs:
                return _spell_out(op, b)
            seen.add(reader)
            pending += reader.results
    return None
