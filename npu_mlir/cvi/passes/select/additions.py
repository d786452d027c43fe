"""Sums of two int8 tensors. An elementwise instruction has constants of 8 bits, and sums in 16."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from npu_mlir.cvi.isa.views import Scalar, View
from npu_mlir.cvi.passes.select.writer import Source, StepWriter
from npu_mlir.numerics.fixed_point import Alignment, Factor

MOST_SHIFT = 15
# An exact sum has so many digits below each weight's first byte, of so many bits each.
DIGITS, DIGIT_BITS = 2, 7


class Term(NamedTuple):
    source: Source
    zero_point: int

    def centred(self, w: StepWriter, result: View) -> View:
        """As bf16, which holds every difference of two bytes."""
        if not isinstance(self.source, View):
            return w.view(self.source.astype(np.int64) - self.zero_point, result.shape, "bf16")
        w.add("copy", result, self.source)
        return (
            w.add("add", result, result, w.real(-self.zero_point, result))
            if self.zero_point
            else result
        )


def real(factor: Factor) -> float:
    return math.ldexp(factor.multiplier, factor.shift - 31)


def write_rounded(w: StepWriter, steps: View, zero_point: int, result: View) -> None:
    """From bf16, which it may overwrite."""
    if zero_point:
        w.add("add", steps, steps, w.real(zero_point, steps))
    w.add("copy", result, steps)


def write_addition(
    w: StepWriter,
    terms: Sequence[Term],
    by: Alignment,
    result: View,
    zero_point: int,
    sign: int = 1,
) -> None:
    """From the lowest digit up. Where a step of a term is very many of the sum, it is bf16."""
    ratios = [
        s * real(side) * real(by.output) * 2**by.left_shift
        for s, side in ((1, by.lhs), (sign, by.rhs))
    ]
    zeros = [term.zero_point for term in terms]
    for shift in reversed(range(MOST_SHIFT + 1)):
        if _fits(levels := _levels(ratios, zeros, zero_point, shift, DIGITS * w.is_exact)):
            total, name = w.temporary(result, "i8", 2), "mul"
            for level in levels:
                for term, weight in zip(terms, level.weights, strict=True):
                    scalar = Scalar(weight, "i8" if weight < 128 else "ui8")
                    w.add(name, total, w.view(term.source, result.shape, "i8"), scalar)
                    name = "mac"
                written = result if level is levels[-1] else total
                w.add("add", written, total, Scalar(level.offset, "i16"), rshift=level.shift)
            return
    total = w.temporary(result)
    for name, term, ratio in zip(("mul", "mac"), terms, ratios, strict=True):
        w.add(name, total, term.centred(w, w.temporary(result)), w.real(ratio, result))
    write_rounded(w, total, zero_point, result)


class _Level(NamedTuple):
    """Adds the weighted terms and an offset to what the level below has carried, and shifts."""

    weights: Sequence[int]
    offset: int
    shift: int


def _levels(
    ratios: Sequence[float], zeros: Sequence[int], zero_point: int, shift: int, digits: int
) -> list[_Level]:
    bits, base, levels = shift + digits * DIGIT_BITS, 1 << DIGIT_BITS, []
    weights = [round(ratio * 2**bits) for ratio in ratios]
    offset = (zero_point << bits) - sum(map(int.__mul__, weights, zeros))
    for _ in range(
        digits
    ):  # less a half, so that the shift rounds down and only the last one rounds
        lowest = [(weight + base // 2) % base - base // 2 for weight in weights]
        levels.append(_Level(lowest, offset % base - base // 2, DIGIT_BITS))
        weights = [(a - b) // base for a, b in zip(weights, lowest, strict=True)]
        offset = offset // base
    return [*levels, _Level(weights, offset, shift)]


def _fits(levels: Sequence[_Level]) -> bool:
    """The last sum may saturate where the result would too."""
    (weights, offset, shift), carried = levels[-1], 256 * (len(levels) > 1)
    reach = 128 * sum(map(abs, weights)) + carried
    kept = (min(max((limit << shift) - offset, -reach), reach) for limit in (-128, 127))
    sums = offset, 128 * abs(weights[0]) + carried, *kept
    return min(weights) >= -128 and max(weights) < 256 and max(map(abs, sums)) < 1 << 15
