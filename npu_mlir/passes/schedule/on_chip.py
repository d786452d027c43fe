"""Chooses the tensors that stay in shared on-chip memory between layers."""

import math
from collections.abc import Callable
from typing import NamedTuple

from xdsl.ir import Block, Operation

from npu_mlir.dialects import npu
from npu_mlir.dialects.npu import placement, schedule
from npu_mlir.dialects.npu.interleaving import is_fused_away, readers_of, units_of
from npu_mlir.ir.function import Function
from npu_mlir.ir.types import type_of
from npu_mlir.memory.allocator import peak
from npu_mlir.memory.first_fit import first_fit
from npu_mlir.memory.problem import Buffer
from npu_mlir.targets import Target

Kept = dict[Operation, int]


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
    steps = {op: step for step, unit in enumerate(all_units(function.body)) for op in unit}
    found = []
    for op in steps:
        if schedule.engine_of(op) == "host" or is_fused_away(op.results[0]):
            continue
        readers, size = set(readers_of(op.results[0])), type_of(op.results[0]).nbytes
        if all(schedule.engine_of(r) != "host" and r.parent is op.parent for r in readers):
            end = max(steps[reader] for reader in (op, *readers)) + 1
            buffer = Buffer(steps[op], end, size + -size % alignment)
            found.append(Candidate(op, buffer, len(readers)))
    return found


def choices(function: Function, target: Target, orders: int) -> list[Kept]:
    """For each of so many orders, the offset of each tensor that finds room when its turn comes."""
    assert target.npu is not None
    wanted, found = candidates(function, target.alignment), []
    for ordered in (sorted(wanted, key=key) for key in ORDERS[:orders]):
        offsets = first_fit([each.buffer for each in ordered], target.npu.shared_bytes)
        found.append({ordered[index].op: offset for index, offset in offsets.items()})
    return found or [{}]


def all_units(block: Block) -> list[list[Operation]]:
    """In the order in which they run, a loop before its body."""
    found = []
    for unit in units_of(block):
        found += [unit, *(all_units(unit[0].body) if isinstance(unit[0], npu.For) else ())]
    return found


def dissolve_groups(function: Function, alignment: int) -> None:
    """What they handed on has no bytes in the plan, so it gets some above those in use."""
    steps = {op: step for step, op in enumerate(function.walk())}
    inner = [op for op in steps if op.results and is_fused_away(op.results[0])]
    if inner and (arena := placement.read(function.op, placement.ARENA)):
        buffers = []
        for op in inner:
            size, readers = type_of(op.results[0]).nbytes, readers_of(op.results[0])
            end = max(steps[reader] for reader in (op, *readers)) + 1
            buffers.append(Buffer(steps[op], end, size + -size % alignment))
        offsets = [arena[0] + offset for offset in first_fit(buffers).values()]
        for op, offset in zip(inner, offsets, strict=True):
            placement.write(op, placement.OFFSETS, [offset])
        placement.write(function.op, placement.ARENA, (peak(buffers, offsets), arena[1]))
    for op in steps:
        op.attributes.pop(schedule.GROUP, None)


def record(function: Function, kept: Kept, local: int, alignment: int) -> int:
    """Mark the kept tensors and the on-chip bytes in use. Give the RAM that is then needed."""
    cores = 1
    for op in function.walk():
        op.attributes.pop(schedule.KEPT, None)
        cores = max(cores, math.prod(schedule.tiling_of(op).cores))
    for op, offset in kept.items():
        placement.write(op, schedule.KEPT, [offset])
    shared = max((at + type_of(op.results[0]).nbytes for op, at in kept.items()), default=0)
    shared += -shared % alignment
    placement.write(function.op, schedule.ON_CHIP, (shared, local, cores))
    return (placement.read(function.op, placement.ARENA) or (0,))[0] + shared + local * cores
