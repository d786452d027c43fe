"""Scales as Ascend deploy graphs hold them.

A graph has the reciprocal of an input's scale, and the product of that scale and the weights'.
Both are float32, so reading them back may move a scale by its last bit; a second time never does.
"""

import numpy as np
from numpy.typing import ArrayLike

from npu_mlir.numerics.quantization import Array, Quant

_SMALLEST_SCALE = np.finfo(np.float32).eps


def reciprocal(scale: float) -> float:
    return float(np.float32(1) / np.float32(scale))


def sum_scales(input: float, weights: ArrayLike) -> Array:
    """The steps in which a layer's sums and its bias count."""
    return np.asarray(np.float32(input) * np.asarray(weights, np.float32))


def weight_type(input: float, sums: Array, rank: int) -> Quant:
    return Quant.of("int8", sums / np.float32(input), 0, rank - 1)


def min_max_scales(weights: Array, channel_wise: bool) -> Array:
    """AMCT's ARQ. A channel of zeros gets steps of one."""
    columns = weights.reshape(-1, weights.shape[-1] if channel_wise else 1)
    scales = np.maximum(columns.max(0) / 127, columns.min(0) / -128)
    return np.where(scales < _SMALLEST_SCALE, 1, scales).astype(np.float32)


def to_words(scales: Array) -> Array:
    """The operand of AscendDequant: each float32 in the low half of a 64-bit word."""
    return scales.astype(np.float32).view(np.uint32).astype(np.uint64)


def from_words(words: Array) -> Array:
    return words.astype(np.uint32).view(np.float32)
