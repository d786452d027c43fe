"""Means and second moments of the windows that a layer multiplies by its weights."""

import math
from collections.abc import Sequence
from typing import Self

import numpy as np

from npu_mlir.numerics.quantization import Array, Quant
from npu_mlir.numerics.window import Window


class Moments:
    """Sums of x and of x x^T, over at most `quota` windows x of each tensor added.

    The input channels fall into equal blocks, whose correlations with each other are left out: a
    block for each group, or several if it is wider than `widest`. Within a block, x is ordered as
    (row, column, channel). `split` puts a filter into that order, and `join` takes it back;
    with one group, they also take some of its output channels.
    Given the type that x is `rounded` to, the mean error of that rounding is kept too.
    """

    def __init__(
        self,
        filter_shape: Sequence[int],
        groups: int,
        window: Window | None,
        quota: int,
        widest: int | None = None,
        rounded: Quant | None = None,
    ) -> None:
        *kernel, depth, outputs = self._filter_shape = tuple(filter_shape)
        self._window, self._quota, taps = window, quota, math.prod(kernel)
        fitting = (
            n for n in range(1, depth) if depth % n == 0 and taps * depth <= n * (widest or 0)
        )
        parts = next(fitting, depth) if widest else 1
        self.groups = groups
        self._layout = (taps, parts, depth // parts, groups, outputs // groups)
        self._waiting: list[Array] = []
        self._rounded, self._errors = rounded, np.zeros((groups * parts, taps * depth // parts))
        self.count = 0
        self._sums = np.zeros(1)
        self._products = np.zeros(1, np.float32)

    @property
    def mean(self) -> Array:
        """(blocks, inputs)"""
        return np.asarray(self._sums / self.count)

    @property
    def second(self) -> Array:
        """The mean of x x^T, as (blocks, inputs, inputs)."""
        return self._products / np.float32(self.count)

    @property
    def power(self) -> Array:
        """The mean square of the input that each weight meets, broadcastable to the filter."""
        squares = np.einsum("bii->bi", self._products)[..., None] / np.float32(self.count)
        return self.join(squares).repeat(self._layout[-1] if self.groups > 1 else 1, -1)

    def split(self, filter: Array) -> Array:
        """(blocks, inputs, outputs of a group), with the blocks of a group next to each other."""
        taps, parts, depth, groups, _ = self._layout
        by_block = filter.reshape(taps, parts, depth, groups, -1).transpose(3, 1, 0, 2, 4)
        return by_block.reshape(groups * parts, taps * depth, -1)

    def join(self, blocks: Array) -> Array:
        taps, parts, depth, groups, _ = self._layout
        by_block = blocks.reshape(groups, parts, taps, depth, -1)
        return by_block.transpose(2, 1, 3, 0, 4).reshape(*self._filter_shape[:-1], -1)

    def mean_output(self, filter: Array) -> Array:
        """The mean of each output channel under this filter, without a bias."""
        return self._through(self.mean, filter)

    def mean_rounding_error(self, filter: Array) -> Array:
        """What rounding x adds to `mean_output`."""
        return self._through(self._errors / self.count, filter)

    def _through(self, inputs: Array, filter: Array) -> Array:
        parts = np.einsum("bi,bio->bo", inputs, self.split(filter))
        return np.asarray(parts.reshape(self.groups, -1, parts.shape[1]).sum(1).reshape(-1))

    def add(self, array: Array, sample: int) -> None:
        if self._window is None:
            windows = array.reshape(-1, array.shape[-1])
            positions: tuple[int, ...] = windows.shape[:1]
        else:
            windows = self._window.patches(array)
            positions = windows.shape[:3]
        chosen = np.arange(total := math.prod(positions))
        if total > self._quota:
            chosen = np.random.default_rng(sample).choice(total, self._quota, replace=False)
        self._waiting.append(windows[np.unravel_index(chosen, positions)])

    def settle(self) -> None:
        if not self._waiting:
            return
        rows = np.concatenate(self._waiting, dtype=np.float32)
        self._waiting = []
        self.count += len(rows)
        if self._rounded:
            scale = np.float32(self._rounded.scale)
            low, high = (limit - self._rounded.zero_point for limit in self._rounded.limits)
            errors = np.rint(rows / scale).clip(low, high) * scale - rows
            self._errors += self._by_block(errors.sum(0, np.float64)[None])[:, 0]
        self._sums = self._sums + self._by_block(rows.sum(0, np.float64)[None])[:, 0]
        blocks = self._by_block(rows)
        self._products = self._products + np.stack([block.T @ block for block in blocks])

    def _by_block(self, rows: Array) -> Array:
        """(blocks, rows, inputs)"""
        taps, parts, depth, groups, _ = self._layout
        by_block = rows.reshape(len(rows), taps, groups * parts, depth).transpose(2, 0, 1, 3)
        return np.ascontiguousarray(by_block).reshape(groups * parts, len(rows), -1)

    def merge(self, other: Self) -> None:
        self.count += other.count
        self._errors += other._errors
        self._sums = self._sums + other._sums
        self._products = self._products + other._products
