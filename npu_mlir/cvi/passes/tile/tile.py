"""The `cvi-tile` pass."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from xdsl.rewriter import Rewriter

from npu_mlir.cvi import dialect as cvi
from npu_mlir.cvi.isa.instructions import Instruction
from npu_mlir.cvi.isa.views import View
from npu_mlir.cvi.passes.lifetimes import lifetimes
from npu_mlir.cvi.passes.tile.estimate import LONGEST_GROUP, Costs, Group
from npu_mlir.cvi.passes.tile.groups import Search
from npu_mlir.cvi.passes.tile.images import read_steps
from npu_mlir.cvi.passes.tile.needs import share
from npu_mlir.cvi.passes.tile.staging import Slot
from npu_mlir.cvi.passes.tile.tiles import instructions_of
from npu_mlir.dialects import cmd
from npu_mlir.ir.function import Function
from npu_mlir.ir.locations import remark
from npu_mlir.ir.passes import Pass
from npu_mlir.ir.types import Value
from npu_mlir.memory.allocator import allocate, peak
from npu_mlir.memory.first_fit import first_fit
from npu_mlir.memory.problem import Buffer, lower_bound

# The estimate knows of no gaps and no staged copies. A group that overflows is planned for less.
FIRST_SHARE, SHRINKAGE = 0.97, 0.88
PLACEMENTS = 3000

Placed = tuple[Group, list[Instruction], dict[Slot, int]]


@dataclass(frozen=True)
class Tile(Pass):
    """Cuts steps into tiles in local memory, with their loads, stores and addresses.

    With `fuse`, consecutive steps form groups, whose inner tensors never reach main memory. Rows
    that two tiles need are kept, and not computed twice. A cycle of transfers counts as
    `traffic_weight` cycles, besides any that the TIU waits for it.
    """

    name = "cvi-tile"
    fuse: bool = True
    traffic_weight: float = 3.0

    def run(self, function: Function) -> None:
        chip = cvi.chip_of(function)
        for ops in cvi.runs_of(function, cvi.Step):
            costs = Costs(read_steps(ops), chip)
            size = cvi.lane_bytes(chip)
            b = cmd.Builder(ops[-1])
            search = Search(costs, self.traffic_weight, LONGEST_GROUP if self.fuse else 1)
            for group, instructions, offsets in _placed(
                search, range(len(ops)), int(FIRST_SHARE * size), size
            ):
                _insert(b, instructions, offsets)
                _report(costs, group)
            for op in ops:
                Rewriter.erase_op(op)
        for unused in [
            op for op in function.body.ops if type(op) is cmd.Alloc and not op.result.first_use
        ]:
            Rewriter.erase_op(unused)


def _placed(search: Search, steps: range, capacity: int, size: int) -> Iterator[Placed]:
    for group in search.groups(steps, capacity):
        instructions = instructions_of(search.costs.steps, group, search.costs.lanes)
        if (offsets := _allocate(instructions, size)) is not None:
            yield group, instructions, offsets
        else:
            yield from _placed(search, group.steps, int(capacity * SHRINKAGE), size)


def _insert(b: cmd.Builder, instructions: Sequence[Instruction], offsets: dict[Slot, int]) -> None:
    buffers: dict[Slot, Value] = {}

    def in_buffer(view: View) -> View:
        if not isinstance(slot := view.buffer, Slot):
            return view
        if slot not in buffers:
            buffers[slot] = b.alloc("local", slot.size, offsets[slot])
            buffers[slot].name_hint = slot.hint
        return view._replace(buffer=buffers[slot])

    for instruction in instructions:
        b.insert(cvi.Command.of(instruction.with_views(in_buffer)))


def _allocate(instructions: Sequence[Instruction], size: int) -> dict[Slot, int] | None:
    spans = {slot: span for slot, span in lifetimes(instructions).items() if isinstance(slot, Slot)}
    slots = sorted(spans, key=lambda slot: (len(spans[slot]) < len(instructions) // 2, -slot.size))
    buffers = [Buffer(spans[slot].start, spans[slot].stop, slot.size) for slot in slots]
    if lower_bound(buffers) > size:
        return None
    offsets = list(first_fit(buffers).values())
    if peak(buffers, offsets) > size:
        offsets = allocate(buffers, placements=PLACEMENTS)
    return dict(zip(slots, offsets, strict=True)) if peak(buffers, offsets) <= size else None


def _report(costs: Costs, group: Group) -> None:
    """Each layer gets its tile, for `perf`."""
    for step in map(costs.steps.__getitem__, group.steps):
        if (layer := step.op.instruction.layer) is not None:
            channels, rows, columns = map(
                len, share(step.image, group.grid, (0, 0, 0), costs.lanes)
            )
            layer.owner.set("tile", (rows, columns, channels))
    words = f"ends a group of {len(group.steps)} steps, in {math.prod(group.grid)} tiles"
    remark(step.op if layer is None else layer.owner, words)
