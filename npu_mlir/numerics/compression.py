"""Weights of a few bits: each is a code for one of some levels, times its channel's scale."""

import numpy as np

from npu_mlir.numerics.quantization import Array

BITS = range(4, 9)

# The ratios tried, of the outermost level to a channel's largest weight: from a half to 2.4.
_REACHES = 2 ** (np.arange(-12, 16, dtype=np.float32) / 12)


def linear_levels(bits: int) -> Array:
    return np.arange(-(1 << bits - 1), 1 << bits - 1, dtype=np.float32)


def gaussian_levels(bits: int) -> Array:
    """Levels with about the least squared error on normal weights, one of which is zero.

    The best density of levels is the cube root of that of the data, so a normal of variance 3.
    """
    from statistics import NormalDist

    spread, half = NormalDist(0, 3**0.5), 1 << bits - 1
    sides = [(k, 2 * half + (1 if k < 0 else -1)) for k in range(-half, half)]
    return np.array([spread.inv_cdf(0.5 + k / count) for k, count in sides], np.float32)


def encode(filters: Array, levels: Array) -> tuple[Array, Array]:
    """The codes and, for each row, the scale that leave the least squared error.

    There is one more level below zero than above, so a scale's sign puts the largest weight there.
    """
    filters = filters.astype(np.float32)
    peaks = np.take_along_axis(filters, np.abs(filters).argmax(1)[:, None], 1)
    edges = (levels[1:] + levels[:-1]) / 2
    unit = np.where(np.abs(peaks) > 1e-30, peaks, 1) / levels[0]
    normalized = filters / unit

    def error(reach: Array) -> Array:
        rounded = levels[np.searchsorted(edges * reach, normalized)] * reach
        return np.asarray(np.square(rounded - normalized).sum(1))

    scales = unit * _REACHES[np.argmin([error(reach) for reach in _REACHES], 0), None]
    return np.searchsorted(edges, filters / scales).astype(np.uint8), scales[:, 0]


def packed_length(count: int, bits: int) -> int:
    return -(-count * bits // 8)


def pack_bits(codes: Array, bits: int) -> Array:
    """Each row as one stream of bits, the lowest first, filled up to a whole byte."""
    stream = np.unpackbits(codes[..., None], -1, bits, "little")
    return np.packbits(stream.reshape(len(codes), -1), -1, "little")


def unpack_bits(packed: Array, bits: int, count: int) -> Array:
    stream = np.unpackbits(packed, -1, count * bits, "little")
    return np.packbits(stream.reshape(len(packed), count, bits), -1, "little")[..., 0]
