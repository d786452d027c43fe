"""Gives each buffer an offset, so that buffers which are never live together can share bytes."""

from collections.abc import Callable, Sequence
from itertools import accumulate

import numpy as np

from npu_mlir.memory.problem import Buffer, lower_bound

_ORDERS: tuple[Callable[[Buffer], tuple[int, int]], ...] = (
    lambda b: (-b.size, b.start),
    lambda b: (-b.size, -b.end),
    lambda b: (-b.size * (b.end - b.start), b.start),
    lambda b: (b.start - b.end, -b.size),
    lambda b: (b.start, -b.size),
)


def allocate(buffers: Sequence[Buffer]) -> list[int]:
    """First fit in several orders, keeping the best. Offsets are as aligned as the sizes."""
    best, bound = side_by_side(buffers), lower_bound(buffers)
    for key in _ORDERS:
        if peak(buffers, best) == bound:
            break
        offsets = _first_fit(buffers, sorted(range(len(buffers)), key=lambda i: key(buffers[i])))
        best = min(best, offsets, key=lambda candidate: peak(buffers, candidate))
    return best


def side_by_side(buffers: Sequence[Buffer]) -> list[int]:
    """No reuse at all."""
    return list(accumulate((buffer.size for buffer in buffers), initial=0))[:-1]


def peak(buffers: Sequence[Buffer], offsets: Sequence[int]) -> int:
    return max((at + buffer.size for at, buffer in zip(offsets, buffers, strict=True)), default=0)


def _first_fit(buffers: Sequence[Buffer], order: Sequence[int]) -> list[int]:
    starts, ends, _ = np.array(buffers).T
    placed = np.zeros(len(buffers), bool)
    offsets = [0] * len(buffers)
    for index in order:
        start, end, size = buffers[index]
        rivals = np.flatnonzero(placed & (starts < end) & (ends > start)).tolist()
        for rival in sorted(rivals, key=offsets.__getitem__):
            if offsets[rival] >= offsets[index] + size:
                break
            offsets[index] = max(offsets[index], offsets[rival] + buffers[rival].size)
        placed[index] = True
    return offsets
