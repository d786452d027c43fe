"""Integer products, and the operators of models whose scales are found as they run."""

import math
from collections.abc import Callable
from functools import reduce

import numpy as np

from npu_mlir.dialects import quant, tf
from npu_mlir.frontends import stored_weights
from npu_mlir.frontends.onnx.call import Call, Table
from npu_mlir.frontends.onnx.operators import convolution, recurrent
from npu_mlir.ir.op import constant_value, require
from npu_mlir.ir.types import F32, I8, I32, U8, Value, shape_of, type_of
from npu_mlir.numerics.quantization import Quant

TABLE = Table()
_FLOAT_INPUT = "the input is not rounded"
_TERMS = (1 << 24) // 255**2  # of a sum of products of bytes that float32 is sure to hold


@TABLE.add("DynamicQuantizeLinear", limits="left out where it only serves layers with weights")
def quantize_dynamically(call: Call) -> list[Value]:
    b, axes = call.b, range(type_of(call[0]).rank)
    low = b.clamp(b.reduce(tf.Min, call[0], axes), high=0)
    span = b(tf.Sub(b.clamp(b.reduce(tf.Max, call[0], axes), low=0), low))
    is_flat, step = b.with_constant(tf.Equal, span, 0), b.with_constant(tf.RealDiv, span, 255)
    scale = b(tf.SelectV2(is_flat, b.constant(1, F32), step))

    def counted(value: Value) -> Value:
        return b(tf.Cast(b(tf.Round(b(tf.RealDiv(value, scale)))), I32))

    zero = b.clamp(counted(b(tf.Neg(low))), 0, 255)
    steps = b.clamp(b(tf.AddV2(counted(call[0]), zero)), 0, 255)
    return [b(tf.Cast(steps, U8)), scale, b(tf.Cast(zero, U8))]


@TABLE.add("MatMulInteger")
def integer_matmul(call: Call) -> Value:
    b, depth = call.b, shape_of(call[0])[-1]
    inner = -2 if type_of(call[1]).rank > 1 else 0

    def part(terms: slice) -> Value:
        lhs = _centred(b, b.slice(call[0], {-1: terms}), _by_row(b, call.optional(2)))
        return b.matmul(lhs, _centred(b, b.slice(call[1], {inner: terms}), call.optional(3)))

    require(shape_of(call[1])[inner] == depth, f"{type_of(call[1])} does not have {depth} rows")
    return _whole_sums(b, part, depth, _TERMS)


@TABLE.add("ConvInteger", limits=f"{convolution.AXES}; at most {_TERMS} taps")
def integer_convolution(call: Call) -> Value:
    b, (batch, _, *size), (_, depth, *kernel) = call.b, shape_of(call[0]), shape_of(call[1])
    fits = math.prod(kernel) <= _TERMS
    require(fits, f"a window of {kernel} is not supported; compile the float model")
    groups = b.reshape(call[0], (batch, call.get("group", 1), depth, *size))
    zero = call.optional(3) and b.reshape(call[3], (-1, 1, *[1] * len(kernel)))

    def part(terms: slice) -> Value:
        image = b.reshape(b.slice(groups, {2: terms}), (batch, -1, *size))
        filter = _centred(b, b.slice(call[1], {1: terms}), zero)
        return convolution.convolution(call.on(_centred(b, image, call.optional(2)), filter))

    return _whole_sums(b, part, depth, _TERMS // math.prod(kernel))


@TABLE.add("com.microsoft.DynamicQuantizeMatMul", limits=_FLOAT_INPUT)
def dynamic_matmul(call: Call) -> Value:
    call.surroundings.note_once(stored_weights.UNROUNDED)
    weights = _real(call.b, call[1], call[2], call.optional(3))
    return call.b.matmul(call[0], weights, call.optional(4))


@TABLE.add("com.microsoft.MatMulIntegerToFloat")
def matmul_to_float(call: Call) -> Value:
    b = call.b
    lhs = _real(b, call[0], _by_row(b, call[2]), _by_row(b, call.optional(4)))
    return b.matmul(lhs, _real(b, call[1], call[3], call.optional(5)), call.optional(6))


@TABLE.add("com.microsoft.DynamicQuantizeLSTM", limits=f"{_FLOAT_INPUT}; {recurrent.LIMITS}")
def dynamic_lstm(call: Call) -> list[Value]:
    call.surroundings.note_once(stored_weights.UNROUNDED)
    b, operands = call.b, call.optionals[:8]
    for index, scales in ((1, 8), (2, 10)):
        each = (b.reshape(call[i], (shape_of(call[index])[0], -1, 1)) for i in (scales, scales + 1))
        operands[index] = _real(b, b.swap_last(call[index]), *each)
    return recurrent.lstm(call.on(*operands))


def _by_row(b: tf.Builder, value: Value | None) -> Value | None:
    is_list = value is not None and type_of(value).rank == 1 < type_of(value).size
    return b.expand_dims(value, [1]) if value and is_list else value


def _whole_sums(b: tf.Builder, part: Callable[[slice], Value], depth: int, most: int) -> Value:
    """No kernel writes int32 sums, so they come as floats, in parts too short to be rounded."""
    parts = (part(slice(start, start + most)) for start in range(0, depth, most))
    return reduce(lambda x, y: b(tf.AddV2(x, y)), (b(tf.Cast(sums, I32)) for sums in parts))


def _centred(b: tf.Builder, steps: Value, zero: Value | None) -> Value:
    return _real(b, steps, None, zero)


def _real(b: tf.Builder, steps: Value, scale: Value | None, zero: Value | None) -> Value:
    """Bytes as the numbers that they stand for. Known scales leave them to the integer kernels."""
    dtype = type_of(steps).dtype
    require(dtype in (I8, U8), f"{type_of(steps)} is not supported; use int8 or uint8")
    scale, zero = scale or b.constant(1, F32), zero or b.constant(0, dtype)
    stored, scales, zeros = map(constant_value, (steps, scale, zero))
    if scales is not None and zeros is not None:
        if stored is not None and (weights := stored_weights.by_channel(b, stored, scales, zeros)):
            return weights
        if scales.size == zeros.size == 1 and np.isfinite(scales) and scales > 0:
            return b.dequantize(b(quant.StorageCast(steps, Quant.of(dtype, scales, zeros))))
    return b(tf.Mul(b(tf.Sub(b(tf.Cast(steps, F32)), b(tf.Cast(zero, F32)))), scale))
