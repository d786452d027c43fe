"""A transformer's feed-forward block, fused, against the same model left apart."""

import numpy as np
import pytest
from models import assert_engines_give
from support import need, sqnr

import npu_mlir
from npu_mlir.passes.export.strip_placement import StripPlacement
from npu_mlir.passes.transformer.split_transformers import SplitTransformers
from npu_mlir.testing import check_numerics, random_inputs

WIDTH, HIDDEN = 72, 128


def rms_norm(g, x):
    mean = g.op("Mean", g.op("Square", x), axes=(2,))
    return g.multiply(x, g.op("Rsqrt", g.add(mean, 1e-5)))


def block(tokens, kind):
    g, rng = npu_mlir.Graph(), np.random.default_rng(0)

    def noise(*shape):
        return (rng.normal(size=shape) / np.sqrt(shape[0] if shape[1:] else 1)).astype("f")

    x = g.input("x", (1, tokens, WIDTH))
    y = rms_norm(g, x) if kind == "gated" else g.op("LayerNorm", x, axes=(2,), epsilon=1e-5)
    y = g.add(g.multiply(y, noise(WIDTH)), noise(WIDTH))
    hidden = g.dense(y, noise(WIDTH, HIDDEN), noise(HIDDEN), name="up")
    hidden = g.op({"gated": "Swish", "gelu": "Gelu", "relu": "Relu"}[kind], hidden)
    if kind == "gated":
        hidden = g.multiply(hidden, g.dense(y, noise(WIDTH, HIDDEN), name="gate"))
    down = g.dense(hidden, noise(HIDDEN, WIDTH), noise(WIDTH), name="down")
    g.output("y", g.add(y if kind == "relu" else x, down))
    return g.to_module()


def compare(module, decibels, folder=None, **options):
    """Gives the fused model's ops. With a folder, emitted C and ONNX Runtime run too."""
    lowered = npu_mlir.compile_ir(module, stop_after="lowered", **options)
    fused, apart = (npu_mlir.compile(lowered, fusions_off=off) for off in ("", "fuse-tokens"))
    feeds = random_inputs(module, 2, seed=1)
    expected = [[apart.run(feed)["y"]] for feed in feeds]
    assert_engines_give(expected, fused, feeds, folder, decibels=decibels)
    assert sum(x.macs for x in fused.layers) == sum(x.macs for x in apart.layers)
    if folder:
        fused.emit("onnx", folder / "m.onnx")
        session = need("onnxruntime").InferenceSession(folder / "m.onnx")
        assert sqnr(expected[0][0], session.run(None, feeds[0])[0]) > 40
    check_numerics(fused.module, StripPlacement(), SplitTransformers())
    return [layer.op.removeprefix("npu.") for layer in fused.layers]


@pytest.mark.parametrize("kind", ["gelu", "gated"])
def test_floats(kind):
    ops = compare(block(5, kind), 110)
    assert ops.count("tokenwise") == 2
    assert not {"normalize", "unary", "reduce"} & {*ops}


def test_a_gate_stays_shut_however_low_its_input():
    g = npu_mlir.Graph()
    x = g.dense(g.input("x", (1, 2, WIDTH)), np.eye(WIDTH, dtype="f"))
    g.output("y", g.multiply(g.op("Swish", x), g.input("gate", (1, 2, WIDTH))))
    model, x = npu_mlir.compile(g), -np.logspace(2, 38, 2 * WIDTH, dtype="f").reshape(1, 2, WIDTH)
    assert model.layers[-1].op == "npu.tokenwise"
    np.testing.assert_allclose(model.run({"x": x, "gate": np.ones_like(x)})["y"], 0, atol=1e-20)


def test_floats_take_no_more_ram_for_being_fused():
    fused, apart = (
        npu_mlir.compile(block(400, "gelu"), fusions_off=off) for off in ("", "fuse-tokens")
    )
    assert fused.memory.ram <= apart.memory.ram
    (feed,) = random_inputs(fused.module, 1)
    np.testing.assert_array_equal(fused.run(feed, threads=3)["y"], fused.run(feed)["y"])


def test_where_ram_counts_only_rounded_tokens_are_fused():
    module = block(9, "gelu")
    floats = npu_mlir.compile(module, opt="size")
    rounded = npu_mlir.compile(module, opt="size", calibration=random_inputs(module, 4))
    assert "npu.tokenwise" not in {layer.op for layer in floats.layers}
    assert "npu.tokenwise" in {layer.op for layer in rounded.layers}


@pytest.mark.parametrize(("kind", "layers"), [("gelu", 2), ("gated", 3), ("relu", 2)])
def test_int8(kind, layers):
    module = block(9, kind)
    ops = compare(module, 60, calibration=random_inputs(module, 8))
    assert {*ops} == {"tokenwise", "token_conv"}
    assert ops.count("token_conv") == layers


@pytest.mark.parametrize("tokens", [1, 9])
@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("token_int4_conv", {"weight_bits": 4, "wide_share": 0}),
        ("token_sparse_conv", {"sparsity": "prune", "dense_share": 0}),
    ],
)
def test_narrow_weights(name, options, tokens, tmp_path):
    module, emits = block(tokens, "gelu"), (name, tokens) == ("token_int4_conv", 1)
    data = {"calibration": random_inputs(module, 8), "check_accuracy": False}
    assert compare(module, 60, tmp_path if emits else None, **data, **options).count(name) == 2


def test_a_widened_layer_stays_apart():
    module = block(9, "gelu")
    ops = compare(module, 60, calibration=random_inputs(module, 8), layer_precision="down=int16")
    assert (ops.count("token_conv"), ops.count("conv")) == (1, 1)


def test_nan_reaches_its_own_token_only():
    module = block(3, "gelu")
    model, (feed,) = (
        npu_mlir.compile(module, calibration=random_inputs(module, 8)),
        random_inputs(module, 1),
    )
    feed["x"][0, 1, 5] = np.nan
    for engine in ("native", "reference"):
        assert np.isnan(model.run(feed, engine)["y"][0]).mean(1).tolist() == [0, 1, 0]


def test_compare_still_sees_each_layer():
    module = block(9, "gated")
    report = npu_mlir.compare(module, calibration=random_inputs(module, 8))
    assert {"up", "gate", "down"} <= {layer.name.split("/")[0] for layer in report.layers}
