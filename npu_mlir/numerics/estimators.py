"""The ways to choose, from a histogram, the range that eight bits are to cover."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from itertools import product
from typing import Self

import numpy as np

from npu_mlir.diagnostics import suggest
from npu_mlir.numerics.histogram import Extremes, Histogram
from npu_mlir.numerics.quantization import Array
from npu_mlir.numerics.ranges import Range

STEPS = 255
FEWEST_VALUES, ENOUGH_VALUES = 16, 4096
Span = tuple[float, float]


@dataclass(frozen=True)
class _Distribution:
    """`least` to `most` includes zero. If `symmetric`, they are opposite."""

    values: Array
    counts: Array
    least: float
    most: float
    symmetric: bool

    def quantiles(self, fraction: float) -> Span:
        """The range that leaves at most `1 - fraction` of the values out on each side."""
        below = np.cumsum(self.counts)
        if (outside := int(below[-1] * (1 - fraction))) == 0:
            return self.least, self.most
        ends = np.searchsorted(below, [outside, below[-1] - outside - 1], "right")
        return self.span(*self.values[ends])

    def span(self, low: float, high: float) -> Span:
        low, high = min(low, 0.0), max(high, 0.0)
        return (min(low, -high), max(-low, high)) if self.symmetric else (low, high)

    def least_error(self, spans: list[Span], clipping: float = 1.0) -> Span:
        """The span with the least squared error. Clipping errors count `clipping` times."""
        lows, highs = np.array(spans)[:, 0], np.array(spans)[:, 1]
        # Running sums give every span's clipping error at once.
        count, first, second = (
            np.concatenate([[0], np.cumsum(self.counts * self.values**n)]) for n in range(3)
        )

        def distance(start: Array | int, end: Array | int, to: Array) -> Array:
            n, s1, s2 = (sums[end] - sums[start] for sums in (count, first, second))
            return np.asarray(s2 - 2 * to * s1 + to * to * n)

        start, end = (
            np.searchsorted(self.values, lows),
            np.searchsorted(self.values, highs, "right"),
        )
        clipped = distance(0, start, lows) + distance(end, len(self.values), highs)
        rounded = count[end] - count[start] - self.counts[self.values == 0].sum()
        errors = clipping * clipped + rounded * ((highs - lows) / STEPS) ** 2 / 12
        return spans[int(np.argmin(errors))]

    def linear(self, bins: int, low: float, high: float) -> Array:
        """The counts in equal bins, without the zeros, which every range holds exactly."""
        counts = np.where(self.values == 0, 0, self.counts)
        return np.histogram(self.values, bins, (low, high), weights=counts)[0].astype(np.float64)


def _percentile(seen: _Distribution, percent: float) -> Span:
    return seen.quantiles(percent / 100)


def _squared_error(seen: _Distribution, clipping: float) -> Span:
    shares = 2.0 ** -np.linspace(0, 6, 73)
    lows, highs = (seen.least * shares).tolist(), (seen.most * shares).tolist()
    if seen.symmetric or not (seen.least and seen.most):
        return seen.least_error(list(zip(lows, highs, strict=True)), clipping)
    return seen.least_error(list(product(lows, highs)), clipping)


def _divergence(seen: _Distribution, bins: float) -> Span:
    """The bound on magnitudes under which rounding changes the histogram least."""
    reach = max(-seen.least, seen.most)
    magnitudes = _Distribution(np.abs(seen.values), seen.counts, 0, reach, False)
    counts = magnitudes.linear(int(bins), 0, reach)
    levels = 128 if seen.least and seen.most else 256
    if np.count_nonzero(counts) <= levels:
        return seen.least, seen.most

    def divergence(end: int) -> float:
        kept, level = counts[:end], np.arange(end) * levels // end
        wanted = np.append(kept[:-1], counts[end - 1 :].sum())
        used = wanted > 0
        spread = np.bincount(level, kept) / np.maximum(np.bincount(level, used), 1)
        p, q = wanted[used] / wanted.sum(), np.maximum(spread[level][used], 1e-4)
        return float(np.sum(p * np.log(p * wanted.sum() / q)))

    bound = min(range(len(counts), levels - 1, -8), key=divergence) * reach / len(counts)
    return max(seen.least, -bound), min(seen.most, bound)


def _ifmr(seen: _Distribution, percent: float, start: float, stop: float, step: float) -> Span:
    """AMCT's search: the upper end varies around a percentile, and the lower one stays."""
    low, high = seen.quantiles(percent / 100)
    ratios = np.arange(start, stop - step / 2, step)
    return seen.least_error([(r * low if seen.symmetric else low, r * high) for r in ratios])


def _hfmg(seen: _Distribution, bins: float) -> Span:
    """AMCT's search: the same few values come off, again and again, from the sparser tail."""
    edges = np.linspace(seen.least, seen.most, int(bins) + 1)
    below = np.concatenate([[0], np.cumsum(seen.linear(int(bins), seen.least, seen.most))])
    trimmed = max(below[-1] * 1e-5, 1)
    first, last, spans = 0, int(bins), []
    while first < last:
        spans.append(seen.span(edges[first], edges[last]))
        up = int(np.searchsorted(below, below[first] + trimmed))
        down = int(np.searchsorted(below, below[last] - trimmed, "right")) - 1
        first, last = (up, last) if up - first > last - down else (first, down)
    return seen.least_error(spans)


def with_unseen_tails(span: Range, seen: Extremes) -> Range:
    """A range from few values, made as wide as `ENOUGH_VALUES` of them would probably reach.

    Each tail is taken to fall off exponentially, at the rate of its outermost values.
    """
    if not isinstance(seen, Histogram):
        return span
    values, counts = seen.bins()
    if not FEWEST_VALUES <= (total := int(counts.sum())) < ENOUGH_VALUES:
        return span
    ordered, outer = np.repeat(values, counts), math.isqrt(total)

    def beyond(inward: Array) -> float:
        if inward[0] == inward[1] or inward[0] <= 0:  # a bound, which the values keep to
            return 0
        return float(inward[:outer].mean() - inward[outer]) * math.log(ENOUGH_VALUES / total)

    low, high = span.low - beyond(-ordered), span.high + beyond(ordered[::-1])
    return _readable(low, high, span.least, span.most)


def _readable(*numbers: float) -> Range:
    """The shortest decimals that float32 tells apart keep the table readable."""
    return Range.from_numbers([float(str(np.float32(x))) for x in numbers])


@dataclass(frozen=True)
class _Method:
    choose: Callable[..., Span]
    defaults: tuple[float, ...] = ()
    accepts: Callable[..., bool] = lambda: True
    usage: str = "no numbers"


_BINS = (lambda bins: 256 <= bins <= 65536, "a number of bins from 256 to 65536")
METHODS = {
    "minmax": _Method(lambda seen: (seen.least, seen.most)),
    "percentile": _Method(_percentile, (99.999,), lambda p: 50 < p <= 100, "a percentile above 50"),
    "mse": _Method(_squared_error, (1,), lambda w: 0 < w < 1e9, "a positive weight for clipping"),
    "kl": _Method(_divergence, (2048,), *_BINS),
    "ifmr": _Method(
        _ifmr,
        (99.9999, 0.7, 1.3, 0.01),
        lambda p, start, stop, step: (
            50 < p <= 100 and step >= 1e-4 and 0 < start <= stop - step < 99
        ),
        "a percentile above 50, then the start, the end and the step of the search",
    ),
    "hfmg": _Method(_hfmg, (4096,), *_BINS),
}


@dataclass(frozen=True)
class Estimator:
    method: str
    numbers: tuple[float, ...]
    symmetric: bool

    @classmethod
    def parse(cls, text: str) -> Self:
        """From a method, its numbers and `symmetric` if wanted, as in percentile:99.9:symmetric."""
        name, *words = text.split(":")
        if name not in METHODS:
            raise ValueError(suggest(name, METHODS))
        method, given = METHODS[name], [word for word in words if word != "symmetric"]
        try:
            numbers = (*map(float, given), *method.defaults[len(given) :])
        except ValueError:
            numbers = (0.0,) * (len(method.defaults) + 1)
        if len(numbers) != len(method.defaults) or not method.accepts(*numbers):
            raise ValueError(f"{name} takes {method.usage}, and may end in :symmetric")
        return cls(name, numbers, "symmetric" in words)

    def statistic(self) -> Extremes:
        return Extremes() if self.method == "minmax" else Histogram()

    def estimate(self, statistic: Extremes) -> Range:
        least, most = float(statistic.least), float(statistic.most)
        low, high = min(least, 0.0), max(most, 0.0)
        if self.symmetric:
            low, high = min(low, -high), max(-low, high)
        if isinstance(statistic, Histogram) and low < high:
            seen = _Distribution(*statistic.bins(), low, high, self.symmetric)
            low, high = METHODS[self.method].choose(seen, *self.numbers)
        return _readable(low, high, least, most)
