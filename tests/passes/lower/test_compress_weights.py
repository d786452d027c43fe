import numpy as np
import pytest
from compress_support import images, network, run_emitted
from support import sqnr

import npu_mlir
from npu_mlir.frontends.graph import Graph
from npu_mlir.numerics import compression

FEED = {"x": images(1)[0]}


def compressed_layers(**options):
    model = npu_mlir.compile(network(), weight_bits=8, **options)
    return {layer.name for layer in model.layers if "compressed" in layer.op}


def test_bits_are_packed_lowest_first():
    codes = np.array([[0b10001, 0b00110, 0b11111]], np.uint8)
    assert compression.pack_bits(codes, 5).tolist() == [[0b110_10001, 0b0_11111_00]]


@pytest.mark.parametrize("bits", compression.BITS)
@pytest.mark.parametrize("coding", ["linear", "gaussian"])
def test_size_and_error_follow_the_bits(bits, coding):
    weights, g = np.random.default_rng(0).normal(size=(501, 40)), Graph()
    weights[::9] = 0
    g.output("y", g.dense(g.input("x", (501, 501)), weights))
    model = npu_mlir.compile(g, weight_bits=bits, weight_coding=coding)
    tables = 2 * 4 * 40 + (4 << bits) * (coding == "gaussian")
    assert 0 <= model.memory.weights - weights.size * bits / 8 - tables < 100
    decoded = model.run({"x": np.eye(501)})["y"]
    np.testing.assert_array_equal(decoded, model.run({"x": np.eye(501)}, "reference")["y"])
    assert not decoded[::9].any()
    assert 6 * bits - 7 < sqnr(weights, decoded) < 6 * bits


def test_the_gaussian_codebook_suits_normal_weights():
    weights = np.random.default_rng(0).normal(size=(4, 8000))

    def quality(levels):
        codes, scales = compression.encode(weights, levels)
        return sqnr(weights, levels[codes] * scales[:, None])

    assert quality(compression.gaussian_levels(6)) > quality(compression.linear_levels(6)) + 1


@pytest.mark.parametrize(
    ("precision", "bits", "coding"), [("fp32", 5, "gaussian"), ("fp16", 7, "linear")]
)
def test_every_engine_decodes_alike(precision, bits, coding, tmp_path):
    plain = npu_mlir.compile(network(), "portable", precision=precision)
    options = {"precision": precision, "weight_bits": bits, "weight_coding": coding}
    model = npu_mlir.compile(network(), "portable", **options)
    result = model.run(FEED)["y"]
    assert model.memory.ram <= plain.memory.ram
    assert sqnr(plain.run(FEED)["y"], result) > 6 * bits - 14
    np.testing.assert_array_equal(run_emitted(model, FEED["x"], tmp_path), result)
    model.save(path := tmp_path / "m.npum")
    assert path.stat().st_size < model.memory.rom + 4000
    assert sqnr(npu_mlir.load(path).run(FEED, "reference")["y"], result) > 60


def test_layers_are_chosen_by_kind_or_name(caplog):
    convolutions = {"stem", "grouped", "depthwise", "project", "strided"}
    assert compressed_layers() == convolutions | {"head"}
    assert compressed_layers(compress_layers="dense") == {"head"}
    assert compressed_layers(compress_layers="conv") == convolutions
    assert compressed_layers(compress_layers="stem,head") == {"stem", "head"}
    assert not caplog.text
    assert compressed_layers(compress_layers=["stem", "heat"]) == {"stem"}
    assert "did you mean 'head'?" in caplog.text


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"weight_bits": 3}, "4 to 8"),
        ({"weight_bits": 8, "sparsity": "keep"}, "sparsity conflicts"),
        ({"weight_bits": 8, "precision": "int8"}, "precision int8"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(npu_mlir.CompileError, match=message):
        npu_mlir.compile(network(), **options)


def test_a_streamed_voice_detector_stays_as_close_as_on_the_vendors_simulator(corpus):
    folder, outputs = corpus / "configs/gxnpuc/vad", ["model/State_c0_out", "model/probOut"]
    ends = {"inputs": {"Feats": (1, 1, 256, 1), "State_c0": (1, 64)}, "outputs": outputs}

    def stream(model):
        state = np.zeros((1, 64))
        for frame in np.load(folder / "frames.npy"):
            feed = {"Feats": frame.reshape(1, 1, 256, 1), "State_c0": state}
            state, probability = model.run(feed).values()
            yield np.append(state, probability)

    plain = npu_mlir.compile(folder / "model.pb", **ends)
    small = npu_mlir.compile(
        folder / "model.pb", **ends, precision="fp16", io_type="fp16", weight_bits=8
    )
    errors = np.abs(np.stack([*stream(plain)]) - np.stack([*stream(small)]))
    assert errors[:, :-1].max() < 0.044
    assert errors[:, -1].max() < 0.0038
    assert small.memory.weights < 115_000
