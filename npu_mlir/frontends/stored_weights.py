"""Weights that a file stores as integers, with scales that may vary along several axes."""

import math

import numpy as np

from npu_mlir.dialects import tf
from npu_mlir.ir.op import require
from npu_mlir.ir.types import F32, Value
from npu_mlir.numerics.quantization import Array, Quant

UNROUNDED = (
    "the file rounds its layers' inputs to 8 bits as it runs; here they stay floats, "
    "or take fixed scales from calibration data"
)
IN_BLOCKS = (
    "weights with a scale for each block are held as float32; "
    "weight_bits or calibration data makes them small again"
)


def by_channel(b: tf.Builder, steps: Array, scales: Array, zeros: Array) -> Value | None:
    """`(steps - zeros) * scales`, still as integers, if the scales vary by channel at most.

    `scales` and `zeros` broadcast. A channel may be given by several axes in a row.
    """
    shape = np.broadcast_shapes(scales.shape, zeros.shape, (1,) * steps.ndim)
    require(np.broadcast_shapes(shape, steps.shape) == steps.shape, "the scales do not fit")
    varying = [axis for axis, length in enumerate(shape) if length > 1] or [0]
    first, end = varying[0], varying[-1] + 1
    is_affine = zeros.dtype.kind in "iu" and np.all(np.isfinite(scales) & (scales > 0))
    if not is_affine or (end - first > 1 and end - first == steps.ndim):
        return None
    channels = (*shape[:first], *steps.shape[first:end], *shape[end:])
    if math.prod(shape) > 1:
        scales, zeros = np.broadcast_to(scales, channels), np.broadcast_to(zeros, channels)
    merged = steps.reshape(*steps.shape[:first], -1, *steps.shape[end:])
    stored = b.constant(merged, Quant.of(steps.dtype, scales, zeros, first))
    return b.reshape(b.dequantize(stored), steps.shape)


def as_floats(b: tf.Builder, steps: Array, scales: Array, zeros: Array) -> Value:
    with np.errstate(over="ignore", invalid="ignore"):
        return b.constant((steps.astype(F32) - zeros.astype(F32)) * scales, F32)
