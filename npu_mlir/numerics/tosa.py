"""Arithmetic as the TOSA specification defines it."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from npu_mlir.numerics.quantization import Array


def rounding_terms(shift: ArrayLike, double_round: bool) -> tuple[Array, Array]:
    """What a rescale adds before its shift: to a value of zero or more, and to a negative one."""
    bits = np.asarray(shift, np.int64)
    half, nudge = 1 << (bits - 1), (double_round & (bits > 31)) * np.int64(1 << 30)
    return half + nudge, half - nudge


def apply_scale(x: Array, multiplier: ArrayLike, shift: ArrayLike, double_round: bool) -> Array:
    term = np.where(x >= 0, *rounding_terms(shift, double_round))
    product = np.multiply(x, multiplier, dtype=np.int64)
    return np.asarray((product + term) >> np.asarray(shift, np.int64))


def reciprocal_scale(count: Array) -> tuple[Array, Array]:
    """The multiplier and the shift by which an average pool divides."""
    bits = np.frexp(count - 1)[1].astype(np.int64)
    return (((1 << 30) + 1) << bits) // count, 30 + bits


class Stepping(NamedTuple):
    """Along one axis of a resize, output `i` lies at (i * denominator + offset) / numerator."""

    numerator: int
    denominator: int
    offset: int

    def size(self, length: int, border: int) -> int:
        return ((length - 1) * self.numerator - self.offset + border) // self.denominator + 1

    def border(self, length: int, size: int) -> int:
        return (size - 1) * self.denominator + self.offset - (length - 1) * self.numerator

    def taps(self, length: int, size: int, nearest: bool) -> tuple[Array, Array]:
        """Indices, and whole weights that sum to the numerator."""
        first, part = np.divmod(np.arange(size) * self.denominator + self.offset, self.numerator)
        if nearest:
            indices, weights = [first + (2 * part >= self.numerator)], [0 * part + self.numerator]
        else:
            indices, weights = [first, first + 1], [self.numerator - part, part]
        return np.clip(np.stack(indices, 1), 0, length - 1), np.stack(weights, 1)
