"""Gives each buffer an offset, so that buffers which are never live together can share bytes."""

from collections.abc import Sequence
from itertools import accumulate

import numpy as np
from numpy.typing import NDArray

from npu_mlir.memory.problem import Buffer, Leads, lower_bound

# The search stops after placing so many buffers, so that its result does not depend on the clock.
QUICK, THOROUGH = 8_000, 150_000
# Priorities run from 0 to 1. A buffer gains these for each side that touches a higher neighbour,
# and for each side at which its top is level with the neighbour's.
WALL_BONUS, LEVEL_BONUS = 0.3, 0.5
LARGEST_GAIN = 0.3
# Leads pile up from one buffer to the next, so each round gives some of them up.
LEAD_CHANCE = 0.6

_FAR = 1 << 61


def allocate(
    buffers: Sequence[Buffer], leads: Leads | None = None, placements: int = THOROUGH
) -> list[int]:
    """The best offsets of a bounded, seeded search. They are as aligned as the sizes and leads.

    Each round stacks the buffers from the bottom up. Those that end up too high, and those that
    are live at the same time, gain priority for the next round.
    """
    if not buffers:
        return []
    stacker, count = _Stacker(buffers, leads or {}), len(buffers)
    bound, best = lower_bound(buffers, leads), np.array(side_by_side(buffers))
    sizes, lengths = stacker.sizes, stacker.ends - stacker.starts
    firsts = [_ranks(keys) for keys in (sizes, lengths, sizes * lengths)]
    priorities, height = firsts[0], sizes.sum()
    rng = np.random.default_rng(0)
    rounds = max(min(placements // count, count**2), len(firsts)) if height > bound else 0
    for round in range(rounds):
        priorities = firsts[round] if round < len(firsts) else priorities
        kept = [pair for pair in leads or () if round == 0 or rng.random() < LEAD_CHANCE]
        offsets = stacker.stack(priorities, dict(kept))
        if (tops := offsets + sizes).max() <= height:
            best, height = offsets, tops.max()
        if height <= bound:
            break
        too_high = tops > (bound + 3 * height) / 4
        gains = too_high * (0.1 + firsts[1]), stacker.share_of_time(too_high)
        priorities = _ranks(priorities + LARGEST_GAIN * (gains * rng.random((2, count))).sum(0))
    return [int(offset) for offset in best]


def side_by_side(buffers: Sequence[Buffer]) -> list[int]:
    """No reuse at all."""
    return list(accumulate((buffer.size for buffer in buffers), initial=0))[:-1]


def peak(buffers: Sequence[Buffer], offsets: Sequence[int]) -> int:
    return max((at + buffer.size for at, buffer in zip(offsets, buffers, strict=True)), default=0)


def _ranks(keys: NDArray[np.generic]) -> NDArray[np.float64]:
    return np.argsort(np.argsort(keys, kind="stable")) / len(keys)


class _Stacker:
    """Time is cut into sections, a new one wherever a buffer starts. Section 0 is a wall."""

    def __init__(self, buffers: Sequence[Buffer], leads: Leads) -> None:
        starts, ends, self.sizes = np.array(buffers, np.int64).T
        cuts = sorted({buffer.start for buffer in buffers})
        self.starts, self.ends = np.searchsorted(cuts, (starts, ends)) + 1
        self._sections = len(cuts) + 2
        self._spans = [buffer[:2] for buffer in buffers]
        self._starts, self._ends = starts.copy(), ends.copy()
        # How far above a buffer's start these rivals may begin, in place of its size.
        self._leads: dict[int, list[tuple[int, int]]] = {}
        for (lower, upper), lead in leads.items():
            self._leads.setdefault(lower, []).append((upper, lead))

    def stack(
        self, priorities: NDArray[np.float64], followers: dict[int, int]
    ) -> NDArray[np.int64]:
        """Place next whichever buffer can lie lowest, and of those the one that fits best.

        A buffer's follower waits until that buffer is placed.
        """
        floors, waits, offsets = np.zeros((3, len(priorities)), np.int64)
        waits[list(followers.values())] = _FAR
        skyline = np.zeros(self._sections, np.int64)
        skyline[[0, -1]] = _FAR
        for _ in priorities:
            ready = floors + waits
            floor = ready.min()
            lowest = np.flatnonzero(ready == floor)
            index = lowest[0]
            if len(lowest) > 1:
                walls = skyline[[self.starts[lowest] - 1, self.ends[lowest]]]
                fit = WALL_BONUS * (walls > floor) + LEVEL_BONUS * (
                    walls == floor + self.sizes[lowest]
                )
                index = lowest[(priorities[lowest] + fit.sum(0)).argmax()]
            self._raise_rivals(floors, index, floor)
            offsets[index], waits[index] = floor, _FAR
            if index in followers:
                waits[followers[index]] = 0
            skyline[self.starts[index] : self.ends[index]] = floor + self.sizes[index]
        return np.asarray(offsets)

    def _raise_rivals(self, floors: NDArray[np.int64], index: int, floor: int) -> None:
        start, end = self._spans[index]
        is_rival = (self._starts < end) & (self._ends > start)
        for upper, lead in self._leads.get(index, ()):
            if is_rival[upper]:
                floors[upper], is_rival[upper] = max(floors[upper], floor + lead), False
        np.maximum(floors, floor + self.sizes[index], out=floors, where=is_rival)

    def share_of_time(self, chosen: NDArray[np.bool_]) -> NDArray[np.float64]:
        """For each buffer, how much it covers of the time in which any chosen one is live."""
        begun, ended = (
            np.bincount(at[chosen], minlength=self._sections) for at in (self.starts, self.ends)
        )
        before = np.cumsum(np.cumsum(begun - ended) > 0)
        return np.asarray((before[self.ends - 1] - before[self.starts - 1]) / max(before[-1], 1))
