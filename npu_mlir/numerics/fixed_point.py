"""Fixed-point arithmetic with TFLite Micro's rounding, bit for bit as in npu_fixed.h.

Arrays are int64 throughout, so that no intermediate value wraps.
"""

import math
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from npu_mlir.numerics.quantization import Array, nearest

INT32_MIN, INT32_MAX = -(1 << 31), (1 << 31) - 1


class Factor(NamedTuple):
    """The real number multiplier * 2^(shift - 31)."""

    multiplier: int = 0
    shift: int = 0

    @classmethod
    def of(cls, real: float) -> Self:
        return cls(*map(int, split(real)))


class Alignment(NamedTuple):
    """How two integers are brought to one scale, and their sum to that of the result."""

    left_shift: int = 0
    lhs: Factor = Factor()
    rhs: Factor = Factor()
    output: Factor = Factor()

    @classmethod
    def of(cls, left_shift: int, lhs: float, rhs: float, output: float, power: int = 1) -> Self:
        """From the three scales. The sum is raised to `power` before its last rescale."""
        common = 2 * max(lhs, rhs)
        last = math.ldexp(common, -left_shift) ** power / output
        return cls(left_shift, Factor.of(lhs / common), Factor.of(rhs / common), Factor.of(last))


def split(real: ArrayLike) -> tuple[Array, Array]:
    """Multipliers and shifts for real factors. One too small to change any result becomes zero."""
    mantissa, shift = np.frexp(np.minimum(np.asarray(real, np.float64), 2.0**29))
    multiplier = np.floor(mantissa * (1 << 31) + 0.5).astype(np.int64)
    carried = multiplier >> 31
    multiplier, shift = multiplier >> carried, shift + carried
    kept = shift >= -31
    return np.asarray(multiplier * kept, np.int32), np.asarray(shift * kept, np.int8)


def saturate(x: ArrayLike) -> Array:
    return np.asarray(np.clip(np.asarray(x), INT32_MIN, INT32_MAX))


def high_product(a: ArrayLike, b: ArrayLike) -> Array:
    """a * b / 2^31, ties upward."""
    return np.asarray((np.multiply(a, b, dtype=np.int64) + (1 << 30)) >> 31)


def shift_right(x: Array, bits: ArrayLike) -> Array:
    """x / 2^bits, ties away from zero."""
    bits = np.asarray(bits, np.int64)
    return np.asarray(np.sign(x) * ((np.abs(x) + (1 << bits >> 1)) >> bits))


def divide(x: Array, divisor: ArrayLike) -> Array:
    """x / divisor, ties away from zero, for a positive divisor."""
    divisor = np.asarray(divisor, np.int64)
    return np.asarray(np.sign(x) * ((np.abs(x) + divisor // 2) // divisor))


def rescale(x: Array, multiplier: ArrayLike, shift: ArrayLike) -> Array:
    """The rescale of 32-bit values, which rounds twice."""
    shift = np.asarray(shift, np.int64)
    widened = saturate(x << np.maximum(shift, 0))
    return shift_right(high_product(widened, multiplier), np.maximum(-shift, 0))


def rescale_wide(x: Array, multiplier: ArrayLike, shift: ArrayLike) -> Array:
    """The rescale for sums of int16 values, which rounds once, with 15 bits of the multiplier."""
    short = (np.minimum(np.asarray(multiplier, np.int64), 0x7FFF0000) + (1 << 15)) >> 16
    bits = np.maximum(15 - np.asarray(shift, np.int64), 1)
    return saturate((x * short + (1 << (bits - 1))) >> bits)


def round_real(x: Array, ties_away: bool = False) -> Array:
    """The nearest, saturating far beyond any quantized type. NaN gives the least value."""
    return np.asarray(nearest(np.minimum(np.fmax(x, -(1 << 22)), 1 << 22), ties_away), np.int64)


def align(lhs: Array, rhs: Array, by: Alignment) -> tuple[Array, Array]:
    return rescale(lhs << by.left_shift, *by.lhs), rescale(rhs << by.left_shift, *by.rhs)
