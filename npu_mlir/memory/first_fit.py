"""Allocators for on-chip memory, which place each buffer once, at the lowest free offset."""

from collections.abc import Sequence

import numpy as np

from npu_mlir.memory.problem import Buffer


def first_fit(buffers: Sequence[Buffer], capacity: int | None = None) -> dict[int, int]:
    """By index, the offset of each buffer that still finds room when its turn comes."""
    starts, ends, lows, highs = table = np.zeros((4, len(buffers)), np.int64)
    placed = {}
    for index, (start, end, size) in enumerate(buffers):
        rivals = np.flatnonzero((starts < end) & (ends > start))
        rivals = rivals[np.argsort(lows[rivals], kind="stable")]
        floors = np.maximum.accumulate(np.append(0, highs[rivals]))
        offset = int(floors[np.append(floors[:-1] + size <= lows[rivals], True).argmax()])
        if capacity is None or offset + size <= capacity:
            table[:, index], placed[index] = (start, end, offset, offset + size), offset
    return placed


def from_both_ends(buffers: Sequence[Buffer]) -> list[int]:
    """Those that outlive a step take turns at the bottom and the top, and the rest lie between.

    If none lives for more than two steps, no byte is wasted.
    """
    lasting = sorted({buffer.start for buffer in buffers if buffer.end > buffer.start + 1})
    tops = set(lasting[1::2])
    sides: tuple[list[int], list[int]] = [], []
    for index in sorted(range(len(buffers)), key=lambda i: buffers[i].end == buffers[i].start + 1):
        start, end, _ = buffers[index]
        sides[end > start + 1 and start in tops].append(index)
    depths, used = {}, np.zeros((2, max((buffer.end for buffer in buffers), default=0)), np.int64)
    for side, row in zip(sides, used, strict=True):
        for index, depth in zip(side, first_fit([buffers[i] for i in side]).values(), strict=True):
            (start, end, size), depths[index] = buffers[index], depth
            np.maximum(row[start:end], depth + size, out=row[start:end])
    height, above = int(used.sum(0).max(initial=0)), set(sides[1])
    return [height - depths[i] - b.size if i in above else depths[i] for i, b in enumerate(buffers)]
