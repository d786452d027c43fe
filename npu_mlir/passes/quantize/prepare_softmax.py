"""The `prepare-softmax` pass."""

from dataclasses import dataclass

import numpy as np
from xdsl.ir import Operation

from npu_mlir.dialects import tf
from npu_mlir.ir.function import Function
from npu_mlir.ir.op import TensorOp, constant_value
from npu_mlir.ir.passes import Pass
from npu_mlir.ir.rewrite import rewrite
from npu_mlir.ir.types import Value, type_of
from npu_mlir.numerics.quantization import Array
from npu_mlir.passes.quantize.probe import has_casts

MASKING = 5000.0  # models mask with 1e4, 1e9, the largest float or infinity
MASK = 128.0


@dataclass(frozen=True)
class PrepareSoftmax(Pass):
    """Rewrites what would keep a softmax from integers.

    A mask of -10000 or less before a softmax becomes -128, which hides scores just as well while
    those of a row lie within 100 of each other. A LogSoftmax is spelled out in ops that have
    integer forms, if a product follows it or with `integer_io`.
    """

    name = "prepare-softmax"
    integer_io: bool = False

    def run(self, function: Function) -> None:
        if has_casts(function):
            return
        for op in list(function.walk()):
            if isinstance(op, tf.Softmax) and not op.log:
                _bound_masks(op.input, MASK / op.beta)
        rewrite(function, _spell_out if self.integer_io else _spell_out_before_product)


def _bound_masks(value: Value, bound: float) -> None:
    op = value.owner
    if not isinstance(op, TensorOp) or not type_of(value).is_float:
        return
    is_product = isinstance(op, tf.Mul) and _is_huge(constant_value(op.rhs), whole=True)
    if not (is_product or op.moves_data or isinstance(op, tf.AddV2 | tf.Sub | tf.SelectV2)):
        return
    if not _only_masks(value):
        return
    for index, operand in enumerate(op.operands):
        known = constant_value(operand)
        if known is None and not is_product:
            _bound_masks(operand, bound)
        elif known is not None and _is_huge(known) and _hides(op, index):
            bounded = np.where(np.abs(known) >= MASKING, np.copysign(bound, known), known)
            op.operands[index] = tf.Builder(op).constant(bounded, known.dtype)


def _is_huge(known: Array | None, whole: bool = False) -> bool:
    if known is None or known.dtype.kind != "f":
        return False
    huge = np.abs(known) >= MASKING
    return bool(huge.all() if whole else huge.any())


def _hides(op: TensorOp, index: int) -> bool:
    """A factor masks only what is a matter of yes or no, not scores."""
    if not isinstance(op, tf.Mul):
        return True
    pending, seen = [op.operands[1 - index]], set()
    while pending:
        if isinstance(source := pending.pop().owner, TensorOp) and source not in seen:
            if source.macs:
                return False
            seen.add(source)
            pending += source.operands if source.type.is_float else ()
    return True


def _only_masks(value: Value) -> bool:
    """Whether all that the value does is to enter softmaxes, as a term of their scores."""
    for use in value.uses:
        reader = use.operation
        if isinstance(reader, tf.Softmax) and not reader.log:
            continue
        passes_on = isinstance(reader, tf.AddV2 | tf.Sub | tf.SelectV2) or (
            isinstance(reader, TensorOp) and reader.moves_data
        )
        if not passes_on or not _only_masks(reader.results[0]):
            return False
    return True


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
