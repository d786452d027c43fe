"""The heads of YOLO with their post-processing, in floats and beside int8 layers."""

import numpy as np
import pytest
from models import assert_engines_give
from onnx_models import compiled, model_of, session

from npu_mlir import CompileError

CELLS, CLASSES, BINS, BEST = 64, 5, 4, 10
RNG = np.random.default_rng(0)
IMAGES = RNG.normal(size=(24, 1, 3, 16, 16)).astype("f")
GRID = np.float32(np.indices((8, 8))[::-1].reshape(1, 2, CELLS))
STEM = "a = Conv<strides=[2, 2], pads=[1, 1, 1, 1]>(x, stem) g = Sigmoid(a) f = Mul(a, g)"

# Each gives corners as (1, cells, 4) `boxes`, and (1, classes, cells) `scores`.
ANCHORED = """h = Conv(f, anchored) r = Reshape(h, rows) s = Sigmoid(r)
    xy, wh, object, classes = Split<axis=1>(s, parts) twice = Add(xy, xy) centre = Add(twice, grid)
    half = Mul(wh, wh) low = Sub(centre, half) high = Add(centre, half)
    corners = Concat<axis=1>(low, high) boxes = Transpose<perm=[0, 2, 1]>(corners)
    scores = Mul(object, classes)"""
ANCHOR_FREE = """h = Conv(f, distances) r = Reshape(h, bins) p = Softmax<axis=1>(r)
    e = Conv(p, steps) sides = Reshape(e, rows) before, after = Split<axis=1>(sides)
    low = Sub(grid, before) high = Add(grid, after) corners = Concat<axis=1>(low, high)
    boxes = Transpose<perm=[0, 2, 1]>(corners) c = Conv(f, kinds) logits = Reshape(c, rows)
    scores = Sigmoid(logits)"""

BY_CLASS = """chosen = NonMaxSuppression(boxes, scores, most, iou, least)
    n = Gather<axis=1>(chosen, two) y = Gather<axis=1>(boxes, n)"""
# Boxes of different classes are moved apart, and suppressed together.
BY_OFFSET = """top = ReduceMax<axes=[1]>(scores) kind = ArgMax<axis=1>(scores)
    real = Cast<to=1>(kind) column = Transpose<perm=[0, 2, 1]>(real) far = Mul(column, apart)
    moved = Add(boxes, far) chosen = NonMaxSuppression(moved, top, most, iou, least)
    n = Gather<axis=1>(chosen, two) all = Concat<axis=2>(boxes, column)
    y = Gather<axis=1>(all, n)"""
NMS_FREE = """flat = Flatten(scores) top, index = TopK(flat, most) cell = Mod(index, cells)
    n = Squeeze(cell) found = Gather<axis=1>(boxes, n) kind = Div(index, cells)
    real = Cast<to=1>(kind) both = Concat<axis=0>(top, real) pairs = Transpose(both)
    tail = Unsqueeze(pairs, zero) y = Concat<axis=2>(found, tail)"""
HEADS = {
    "v5": (ANCHORED, BY_OFFSET),
    "v8": (ANCHOR_FREE, BY_CLASS),
    "v10": (ANCHOR_FREE, NMS_FREE),
}


def yolo(version):
    return model_of(
        " ".join([STEM, *HEADS[version]]),
        {"x": [1, 3, 16, 16]},
        stem=np.float32(np.random.default_rng(2).normal(0, 0.2, (8, 3, 3, 3))),
        anchored=[5 + CLASSES, 8, 1, 1],
        distances=[4 * BINS, 8, 1, 1],
        kinds=[CLASSES, 8, 1, 1],
        steps=np.arange(BINS, dtype="f").reshape(1, BINS, 1, 1),
        rows=np.array([1, -1, CELLS]),
        bins=np.array([1, BINS, 4, CELLS]),
        parts=np.array([2, 2, 1, CLASSES]),
        grid=GRID,
        most=np.array([BEST]),
        iou=np.float32([0.4]),
        least=np.float32([0.3]),
        apart=np.float32(4096),
        cells=np.array(CELLS),
        zero=np.array([0]),
        two=np.array(2),
    )


@pytest.mark.parametrize("version", HEADS)
def test_floats_give_onnx_runtimes_detections(tmp_path, version):
    model, feeds = yolo(version), [{"x": x} for x in IMAGES[:2]]
    ours, expected = compiled(model), []
    for (found,) in (session(model).run(None, feed) for feed in feeds):
        spare = ours.outputs["y"].shape[1] - found.shape[1]
        counts = [np.int32([found.shape[1]])] * (version != "v10")
        expected.append([np.pad(found, [(0, 0), (0, spare), (0, 0)]), *counts])
    assert_engines_give(expected, ours, feeds, tmp_path)


@pytest.mark.parametrize("version", HEADS)
def test_swapped_winners_are_not_taken_for_noise(version):
    model = yolo(version)
    ours, runtime = compiled(model, calibration=IMAGES), session(model)
    assert not ours.raised
    assert {layer.precision for layer in ours.layers if layer.macs} <= {"int8", "int16"}
    assert min(accuracy.sqnr for accuracy in ours.accuracy) > 25
    is_found = []
    for x in IMAGES:
        (wanted,), got = runtime.run(None, {"x": x})[0], ours.run({"x": x})["y"][0]
        is_found += list(abs(wanted[:, None] - got).max(2).min(1) < 0.1)
    assert np.mean(is_found) > 0.85


def test_ruined_candidates_are_still_refused():
    model = model_of(
        "s = Sub(x, mean) logits = MatMul(s, w) top, y = TopK(logits, k)",
        {"x": [1, 4]},
        mean=np.float32([1e5, 0, 0, 0]),
        w=[4, 12],
        k=np.array([3]),
    )
    samples = np.float32(RNG.normal([1e5, 0, 0, 0], size=(32, 1, 4)))
    assert compiled(model, calibration=samples).accuracy[0].sqnr > 30
    with pytest.raises(CompileError, match="leaves only noise of output 'logits'"):
        compiled(model, calibration=samples, integer_io=True)
