"""Our rescales saturate, but those of TFLite and TOSA overflow. This finds the ones that could."""

import math

import numpy as np
from numpy.typing import ArrayLike

from npu_mlir.dialects import npu
from npu_mlir.dialects.npu.compute import alignment_of, factor_of
from npu_mlir.ir.op import TensorOp, constant_value
from npu_mlir.ir.types import BOOL, Value, shape_of, type_of
from npu_mlir.numerics.integer_functions import COMPARISONS
from npu_mlir.numerics.quantization import Array

TFLITE_BITS, TOSA_BITS = 31, 30


def largest_shifted(op: TensorOp) -> float:
    """The largest magnitude that any input gives a value, once its rescale has shifted it."""
    match op:
        case npu.Conv() if op.multiplier is not None and op.shift is not None:
            return float(np.ldexp(_largest_sums(op), safe_shifts(op.multiplier, op.shift)).max())
        case npu.Matmul(factor=(_, bits)):
            return math.ldexp(shape_of(op.lhs)[-1] * _steps(op.lhs) * _steps(op.rhs), bits)
        case npu.Reduce(factor=(_, bits)):
            return math.ldexp(op.extents[1] * _steps(op.input), bits)
        case npu.Pool(factor=(_, bits)):
            return math.ldexp(256 * _steps(op.input), bits)
        case npu.Convert() if op.factor:
            return math.ldexp(_steps(op.input), factor_of(op.factor).shift)
        case npu.Binary() if op.alignment and op.function not in (*COMPARISONS, "div"):
            return _largest_combined(op)
    return 0


def largest_pooled(op: npu.Pool) -> float:
    """Of a mean that rescales: its sum with eight more bits, and what rounds its division."""
    return math.prod(op.ksize) * (256 * _steps(op.input) + 1)


def safe_shifts(multiplier: ArrayLike, shift: ArrayLike) -> Array:
    """A multiplier of zero gives zero with any shift, so it takes the one that allows any value."""
    return np.where(np.ravel(multiplier), np.ravel(shift), -31)


def _largest_sums(op: npu.Conv) -> Array:
    weights, bias = constant_value(op.weights), constant_value(op.bias)
    if weights is None:
        gains = np.array(math.prod(op.filter_shape[:3]) * _steps(op.weights))
    else:
        gains = np.abs(op.as_filter(weights).astype(np.int16) - op.weight_zero_point).sum((0, 1, 2))
    return np.asarray(gains * _steps(op.input) + np.abs(0 if bias is None else bias.astype(float)))


def _largest_combined(op: npu.Binary) -> float:
    by, lhs, rhs = alignment_of(op.alignment), _steps(op.lhs), _steps(op.rhs)
    if op.function in ("mul", "prelu"):
        return max(math.ldexp(lhs * rhs, by.output.shift), math.ldexp(lhs, by.lhs.shift))
    aligned = math.ldexp(lhs + rhs, by.left_shift - 1)
    return math.ldexp(aligned ** (2 if op.function == "squared_difference" else 1), by.output.shift)


def _steps(value: Value) -> float:
    """How far its stored integers can lie from their zero point."""
    if (type := type_of(value)).dtype == BOOL:
        return 1
    limits, zero = np.iinfo(type.dtype), type.quant.zero_points[0] if type.quant else 0
    return float(max(limits.max - zero, zero - limits.min))
