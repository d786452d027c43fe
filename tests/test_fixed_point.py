"""The integer arithmetic against exact fractions."""

from fractions import Fraction
from math import floor

import numpy as np
import pytest

from npu_mlir.numerics import fixed_point as fixed
from npu_mlir.numerics import integer_functions as integer
from npu_mlir.numerics.quantization import Quant


def test_rescale_rounds_up_then_away_from_zero():
    rng = np.random.default_rng(0)
    for real in 10 ** rng.uniform(-6, 1, 200):
        multiplier, shift = fixed.Factor.of(real)
        assert multiplier * 2.0 ** (shift - 31) == pytest.approx(real, rel=1e-9)
        for x in rng.integers(-(1 << 20), 1 << 20, 10).tolist():
            first = floor(Fraction(x * multiplier << max(shift, 0), 1 << 31) + Fraction(1, 2))
            second = floor(Fraction(abs(first), 1 << max(-shift, 0)) + Fraction(1, 2))
            assert fixed.rescale(np.array(x), multiplier, shift) == np.sign(first) * second


def test_factors_at_the_edges():
    assert fixed.Factor.of(1 - 2**-40) == (1 << 30, 1)
    assert fixed.Factor.of(2**-40) == fixed.Factor.of(0) == (0, 0)


@pytest.mark.parametrize(("low", "high"), [(0, 0), (3, 3), (-2, -1), (-1e-30, 1e-30), (-1, 1e6)])
@pytest.mark.parametrize("dtype", ["int8", "int16"])
def test_any_range_holds_zero_and_its_ends(low, high, dtype):
    quant = Quant.covering(low, high, dtype)
    restored = quant.dequantize(quant.quantize([0, low, high]))
    assert restored[0] == 0
    assert np.abs(restored[1:] - [low, high]).max() <= quant.scale * 0.51


def test_an_int16_table_follows_its_function():
    source, output = Quant.covering(-12, 12, "int16"), Quant.covering(-1, 1, "int16")
    steps = np.arange(-32768, 32768).astype(np.int16)
    table = integer.tabulate(np.tanh, source, output)
    error = integer.look_up(steps, table, 2) * output.scale - np.tanh(source.dequantize(steps))
    assert np.abs(error).max() < 3e-4
    assert len(table) <= 1025
