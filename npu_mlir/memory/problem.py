"""An allocation problem, and a checker for solutions that shares no code with the allocator."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import accumulate
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray


class Buffer(NamedTuple):
    """`size` bytes that are needed from step `start` up to, but not at, step `end`."""

    start: int
    end: int
    size: int


Leads = Mapping[tuple[int, int], int]
"""For a buffer that is written as another is used up: how far before that one it must start.

The two then share bytes although both are live. At any step there is at most one such pair.
"""


def live_bytes(buffers: Iterable[Buffer], steps: int) -> NDArray[np.int64]:
    """How many bytes are live at each step."""
    changes = np.zeros(steps + 1, np.int64)
    for start, end, size in buffers:
        changes[start] += size
        changes[end] -= size
    return np.cumsum(changes[:-1])


def lower_bound(buffers: Sequence[Buffer], leads: Leads | None = None) -> int:
    """The most bytes that are live at once."""
    changes = [(b.start, b.size) for b in buffers] + [(b.end, -b.size) for b in buffers]
    for (written, read), lead in (leads or {}).items():
        first, second = buffers[written], buffers[read]
        shared = max(min(first.size - lead, second.size), 0)
        changes += [(max(first.start, second.start), -shared), (min(first.end, second.end), shared)]
    return max(accumulate(change for _, change in sorted(changes)), default=0)


def find_overlap(
    buffers: Sequence[Buffer], offsets: Sequence[int], leads: Leads | None = None
) -> tuple[int, int] | None:
    """The indices of two buffers that share a byte while both need it, if there are any."""

    def keeps_ahead(written: int, read: int) -> bool:
        lead = (leads or {}).get((written, read))
        return lead is not None and offsets[written] + lead <= offsets[read]

    order = sorted(range(len(buffers)), key=lambda index: buffers[index].start)
    starts = np.array([buffers[index].start for index in order])
    lows = np.array([offsets[index] for index in order])
    highs = lows + [buffers[index].size for index in order]
    for place, old in enumerate(order):
        later = slice(place + 1, np.searchsorted(starts, buffers[old].end))
        meet = np.maximum(lows[later], lows[place]) < np.minimum(highs[later], highs[place])
        for new in (order[later.start + index] for index in np.flatnonzero(meet)):
            if not keeps_ahead(old, new) and not keeps_ahead(new, old):
                return old, new
    return None
