"""TFLite's volumes and MediaPipe's custom operators."""

import struct

import numpy as np
import pytest
from flatbuffers import flexbuffers
from support import need, sqnr
from tflite_models import Writer, imported, random_feeds, run_litert, run_ours

from npu_mlir import CompileError

SAME, VALID = 1, 2


def noise(*shape):
    return np.random.default_rng(0).normal(size=shape)


def custom(w, name, inputs, outputs, options=b""):
    w.op("CUSTOM", inputs, outputs).customOptions = list(options)
    w.model.operatorCodes[-1].customCode = name


def pool_options(padding, kernel, strides, activation=0):
    return struct.pack("<10i", padding, *strides[::-1], *kernel[::-1], activation, 0, 0, 0, 0)


def run_xnnpack(path, feed):
    """It has kernels for MediaPipe's older operators."""
    engine = need("ai_edge_litert.interpreter").Interpreter(str(path), num_threads=1)
    engine.allocate_tensors()
    for detail, array in zip(engine.get_input_details(), feed.values(), strict=True):
        engine.set_tensor(detail["index"], array)
    engine.invoke()
    return [engine.get_tensor(detail["index"]) for detail in engine.get_output_details()]


def assert_gives(path, feed, expected):
    for (actual,) in run_ours(path, [feed]):
        for theirs, ours in zip(expected, actual, strict=True):
            assert sqnr(theirs, ours) > 90


@pytest.mark.parametrize("padding", [0, 1])
def test_convolutions_of_volumes(padding, tmp_path):
    w, fields = Writer(), {"padding": padding, "strideD": 2, "strideH": 1, "strideW": 3}
    x, inner = w.input([2, 6, 5, 7, 3]), w.tensor([1] * 5)
    filter, fields["dilationDFactor"] = w.constant(noise(2, 3, 2, 3, 4)), 2
    bias = w.constant(noise(4))
    w.op("CONV_3D", [x, filter, bias], [inner], "Conv3D", fusedActivationFunction=1, **fields)
    operands = [w.constant([2, 6, 5, 7, 3], "int32"), filter, inner, w.constant(noise(3))]
    w.op("CONV_3D_TRANSPOSE", operands, [w.output([2, 6, 5, 7, 3])], "Conv3D", **fields)
    feeds = random_feeds(path := w.save(tmp_path / "m.tflite"), 1)
    assert_gives(path, feeds[0], run_litert(path, feeds)[0])


@pytest.mark.parametrize(("name", "padding"), [("MaxPool3D", "VALID"), ("AvgPool3D", "SAME")])
def test_pools_of_volumes(name, padding, tmp_path):
    w, x = Writer(), np.float32(noise(2, 5, 4, 6, 3))
    options = {"ksize": [1, 3, 2, 2, 1], "strides": [1, 2, 1, 3, 1], "padding": padding}
    expected = getattr(need("tensorflow").raw_ops, name)(input=x, **options)
    stored = flexbuffers.Dumps({"T": 0, "data_format": "NDHWC", **options})
    custom(w, name, [w.input(x.shape)], [w.output(expected.shape)], stored)
    assert_gives(w.save(tmp_path / "m.tflite"), {"t0": x}, [expected])


@pytest.mark.parametrize(("padding", "size"), [(SAME, [6, 15]), (VALID, [7, 16])])
def test_transposed_convolution_with_a_bias(padding, size, tmp_path):
    w = Writer()
    inputs = [w.input([1, 3, 5, 2]), w.constant(noise(3, 3, 4, 2)), w.constant(noise(3))]
    options = struct.pack("<3i", padding, 3, 2)
    custom(w, "Convolution2DTransposeBias", inputs, [w.output([1, *size, 3])], options)
    (feed,) = random_feeds(path := w.save(tmp_path / "m.tflite"), 1)
    assert_gives(path, feed, run_xnnpack(path, feed))


def test_pooling_and_unpooling(tmp_path):
    w, options = Writer(), pool_options(VALID, (2, 3), (2, 3))
    pooled = [w.tensor([1, 2, 2, 3]), w.tensor([1, 2, 2, 3])]
    custom(w, "MaxPoolingWithArgmax2D", [w.input([1, 4, 6, 3])], pooled, options)
    custom(w, "MaxUnpooling2D", pooled, [w.output([1, 4, 6, 3])], options)
    (feed,) = random_feeds(path := w.save(tmp_path / "m.tflite"), 1)
    assert_gives(path, feed, run_xnnpack(path, feed))


def test_an_index_counts_the_taps_of_its_padded_window(tmp_path):
    w = Writer()
    outputs = [w.output([1, 1, 2, 1]), w.output([1, 1, 2, 1])]
    options = pool_options(SAME, (3, 3), (2, 2))
    custom(w, "MaxPoolingWithArgmax2D", [w.input([1, 2, 3, 1])], outputs, options)
    feed = {"t2": np.float32([[-1, -1, -3], [-2, -5, 0]]).reshape(1, 2, 3, 1)}
    expected = np.float32([[-1, 0], [1.1, 4.1]]).reshape(2, 1, 1, 2, 1)
    assert_gives(w.save(tmp_path / "m.tflite"), feed, expected)


def test_the_resampler_fades_to_zero_around_its_image(tmp_path):
    w = Writer()
    inputs = [w.input([1, 2, 2, 1]), w.input([1, 2, 2, 2])]
    custom(w, "Resampler", inputs, [w.output([1, 2, 2, 1])])
    image = np.float32([1, 2, 4, 8]).reshape(1, 2, 2, 1)
    warp = np.float32([[[[0.5, 0], [0, 0.25]], [[1.5, 1], [-1, 0]]]])
    expected = np.float32([1.5, 1.75, 4, 0]).reshape(1, 2, 2, 1)
    assert_gives(w.save(tmp_path / "m.tflite"), {"t0": image, "t1": warp}, [expected])


@pytest.mark.parametrize(("right", "angle"), [(1, 0.0), (2, np.pi / 2)])
def test_a_crop_around_landmarks(right, angle, tmp_path):
    """The crop's x runs down the image and its y to the left, and a third of it is outside."""
    w, size = Writer(), {"output_height": 2, "output_width": 3}
    landmarks, image, matrix = w.input([1, 3, 3]), w.input([1, 3, 4, 1]), w.tensor([1, 4, 4])
    options = {"left_rotation_idx": 0, "right_rotation_idx": right, "subset_idxs": [0, 1, 2]}
    options |= {"target_rotation_radians": angle, "scale_x": 1.0, "scale_y": 2.0, **size}
    custom(w, "Landmarks2TransformMatrix", [landmarks], [matrix], flexbuffers.Dumps(options))
    crop, corners = w.output([1, 2, 3, 1]), w.constant([[[0, 0, 7], [3, 2, 9]]])
    custom(w, "TransformTensorBilinear", [image, matrix], [crop], flexbuffers.Dumps(size))
    custom(w, "TransformLandmarks", [corners, matrix], [w.output([1, 2, 3])])
    feed = {
        "t0": np.float32([[[2.5, 0.5, 0], [2.5, 3.5, 0], [1.5, 0.5, 0]]]),
        "t1": np.arange(12, dtype="f4").reshape(1, 3, 4, 1),
    }
    expected = np.float32([[4, 8, 0], [3, 7, 0]]).reshape(1, 2, 3, 1)
    moved = np.float32([[[3, 0.5, 7], [1, 3.5, 9]]])
    assert_gives(w.save(tmp_path / "m.tflite"), feed, [expected, moved])


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("MaxUnpooling2D", pool_options(SAME, (2, 2), (1, 1)), r"strides of \[1, 1\] are not"),
        ("MaxUnpooling2D", pool_options(SAME, (2, 2), (2, 2), 1), "activation is not supported"),
        ("MaxUnpooling2D", pool_options(SAME, (0, 2), (0, 2)), "options .* are not supported"),
        ("Convolution2DTransposeBias", b"\1\0\0\0", "cut short"),
        ("TransformLandmarks", b"", "first version is not supported"),
    ],
)
def test_refusals(name, options, message, tmp_path):
    w = Writer()
    custom(w, name, [w.input([1, 2, 2, 2])] * 2, [w.output([1, 4, 4, 2])], options)
    with pytest.raises(CompileError, match=message):
        imported(w.save(tmp_path / "m.tflite"))
