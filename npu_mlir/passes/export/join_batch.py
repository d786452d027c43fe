"""The `join-batch` pass."""

from dataclasses import dataclass

from xdsl.utils.exceptions import VerifyException

from npu_mlir.dialects import npu
from npu_mlir.ir.function import Function
from npu_mlir.ir.op import TensorOp
from npu_mlir.ir.passes import Pass
from npu_mlir.ir.rewrite import erase_dead
from npu_mlir.ir.types import Value, shape_of, type_of
from npu_mlir.passes.schedule.split_batch import batch_of, batched_operands, with_batch


@dataclass(frozen=True)
class JoinBatch(Pass):
    """Undoes `split-batch`: the layers of a loop over parts of a batch take the whole batch again.

    A loop stays if it carries values, or if an op in it mixes the entries of a part.
    """

    name = "join-batch"

    def run(self, function: Function) -> None:
        for loop in [op for op in function.body.ops if isinstance(op, npu.For)]:
            b = npu.Builder.before(loop)
            if wholes := _joined(loop, b):
                for stack, whole in zip(loop.results, wholes, strict=True):
                    _replace(stack, whole, b)
            erase_dead([*b.created, loop])


def _joined(loop: npu.For, b: npu.Builder) -> list[Value] | None:
    """What the loop yields, for the whole batch, if splitting those ops would give its body."""
    parts = {shape_of(row)[:1] for row in loop.body.args}
    if loop.carried or len(parts) != 1 or not (part := parts.pop()):
        return None
    batch = loop.count * part[0]
    wholes: dict[Value, Value] = {
        row: b.reshape(sequence, (batch, *shape_of(row)[1:]))
        for row, sequence in zip(loop.body.args, loop.inputs, strict=True)
    }
    for op in list(loop.body.ops)[:-1]:
        if not isinstance(op, TensorOp) or op.type.shape[:1] != part:
            return None
        b.location = op.location
        try:
            whole = with_batch(op, [wholes.get(value, value) for value in op.operands], batch)
            b.insert(whole)
            whole.verify_()
        except VerifyException:
            return None
        own = {index for index, value in enumerate(op.operands) if value in wholes}
        is_apart = batch_of(whole) == batch and batched_operands(whole) == own
        if not is_apart or whole.type != op.type.reshaped((batch, *op.type.shape[1:])):
            return None
        wholes[op.result] = whole.result
    if not all(value in wholes for value in loop.yielded):
        return None
    return [wholes[value] for value in loop.yielded]


def _replace(stack: Value, whole: Value, b: npu.Builder) -> None:
    """A reshape that joined the parts is no longer needed."""
    reshapes = [use.operation for use in stack.uses if isinstance(use.operation, npu.Reshape)]
    for op in reshapes:
        b.location, is_same = op.location, op.type == type_of(whole)
        op.result.replace_all_uses_with(whole if is_same else b.reshape(whole, op.type.shape))
    stack.replace_all_uses_with(b.reshape(whole, shape_of(stack)))
    erase_dead(reshapes)
