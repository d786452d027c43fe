"""Whatever runs a layer with 4-bit weights gives the bytes of the same layer in int8."""

import numpy as np
import pytest
from compress_support import images, int4_network
from models import assert_same_bytes, quantized_samples, run, run_emitted_c

import npu_mlir
from npu_mlir.dialects import cmd
from npu_mlir.ir.function import Function
from npu_mlir.numerics import int4
from npu_mlir.runtime.native import variants
from npu_mlir.targets import load_target

SCALES = ["channel", "block"]


def packed_layers(model):
    return {layer.name for layer in model.layers if layer.op == "npu.int4_conv"}


def case(scales, target="host", **options):
    """The packed model, samples, and what the reference engine makes of them without packing."""
    model = int4_network(scales, target, **options)
    wide = int4_network(scales, target, skip="pack-int4", **options)
    assert len(packed_layers(model)) == 4 and not packed_layers(wide)
    assert model.memory.weights < 0.7 * wide.memory.weights
    samples = quantized_samples(model, [{"x": x} for x in images(2, seed=2)])
    return model, samples, run(wide, samples, engine="reference")


def test_codes_are_packed_lowest_first_in_rows_of_whole_bytes():
    codes = np.array([[-8, 7, -1], [1, 2, 3]], np.int8)
    assert int4.pack(codes).view(np.uint8).tolist() == [[0x78, 0x0F], [0x21, 0x03]]
    np.testing.assert_array_equal(int4.unpack(int4.pack(codes), 3), codes)


def test_any_codes_times_any_factors_are_found_again():
    rng = np.random.default_rng(0)
    codes = rng.integers(-8, 8, (500, 35)) * (rng.random((500, 35)) < rng.random((500, 1)))
    weights = (codes * int4.spread(rng.integers(-15, 16, (500, 2)), 35)).astype(np.int8)
    codes, factors = int4.factorize(weights)
    np.testing.assert_array_equal(codes * int4.spread(factors, 35).astype(int), weights)


@pytest.mark.parametrize("options", [{}, {"precision": "int16"}, {"opt": "size"}], ids=str)
@pytest.mark.parametrize("scales", SCALES)
def test_every_engine_gives_the_unpacked_bytes(scales, options, tmp_path, monkeypatch):
    model, samples, expected = case(scales, **options)
    assert_same_bytes(expected, run(model, samples, engine="reference"))
    model.save(tmp_path / "m.npum")
    for variant in variants():
        monkeypatch.setenv("NPU_MLIR_ISA", variant)
        loaded = npu_mlir.load(tmp_path / "m.npum")
        for threads in (1, 2):
            assert_same_bytes(expected, run(loaded, samples, threads=threads))
    assert_same_bytes(expected, run(loaded, samples, engine="reference"))


@pytest.mark.parametrize("depth", [5, 32, 97])
@pytest.mark.parametrize("scales", SCALES)
def test_any_depth_and_a_float_result(scales, depth, monkeypatch):
    rng, graph = np.random.default_rng(depth), npu_mlir.Graph()
    weights = rng.normal(size=(2, 1, depth, 19))
    graph.output("y", graph.conv2d(graph.input("x", (1, 3, 2, depth)), weights, padding="same"))
    data = rng.normal(size=(2, 1, 3, 2, depth)).astype(np.float32)
    options = {"weight_bits": 4, "weight_scales": scales, "wide_share": 0, "calibration": data}
    options |= {"effort": "quick", "check_accuracy": False}
    expected = npu_mlir.compile(graph, skip="pack-int4", **options).run({"x": data[0]}, "reference")
    for variant in variants():
        monkeypatch.setenv("NPU_MLIR_ISA", variant)
        model = npu_mlir.compile(graph, **options)
        assert packed_layers(model)
        assert_same_bytes(expected, model.run({"x": data[0]}))


@pytest.mark.parametrize(
    ("scales", "target", "options"),
    [
        ("block", "portable", {"precision": "int16"}),
        ("channel", "portable", {"opt": "size"}),
        ("block", "host", {}),
    ],
    ids=str,
)
def test_emitted_c(scales, target, options, tmp_path):
    model, samples, expected = case(scales, target, **options)
    assert_same_bytes(expected, run_emitted_c(model, samples, tmp_path, ["-O0"]))


@pytest.mark.parametrize("target", ["ascend310b", "bernoulli2"])
@pytest.mark.parametrize("scales", SCALES)
def test_tiles_of_channels_on_an_npu(scales, target):
    model, samples, expected = case(scales, load_target(target).with_(local_bytes=10240))
    calls = [op.call for op in Function.main(model.commands).walk() if isinstance(op, cmd.Call)]
    assert any(c.kernel == "int4_conv" and c.output.tensor.channels < 33 for c in calls)
    for engine in ("reference", "native"):
        assert_same_bytes(expected, run(model, samples, engine=engine))


@pytest.mark.parametrize("scales", SCALES)
def test_the_ir_is_read_back(scales, tmp_path):
    model, samples, expected = case(scales)
    model.emit("mlir", tmp_path / "m.mlir")
    again = npu_mlir.compile(tmp_path / "m.mlir")
    assert packed_layers(again) == packed_layers(model)
    assert_same_bytes(expected, run(again, samples))
