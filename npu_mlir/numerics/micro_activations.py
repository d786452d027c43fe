"""Activations as TFLite Micro computes them in fixed point, which is not always the nearest value.

For 8-bit inputs these only fill a table. The int16 sigmoid and tanh have a kernel of their own.
"""

import math
from collections.abc import Callable
from functools import cache

import numpy as np

from npu_mlir.numerics import fixed_point as fixed
from npu_mlir.numerics.fixed_point import INT32_MAX, Alignment, Factor, shift_right
from npu_mlir.numerics.integer_functions import binary, exp_of_negative, one_over_one_plus
from npu_mlir.numerics.quantization import Array, Quant

Q15 = Quant.of("int16", 2**-15)
KNOTS_PER_UNIT = 24


def micro_table(function: str, parameter: float, source: Quant, output: Quant) -> Array | None:
    """The result for every int8 input, or None where TFLite Micro has no rule for these types."""
    if function not in _RULES or not source.dtype == output.dtype == np.int8:
        return None
    steps = _RULES[function](np.arange(-128, 128) - source.zero_point, source, output, parameter)
    return None if steps is None else np.clip(steps + output.zero_point, -128, 127).astype(np.int8)


def _ratio(numerator: float, output: Quant) -> Factor:
    return Factor.of(float(np.float32(numerator) / np.float32(output.scale)))


def slopes(alpha: float, source: Quant, output: Quant) -> Alignment:
    """A leaky ReLU, as a PReLU whose slope is the sign of `alpha`."""
    ratio = source.scale / output.scale
    return Alignment(lhs=Factor.of(ratio), output=Factor.of(ratio * abs(alpha)))


def _leaky_relu(x: Array, source: Quant, output: Quant, alpha: float) -> Array:
    return binary("prelu", x, np.array(np.sign(alpha), np.int64), slopes(alpha, source, output))


def _rsqrt(x: Array, source: Quant, output: Quant, _: float) -> Array:
    roots = np.rint((1 << 20) / np.sqrt(np.maximum(x, 1))).astype(np.int64)
    factor = Factor.of(float(1 / (np.sqrt(np.float32(source.scale)) * np.float32(output.scale))))
    return np.where(x > 0, fixed.rescale(roots, factor.multiplier, factor.shift - 20), 255)


def _hard_swish(x: Array, source: Quant, output: Quant, _: float) -> Array | None:
    """In 16 bits: the input at the output's scale, times a ramp from 0 at -3 to 1 at 3."""

    def times(values: Array, factor: Factor) -> Array:
        short = min((factor.multiplier + (1 << 15)) >> 16, 32767)
        return np.asarray((values * short + (1 << 14)) >> 15)

    def doubled(values: Array, count: int) -> Array:
        return np.asarray(np.clip(values << count, -32768, 32767))

    to_output = _ratio(source.scale / 128, output)
    to_ramp = _ratio(source.scale / 128, Quant.of("int16", 3 / 32768))
    if to_output.shift > 0:
        return None
    if to_ramp.shift > 0:
        ramp = doubled(times(doubled(x * 128, to_ramp.shift - 1), to_ramp), 1)
    else:
        ramp = shift_right(times(x * 128, to_ramp), -to_ramp.shift)
    product = ((ramp + (1 << 15)) >> 1) * times(x * 128, to_output)
    return shift_right(np.sign(product) * (np.abs(product) >> 15), -to_output.shift)


def _sigmoid_of_magnitude(x: Array, source: Quant, doublings: int) -> Array:
    """sigmoid(|x| * 2^doublings) in Q31. Inputs too large for four integer bits give one."""
    factor = Factor.of(source.scale * (1 << 27))
    inside = np.abs(x) < math.floor(math.ldexp(15 << 27, -factor.shift))
    negative = -np.abs(fixed.rescale(x * inside, *factor))
    return np.where(inside, one_over_one_plus(exp_of_negative(negative, 4 + doublings)), INT32_MAX)


def _sigmoid(x: Array, source: Quant, output: Quant, _: float) -> Array | None:
    if output != Quant.of("int8", 1 / 256, -128):
        return None
    upper = _sigmoid_of_magnitude(x, source, 0)
    return shift_right(np.select([x > 0, x < 0], [upper, INT32_MAX - upper], 1 << 30), 23)


def _tanh(x: Array, source: Quant, output: Quant, _: float) -> Array | None:
    if output != Quant.of("int8", 1 / 128):
        return None
    return np.asarray(np.sign(x) * shift_right(_sigmoid_of_magnitude(x, source, 1) - (1 << 30), 23))


_RULES: dict[str, Callable[[Array, Quant, Quant, float], Array | None]] = {
    "abs": lambda x, source, output, _: _leaky_relu(x, source, output, -1),
    "hard_swish": _hard_swish,
    "leaky_relu": _leaky_relu,
    "rsqrt": _rsqrt,
    "sigmoid": _sigmoid,
    "tanh": _tanh,
}


@cache
def sigmoid_knots() -> Array:
    """2^16 * (sigmoid - 1/2) at 256 points, each raised by half of what its chord falls short."""

    def curve(offset: float) -> Array:
        return np.asarray(32768 * np.tanh((np.arange(256) + offset) / KNOTS_PER_UNIT / 2))

    shortfall = curve(0.5) - (curve(0) + curve(1)) / 2
    return np.append(np.rint(curve(0) + shortfall / 2)[:-1], 32767).astype(np.int16)


def knot_factor(source: Quant) -> Factor | None:
    """Takes int16 steps to 512ths of the gap between knots, as (x * multiplier) >> shift."""
    is_q12 = abs(math.log2(source.scale) + 12) < 1e-3
    multiplier, shift = 512 * KNOTS_PER_UNIT * (2**-12 if is_q12 else source.scale), 0
    while multiplier <= 32767 / 2 and shift < 30:
        multiplier, shift = multiplier * 2, shift + 1
    fits = source.dtype == np.int16 and not source.zero_point and multiplier < 32768
    return Factor(int(multiplier), shift) if fits else None


def sigmoid16(x: Array, factor: Factor, is_tanh: bool) -> Array:
    """Either function in Q15, from one table, since tanh(x) = 2 * sigmoid(2x) - 1."""
    gap, table = 8 if is_tanh else 9, sigmoid_knots().astype(np.int64)
    position = (x.astype(np.int64) * factor.multiplier + (1 << factor.shift >> 1)) >> factor.shift
    index, part = np.minimum(np.abs(position) >> gap, 254), np.abs(position) & ((1 << gap) - 1)
    line = (table[index] << gap) + (table[index + 1] - table[index]) * part
    line = np.where(np.abs(position) >> gap < 255, line, (32767 if is_tanh else 32766) << gap)
    signed = np.sign(position) * line
    return shift_right(signed, 8) if is_tanh else shift_right(signed, 10) + (1 << 14)
