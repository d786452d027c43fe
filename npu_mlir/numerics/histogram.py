"""Streaming summaries of a tensor's values. They merge exactly, in any order."""

import math
from typing import Self

import numpy as np

from npu_mlir.numerics.quantization import Array

# A bin is the leading bits of a float32, so bins need no range to be known beforehand.
DROPPED_BITS = 14
MOST_COUNTED = 1 << 14  # of one tensor's values; the extremes look at them all


class Extremes:
    """The least and the largest value. A NaN stays."""

    def __init__(self) -> None:
        self.least, self.most = np.float32(math.inf), np.float32(-math.inf)

    def add(self, array: Array, sample: int) -> None:
        self.least = np.minimum(self.least, array.min())
        self.most = np.maximum(self.most, array.max())

    def settle(self) -> None:
        pass

    def merge(self, other: Self) -> None:
        self.least = np.minimum(self.least, other.least)
        self.most = np.maximum(self.most, other.most)


class Histogram(Extremes):
    """Counts in bins that are at most 0.2% of their value wide."""

    def __init__(self) -> None:
        super().__init__()
        self._keys, self._counts = np.empty(0, np.uint32), np.empty(0, np.int64)
        self._waiting: list[Array] = []

    def add(self, array: Array, sample: int) -> None:
        super().add(array, sample)
        values = array.reshape(-1)
        step = -(-len(values) // MOST_COUNTED)
        while math.gcd(step, len(values)) > 1:  # or it would keep to some of the channels
            step += 1
        counted = values[sample % step :: step].astype(np.float32)
        self._waiting.append(counted.view(np.uint32) >> DROPPED_BITS)

    def settle(self) -> None:
        if self._waiting:
            self._count(*np.unique(np.concatenate(self._waiting), return_counts=True))
            self._waiting = []

    def merge(self, other: Self) -> None:
        super().merge(other)
        self._count(other._keys, other._counts)

    def bins(self) -> tuple[Array, Array]:
        """The middles of the bins that hold anything, in rising order, and their counts."""
        middles = (self._keys << DROPPED_BITS | 1 << DROPPED_BITS - 1).view(np.float32)
        values = np.where(np.abs(middles) < np.finfo(np.float32).tiny, 0, middles)
        order = np.argsort(values, kind="stable")
        return values[order].clip(self.least, self.most).astype(np.float64), self._counts[order]

    def _count(self, keys: Array, counts: Array) -> None:
        self._keys, bins = np.unique(np.concatenate([self._keys, keys]), return_inverse=True)
        self._counts = np.bincount(bins, np.concatenate([self._counts, counts])).astype(np.int64)


class ChannelStatistics:
    """The extremes and the mean square at each index of the last axis."""

    def __init__(self, channels: int) -> None:
        # Below and above zero: how far the furthest sample reaches, and the next one.
        self._peaks, self._samples = np.zeros((2, 2, channels), np.float32), 0
        self._squares, self.count = np.zeros(channels), 0

    @property
    def extremes(self) -> tuple[Array, Array]:
        """The least and the largest value, or else zero."""
        return -self._peaks[0, 0], self._peaks[0, 1]

    @property
    def runners_up(self) -> tuple[Array, Array]:
        """The extremes as they would be without the sample that has set each."""
        return (-self._peaks[1, 0], self._peaks[1, 1]) if self._samples > 1 else self.extremes

    @property
    def mean_square(self) -> Array:
        return self._squares / self.count

    def add(self, array: Array, sample: int) -> None:
        channels = array.shape[-1]
        # numpy is slow along short rows, so several pixels make one row.
        rows = array.reshape(-1, channels * math.gcd(array.size // channels, 64))
        peaks = np.stack([-rows.min(0), rows.max(0)]).reshape(2, -1, channels).max(1)
        self._include(peaks[None], 1)
        self._squares += np.einsum("rc,rc->c", rows, rows).reshape(-1, channels).sum(0)
        self.count += array.size // channels

    def settle(self) -> None:
        pass

    def merge(self, other: Self) -> None:
        self._include(other._peaks, other._samples)
        self._squares += other._squares
        self.count += other.count

    def _include(self, peaks: Array, samples: int) -> None:
        first, second = self._peaks
        for peak in peaks:
            first, second = np.maximum(first, peak), np.maximum(second, np.minimum(first, peak))
        self._peaks, self._samples = np.stack([first, second]), self._samples + samples
