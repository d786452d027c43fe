"""When each tensor of npu IR is live, and which tensors are the same memory."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from xdsl.ir import Block, Operation

from npu_mlir.dialects import npu
from npu_mlir.dialects.npu.interleaving import is_fused_away, units_of
from npu_mlir.dialects.npu.placement import SHARES, dense_strides, read, viewed, write
from npu_mlir.dialects.npu.rolling import is_streamed, rolling_of
from npu_mlir.dialects.npu.schedule import GROUP
from npu_mlir.ir.function import Function
from npu_mlir.ir.op import TensorOp
from npu_mlir.ir.types import Shape, Value, shape_of, type_of
from npu_mlir.memory.problem import Buffer
from npu_mlir.passes.memory.chains import row_bytes


class Layout(NamedTuple):
    """Where a tensor lies in the memory of its `home`. The offset and strides count elements."""

    home: Value
    offset: int
    strides: Shape


class Part(NamedTuple):
    """A tensor as part of another, from `begin` in `steps`. Without them it is all of the other."""

    whole: Value
    begin: Shape = ()
    steps: Shape = ()


class Lifetimes:
    """Inserts the copies that states and carried values need, then finds the buffers.

    There is one for each home: a tensor that is no part of another.
    """

    def __init__(self, function: Function, keep_input: bool = False) -> None:
        self.parts: dict[Value, Part] = {}
        self._shortcuts: dict[Value, Value] = {}  # to what was a part's home when last asked
        self._layouts: dict[Value, Layout] = {}
        for op in function.walk():
            self.parts |= _shared_by(op)
        function.separate_states()
        self._carry(function.body, function.states)
        for loop in [op for op in function.walk() if isinstance(op, npu.For)]:
            self._carry(loop.body, {index: index for index in range(loop.carried)})
            homes = [*loop.results[: loop.carried], *loop.inputs[loop.carried :]]
            self.parts |= dict(zip(loop.body.args, map(Part, homes), strict=True))

        self.steps = {op: step for step, op in enumerate(function.walk())}
        self.spans = {op: (step, step + 1) for op, step in self.steps.items()}
        loops = (op.body for op in self.steps if isinstance(op, npu.For))
        for ops in (ops for block in (function.body, *loops) for ops in _interleaved(block)):
            self.spans |= dict.fromkeys(ops, (self.steps[ops[0]], self.steps[ops[-1]] + 1))
        self.buffers: dict[Value, Buffer] = {}
        states = function.states
        for index, argument in enumerate(function.arguments):
            self._extend(argument, 0, len(self.steps) if keep_input or index in states else 1)
        self._visit(function.body)

    def share(self, op: Operation, indices: Sequence[int]) -> dict[Value, Part]:
        """Let an op's result share memory with these operands. Only homes may become parts."""
        write(op, SHARES, indices)
        self.parts |= (parts := _shared_by(op))
        self._layouts.clear()
        return parts

    def home(self, value: Value) -> Value:
        path = []
        while (value := viewed(value)) in self.parts:
            path.append(value)
            value = self._shortcuts.get(value) or self.parts[value].whole
        self._shortcuts |= dict.fromkeys(path, value)
        return value

    def layout(self, value: Value) -> Layout:
        """Only a dense tensor can be reshaped, or be all of another."""
        path = []
        while value not in self._layouts and (root := viewed(value)) in self.parts:
            path.append((value, self.parts[root]))
            value = self.parts[root].whole
        layout = self._layouts.get(value) or Layout(root, 0, dense_strides(shape_of(value)))
        for inner, (_, begin, steps) in reversed(path):
            home, offset, strides = layout
            offset += sum(index * stride for index, stride in zip(begin, strides, strict=False))
            if steps and inner is viewed(inner):
                strides = tuple(step * stride for step, stride in zip(steps, strides, strict=True))
            else:
                strides = dense_strides(shape_of(inner))
            layout = self._layouts[inner] = Layout(home, offset, strides)
        return layout

    @staticmethod
    def has_memory(value: Value) -> bool:
        return not isinstance(value.owner, npu.Constant | npu.View)

    def _visit(self, block: Block) -> None:
        for op in block.ops:
            touched = [*op.operands, *op.results]
            if isinstance(op, npu.For):  # what the body reads from outside must last every step
                self._visit(op.body)
                inside = list(op.body.walk())
                reads = (value for inner in inside for value in inner.operands)
                touched += [value for value in reads if not op.is_ancestor(value.owner)]
                self.spans[op] = (self.steps[op], self.steps[inside[-1]] + 1)
            for value in touched:
                self._extend(value, *self.spans[op])

    def _extend(self, value: Value, start: int, end: int) -> None:
        if self.has_memory(home := self.home(value)):
            old = self.buffers.get(home) or Buffer(start, end, _stored_bytes(home))
            self.buffers[home] = Buffer(min(old.start, start), max(old.end, end), old.size)

    def _carry(self, block: Block, feeds: Mapping[int, int]) -> None:
        """Put each new value of an argument into that argument's memory."""
        end = block.last_op
        assert end is not None
        kept: dict[Value, int] = {block.args[argument]: index for argument, index in feeds.items()}
        for index, source in enumerate([viewed(value) for value in end.operands]):
            is_fixed = isinstance(source.owner, npu.Constant) and not isinstance(end, npu.Yield)
            if kept.get(source, index) != index or is_fixed:
                _copy_operand(end, index)  # before any update can overwrite it
        if not kept:
            return
        positions = {inner: step for step, op in enumerate(block.ops) for inner in op.walk()}
        for ops in _interleaved(block):
            positions |= dict.fromkeys(ops, positions[ops[0]])
        for old, index in kept.items():
            new = viewed(end.operands[index])
            if new is not old and (new in self.parts or not _may_overwrite(new, old, positions)):
                new = _copy_operand(end, index)
            if new is not old:
                self.parts[new] = Part(old)


def _shared_by(op: Operation) -> dict[Value, Part]:
    """The tensors that an op's `npu.shares` makes parts of others."""
    indices = read(op, SHARES)
    if not indices:
        return {}
    if isinstance(op, npu.Slice):
        return {op.result: Part(op.input, op.begin, op.strides)}
    if not isinstance(op, npu.Concat):
        return {op.results[0]: Part(op.operands[indices[0]])}
    parts, begin = {}, [0] * op.type.rank
    for index, value in enumerate(op.inputs):
        if index in indices:  # a reshaped operand is contiguous, and has no steps of its own
            steps = (1,) * op.type.rank if value is viewed(value) else ()
            parts[viewed(value)] = Part(op.result, tuple(begin), steps)
        begin[op.axis] += shape_of(value)[op.axis]
    return parts


def _interleaved(block: Block) -> list[list[Operation]]:
    """All that the ops of a chain or a group touch is live while any of them runs."""
    return [ops for ops in units_of(block) if len(ops) > 1]


def _stored_bytes(value: Value) -> int:
    if is_fused_away(value) or is_streamed(value):
        return 0
    rolling = rolling_of(value.owner) if isinstance(value.owner, Operation) else None
    return rolling.ring * row_bytes(value) if rolling and rolling.ring else type_of(value).nbytes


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
    if isinstance(writer, npu.Constant) or read(writer, SHARES):
        return False
    in_place = isinstance(writer, TensorOp) and writer.elementwise and not rolling_of(writer)
    in_place &= GROUP not in writer.attributes
    if isinstance(writer, TensorOp) and writer.updates_in_place:
        in_place = [viewed(value) is old for value in writer.operands] == [True, False, False]
    pending = [old]
    while pending:
        for use in pending.pop().uses:
            if isinstance(reader := use.operation, npu.View):
                pending.append(reader.result)
            elif positions.get(reader, len(positions)) >= positions[writer] + in_place:
                return False
    return True
