"""The chip's floats: the upper half of a float32."""

import numpy as np
from numpy.typing import ArrayLike

from npu_mlir.numerics.quantization import Array

LARGEST, _EXPONENT = 0x7F7F, 0x7F80
FLOAT32_MAX, _FLOAT32_BITS = float(np.finfo(np.float32).max), -1 << 29  # the latter of a double


def bits(reals: ArrayLike) -> Array:
    """A constant's: the nearest finite number, ties to even."""
    largest = values(LARGEST)
    return rounded(np.clip(reals, -largest, largest))


def rounded(reals: ArrayLike) -> Array:
    """A result's. What is too small becomes +0, and what is too large the largest of its sign."""
    whole = np.asarray(reals, np.float32).view(np.uint32).astype(np.int64)
    halves = (whole + 0x7FFF + (whole >> 16 & 1)) >> 16
    exponents = halves & _EXPONENT
    is_beyond = (exponents == _EXPONENT) | (whole >> 16 & _EXPONENT == _EXPONENT)
    return np.asarray(np.where(is_beyond, LARGEST, halves * (exponents > 0)), np.uint16)


def upper_half(reals: Array) -> Array:
    return np.asarray(np.asarray(reals, np.float32).view(np.uint32) >> 16, np.uint16)


def values(stored: ArrayLike) -> Array:
    return np.asarray(np.asarray(stored, np.uint32) << 16, np.uint32).view(np.float32)


def nearest(reals: ArrayLike) -> Array:
    return values(bits(reals))


def multiply(a: Array, b: Array) -> Array:
    """Within an instruction, numbers have the bits of a float32, and round toward zero."""
    product = np.multiply(a, b, dtype=np.float64)
    return _unless_beyond(product * (np.abs(product) >= np.finfo(np.float32).tiny))


def add(a: Array, b: Array) -> Array:
    """As `multiply`. A term too small for a double to notice still pulls the sum down a step."""
    total = np.add(a, b, dtype=np.float64)
    larger_part = total - a
    lost = (a - (total - larger_part)) + (b - larger_part)
    cut = (total.view(np.int64) - (lost * total < 0)) & _FLOAT32_BITS
    return _unless_beyond(cut.view(np.float64))


def _unless_beyond(reals: Array) -> Array:
    """An overflow stays one, whatever is added. NaN stands for it until the result is rounded."""
    return np.where(np.abs(reals) < FLOAT32_MAX, reals, np.nan)
