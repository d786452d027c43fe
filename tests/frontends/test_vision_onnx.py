"""ONNX's volumes, grids, patches and pooling indices, against ONNX Runtime."""

import itertools

import numpy as np
import onnx
import pytest
from onnx_models import assert_matches_runtime, imported, model_of, noise_for, ops_of, session
from support import sqnr

import npu_mlir
from npu_mlir import CompileError

VOLUME = {"x": [2, 4, 5, 6, 7]}
WINDOW = "strides = [2, 1, 2], pads = [1, 0, 2, 2, 1, 0]"


def calibrated(model, folder):
    """The compiled model, and its quality in decibels."""
    feeds = [noise_for(model, seed) for seed in range(8)]
    onnx.save(model, path := folder / "model.onnx")
    compiled = npu_mlir.compile(path, calibration=feeds, effort="quick")
    (expected,), (actual,) = session(model).run(None, feeds[0]), compiled.run(feeds[0]).values()
    return compiled, sqnr(expected, actual)


@pytest.mark.parametrize(
    ("kind", "attributes", "filter", "channels"),
    [
        ("Conv", f"{WINDOW}, dilations = [2, 2, 1], group = 2", [6, 2, 3, 2, 3], 6),
        ("Conv", f"{WINDOW}, dilations = [2, 1, 2], group = 4", [8, 1, 2, 3, 3], 8),
        ("Conv", 'auto_pad = "SAME_LOWER", strides = [1, 2, 1], group = 4', [4, 1, 2, 3, 2], 4),
        ("Conv", "dilations = [1, 2, 1], group = 4", [4, 1, 3, 2, 1], 4),
        ("ConvTranspose", f"{WINDOW}, output_padding = [1, 0, 1], group = 2", [4, 3, 3, 2, 3], 6),
        ("ConvTranspose", "strides = [3, 1, 1], dilations = [2, 1, 2]", [4, 2, 3, 1, 2], 2),
        ("ConvTranspose", "strides = [3, 2, 2], output_padding = [2, 0, 0]", [4, 2, 1, 2, 2], 2),
        ("ConvTranspose", "pads = [4, 0, 0, 3, 0, 0], strides = [2, 1, 1]", [4, 2, 2, 1, 1], 2),
    ],
)
def test_a_convolution_of_volumes_is_one_layer(kind, attributes, filter, channels):
    model = model_of(f"y = {kind}<{attributes}>(x, w, c)", VOLUME, w=filter, c=[channels])
    assert_matches_runtime(model)
    assert sum("Conv2" in name for name in ops_of(model)) == 1


@pytest.mark.parametrize(
    "pool", ["MaxPool<dilations = [2, 1, 1],", "AveragePool<", "AveragePool<count_include_pad = 1,"]
)
def test_pools_of_volumes(pool):
    nodes = f"y = {pool} kernel_shape = [3, 2, 3], {WINDOW}, ceil_mode = 1>(x)"
    assert_matches_runtime(model_of(nodes, VOLUME, opset=19))


def test_volumes_in_int8(tmp_path):
    nodes = f"a = Conv<{WINDOW}>(x, w) b = Relu(a) y = ConvTranspose<strides = [2, 2, 2]>(b, v)"
    compiled, decibels = calibrated(
        model_of(nodes, VOLUME, w=[4, 4, 3, 3, 3], v=[4, 2, 3, 2, 2]), tmp_path
    )
    products = [op for op in compiled.module.walk() if op.name == "npu.conv"]
    assert [op.on_integers for op in products] == [True, True]
    assert decibels > 30


@pytest.mark.parametrize(
    ("shape", "attributes"),
    [
        ([2, 3, 9], "kernel_shape = [3], pads = [2, 1], dilations = [2]"),
        ([2, 3, 5, 6], "kernel_shape = [3, 2], strides = [2, 1], storage_order = 1, ceil_mode = 1"),
        (VOLUME["x"], f"kernel_shape = [3, 2, 3], {WINDOW}"),
    ],
)
def test_indices_of_maxima_with_ties(shape, attributes):
    nodes = f"a = Relu(x) y, i = MaxPool<{attributes}>(a)"
    assert_matches_runtime(model_of(nodes, {"x": shape}, outputs="y i"), decibels=150)


@pytest.mark.parametrize("size", ["", ", size"])
def test_unpooling_beside_int8_layers(size, tmp_path):
    window = "<kernel_shape = [2, 2], strides = [2, 2]>"
    nodes = f"a, i = MaxPool{window}(x) b = Conv(a, w) c = MaxUnpool{window}(b, i{size})"
    shape = [2, 3, 6, 7 if size else 6]
    model = model_of(f"{nodes} y = Conv(c, w)", {"x": shape}, w=[3, 3, 1, 1], size=np.int64(shape))
    assert_matches_runtime(model)
    assert calibrated(model, tmp_path)[1] > 30


@pytest.mark.parametrize(
    ("mode", "shape"),
    [("linear", [2, 2, 3, 1, 4]), ("nearest", [2, 2, 3, 2, 4]), ("cubic", [2, 3, 4, 5])],
)
def test_grid_sample_far_beyond_the_image(mode, shape):
    cases = list(itertools.product(("zeros", "border", "reflection"), (0, 1)))
    nodes = " ".join(
        f'y{i} = GridSample<mode = "{mode}", padding_mode = "{pad}", align_corners = {at}>(x, far)'
        for i, (pad, at) in enumerate(cases)
    )
    inputs = {"x": shape, "g": [2, *[4] * (len(shape) - 2), len(shape) - 2]}
    outputs = " ".join(f"y{i}" for i in range(len(cases)))
    assert_matches_runtime(model_of(f"far = Add(g, g) {nodes}", inputs, 22, outputs))


def test_a_constant_grid_leaves_no_arithmetic_on_positions():
    nodes = "g = AffineGrid(theta, size) y = GridSample(x, g)"
    model = model_of(nodes, {"x": [2, 3, 4, 5]}, 20, theta=[2, 2, 3], size=np.int64([2, 3, 6, 3]))
    assert_matches_runtime(model)
    assert not {"tf.Floor", "tf.Cast"} & set(ops_of(model))


def test_positions_stay_in_floats_beside_int8_layers(tmp_path):
    nodes = "g = AffineGrid(theta, size) a = Conv(x, w) b = GridSample(a, g) y = Conv(b, w)"
    inputs = {"x": [1, 4, 8, 2000], "theta": [1, 2, 3]}
    model = model_of(nodes, inputs, 20, w=[4, 4, 1, 1], size=np.int64([1, 4, 8, 8]))
    assert calibrated(model, tmp_path)[1] > 30


@pytest.mark.parametrize(
    ("shape", "attributes", "size", "block"),
    [
        (
            [2, 12, 18],
            "<strides = [2, 1], pads = [1, 0, 2, 2], dilations = [2, 1]>",
            [6, 5],
            [3, 2],
        ),
        ([1, 4, 3], "<strides = [3]>", [9], [2]),
    ],
)
def test_columns_to_image(shape, attributes, size, block):
    nodes = f"y = Col2Im{attributes}(x, size, block)"
    model = model_of(nodes, {"x": shape}, 18, size=np.int64(size), block=np.int64(block))
    assert_matches_runtime(model)


@pytest.mark.parametrize(
    ("nodes", "inputs", "message"),
    [
        ("y = GridSample(x, g)", {"x": [1, 2, 3, 3], "g": [1, 3, 3, 3]}, "is no grid for"),
        ("y = GridSample(x, g)", {"x": [1, 2, 3, 3], "g": [2, 3, 3, 2]}, "positions for 2 images"),
        ("y = Col2Im(x, two, two)", {"x": [1, 4, 3]}, "needs 1 patches of 4 pixels"),
        ("y = Conv(x, w)", {"x": [1, 1, 1, 3, 3], "w": [1, 1, 2, 1, 1]}, "deeper than"),
        ("y = Conv(x, x)", {"x": [1] * 6}, "not supported; use a 1-D to 3-D layer"),
    ],
)
def test_misfits_are_refused(nodes, inputs, message):
    with pytest.raises(CompileError, match=message):
        imported(model_of(nodes, inputs, 20, two=np.int64([2, 2])))
