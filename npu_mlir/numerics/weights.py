"""Scales for weights."""

import numpy as np

from npu_mlir.numerics.quantization import Array, Quant

SMALLEST_SCALE = 1e-12


def weight_type(weights: Array, bias: Array | None = None, input: Quant | None = None) -> Quant:
    """Symmetric int8, with a scale for each index of the last axis."""
    rows = weights.reshape(-1, weights.shape[-1])
    scales = np.maximum(rows.max(0), -rows.min(0)) / 127
    element = Quant.of("int8", np.maximum(scales, SMALLEST_SCALE), 0, weights.ndim - 1)
    return element if bias is None or input is None else holding_bias(element, bias, input)


def holding_bias(weights: Quant, bias: Array, input: Quant) -> Quant:
    """A channel whose weights are tiny or zero gets coarser steps, until its bias fits the sums."""
    largest_bias = 2.0**29 if input.dtype.itemsize == 1 else 2.0**32
    needed = np.abs(bias) / (input.scale * largest_bias)
    if weights.axis is None:
        needed = needed.max()
    scales = np.maximum(weights.scales, needed)
    return weights.rescaled(scales, weights.zero_points, weights.axis)
