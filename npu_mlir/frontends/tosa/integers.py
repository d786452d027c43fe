"""TOSA's integer arithmetic in plain tf ops, which is exact for any graph, but slow."""

import numpy as np
from numpy.typing import ArrayLike

from npu_mlir.dialects import tf
from npu_mlir.frontends.tosa.call import Call, operator
from npu_mlir.frontends.tosa.deferred import Rescale
from npu_mlir.ir.types import I32, I64, Value, type_of
from npu_mlir.numerics.tosa import rounding_terms


def long(b: tf.Builder, value: Value) -> Value:
    return b(tf.Cast(value, I64))


def scaled(b: tf.Builder, x: Value, by: Rescale) -> Value:
    """`Rescale.apply`, in int64."""
    above, below = rounding_terms(by.shift, by.double_round)
    term = b.constant(above, I64)
    if (above != below).any():
        term = b(tf.SelectV2(b.with_constant(tf.Less, x, 0), b.constant(below, I64), term))
    total = b(tf.AddV2(b.with_constant(tf.Mul, x, by.multiplier), term))
    return b.with_constant(
        tf.AddV2, b.with_constant(tf.FloorDiv, total, 1 << by.shift), by.zero_point
    )


def saturated(b: tf.Builder, value: Value, dtype: np.dtype[np.integer]) -> Value:
    return b(tf.Cast(b.clamp(value, np.iinfo(dtype).min, np.iinfo(dtype).max), dtype))


def looked_up(b: tf.Builder, table: ArrayLike, stored: Value) -> Value:
    """An int32 for each int8."""
    positions = b.with_constant(tf.AddV2, b(tf.Cast(stored, I32)), 128)
    return b.gather(b.constant(table, I32), positions, 0)


def _unsigned(b: tf.Builder, value: Value) -> Value:
    return b.with_constant(tf.FloorMod, long(b, value), 1 << 8 * type_of(value).dtype.itemsize)


def _powers_of_two(call: Call) -> np.typing.NDArray[np.int64]:
    if call.dtype.kind != "i" or call.dtype == I64:
        raise ValueError(call.dtype)
    return np.asarray(1 << np.arange(8 * call.dtype.itemsize, dtype=I64))


@operator(2, "arithmetic_right_shift", "logical_left_shift", "logical_right_shift")
def _shift(call: Call) -> Value:
    b, x = call.b, call.plain(0)
    power = b.gather(b.constant(_powers_of_two(call)), b(tf.Cast(call.plain(1), I32)), 0)
    if call.name == "logical_left_shift":
        return b(tf.Cast(b(tf.Mul(long(b, x), power)), call.dtype))
    x = _unsigned(b, x) if call.name == "logical_right_shift" else long(b, x)
    if call.name == "arithmetic_right_shift" and call.field("round"):
        x = b(tf.AddV2(x, b.with_constant(tf.FloorDiv, power, 2)))
    return b(tf.Cast(b(tf.FloorDiv(x, power)), call.dtype))


@operator(1, "clz")
def _leading_zeros(call: Call) -> Value:
    b = call.b
    spread = b.expand_dims(_unsigned(b, call.plain(0)), [-1])
    is_below = b.with_constant(tf.Less, spread, _powers_of_two(call))
    return b.reduce(tf.Sum, b(tf.Cast(is_below, call.dtype)), [-1])


@operator(1, "bitwise_not")
def _complement(call: Call) -> Value:
    return call.b(tf.Sub(call.b.constant(-1, call.dtype), call.plain(0)))


@operator(2, "bitwise_and", "bitwise_or", "bitwise_xor")
def _bitwise(call: Call) -> Value:
    """Bit by bit, along one more axis."""
    b, powers = call.b, _powers_of_two(call)
    spread = (b.expand_dims(long(b, call.plain(index)), [-1]) for index in (0, 1))
    bits = [
        b.with_constant(tf.FloorMod, b.with_constant(tf.FloorDiv, x, powers), 2) for x in spread
    ]
    if call.name == "bitwise_xor":
        combined = b(tf.SquaredDifference(*bits))
    else:
        combined = b((tf.Minimum if call.name == "bitwise_and" else tf.Maximum)(*bits))
    total = b.reduce(tf.Sum, b.with_constant(tf.Mul, combined, powers), [-1])
    return b(tf.Cast(total, call.dtype))
