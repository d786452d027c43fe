"""The `assign-addresses` pass."""

from collections.abc import Iterable
from dataclasses import dataclass

from xdsl.ir import Operation

from npu_mlir.dialects import cmd
from npu_mlir.dialects.cmd.calls import MEMORIES
from npu_mlir.dialects.npu import placement
from npu_mlir.ir.function import Function
from npu_mlir.ir.passes import Pass
from npu_mlir.memory.first_fit import from_both_ends
from npu_mlir.memory.problem import Buffer
from npu_mlir.targets import target_of


@dataclass(frozen=True)
class AssignAddresses(Pass):
    """Gives an offset to each buffer that has none, above those that have.

    A buffer is live for the whole of each launch that touches it, so the slots of one launch never
    share bytes, and those of different launches do.
    """

    name = "assign-addresses"

    def run(self, function: Function) -> None:
        allocs = [op for op in function.walk() if isinstance(op, cmd.Alloc)]
        if all(op.offset is not None for op in allocs):
            return
        alignment, spans = target_of(function).alignment, dict[Operation, tuple[int, int]]()
        spans[function.op] = 0, _number(function.body.ops, 0, spans)
        planned = (placement.read(function.op, placement.ARENA) or (0,))[0]
        for memory in MEMORIES:
            own = {
                op: cmd.buffer_of(op.result) for op in allocs if cmd.memory_of(op.result) == memory
            }
            ends = [op.offset + b.nbytes for op, b in own.items() if op.offset is not None]
            floor = max([*ends, planned * (memory == "main")])
            free = {
                op: b.nbytes + -b.nbytes % alignment for op, b in own.items() if op.offset is None
            }
            buffers = [Buffer(*_lifetime(op, function, spans), size) for op, size in free.items()]
            for op, offset in zip(free, from_both_ends(buffers), strict=True):
                op.set("offset", floor + -floor % alignment + offset)


def _number(ops: Iterable[Operation], step: int, spans: dict[Operation, tuple[int, int]]) -> int:
    """Each launch and each command of the host is a step."""
    for op in ops:
        is_step = isinstance(op, cmd.Launch | cmd.Command)
        end = _number(op.body.ops, step, spans) if isinstance(op, cmd.For) else step + is_step
        spans[op], step = (step, end), end
    return step


def _lifetime(
    alloc: cmd.Alloc, function: Function, spans: dict[Operation, tuple[int, int]]
) -> tuple[int, int]:
    """What a loop touches lives through all of it, unless it is the loop's own."""
    users = [use.operation for use in alloc.result.uses]
    if isinstance(alloc, cmd.Input) or any(isinstance(op, cmd.Output) for op in users):
        return 0, spans[function.op][1] + 1
    touched = []
    for op in users or [alloc]:
        while (op not in spans or not _is_beside(op, alloc)) and (outer := op.parent_op()):
            op = outer
        touched.append(spans[op])
    start = min(start for start, _ in touched)
    return start, max(start + 1, *(end for _, end in touched))


def _is_beside(op: Operation, alloc: cmd.Alloc) -> bool:
    return op.parent is alloc.parent or op.is_ancestor(alloc)
