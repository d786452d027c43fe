"""Replays reads and writes of one memory, to find data that are overwritten before a read."""

from collections.abc import Hashable, Sequence
from typing import Generic, NamedTuple, Self, TypeVar

import numpy as np
from numpy.typing import NDArray

Actor = TypeVar("Actor")
Data = TypeVar("Data", bound=Hashable)


class Footprint(NamedTuple):
    """Runs of `length` bytes, from `offset`, repeated by each (count, step) of `axes`."""

    offset: int
    length: int
    axes: tuple[tuple[int, int], ...] = ()

    @classmethod
    def strided(cls, offset: int, shape: Sequence[int], strides: Sequence[int], size: int) -> Self:
        """The strides count elements of `size` bytes."""
        axes = [(n, stride * size) for n, stride in zip(shape, strides, strict=True) if n != 1]
        while axes and axes[-1][1] == size:
            size *= axes.pop()[0]
        return cls(offset, size, tuple(axes))

    def starts(self) -> NDArray[np.int64]:
        starts = np.array([self.offset], np.int64)
        for count, step in self.axes:
            starts = np.add.outer(starts, np.arange(count) * step).ravel()
        return starts


class Replay(Generic[Actor, Data]):
    """Time counts the writes. Data are whole while none of their bytes is newer than they are."""

    def __init__(self) -> None:
        self._writes: list[tuple[Actor, Footprint]] = []
        self._reads: list[tuple[int, Actor, Data, Footprint, int | None]] = []
        self._born: dict[Data, int] = {}

    def write(self, actor: Actor, footprint: Footprint) -> None:
        self._writes.append((actor, footprint))

    def define(self, data: Data) -> None:
        """The data are what their bytes hold now."""
        self._born[data] = len(self._writes)

    def read(self, actor: Actor, data: Data, footprint: Footprint) -> None:
        self._reads.append((len(self._writes), actor, data, footprint, self._born.get(data)))

    def first_fault(self) -> tuple[Actor, Data, Actor | None] | None:
        """The reader, what it meant to read, and who overwrote that, or None if nobody wrote it."""
        footprints = {at for _, at in self._writes} | {at for *_, at, _ in self._reads}
        count, cells = _cells(footprints)
        written, done = np.zeros(count, np.int64), 0
        for time, actor, data, footprint, born in self._reads:
            for _, at in self._writes[done:time]:
                written[cells[at]] = done = done + 1
            if born is None:
                return actor, data, None
            if (newest := written[cells[footprint]].max(initial=0)) > born:
                return actor, data, self._writes[newest - 1][0]
        return None


def _cells(footprints: set[Footprint]) -> tuple[int, dict[Footprint, slice | NDArray[np.int64]]]:
    """Cuts memory wherever a run starts or ends, so that the work does not grow with the bytes."""
    whole = [at for at in footprints if not at.axes]
    bounds = np.array([(at.offset, at.offset + at.length) for at in whole], np.int64)
    runs = {at: at.starts()[:, None] + (0, at.length) for at in footprints if at.axes}
    cuts = np.sort(np.concatenate([ends.ravel() for ends in (bounds, *runs.values())]))
    cells: dict[Footprint, slice | NDArray[np.int64]] = {
        at: slice(*ends)
        for at, ends in zip(whole, np.searchsorted(cuts, bounds).tolist(), strict=True)
    }
    for at, ends in runs.items():
        first, last = np.searchsorted(cuts, ends).T
        counts = last - first
        cells[at] = np.repeat(last - np.cumsum(counts), counts) + np.arange(counts.sum())
    return len(cuts), cells
