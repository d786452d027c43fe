"""Proves, byte by byte, that the waits order whatever the two engines share."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from npu_mlir.cvi.isa.instructions import Instruction
from npu_mlir.cvi.isa.memory import pieces
from npu_mlir.cvi.isa.views import LANE_BYTES, View, address_of

MOST_COMMANDS = 0xFFFF  # of one engine; the numbers then start again, once both have ended
OTHER = {"tiu": "tdma", "tdma": "tiu"}


def segments(instructions: Sequence[Instruction]) -> list[range]:
    """The runs within which the engines' numbers count."""
    starts, counts = [0], Counter[str]()
    for index, instruction in enumerate(instructions[:-1]):
        counts[instruction.engine] += 1
        if counts[instruction.engine] == MOST_COMMANDS:
            starts, counts = [*starts, index + 1], Counter[str]()
    return list(map(range, starts, [*starts[1:], len(instructions)]))


def find_race(instructions: Sequence[Instruction], lanes: int) -> tuple[int, str] | None:
    """The first command that could give other results than in the listed order, and why."""
    for segment in segments(instructions):
        engines = {engine: _Engine(lanes) for engine in OTHER}
        for index in segment:
            own = (instruction := instructions[index]).engine
            if problem := engines[own].add(instruction, engines[OTHER[own]]):
                return index, problem
    return None


class _Engine:
    """For each byte of local memory, the engine's last command that read it, and that wrote it."""

    def __init__(self, lanes: int) -> None:
        self._lanes, self.count, self._waited = lanes, 0, 0
        self.read, self.written = np.zeros((2, lanes * LANE_BYTES), np.uint16)

    def add(self, instruction: Instruction, other: "_Engine") -> str | None:
        self.count, rival = self.count + 1, OTHER[instruction.engine].upper()
        self._waited = max(self._waited, instruction.get("wait"))
        if self._waited > other.count:
            return f"waits for command {self._waited} of the {rival}, which comes after it"
        accesses = [(view, False) for view in instruction.reads()] + [(instruction.result, True)]
        for view, writes in accesses:
            if not view.is_local:
                continue
            if address_of(view) is None:
                return "has a buffer with no offset"
            for numbers in (other.written, other.read)[: 1 + writes]:
                if (
                    last := max(int(piece.max()) for piece in self._at(view, numbers))
                ) > self._waited:
                    return f"races with command {last} of the {rival}; it must wait for it"
            for piece in self._at(view, self.written if writes else self.read):
                piece[...] = self.count
        return None

    def _at(self, view: View, numbers: np.ndarray) -> list[np.ndarray]:
        return [piece for _, piece in pieces(view, numbers, address_of(view) or 0, self._lanes)]
