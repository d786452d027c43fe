"""The range estimators, against their definitions on the raw values."""

import numpy as np
import pytest

from npu_mlir.numerics.estimators import METHODS, Estimator
from npu_mlir.numerics.histogram import Histogram

VALUES = np.random.default_rng(0).standard_t(6, (40, 5000)).astype(np.float32) + 1


def estimate(text, values=VALUES):
    estimator = Estimator.parse(text)
    statistic = estimator.statistic()
    for number, sample in enumerate(values):
        statistic.add(sample, number)
    statistic.settle()
    return estimator.estimate(statistic)


def squared_error(low, high):
    step = (high - low) / 255
    rounded = np.rint((VALUES.clip(low, high) - low) / step) * step + low
    return np.mean(np.square(rounded - VALUES))


def test_minmax_and_percentile_match_numpy():
    assert estimate("minmax")[:2] == pytest.approx((VALUES.min(), VALUES.max()))
    expected = np.percentile(VALUES, [0.5, 99.5])
    assert estimate("percentile:99.5")[:2] == pytest.approx(expected, rel=0.005)


@pytest.mark.parametrize("method", ["mse", "hfmg"])
def test_searches_come_near_the_least_error(method):
    shares = np.linspace(0.4, 1, 9)
    best = min(squared_error(a * VALUES.min(), b * VALUES.max()) for a in shares for b in shares)
    assert squared_error(*estimate(method)[:2]) < 1.15 * best
    assert squared_error(*estimate(method)[:2]) < squared_error(VALUES.min(), VALUES.max())


def test_ifmr_moves_only_the_upper_end():
    low, high = estimate("ifmr")[:2]
    errors = [squared_error(low, r * VALUES.max()) for r in np.arange(0.7, 1.295, 0.01)]
    assert low == pytest.approx(VALUES.min())
    assert squared_error(low, high) < 1.02 * min(errors)


def test_kl_drops_a_lone_outlier_and_keeps_a_flat_distribution():
    flat = np.random.default_rng(1).uniform(0, 1, VALUES.shape).astype(np.float32)
    assert estimate("kl", flat).high > 0.97
    flat[0, 0] = 4
    assert 0.97 < estimate("kl", flat).high < 3


@pytest.mark.parametrize("method", METHODS)
def test_symmetric_and_degenerate_ranges(method):
    span = estimate(f"{method}:symmetric")
    assert span.low == -span.high < 0
    assert span[2:] == pytest.approx((VALUES.min(), VALUES.max()))
    assert estimate(method, np.zeros((2, 9), np.float32)) == (0, 0, 0, 0)
    for constant in (3, -3):
        low, high = estimate(method, np.full((2, 9), constant, np.float32))[:2]
        assert (low, high) == pytest.approx(sorted([0, constant]), abs=0.04)


def test_histograms_merge_exactly_in_any_order():
    def counted(groups):
        total = Histogram()
        for group in groups:
            part = Histogram()
            for number in group:
                part.add(VALUES[number], number)
            part.settle()
            total.merge(part)
        return total.bins()

    np.testing.assert_array_equal(counted([range(40)]), counted([range(39, 6, -1), [], range(7)]))


@pytest.mark.parametrize("text", ["entropy", "percentile:20", "kl:x", "minmax:3", "mse:nan"])
def test_bad_settings_are_refused(text):
    with pytest.raises(ValueError, match=r"takes|choose from"):
        Estimator.parse(text)
