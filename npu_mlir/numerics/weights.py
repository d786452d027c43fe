"""Scales for weights."""

import numpy as np

from npu_mlir.numerics.quantization import Array, Quant

SMALLEST_SCALE = 1e-12


def weight_type(weights: Array, bias: Array | None, input: Quant) -> Quant:
    """Symmetric int8, with a scale for each index of the last axis.

    A channel whose weights are tiny or zero gets coarser steps, until its bias fits the sums.
    """
    scales = np.abs(weights).reshape(-1, weights.shape[-1]).max(0) / 127
    if bias is not None:
        largest_bias = 2.0**29 if input.dtype.itemsize == 1 else 2.0**32
        scales = np.maximum(scales, np.abs(bias) / (input.scale * largest_bias))
    return Quant.of("int8", np.maximum(scales, SMALLEST_SCALE), 0, weights.ndim - 1)
