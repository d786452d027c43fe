"""2:4 sparsity: of every four neighbours along the last axis, at most two are not zero.

A group is stored as two values and four bits: the position of the first value, then that of the
second less one. A last group that is short counts as filled up with zeros.
"""

import math

import numpy as np

from npu_mlir.numerics.compression import pack_bits, unpack_bits
from npu_mlir.numerics.quantization import Array


def group_count(depth: int) -> int:
    return -(-depth // 4)


def in_groups(values: Array, fill: float = 0) -> Array:
    """The last axis split into groups of four."""
    widths = [(0, 0)] * (values.ndim - 1) + [(0, -values.shape[-1] % 4)]
    return np.pad(values, widths, constant_values=fill).reshape(*values.shape[:-1], -1, 4)


def is_2of4(weights: Array, zero: int = 0) -> bool:
    return bool(np.all(in_groups(weights != zero).sum(-1) <= 2))


def pack(weights: Array, zero: int = 0) -> tuple[Array, Array]:
    """The values, along the last axis, and a row of index bytes for each output channel."""
    groups = in_groups(weights, zero)
    positions = np.sort(np.argsort(groups == zero, kind="stable")[..., :2]).astype(np.uint8)
    values = np.take_along_axis(groups, positions, -1).reshape(*weights.shape[:-1], -1)
    indices = positions - np.array([0, 1], np.uint8)
    return values, pack_bits(indices.reshape(len(weights), -1), 2)


def unpack(values: Array, indices: Array, depth: int, zero: int = 0) -> Array:
    fields = unpack_bits(indices, 2, math.prod(values.shape[1:])).reshape(values.shape)
    slots = np.arange(values.shape[-1])
    positions = np.minimum(slots // 2 * 4 + slots % 2 + fields, depth - 1)
    weights = np.full((*values.shape[:-1], depth), zero, values.dtype)
    for slot in (1, 0):  # in a group of one, both values name the same place, and the first counts
        np.put_along_axis(weights, positions[..., slot::2], values[..., slot::2], -1)
    return weights
