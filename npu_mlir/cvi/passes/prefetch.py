"""The `cvi-prefetch` pass."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import Any

import numpy as np

from npu_mlir.cvi import dialect as cvi
from npu_mlir.cvi.isa.cycles import cycles
from npu_mlir.cvi.isa.views import View
from npu_mlir.cvi.passes.lifetimes import lifetimes
from npu_mlir.dialects import cmd
from npu_mlir.ir.function import Function
from npu_mlir.ir.passes import Pass
from npu_mlir.targets import Npu

TRIES = 4  # places in time for each transfer


@dataclass(frozen=True)
class Prefetch(Pass):
    """Lets both engines work at once, as far as local memory has room.

    A load moves up past enough of the TIU's work to hide it, into a slot that is free so early. A
    slot that is stored moves to bytes that nothing needs until the store has ended.
    """

    name = "cvi-prefetch"

    def run(self, function: Function) -> None:
        for ops in cvi.runs_of(function, cvi.Command):
            _Schedule(ops, cvi.chip_of(function)).run()


class _Schedule:
    """Time is the place in the list as it was. A load that has moved stands just before a place."""

    def __init__(self, ops: Sequence[cvi.Command], chip: Npu) -> None:
        self._ops, self._size = ops, cvi.lane_bytes(chip)
        self._instructions = [op.instruction for op in ops]
        self._cycles = [cycles(instruction, chip) for instruction in self._instructions]
        computing = (
            n * (x.engine == "tiu") for n, x in zip(self._cycles, self._instructions, strict=True)
        )
        self._clock = list(accumulate(computing, initial=0.0))  # the TIU's, at each place
        spans = {
            b: span
            for b, span in lifetimes(self._instructions).items()
            if cmd.memory_of(b) == "local"
        }
        self._rows = {buffer: row for row, buffer in enumerate(spans)}
        table = [
            (s.start, s.stop, b.owner.offset or 0, cmd.buffer_of(b).size) for b, s in spans.items()
        ]
        self._starts, self._ends, self._offsets, self._sizes = (
            np.array(table, np.int64).reshape(-1, 4).T.copy()
        )

    def run(self) -> None:
        written: dict[Any, int] = {}
        earliest, pending = 0, self._pending()
        for index, instruction in enumerate(self._instructions):
            if instruction.name == "load":
                first = max(earliest, written.get(instruction.views()[0].buffer, -1) + 1)
                earliest = max(earliest, self._hoist(index, first, pending[index]))
            elif instruction.name == "store":
                self._shelter(index)
            written[instruction.result.buffer] = index

    def _pending(self) -> list[float]:
        """For each transfer, the cycles of those that the TIU's next command comes after."""
        totals = [0.0] * (len(self._ops) + 1)
        for index in reversed(range(len(self._ops))):
            is_transfer = self._instructions[index].engine == "tdma"
            totals[index] = (totals[index + 1] + self._cycles[index]) * is_transfer
        for index in range(1, len(self._ops)):
            totals[index] = totals[index] and max(totals[index], totals[index - 1])
        return totals

    def _hoist(self, index: int, first: int, duration: float) -> int:
        """Gives the place to which the load has moved, or else 0."""
        buffer, op = self._instructions[index].result.buffer, self._ops[index]
        if self._starts[row := self._rows[buffer]] != index:
            return 0
        wanted = max(bisect_right(self._clock, self._clock[index] - duration) - 1, first)
        places = [
            place for place in range(wanted, index) if self._instructions[place].engine == "tiu"
        ]
        for place in dict.fromkeys([*places[:: -(-len(places) // TRIES) or 1], *places[-1:]]):
            if self._replace(buffer, place, int(self._ends[row])):
                for moved in (buffer.owner, op):
                    moved.detach()
                    cmd.Builder(self._ops[place]).insert(moved)
                return place
        return 0

    def _shelter(self, index: int) -> None:
        if not isinstance(source := self._instructions[index].inputs[0], View):
            return
        row = self._rows[source.buffer]
        wanted = bisect_left(self._clock, self._clock[index] + self._cycles[index])
        for end in sorted({min(wanted, len(self._ops)), index + 2}, reverse=True):
            if end <= self._ends[row] or self._replace(source.buffer, int(self._starts[row]), end):
                return

    def _replace(self, buffer: Any, start: int, end: int) -> bool:
        """Give a slot bytes that are free for so long, its own if they are."""
        row = self._rows[buffer]
        is_rival = (self._starts < end) & (self._ends > start)
        is_rival[row], own, size = False, int(self._offsets[row]), int(self._sizes[row])
        taken = sorted(
            zip(self._offsets[is_rival].tolist(), self._sizes[is_rival].tolist(), strict=True)
        )
        floors = accumulate((offset + length for offset, length in taken), max, initial=0)
        ceilings = (*(offset for offset, _ in taken), self._size)
        gaps = [
            range(low, high - size + 1)
            for low, high in zip(floors, ceilings, strict=True)
            if low + size <= high
        ]
        if not gaps:
            return False
        offset = own if any(own in gap for gap in gaps) else min(gaps, key=len).start
        self._starts[row], self._ends[row], self._offsets[row] = start, end, offset
        buffer.owner.set("offset", offset)
        return True
