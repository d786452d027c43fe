"""Keeps int8 scales where the fixed-point kernels of every runtime can follow them.

A result whose range is empty, or tiny beside its operands', would need a huge multiplier. TFLite's
kernels then overflow or abort, TOSA's RESCALE is undefined, and XNNPACK refuses the graph.
"""

import math
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from npu_mlir.dialects import quant, tf
from npu_mlir.ir.op import TensorOp
from npu_mlir.ir.types import I8, Value, shape_of, type_of
from npu_mlir.numerics.blocks import by_columns
from npu_mlir.numerics.quantization import Array, Quant

# XNNPACK takes multipliers below 256. Steps finer than those of the sums would add nothing anyway.
LARGEST_MULTIPLIER = 2.0**7
# TOSA leaves 29 bits for a rescaled value, before it saturates.
LARGEST_RESULT = 2.0**28
# LiteRT's vector ADD and SUB cut their result to 16 bits, before it saturates.
ADD_GAIN = 127.0
# Operands that were widened to meet at one scale can only be scaled down from there.
ALIGNED_GAIN, SQUARE_GAIN = 2.0**18, 2.0**11
# TFLite's softmax, sigmoid and tanh can only scale their input up, to Q26 or Q27.
FINEST_EXPONENT = 2.0**-24

Types = Mapping[Value, Quant]


def writable(element: Quant, value: Value, held: Types) -> Quant:
    """`element`, or a coarser type if the op that computes `value` needs one."""
    return _at_least(element, _finest_scale(value, held))


def readable(element: Quant, op: TensorOp) -> Quant:
    """`element`, or a coarser type if the op needs one for its operand."""
    is_exponential = isinstance(op, tf.Softmax | tf.Sigmoid | tf.Tanh)
    return _at_least(element, FINEST_EXPONENT) if is_exponential else element


def bounded_bias(bias: Array, weights: Array, input: Quant, output: Quant) -> Array:
    """A bias that saturates its channel whatever the input is, cut to one that still does."""
    bound = 2 * _largest_products(weights, input) + 2**8 * _span(output)
    return np.asarray(np.clip(bias, -bound, bound), bias.dtype)


def _at_least(element: Quant, scale: float) -> Quant:
    if element.dtype != I8 or scale <= element.scale:
        return element
    return replace(element, scales=(float(np.float32(scale)),))


def _finest_scale(value: Value, held: Types) -> float:
    if value in held:
        return _span(held[value]) / LARGEST_RESULT
    if not isinstance(op := value.owner, TensorOp):
        return 0
    if op.keeps_values or isinstance(op, tf.Clamp):
        return max((_finest_scale(operand, held) for operand in op.data_operands), default=0)
    types = [held[operand] for operand in op.data_operands if operand in held]
    return _finest_result(op, types) if types else 0


def _finest_result(op: TensorOp, types: list[Quant]) -> float:
    steps, spans = [type.scale for type in types], [_span(type) for type in types]
    match op:
        case tf.Linear(filter=filter) if isinstance(cast := filter.owner, quant.DCast):
            weights, bias = quant.real_constant(filter), quant.real_constant(op.bias)
            if weights is None:
                return 0
            largest = _largest_products(weights, types[0]) + (0 if bias is None else np.abs(bias))
            return _for_sums(steps[0] * max(cast.quant.scales), float(largest.max()))
        case tf.BatchMatMulV2() if len(types) == 2:
            return _for_sums(math.prod(steps), math.prod(spans) * shape_of(op.lhs)[-1])
        case tf.Mul() if len(types) == 2:
            return _for_sums(math.prod(steps), math.prod(spans))
        case tf.PRelu() if len(types) == 2:
            return max(spans[0], math.prod(spans)) / LARGEST_RESULT
        case tf.Sum():
            return _for_sums(steps[0], spans[0] * type_of(op.input).size / op.type.size)
        case tf.AddV2() | tf.Sub():
            return sum(steps) / ADD_GAIN
        case tf.Maximum() | tf.Minimum():
            return max(steps) / ALIGNED_GAIN
        case tf.SquaredDifference():
            return max(steps) ** 2 / SQUARE_GAIN
        case tf.Mean() | tf.LeakyRelu() | tf.Abs():
            return spans[0] / LARGEST_RESULT
    return 0  # a table, which holds any scale


def _for_sums(step: float, largest: float) -> float:
    return max(step / LARGEST_MULTIPLIER, largest / LARGEST_RESULT)


def _largest_products(weights: Array, input: Quant) -> Array:
    """For each output channel, the most that its products can sum to."""
    rows = weights.reshape(-1, weights.shape[-1])
    sums = by_columns(lambda part: np.abs(part).sum(0, np.float64), rows)
    return np.asarray(sums * _span(input))


def _span(element: Quant) -> float:
    low, high = element.limits
    return (high - low) * max(element.scales)
