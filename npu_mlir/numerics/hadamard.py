"""The fast Walsh-Hadamard transform, which spreads a large element over all of its block."""

import numpy as np

from npu_mlir.numerics.quantization import Array

LARGEST_BLOCK = 128


def block_for(length: int) -> int:
    """The largest power of two that divides the length, within the limit."""
    return min(length & -length, LARGEST_BLOCK)


def matrix(block: int) -> Array:
    """Sylvester's, by which `transform` multiplies."""
    return transform(np.eye(block, dtype=np.float32), block)


def transform(values: Array, block: int) -> Array:
    """Of each block along the last axis, unscaled, with the kernels' order of sums."""
    lanes = values.reshape(-1, block).T.copy()  # so that numpy's loops are long
    for stride in (1 << power for power in range(block.bit_length() - 1)):
        first, second = np.moveaxis(lanes.reshape(-1, 2, stride * lanes.shape[1]), 1, 0)
        first[:], second[:] = first + second, first - second
    return np.ascontiguousarray(lanes.T).reshape(values.shape)
