"""When each tensor of npu IR is live, and which tensors must be the same memory."""

from collections.abc import Mapping

from xdsl.ir import Block, Operation

from npu_mlir.dialects import npu
from npu_mlir.dialects.npu.placement import viewed
from npu_mlir.ir.function import Function
from npu_mlir.ir.op import TensorOp
from npu_mlir.ir.types import Value, type_of
from npu_mlir.memory.problem import Buffer


class Lifetimes:
    """Inserts the copies that states and carried values need, then finds one buffer a tensor."""

    def __init__(self, function: Function) -> None:
        self._shared: dict[Value, Value] = {}
        self._carry(function.body, function.states)
        for loop in [op for op in function.walk() if isinstance(op, npu.For)]:
            self._carry(loop.body, {index: index for index in range(loop.carried)})
            homes = [*loop.results[: loop.carried], *loop.inputs[loop.carried :]]
            self._shared |= dict(zip(loop.body.args, homes, strict=True))

        self.steps = {op: step for step, op in enumerate(function.walk())}
        self.buffers: dict[Value, Buffer] = {}
        for index, argument in enumerate(function.arguments):
            self._extend(argument, 0, len(self.steps) if index in function.states else 1)
        self._visit(function.body)

    def home(self, value: Value) -> Value:
        """The tensor that stands for all those in the same memory."""
        while (value := viewed(value)) in self._shared:
            value = self._shared[value]
        return value

    @staticmethod
    def has_memory(value: Value) -> bool:
        return not isinstance(value.owner, npu.Constant | npu.View)

    def _visit(self, block: Block) -> None:
        for op in block.ops:
            touched, last = [*op.operands, *op.results], op
            if isinstance(op, npu.For):  # what the body reads from outside must last every step
                self._visit(op.body)
                inside = list(op.body.walk())
                reads = (value for inner in inside for value in inner.operands)
                touched += [value for value in reads if not op.is_ancestor(value.owner)]
                last = inside[-1]
            for value in touched:
                self._extend(value, self.steps[op], self.steps[last] + 1)

    def _extend(self, value: Value, start: int, end: int) -> None:
        if self.has_memory(home := self.home(value)):
            old = self.buffers.get(home, Buffer(start, end, type_of(home).nbytes))
            self.buffers[home] = Buffer(min(old.start, start), max(old.end, end), old.size)

    def _carry(self, block: Block, feeds: Mapping[int, int]) -> None:
        """Put each new value of an argument into that argument's memory."""
        end = block.last_op
        assert end is not None
        kept: dict[Value, int] = {
            block.args[argument]: result for argument, result in feeds.items()
        }
        for index, value in enumerate(list(end.operands)):
            is_constant_output = isinstance(viewed(value).owner, npu.Constant) and not isinstance(
                end, npu.Yield
            )
            if kept.get(viewed(value), index) != index or is_constant_output:
                _copy_operand(end, index)  # before any update can overwrite it
        if not kept:
            return
        positions = {inner: step for step, op in enumerate(block.ops) for inner in op.walk()}
        for old, index in kept.items():
            new = viewed(end.operands[index])
            if new is not old and (new in self._shared or not _may_overwrite(new, old, positions)):
                new = _copy_operand(end, index)
            if new is not old:
                self._shared[new] = old


def _copy_operand(op: Operation, index: int) -> Value:
    value = op.operands[index]
    copy = npu.Copy(value)
    npu.Builder(op, getattr(value.owner, "location", op.location)).insert(copy)
    op.operands[index] = copy.result
    return copy.result


def _may_overwrite(new: Value, old: Value, positions: Mapping[Operation, int]) -> bool:
    """Whether every reader of `old` is done by the time that `new` is written."""
    writer = new.owner
    if not isinstance(writer, Operation) or writer.parent is not old.owner:
        return False
    if isinstance(writer, npu.Constant):
        return False
    in_place = isinstance(writer, TensorOp) and writer.elementwise
    pending = [old]
    while pending:
        for use in pending.pop().uses:
            if isinstance(reader := use.operation, npu.View):
                pending.append(reader.result)
            elif positions.get(reader, len(positions)) >= positions[writer] + in_place:
                return False
    return True
