"""int8 weights that are stored in four bits: each is a code from -8 to 7, times its block's factor.

A block is 32 neighbours along the last axis, and a factor is a small whole number. So finer scales
than a channel's cost no arithmetic in floats, and the layer is exactly an int8 one.
"""

import numpy as np

from npu_mlir.numerics.quantization import Array

BLOCK = 32
LEAST, MOST = -8, 7
LARGEST_FACTOR = 15


def block_count(depth: int) -> int:
    return -(-depth // BLOCK)


def in_blocks(values: Array) -> Array:
    """The last axis split into blocks, of which the last is filled up with zeros."""
    widths = [(0, 0)] * (values.ndim - 1) + [(0, -values.shape[-1] % BLOCK)]
    return np.pad(values, widths).reshape(*values.shape[:-1], -1, BLOCK)


def spread(factors: Array, depth: int) -> Array:
    """The factor of each weight."""
    return factors.repeat(BLOCK, -1)[..., :depth]


def factorize(weights: Array) -> tuple[Array, Array | None] | None:
    """The codes and the factors, or the codes alone if they need none. None if they don't fit."""
    if _are_codes(weights):
        return weights, None
    blocks = in_blocks(weights).astype(np.int16)
    factors = np.gcd.reduce(blocks, -1).clip(1)
    factors = np.where(blocks.max(-1) > MOST * factors, -factors, factors)
    codes = weights // spread(factors, weights.shape[-1])
    fits = _are_codes(codes) and factors.max() < 128
    return (codes.astype(np.int8), factors.astype(np.int8)) if fits else None


def pack(codes: Array) -> Array:
    """Two codes to a byte along the last axis, in two's complement and the first lowest."""
    even = np.pad(codes, [(0, 0)] * (codes.ndim - 1) + [(0, codes.shape[-1] % 2)])
    return np.asarray(even[..., ::2] & 15 | even[..., 1::2] << 4)


def unpack(packed: Array, depth: int) -> Array:
    codes = np.stack([packed << 4 >> 4, packed >> 4], -1)
    return codes.reshape(*packed.shape[:-1], -1)[..., :depth]


def fit_bytes(packed: Array, factors: Array) -> bool:
    """Whether each code times its factor is an int8. Only a large factor can fail that."""
    if not (is_large := np.abs(factors, dtype=np.int16) > LARGEST_FACTOR).any():
        return True
    blocks = in_blocks(unpack(packed, 2 * packed.shape[-1]))[is_large]
    weights = blocks.astype(np.int16) * factors[is_large][:, None]
    return bool((weights == weights.astype(np.int8)).all())


def _are_codes(values: Array) -> bool:
    return bool(values.min(initial=0) >= LEAST and values.max(initial=0) <= MOST)
