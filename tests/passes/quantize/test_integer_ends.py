"""`io_type` makes single ends integers, and leaves the rest of the default recipe alone."""

import numpy as np
import pytest
from support import sqnr

import npu_mlir
from npu_mlir.api.measuring import outputs_of

SHAPE = (1, 12, 12, 3)
PIXELS = np.random.default_rng(0).integers(0, 256, (8, *SHAPE), np.uint8)
IMAGES = (PIXELS / 255).astype(np.float32)


def network(normalizes=False, gains=1.0):
    rng, g = np.random.default_rng(1), npu_mlir.Graph()
    x = g.input("x", SHAPE)
    if normalizes:
        x = g.multiply(g.add(x, [-0.4, -0.5, -0.6]), [4.0, 5.0, 3.0])
    x = g.conv2d(x, rng.normal(size=(3, 3, 3, 8)) * gains / 4, strides=2, padding="same")
    x = g.relu(g.conv2d(g.relu(x), rng.normal(size=(3, 3, 8, 48)) / 6))
    g.output("y", g.op("Tanh", g.conv2d(x, rng.normal(size=(1, 1, 48, 4)) / 20)))
    return g


def quality(graph, model, samples=IMAGES):
    feeds = [{"x": x} for x in samples]
    runs = (outputs_of(each, feeds) for each in (npu_mlir.compile(graph), model))
    return sqnr(*(np.array([outputs["y"] for outputs in run]) for run in runs))


def test_a_uint8_input_is_the_pixel_itself():
    floats, pixels = (
        npu_mlir.compile(network(), "portable", calibration=IMAGES, io_type=io_type)
        for io_type in (None, "inputs=uint8")
    )
    x = pixels.inputs["x"]
    assert (x.dtype, x.scale, x.zero_point) == (np.uint8, np.float32(1 / 255), 0)
    assert pixels.outputs["y"].dtype == np.float32
    assert quality(network(), pixels) > quality(network(), floats) - 1
    assert pixels.memory.ram < floats.memory.ram


def test_no_float_image_follows_an_input_of_bytes():
    graph = network(normalizes=True)
    model = npu_mlir.compile(graph, "portable", calibration=IMAGES, io_type={"x": "int8"})
    first = next(index for index, layer in enumerate(model.layers) if layer.macs)
    assert all("int" in layer.precision for layer in model.layers[:first])
    assert quality(graph, model) > 30


def test_an_int16_input_is_still_split():
    scales = np.array([100, 1, 1], np.float32)
    graph = network(gains=1 / scales[:, None])
    samples = np.random.default_rng(2).normal(size=IMAGES.shape).astype(np.float32)
    samples[:, :, :, 0] *= 60  # no scale for each channel evens out a column
    models = [
        npu_mlir.compile(graph, "portable", calibration=samples, io_type=io_type)
        for io_type in (None, "x=int16", "x=int8")
    ]
    floats, wide, narrow = (sum(layer.macs for layer in model.layers) for model in models)
    assert floats == wide > narrow
    assert quality(graph, models[1], samples) > quality(graph, models[0], samples) - 1


@pytest.mark.parametrize("io_type", ["int8", "uint8", "int16"])
def test_all_ends(io_type):
    model = npu_mlir.compile(network(), calibration=IMAGES, effort="quick", io_type=io_type)
    assert {end.dtype.name for end in (model.inputs | model.outputs).values()} == {io_type}
    assert quality(network(), model) > 30


@pytest.mark.parametrize("integer_io", [False, True])
def test_a_quantized_file_keeps_its_scales(integer_io):
    options = {"calibration": IMAGES, "effort": "quick", "integer_io": True}
    plain = npu_mlir.compile(network(), **options)
    ends = {} if integer_io else {"integer_io": False, "precision": "int8", "equalize": False}
    source = npu_mlir.compile_ir(network(), stop_after="quantized", **options | ends)
    model = npu_mlir.compile(source, io_type="inputs=uint8")
    x = model.inputs["x"]
    assert (x.scale, x.zero_point) == (plain.inputs["x"].scale, plain.inputs["x"].zero_point + 128)
    (expected,) = outputs_of(npu_mlir.compile(source), [{"x": IMAGES[0]}])
    (actual,) = outputs_of(model, [{"x": IMAGES[0]}])
    np.testing.assert_array_equal(actual["y"], expected["y"])


def test_an_end_without_a_scale_is_refused():
    with pytest.raises(npu_mlir.CompileError, match=r"input 'x' has no scale.*calibration data"):
        npu_mlir.compile(network(), io_type="x=int8")
