"""The values that a layer's weights may be rounded to, in each form in which they can be stored."""

import math
from collections.abc import Iterable
from typing import Literal, NamedTuple

import numpy as np

from npu_mlir.numerics import int4, sparsity
from npu_mlir.numerics.blocks import column_blocks
from npu_mlir.numerics.quantization import Array, Quant
from npu_mlir.numerics.weights import SMALLEST_SCALE, weight_type

Form = Literal["int8", "sparse", "int4-blocks", "int4"]

# How much of the largest weight a scale covers. Four bits do better to clip a few.
CHANNEL_SHARES = np.linspace(1.1, 0.4, 15)
FACTOR_OFFSETS = (1, 0, -1, -2, -3)


class Grid(NamedTuple):
    """A weight is its channel's scale, times its own factor, times a code from `least` to `most`.

    `factors` has the filter's shape. One of zero prunes its weight.
    """

    scales: Array
    least: int = -127
    most: int = 127
    factors: Array | None = None

    @property
    def is_int8(self) -> bool:
        return self.most > int4.MOST

    def element(self, rank: int) -> Quant:
        return Quant.of("int8", self.scales, 0, rank - 1)

    def part(self, channels: slice) -> "Grid":
        factors = None if self.factors is None else self.factors[..., channels]
        return self._replace(scales=self.scales[channels], factors=factors)

    def snap(self, steps: Array, factors: Array | None) -> Array:
        """The nearest allowed values, all in units of the scales."""
        if factors is None:
            return np.asarray(np.rint(steps).clip(self.least, self.most))
        codes = np.rint(steps / np.where(factors, factors, 1))
        return np.asarray(codes.clip(self.least, self.most) * factors)

    def nearest(self, filter: Array) -> Array:
        """The int8 steps."""
        if self.factors is None and self.is_int8:
            return self.element(filter.ndim).quantize(filter)
        steps = np.empty(filter.shape, np.int8)
        for channels in column_blocks(filter.shape):
            own = self.part(channels)
            steps[..., channels] = own.snap(filter[..., channels] / own.scales, own.factors)
        return steps


def stored_bytes(shape: tuple[int, ...], form: Form) -> int:
    """Of a filter, whose input channels are the last axis but one."""
    rows, depth = math.prod(shape) // shape[-2], shape[-2]
    each = {
        "int8": depth,
        "sparse": 2.5 * sparsity.group_count(depth),
        "int4-blocks": (depth + 1) // 2 + int4.block_count(depth),
        "int4": (depth + 1) // 2,
    }
    return math.ceil(rows * each[form])


def grid_for(filter: Array, form: Form, importance: Array | None = None) -> Grid:
    """With the least squared error, in which each weight counts by its `importance`."""
    if form == "int8":
        return Grid(np.array(weight_type(filter).scales, np.float32))
    fit = {"sparse": _sparse, "int4-blocks": _in_blocks, "int4": _by_channel}[form]
    counts = np.broadcast_to(np.float32(1) if importance is None else importance, filter.shape)
    parts = [
        fit(*(np.ascontiguousarray(a[..., part].swapaxes(-1, -2)) for a in (filter, counts)))
        for part in column_blocks(filter.shape)
    ]
    factors = [part.factors.swapaxes(-1, -2) for part in parts if part.factors is not None]
    return parts[0]._replace(
        scales=np.concatenate([part.scales for part in parts]),
        factors=np.concatenate(factors, -1) if factors else None,
    )


def pair_excess(steps: Array) -> Array:
    """For each output channel, how many times over vpmaddubsw could fill its int16 at worst.

    It adds the products of two neighbouring inputs, each at most 255. A depthwise filter has none.
    """
    pairs = steps[..., : steps.shape[-2] // 2 * 2, :].reshape(-1, 2, steps.shape[-1])
    return np.asarray(np.abs(pairs.sum(1, np.int16)).max(0, initial=0) / 128)


# These take (taps, outputs, inputs), and give factors in that shape.


def _sparse(weights: Array, importance: Array) -> Grid:
    ranks = sparsity.in_groups(weights * weights * importance, -1).argsort().argsort()
    kept = (ranks >= 2).reshape(*weights.shape[:-1], -1)[..., : weights.shape[-1]]
    return Grid(_peaks(weights) / 127, factors=kept.astype(np.int8))


def _by_channel(weights: Array, importance: Array) -> Grid:
    def error(scales: Array) -> Array:
        each = _squared_errors(weights, scales[:, None]) * importance
        return np.asarray(each.sum(-1).reshape(-1, len(scales)).sum(0))

    whole = _peaks(weights) / int4.MOST
    tried = [whole * np.float32(share) for share in CHANNEL_SHARES]
    return Grid(_best(tried, map(error, tried)), int4.LEAST, int4.MOST)


def _in_blocks(weights: Array, importance: Array) -> Grid:
    """A block's largest weight gets the code -8, for which the factor may be negative."""
    scales = _peaks(weights) / (-int4.LEAST * int4.LARGEST_FACTOR)
    blocks, counts = int4.in_blocks(weights / scales[:, None]), int4.in_blocks(importance)
    high, low = blocks.max(-1), blocks.min(-1)
    signs, usual = np.where(high > -low, -1, 1), np.rint(np.maximum(high, -low) / -int4.LEAST)
    sizes = [(usual + offset).clip(1, int4.LARGEST_FACTOR) for offset in FACTOR_OFFSETS]
    tried = [(size * signs).astype(np.float32) for size in sizes]
    errors = ((_squared_errors(blocks, each[..., None]) * counts).sum(-1) for each in tried)
    factors = int4.spread(_best(tried, errors).astype(np.int8), weights.shape[-1])
    return Grid(scales, int4.LEAST, int4.MOST, factors)


def _peaks(weights: Array) -> Array:
    rows = np.abs(weights).max(-1).reshape(-1, weights.shape[-2])
    return np.asarray(rows.max(0).clip(127 * SMALLEST_SCALE))


def _squared_errors(weights: Array, steps: Array) -> Array:
    codes = np.rint(weights / steps).clip(int4.LEAST, int4.MOST)
    return np.asarray(np.square(codes * steps - weights))


def _best(tried: list[Array], errors: Iterable[Array]) -> Array:
    return np.asarray(np.take_along_axis(np.stack(tried), np.argmin(list(errors), 0)[None], 0)[0])
