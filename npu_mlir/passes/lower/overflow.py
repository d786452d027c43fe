"""Proves that the 32-bit arithmetic of an integer kernel cannot wrap around."""

import math
from collections.abc import Sequence

import numpy as np

from npu_mlir.dialects import npu
from npu_mlir.dialects.npu.compute import quant_of
from npu_mlir.ir.op import constant_value
from npu_mlir.ir.types import I16, Value, shape_of
from npu_mlir.numerics.fixed_point import INT32_MAX


def is_centred(value: Value) -> bool:
    """Whether its steps fit sixteen bits, as the kernels' products need."""
    return quant_of(value).dtype != I16 or not quant_of(value).zero_point


def could_wrap(op: npu.Compute, operands: Sequence[Value]) -> bool:
    """Whether some input takes the op's sums past 32 bits, if it reads these quantized operands."""
    if quant_of(operands[0]).dtype == I16:
        return False
    if isinstance(op, npu.Conv):
        return _largest_sum(op, *operands) > INT32_MAX
    if isinstance(op, npu.Matmul) and quant_of(operands[1]).dtype != I16:
        return shape_of(op.lhs)[-1] * math.prod(map(_largest_step, operands)) > INT32_MAX
    if isinstance(op, npu.Reduce) and op.function in ("sum", "mean"):
        return op.extents[1] * _largest_step(operands[0]) > INT32_MAX
    return False


def _largest_sum(op: npu.Conv, input: Value, weights: Value, bias: Value) -> int:
    """Known weights give a closer bound, which is worked out only if the plain one fails."""
    offsets, stored = constant_value(bias), constant_value(weights)
    assert offsets is not None
    offsets = offsets.astype(np.int64)
    products = math.prod(op.filter_shape[:3]) * _largest_step(input) * _largest_step(weights)
    if (plain := products + int(np.abs(offsets).max())) <= INT32_MAX or stored is None:
        return plain
    steps = op.as_filter(stored).astype(np.int16) - np.array(quant_of(weights).zero_points, I16)
    rising, falling = (side(steps, 0).sum((0, 1, 2), np.int64) for side in (np.maximum, np.minimum))
    low, high = (limit - quant_of(input).zero_point for limit in quant_of(input).limits)
    extremes = offsets + np.array([rising * high + falling * low, rising * low + falling * high])
    return int(np.abs(extremes).max())


def _largest_step(value: Value) -> int:
    element = quant_of(value)
    low, high = element.limits
    return max(high - min(element.zero_points), max(element.zero_points) - low)
