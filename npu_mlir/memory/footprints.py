"""The bytes that a strided tensor covers."""

from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple, Self

import numpy as np
from numpy.lib.stride_tricks import as_strided
from numpy.typing import NDArray


class Footprint(NamedTuple):
    """Runs of `length` bytes, from `offset` upwards, repeated by each (count, step) of `axes`."""

    offset: int
    length: int
    axes: tuple[tuple[int, int], ...] = ()

    @classmethod
    def strided(cls, offset: int, length: int, axes: Iterable[tuple[int, int]]) -> Self:
        """From axes in any order and direction, with those that leave no gap merged."""
        moving = [(count, step) for count, step in axes if count > 1 and step]
        offset += sum((count - 1) * step for count, step in moving if step < 0)
        rising = sorted(((count, abs(step)) for count, step in moving), key=lambda a: -a[1])
        while rising and rising[-1][1] <= length:
            count, step = rising.pop()
            length += (count - 1) * step
        return cls(offset, length, tuple(rising))

    @property
    def end(self) -> int:
        return self.offset + self.length + sum((count - 1) * step for count, step in self.axes)

    def moved(self, distance: int) -> "Footprint":
        return Footprint(self.offset + distance, self.length, self.axes)

    def meets(self, other: "Footprint") -> bool:
        base = min(self.offset, other.offset)
        return _meet(self.moved(-base), other.moved(-base))

    def starts(self) -> NDArray[np.int64]:
        starts = np.array([self.offset], np.int64)
        for count, step in self.axes:
            starts = np.add.outer(starts, np.arange(count) * step).ravel()
        return starts


@lru_cache(1 << 14)
def _meet(*pair: Footprint) -> bool:
    """numpy solves this for views, whose memory it never touches."""
    line = as_strided(np.zeros(1, np.uint8), (max(at.end for at in pair),), (1,))
    views = []
    for offset, length, axes in pair:
        shape, strides = zip(*axes, (length, 1), strict=True)
        views.append(as_strided(line[offset:], shape, strides))
    return np.shares_memory(views[0], views[1])


Cells = slice | NDArray[np.int64]


def cut_into_cells(footprints: set[Footprint]) -> tuple[int, dict[Footprint, Cells]]:
    """Cuts memory wherever a run starts or ends, so that the work does not grow with the bytes."""
    whole = [at for at in footprints if not at.axes]
    bounds = np.array([(at.offset, at.offset + at.length) for at in whole], np.int64)
    runs = {at: at.starts()[:, None] + (0, at.length) for at in footprints if at.axes}
    cuts = np.unique(np.concatenate([ends.ravel() for ends in (bounds, *runs.values())]))
    cells: dict[Footprint, Cells] = {
        at: slice(*ends)
        for at, ends in zip(whole, np.searchsorted(cuts, bounds).tolist(), strict=True)
    }
    for at, ends in runs.items():
        first, last = np.searchsorted(cuts, ends).T
        counts = last - first
        cells[at] = np.repeat(last - np.cumsum(counts), counts) + np.arange(counts.sum())
    return len(cuts), cells
