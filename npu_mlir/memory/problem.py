"""An allocation problem, and a checker for solutions that shares no code with the allocators."""

from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple


class Buffer(NamedTuple):
    """`size` bytes that are needed from step `start` up to, but not at, step `end`."""

    start: int
    end: int
    size: int


def lower_bound(buffers: Sequence[Buffer]) -> int:
    """The most bytes that are live at once."""
    changes = sorted([(b.start, b.size) for b in buffers] + [(b.end, -b.size) for b in buffers])
    return max(accumulate(change for _, change in changes), default=0)


def find_overlap(buffers: Sequence[Buffer], offsets: Sequence[int]) -> tuple[int, int] | None:
    """The indices of two buffers that share a byte while both are live, if there are any."""
    live: list[int] = []
    for new in sorted(range(len(buffers)), key=lambda index: buffers[index].start):
        live = [old for old in live if buffers[old].end > buffers[new].start]
        for old in live:
            ends = (offsets[index] + buffers[index].size for index in (old, new))
            if max(offsets[old], offsets[new]) < min(ends):
                return old, new
        live.append(new)
    return None
