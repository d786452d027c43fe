"""Four bits with calibration data, and a limit on the weights' bytes."""

from itertools import product

import numpy as np
import pytest
from compress_support import images, network
from models import interpret, run, worst_sqnr

import npu_mlir
from npu_mlir.numerics.grids import grid_for
from npu_mlir.numerics.knapsack import least_harm

UNSEEN = [{"x": x} for x in images(16, seed=5)]


def compiled(**options):
    model = npu_mlir.compile(network(), calibration=images(48), check_accuracy=False, **options)
    return model, worst_sqnr(interpret(network().to_module(), UNSEEN), run(model, UNSEEN))


@pytest.mark.parametrize("seed", range(20))
def test_the_knapsack_is_as_good_as_trying_everything(seed):
    rng = np.random.default_rng(seed)
    items = [list(zip(rng.integers(1, 50, 3), rng.random(3), strict=True)) for _ in range(5)]
    room = sum(min(size for size, _ in item) for item in items) + rng.integers(60)
    size, harm = np.sum(
        [item[i] for item, i in zip(items, least_harm(items, room), strict=True)], 0
    )
    totals = np.array([np.sum(choice, 0) for choice in product(*items)])
    assert size <= room
    assert harm == pytest.approx(totals[totals[:, 0] <= room, 1].min())


def test_blocks_follow_weights_of_unequal_sizes():
    weights = np.random.default_rng(0).normal(size=(128, 8)) * np.repeat([1, 4, 1, 2], 32)[:, None]

    def error(form):
        grid = grid_for(np.float32(weights), form)
        return np.square(grid.nearest(np.float32(weights)) * grid.scales - weights).sum()

    assert error("int4-blocks") < 0.6 * error("int4")


@pytest.mark.parametrize("scales", ["block", "channel"])
def test_compensation_pays_at_four_bits(scales):
    options = {"weight_bits": 4, "weight_scales": scales, "wide_share": 0}
    assert compiled(**options)[1] > compiled(**options, weight_rounding="nearest")[1] + 4


def test_a_tighter_limit_costs_more_and_each_is_kept():
    whole, best = compiled()
    limits = [int(share * whole.memory.weights) for share in (1, 0.85, 0.65)]
    models, qualities = zip(*(compiled(weight_limit=limit) for limit in limits), strict=True)
    for model, limit in zip(models, limits, strict=True):
        assert 0.8 * limit < model.memory.weights <= limit
    assert best == qualities[0] > qualities[1] > qualities[2] > 20


def test_a_limit_out_of_reach_is_refused():
    with pytest.raises(npu_mlir.CompileError, match="weight_limit"):
        compiled(weight_limit=1000)


def test_a_limit_on_ir_asks_for_samples():
    with pytest.raises(npu_mlir.CompileError, match="weight_limit needs samples"):
        npu_mlir.compile(network().to_module(), weight_limit=100)
