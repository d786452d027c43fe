"""Gives each buffer an offset, so that buffers which are never live together can share bytes."""

from collections.abc import Sequence
from itertools import accumulate

import numpy as np
from numpy.typing import NDArray

from npu_mlir.memory.problem import Buffer, Leads, lower_bound

# The search stops after placing so many buffers, so that its result does not depend on the clock.
QUICK, THOROUGH = 10_000, 600_000


def allocate(
    buffers: Sequence[Buffer], leads: Leads | None = None, placements: int = THOROUGH
) -> list[int]:
    """The best offsets of a bounded, seeded search. They are as aligned as the sizes and leads.

    Each round stacks the buffers from the bottom up, by priority. Those that end up too high gain
    priority for the next round.
    """
    if not buffers:
        return []
    stacker, rng = _Stacker(buffers, leads or {}), np.random.default_rng(0)
    bound, best = lower_bound(buffers, leads), np.array(side_by_side(buffers))
    sizes, lengths = stacker.sizes, stacker.lengths
    firsts = [sizes, lengths, sizes * lengths, stacker.crowding * 1e3 + _ranks(lengths)]
    # Small problems have few orders worth trying, however many placements are allowed.
    for round in range(max(min(placements // len(buffers), len(buffers) ** 2), len(firsts))):
        if (height := (best + sizes).max()) <= bound:
            break
        if round < len(firsts):
            priorities = _ranks(firsts[round])
        offsets = stacker.stack(priorities)
        tops = offsets + sizes
        if tops.max() <= height:
            best = offsets
        gains = rng.random(len(buffers)) * (0.1 + _ranks(lengths))
        priorities = _ranks(priorities + (tops > (bound + 3 * min(height, tops.max())) / 4) * gains)
    return [int(offset) for offset in best]


def side_by_side(buffers: Sequence[Buffer]) -> list[int]:
    """No reuse at all."""
    return list(accumulate((buffer.size for buffer in buffers), initial=0))[:-1]


def peak(buffers: Sequence[Buffer], offsets: Sequence[int]) -> int:
    return max((at + buffer.size for at, buffer in zip(offsets, buffers, strict=True)), default=0)


def _ranks(keys: NDArray[np.generic]) -> NDArray[np.float64]:
    return np.argsort(np.argsort(keys, kind="stable")) / len(keys)


class _Stacker:
    def __init__(self, buffers: Sequence[Buffer], leads: Leads) -> None:
        starts, ends, self.sizes = np.array(buffers, np.int64).T
        self.lengths = ends - starts
        self._rivals = [np.flatnonzero((starts < b.end) & (ends > b.start)) for b in buffers]
        # How far above each buffer's start its rivals may begin.
        self._clearances = [
            np.full(len(r), b.size) for r, b in zip(self._rivals, buffers, strict=True)
        ]
        for (lower, upper), lead in leads.items():
            self._clearances[lower][self._rivals[lower] == upper] = lead
        self.crowding = np.array([self.sizes[rivals].sum() for rivals in self._rivals])

    def stack(self, priorities: NDArray[np.float64]) -> NDArray[np.int64]:
        """Place next whichever buffer can lie lowest, and of those the most urgent."""
        count = len(priorities)
        ties = np.argsort(np.argsort(-priorities))
        keys, offsets = ties.copy(), np.zeros(count, np.int64)  # a key is floor * count + tie
        for _ in range(count):
            index = keys.argmin()
            offset = offsets[index] = keys[index] // count
            rivals = self._rivals[index]
            raised = (self._clearances[index] + offset) * count + ties[rivals]
            keys[rivals] = np.maximum(keys[rivals], raised)
            keys[index] = 1 << 62
        return offsets
