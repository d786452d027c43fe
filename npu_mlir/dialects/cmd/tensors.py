"""The arithmetic of a kernel's operands: three axes with strides, counted in elements."""

import math
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from npu_mlir.runtime.parameters import TYPES, Tensor

BYTES = TYPES.index(np.dtype("uint8"))

Triple = tuple[int, int, int]


def table(size: int) -> Tensor:
    """Bytes whose meaning only the kernel knows."""
    return Tensor(BYTES, 1, 1, size, 0, 0, 1)


def shape(tensor: Tensor) -> Triple:
    return tensor[1:4]


def strides(tensor: Tensor) -> Triple:
    return tensor[4:7]


def with_strides(tensor: Tensor, strides: Sequence[int]) -> Tensor:
    return Tensor._make((*tensor[:4], *strides, *tensor[7:]))


def itemsize(tensor: Tensor) -> int:
    return int(TYPES[tensor.type].itemsize)


@lru_cache(4096)
def stored_shape(tensor: Tensor) -> Triple:
    """A broadcast axis holds one element, and a ring only its own rows."""
    pairs = zip(shape(tensor), strides(tensor), strict=True)
    rows, columns, channels = (length if stride else min(length, 1) for length, stride in pairs)
    return min(rows, tensor.ring or rows), columns, channels


@lru_cache(4096)
def nbytes(tensor: Tensor) -> int:
    return math.prod(stored_shape(tensor)) * itemsize(tensor)


@lru_cache(4096)
def extent(tensor: Tensor) -> tuple[int, int]:
    """Where its bytes start and end, counted from its first element. Strides may be negative."""
    if 0 in shape(tensor):
        return 0, 0
    moves = [(n - 1) * s for n, s in zip(stored_shape(tensor), strides(tensor), strict=True)]
    low, high = sum(min(move, 0) for move in moves), sum(max(move, 0) for move in moves)
    return low * itemsize(tensor), (high + 1) * itemsize(tensor)
