"""The `in-place` pass."""

from collections.abc import Sequence
from dataclasses import dataclass

from npu_mlir.dialects.npu.placement import forget
from npu_mlir.dialects.npu.rolling import rolling_of
from npu_mlir.ir.function import Function
from npu_mlir.ir.op import TensorOp
from npu_mlir.ir.passes import Pass
from npu_mlir.ir.types import Value, type_of
from npu_mlir.passes.memory.lifetimes import Lifetimes


@dataclass(frozen=True)
class InPlace(Pass):
    """Lets an op overwrite an operand of its own size that nothing reads later.

    That is any operand of an elementwise op, the residual of a convolution, and the input of a
    scatter or of work on tokens.
    """

    name = "in-place"
    keep_input: bool = False

    def run(self, function: Function) -> None:
        forget(function.op)
        lifetimes = Lifetimes(function, self.keep_input)
        for op in function.walk():
            if not isinstance(op, TensorOp) or rolling_of(op):
                continue
            dying = [i for i in _read_in_step(op) if _dies_at(op, op.operands[i], lifetimes)]
            if dying and lifetimes.home(op.result) is op.result:
                lifetimes.share(op, dying[:1])
                home, end = lifetimes.home(op.result), lifetimes.buffers.pop(op.result).end
                lifetimes.buffers[home] = lifetimes.buffers[home]._replace(end=end)


def _read_in_step(op: TensorOp) -> Sequence[int]:
    """The operands of which an element is needed only for the same element of the result."""
    if op.updates_in_place:
        return [0] * (op.operands[0] not in op.operands[1:])
    if op.moves_data or op.input_windows() is None:
        return [index for index in op.overwrites if index < len(op.operands)]
    alike = [len(axes) == op.type.rank for axes in op.kept_axes()]
    otherwise = {value for value, is_alike in zip(op.operands, alike, strict=True) if not is_alike}
    return [index for index, value in enumerate(op.operands) if value not in otherwise]


def _dies_at(op: TensorOp, value: Value, lifetimes: Lifetimes) -> bool:
    """Also, the value fills its buffer, and no other operand reads that buffer in another order."""
    type, home = type_of(value), lifetimes.home(value)
    buffer = lifetimes.buffers.get(home)
    if buffer is None or buffer.end != lifetimes.steps[op] + 1 or buffer.size != type.nbytes:
        return False
    others = (other for other in op.operands if other is not value)
    is_alone = all(lifetimes.home(other) is not home for other in others)
    return is_alone and (type.shape, type.nbytes) == (op.type.shape, op.type.nbytes)
