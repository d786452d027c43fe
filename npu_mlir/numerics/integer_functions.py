"""Nonlinear functions on integers, bit for bit as the C kernels compute them."""

import math
from collections.abc import Callable

import numpy as np

from npu_mlir.numerics import fixed_point as fixed
from npu_mlir.numerics.fixed_point import INT32_MAX, Alignment, Factor, high_product, shift_right
from npu_mlir.numerics.functions import BINARY
from npu_mlir.numerics.quantization import Array, Quant

COMPARISONS = ("equal", "not_equal", "less", "less_equal", "greater", "greater_equal")
INTEGER_BINARY = ("add", "sub", "mul", "div", "max", "min", "squared_difference", "prelu")
NORMALIZED_BITS = 12
RESIZE_BITS = 10


def binary_alignment(function: str, lhs: Quant, rhs: Quant, output_scale: float) -> Alignment:
    wide = max(lhs.dtype.itemsize, rhs.dtype.itemsize) > 1
    product = Factor.of(lhs.scale * rhs.scale / output_scale)
    match function:
        case "mul":
            return Alignment(output=product)
        case "prelu":
            return Alignment(lhs=Factor.of(lhs.scale / output_scale), output=product)
        case "div":  # the quotient gets eight more bits than the result needs
            ratio = lhs.scale / rhs.scale / output_scale
            left_shift = min(max(math.ceil(math.log2(ratio)) + 8, 0), 44)
            return Alignment(left_shift, output=Factor.of(math.ldexp(ratio, -left_shift)))
        case "squared_difference":
            return Alignment.of(0 if wide else 7, lhs.scale, rhs.scale, output_scale, power=2)
    return Alignment.of(15 if wide else 20, lhs.scale, rhs.scale, output_scale)


def binary(function: str, lhs: Array, rhs: Array, by: Alignment) -> Array:
    """Of operands without their zero points, a result without its own."""
    if function == "prelu":
        return np.where(lhs < 0, fixed.rescale(lhs * rhs, *by.output), fixed.rescale(lhs, *by.lhs))
    if function == "div":
        dividend = np.where(rhs < 0, -lhs, lhs) << by.left_shift
        combined = fixed.saturate(fixed.divide(dividend, np.maximum(np.abs(rhs), 1)))
    else:
        combined = BINARY[function](
            *((lhs, rhs) if function == "mul" else fixed.align(lhs, rhs, by))
        )
    return combined if function in COMPARISONS else fixed.rescale(combined, *by.output)


def exp_of_negative(x: Array, integer_bits: int) -> Array:
    """gemmlowp's exponential of values up to zero, from Q(31 - integer_bits) to Q31."""
    fraction_bits = 31 - integer_bits
    quarter = 1 << (fraction_bits - 2)
    within_quarter = (x & (quarter - 1)) - quarter
    offset = (within_quarter << integer_bits) + (1 << 28)  # a Taylor series around -1/8
    square = high_product(offset, offset)
    higher = shift_right(high_product(square, square), 2) + high_product(square, offset)
    series = offset + shift_right(high_product(higher, round(2**31 / 3)) + square, 1)
    centre = round(2**31 * math.exp(-1 / 8))
    result = centre + high_product(centre, series)
    for exponent in range(-2, min(integer_bits, 5)):
        has_bit = (within_quarter - x) & (1 << (fraction_bits + exponent))
        factor = round(2**31 * math.exp(-(2.0**exponent)))
        result = np.where(has_bit, high_product(result, factor), result)
    return np.where(x == 0, INT32_MAX, result)


def one_over_one_plus(x: Array) -> Array:
    """1 / (1 + x) for x in [0, 1), both Q31, by three steps of Newton's method in Q29."""
    half = (x + (1 << 31)) // 2
    estimate = round(2**29 * 48 / 17) + high_product(half, round(2**29 * -32 / 17))
    for _ in range(3):
        estimate = estimate + 4 * high_product(estimate, (1 << 29) - high_product(half, estimate))
    return fixed.saturate(2 * estimate)


def softmax_table(source: Quant, beta: float) -> Array:
    """exp(-d steps) in Q31 for d below 256, and for int16 also for multiples of 256."""
    steps = np.arange(256)
    if source.dtype.itemsize > 1:
        powers = np.exp(-beta * source.scale * np.concatenate([steps, 256 * steps]))
        return np.asarray(np.rint(powers * INT32_MAX), np.int32)
    mantissa, shift = math.frexp(min(beta * source.scale * (1 << 26), INT32_MAX))
    multiplier = min(math.floor(mantissa * (1 << 31) + 0.5), INT32_MAX)
    reachable = steps <= math.ldexp(31 << 26, -shift)
    powers = exp_of_negative(fixed.rescale(-steps * reachable, multiplier, shift), 5)
    return np.asarray(powers * reachable, np.int32)


def softmax_type(bits: int) -> Quant:
    """The usual scale of the kernel's result."""
    return Quant.of("int8", 1 / 256, -128) if bits == 8 else Quant.of("int16", 1 / 32768)


SOFTMAX_TYPES = (softmax_type(8), softmax_type(16), Quant.of("int16", 1 / 65536, -32768))


def softmax(x: Array, axis: int, table: Array, output: Quant) -> Array:
    below = x.max(axis, keepdims=True) - x
    fine, coarse = (
        table[below & 255].astype(np.int64),
        np.take(table, 256 + (below >> 8), mode="clip"),
    )
    powers = np.where(below < 256, fine, high_product(fine, coarse))
    total = shift_right(powers, 12).sum(axis, keepdims=True)
    doublings = np.frexp(total)[1].astype(np.int64) - 20
    reciprocal = one_over_one_plus((total << 12 >> doublings) & INT32_MAX)
    bits = 31 + round(math.log2(output.scale))
    return shift_right(high_product(reciprocal, powers), doublings + bits)


def deviation_bits(source: Quant) -> int:
    """The fraction bits that widen a deviation from the mean to 20 bits."""
    return 20 - 8 * source.dtype.itemsize


def normalize_epsilon(source: Quant, epsilon: float) -> Factor:
    """Epsilon in squared widened steps, as multiplier << shift. It is never zero."""
    steps = round(min(max(epsilon * 4 ** deviation_bits(source) / source.scale**2, 1), 2**44))
    shift = max(steps.bit_length() - 30, 0)
    return Factor(steps >> shift, shift)


def normalize(x: Array, axis: int, bits: int, epsilon: Factor) -> Array:
    """Zero mean and unit variance, in Q12."""
    deviation = (x << bits) - fixed.divide(x.sum(axis, keepdims=True) << bits, x.shape[axis])
    variance = np.square(deviation).sum(axis, keepdims=True) // x.shape[axis]
    variance = (variance + (epsilon.multiplier << epsilon.shift)) << 16
    spread = np.frompyfunc(math.isqrt, 1, 1)(variance).astype(np.int64)
    return fixed.divide(deviation << (8 + NORMALIZED_BITS), spread)


def tabulate(function: Callable[[Array], Array], source: Quant, output: Quant) -> Array:
    """A table for `look_up`. One for int16 is the shortest that is about as good as any."""
    low, high = source.limits
    if source.dtype.itemsize == 1:
        return output.quantize(function(source.dequantize(np.arange(low, high + 1))))
    extra_bits = 16 - 8 * output.dtype.itemsize
    steps = function(source.dequantize(np.arange(low, high + 2))) / output.scale + output.zero_point
    steps = np.clip(np.nan_to_num(steps), *output.limits)
    for gap in range(8, 3, -1):
        table = np.asarray(np.rint(steps[:: 1 << gap] * (1 << extra_bits)), np.int16)
        error = (
            look_up(np.arange(low, high + 1, dtype=np.int16), table, output.dtype.itemsize)
            - steps[:-1]
        )
        if np.abs(error).max() <= (0.6 if extra_bits else 8):
            break
    return table


def table_gap(table_length: int) -> int:
    """Entries of an int16 table lie 2^gap inputs apart."""
    return 17 - (table_length - 1).bit_length()


def look_up(x: Array, table: Array, output_bytes: int) -> Array:
    """An entry for each 8-bit input; straight lines between the entries for int16."""
    position = x.astype(np.int64) - np.iinfo(x.dtype).min
    if x.itemsize == 1:
        return np.asarray(table[position])
    gap, entries = table_gap(len(table)), table.astype(np.int64)
    index, part, bits = position >> gap, position & ((1 << gap) - 1), gap + 16 - 8 * output_bytes
    line = (entries[index] << gap) + (entries[index + 1] - entries[index]) * part
    return np.asarray((line + (1 << bits >> 1)) >> bits)


def resize_weights(weights: Array) -> Array:
    """Q10 weights that still sum to one."""
    edges = np.rint(np.cumsum(weights, 1, np.float64) * (1 << RESIZE_BITS))
    return np.asarray(np.diff(edges, axis=1, prepend=0), np.int32)
