"""The `cvi-synchronize` pass."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from npu_mlir.cvi import dialect as cvi
from npu_mlir.cvi.isa.races import OTHER, segments
from npu_mlir.cvi.isa.views import LANE_BYTES, VECTOR, View, address_of
from npu_mlir.dialects import cmd
from npu_mlir.ir.function import Function
from npu_mlir.ir.passes import Pass


@dataclass(frozen=True)
class Synchronize(Pass):
    """Gathers loose commands into routines, and gives each the `wait` that it needs.

    A command waits for the other engine's last one that wrote what it touches, or read what it
    writes. Only the TDMA reaches main memory, so only local memory matters.
    """

    name = "cvi-synchronize"

    def run(self, function: Function) -> None:
        for ops in cvi.runs_of(function, cvi.Command):
            for segment in segments([op.instruction for op in ops]):
                _order(ops[segment.start : segment.stop], cvi.lanes_of(function))
            routine = cmd.Builder(ops[-1]).insert(cvi.Routine.empty())
            for op in ops:
                slots = (view.buffer.owner for view in op.instruction.views() if view.is_local)
                for moved in (*dict.fromkeys(s for s in slots if s.parent is not routine.body), op):
                    moved.detach()
                    routine.body.add_op(moved)


def _order(ops: Sequence[cvi.Command], lanes: int) -> None:
    """It looks at whole vectors, in all the lanes alike."""

    def vectors(view: View) -> slice:
        start = (address_of(view) or 0) % LANE_BYTES
        return slice(start // VECTOR, (start + len(view.extent(lanes)) - 1) // VECTOR + 1)

    written, touched = (
        {e: np.zeros(LANE_BYTES // VECTOR, np.int32) for e in OTHER} for _ in range(2)
    )
    counts, waited = dict.fromkeys(OTHER, 0), dict.fromkeys(OTHER, 0)
    for op in ops:
        instruction = op.instruction
        own, other = instruction.engine, OTHER[instruction.engine]
        reads = [vectors(view) for view in instruction.reads() if view.is_local]
        writes = [vectors(instruction.result)] if instruction.result.is_local else []
        rivals = [
            *(written[other][span] for span in reads),
            *(touched[other][span] for span in writes),
        ]
        last = max((int(numbers.max()) for numbers in rivals), default=0)
        if (wait := last * (last > waited[own])) != instruction.get("wait"):
            op.instruction = instruction.with_(wait=wait)
        counts[own], waited[own] = counts[own] + 1, max(waited[own], last)
        for span in reads + writes:
            touched[own][span] = counts[own]
        for span in writes:
            written[own][span] = counts[own]
