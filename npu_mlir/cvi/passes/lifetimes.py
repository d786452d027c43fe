"""When buffers are in use."""

from collections.abc import Sequence
from typing import Any

from npu_mlir.cvi.isa.instructions import Instruction


def lifetimes(instructions: Sequence[Instruction]) -> dict[Any, range]:
    """For each buffer, the indices from the first instruction that touches it to the last."""
    first: dict[Any, int] = {}
    last: dict[Any, int] = {}
    for index, instruction in enumerate(instructions):
        for view in instruction.views():
            first.setdefault(view.buffer, index)
            last[view.buffer] = index
    return {buffer: range(start, last[buffer] + 1) for buffer, start in first.items()}
