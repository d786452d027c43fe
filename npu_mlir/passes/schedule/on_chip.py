"""Chooses the tensors that stay in shared on-chip memory between layers."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from xdsl.ir import Operation

from npu_mlir.dialects import npu
from npu_mlir.dialects.npu import schedule
from npu_mlir.ir.function import Function
from npu_mlir.ir.types import Value, type_of
from npu_mlir.memory.problem import Buffer, find_overlap


class Candidate(NamedTuple):
    """The result of `op`, which would be written once and read by `readers` ops."""

    op: Operation
    buffer: Buffer
    readers: int

    @property
    def saving(self) -> int:
        return self.buffer.size * (1 + self.readers)


# Each is a greedy order. A tensor takes room for as long as it lives, so short lives come first.
ORDERS: tuple[Callable[[Candidate], tuple[float, ...]], ...] = (
    lambda c: (-c.saving / (c.buffer.end - c.buffer.start), c.buffer.start),
    lambda c: (-c.saving, c.buffer.start),
    lambda c: (c.buffer.end - c.buffer.start, c.buffer.start),
)


def candidates(function: Function, alignment: int) -> list[Candidate]:
    """The tensors that only the NPU touches, and only within one block."""
    ops = [op for op in function.walk() if not isinstance(op, npu.Constant | npu.View)]
    steps, found = {op: step for step, op in enumerate(ops)}, []
    for op in ops:
        if schedule.engine_of(op) == "host":
            continue
        readers, size = set(_readers(op.results[0])), type_of(op.results[0]).nbytes
        if all(schedule.engine_of(r) != "host" and r.parent is op.parent for r in readers):
            end = max(steps[reader] for reader in (op, *readers)) + 1
            buffer = Buffer(steps[op], end, size + -size % alignment)
            found.append(Candidate(op, buffer, len(readers)))
    return found


def keep(wanted: list[Candidate], capacity: int) -> dict[Operation, int]:
    """The offset of each tensor that still finds room when its turn comes."""
    starts, ends, lows, highs = table = np.zeros((4, len(wanted)), np.int64)
    placed: dict[Candidate, int] = {}
    for new in wanted:
        start, end, size = new.buffer
        rivals = np.flatnonzero((starts < end) & (ends > start))
        rivals = rivals[np.argsort(lows[rivals], kind="stable")]
        floors = np.maximum.accumulate(np.append(0, highs[rivals]))
        offset = int(floors[np.append(floors[:-1] + size <= lows[rivals], True).argmax()])
        if offset + size <= capacity:
            table[:, len(placed)] = start, end, offset, offset + size
            placed[new] = offset
    assert find_overlap([candidate.buffer for candidate in placed], [*placed.values()]) is None
    return {candidate.op: offset for candidate, offset in placed.items()}


def _readers(value: Value) -> Iterator[Operation]:
    for use in value.uses:
        if isinstance(use.operation, npu.View):
            yield from _readers(use.operation.result)
        else:
            yield use.operation
