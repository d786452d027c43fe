"""Inputs that calibration has seen few values of get room for more."""

import numpy as np
import pytest
from support import sqnr

import npu_mlir
from npu_mlir.numerics.estimators import Estimator, with_unseen_tails
from npu_mlir.numerics.histogram import Histogram

NOISE = np.random.default_rng(0).normal(size=5000).astype(np.float32)


@pytest.mark.parametrize(
    ("values", "widens"),
    [
        (NOISE[:100], (True, True)),
        (np.abs(NOISE[:100]), (False, True)),
        (NOISE[:100].clip(None, 1), (True, False)),
        (NOISE[:8], (False, False)),
        (NOISE, (False, False)),
    ],
)
def test_only_the_open_ends_of_few_values_widen(values, widens):
    (seen := Histogram()).add(values, 0)
    seen.settle()
    span = Estimator.parse("mse:4").estimate(seen)
    wider = with_unseen_tails(span, seen)
    assert (wider.low < span.low, wider.high > span.high) == widens
    assert -5 < wider.low < wider.high < 5
    assert wider[2:] == span[2:]


def test_a_value_beyond_the_calibration_data_is_not_clipped():
    g = npu_mlir.Graph()
    g.output("y", g.dense(g.input("x", (1, 4)), np.eye(4, dtype="f4")))
    data = {"x": NOISE[:64].reshape(16, 1, 4)}
    x = np.float32([[1.3 * data["x"].max(), 0, 1, -1]])

    def quality(**options):
        return sqnr(
            x, npu_mlir.compile(g.to_module(), calibration=data, **options).run({"x": x})["y"]
        )

    assert quality() > 35 > 20 > quality(estimator="mse:4")
