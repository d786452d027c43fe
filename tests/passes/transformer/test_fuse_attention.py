"""Attention as models spell it, fused, against the same model left apart."""

import numpy as np
import pytest
from models import assert_engines_give
from support import need, sqnr

import npu_mlir
from npu_mlir.dialects import npu
from npu_mlir.ir.function import Function
from npu_mlir.passes.export.strip_placement import StripPlacement
from npu_mlir.passes.transformer.split_transformers import SplitTransformers
from npu_mlir.testing import check_numerics, random_inputs

BATCH, HEADS, TOKENS, DEPTH = 2, 4, 66, 8
SCORES = (BATCH, HEADS, TOKENS, TOKENS)
FUTURE = np.triu(np.ones((TOKENS, TOKENS), bool), 1)
LOWEST = np.finfo(np.float32).min


def turned(g, x, *perm):
    return g.op("Transpose", x, perm=perm)


def packed_heads(g):
    """One tensor holds the queries, the keys and the values."""
    x = g.input("x", (BATCH, TOKENS, 3 * HEADS * DEPTH))
    x = turned(g, g.reshape(x, (BATCH, TOKENS, 3, HEADS, DEPTH)), 2, 0, 3, 1, 4)
    shape = (BATCH, HEADS, TOKENS, DEPTH)
    parts = (g.op("GatherV2", x, np.int32([index]), axis=0) for index in range(3))
    return [g.reshape(part, shape) for part in parts]


def grouped_heads(g):
    """Each two heads share their keys and values."""
    shared = (g.input(name, (BATCH, HEADS // 2, 1, TOKENS, DEPTH)) for name in "kv")
    both = (g.op("BroadcastTo", x, shape=(BATCH, HEADS // 2, 2, TOKENS, DEPTH)) for x in shared)
    queries = turned(g, g.input("q", (BATCH, TOKENS, HEADS, DEPTH)), 0, 2, 1, 3)
    return [queries, *(g.reshape(x, (BATCH, HEADS, TOKENS, DEPTH)) for x in both)]


def padding(g, scores):
    hides = g.op("Greater", g.input("m", (BATCH, 1, 1, TOKENS)), np.float32(0.5))
    return g.add(scores, g.op("SelectV2", hides, LOWEST, np.float32(0)))


MASKS = {
    "none": lambda g, x: x,
    "causal": lambda g, x: g.add(np.where(FUTURE, LOWEST, 0).astype("f"), x),
    "padding": padding,
    "bias and padding": lambda g, x: padding(g, g.add(x, g.input("bias", SCORES[1:]))),
    "scaled with the scores": lambda g, x: g.multiply(g.add(x, g.input("m", SCORES[2:])), 0.5),
    "selected": lambda g, x: g.op(
        "SelectV2", g.op("Less", g.input("m", SCORES[2:]), 0.0), np.float32(-1e4), x
    ),
    "all hidden": lambda g, x: g.add(x, np.where(FUTURE.T, 0, -np.inf).astype("f")),
}


def attention(heads, mask="none", guards=False, shows_shares=False):
    g = npu_mlir.Graph()
    queries, keys, values = heads(g)
    scores = g.op("BatchMatMulV2", g.multiply(queries, 0.4), turned(g, keys, 0, 1, 3, 2))
    shares = g.softmax(MASKS[mask](g, scores))
    if guards:
        shares = g.op("SelectV2", g.op("NotEqual", shares, shares), np.float32(0), shares)
    mixed = turned(g, g.op("BatchMatMulV2", shares, values), 0, 2, 1, 3)
    g.output("y", g.reshape(mixed, (BATCH, TOKENS, -1)))
    if shows_shares:
        g.output("shares", shares)
    return g.to_module()


def ops_of(model):
    return [layer.op for layer in model.layers]


def compare(module, decibels, folder=None, **options):
    """Gives the fused model. With a folder, emitted C runs too."""
    fused, apart = (
        npu_mlir.compile(module, fusions_off=off, **options) for off in ("", "fuse-attention")
    )
    feeds = random_inputs(module, 2, seed=1)
    expected = [list(apart.run(feed).values()) for feed in feeds]
    assert_engines_give(expected, fused, feeds, folder, decibels=decibels)
    return fused


@pytest.mark.parametrize("heads", [packed_heads, grouped_heads])
@pytest.mark.parametrize("mask", MASKS)
def test_floats(heads, mask):
    model = compare(attention(heads, mask, guards=mask == "all hidden"), 100)
    assert ops_of(model).count("npu.attention") == 1
    assert not {"npu.matmul", "npu.softmax", "npu.transpose", "npu.slice"} & {*ops_of(model)}
    assert model.memory.ram < 4 * np.prod(SCORES) * (1.5 if "bias" not in mask else 3)
    check_numerics(model.module, StripPlacement(), SplitTransformers())


@pytest.mark.parametrize("mask", ["none", "padding"])
def test_int8(mask, tmp_path):
    module = attention(grouped_heads, mask)
    model = compare(
        module, 60, tmp_path if mask == "padding" else None, calibration=random_inputs(module, 4)
    )
    assert [x.precision for x in model.layers if x.op == "npu.attention"] == ["int8"]
    model.emit("onnx", tmp_path / "m.onnx")
    (feed,) = random_inputs(module, 1)
    session = need("onnxruntime").InferenceSession(tmp_path / "m.onnx")
    assert sqnr(model.run(feed)["y"], session.run(None, feed)[0]) > 50


def test_shares_with_another_reader_stay():
    assert "npu.attention" not in ops_of(
        npu_mlir.compile(attention(packed_heads, shows_shares=True))
    )


def test_placed_ir_can_be_compiled_for_an_npu():
    model = npu_mlir.compile(attention(packed_heads))
    assert "npu.matmul" in ops_of(npu_mlir.compile(model.module, "ascend310b"))


def biased():
    """One constant holds both a bias and a mask."""
    g, bias = npu_mlir.Graph(), np.random.default_rng(0).normal(size=FUTURE.shape)
    queries, keys, values = (g.input(name, (TOKENS, DEPTH)) for name in "qkv")
    scores = g.op("BatchMatMulV2", g.multiply(queries, 0.4, name="factor"), turned(g, keys, 1, 0))
    scores = g.add(scores, np.where(FUTURE, -1e9, bias).astype("f"), name="masked")
    g.output("y", g.op("BatchMatMulV2", g.softmax(scores, name="shares"), values))
    return g.to_module()


@pytest.mark.parametrize(
    ("options", "decibels"),
    [
        ({"layer_precision": "shares=int16"}, 30),
        ({"layer_precision": "masked=int8"}, 15),
        ({"layer_precision": "factor=int16"}, 30),
        ({"layer_estimator": "factor=minmax"}, 30),
    ],
)
def test_any_layer_of_attention_can_be_named(options, decibels):
    module = biased()
    *data, feed = random_inputs(module, 5)
    model = npu_mlir.compile(module, calibration=data, check_accuracy=False, **options)
    assert sqnr(npu_mlir.compile(module).run(feed)["y"], model.run(feed)["y"]) > decibels


def test_compare_blames_no_mask_for_its_depth():
    report = npu_mlir.compare(biased(), calibration=random_inputs(biased(), 4))
    assert "masked" in {layer.name for layer in report.layers}
    assert min(layer.sqnr for layer in report.layers) > 30


def test_where_ram_counts_only_attention_that_saves_some_is_fused():
    apart = npu_mlir.compile(decoder(128), opt="size", fusions_off="fuse-attention").memory.ram
    assert npu_mlir.compile(decoder(128), opt="size").memory.ram == apart
    assert npu_mlir.compile(decoder(128), ram_limit=apart).memory.ram <= apart
    assert "npu.attention" in ops_of(npu_mlir.compile(attention(packed_heads), opt="size"))


def decoder(context):
    """A step writes its key and value into caches, and attends up to its position."""
    g = npu_mlir.Graph()
    position, caches = g.input("position", (1,), "int32"), []
    for name in "kv":
        state = g.state(f"{name}s", (2, context, 32))
        cache = g.op("TensorScatterUpdate", state, g.input(name, (2, 1, 32)), position, axis=1)
        g.update(state, cache)
        caches.append(cache)
    is_filled = g.op("LessEqual", np.arange(context, dtype="int32"), position)
    scores = g.op("BatchMatMulV2", g.input("q", (2, 3, 32)), turned(g, caches[0], 0, 2, 1))
    scores = g.add(g.multiply(scores, 0.2), g.op("SelectV2", is_filled, np.float32(0), LOWEST))
    g.output("y", g.op("BatchMatMulV2", g.softmax(scores), caches[1]))
    return g.to_module()


def steps(count, seed=0):
    rng, shapes = np.random.default_rng(seed), {"k": (2, 1, 32), "v": (2, 1, 32), "q": (2, 3, 32)}
    draws = (
        {name: rng.normal(size=s).astype("f") for name, s in shapes.items()} for _ in range(count)
    )
    return [feed | {"position": np.int32([index])} for index, feed in enumerate(draws)]


@pytest.mark.parametrize(("options", "decibels"), [({}, 100), ({"calibration": steps(128, 1)}, 28)])
def test_a_cache_is_neither_copied_nor_read_beyond_its_filling(options, decibels):
    module, feeds = decoder(128), steps(70)
    model, exact = npu_mlir.compile(module, **options), npu_mlir.compile(module, opt="O0")
    assert sqnr(*([each.run(feed)["y"] for feed in feeds] for each in (exact, model))) > decibels
    assert not {"npu.copy", "npu.transpose"} & {*ops_of(model)} or bool(options)
    cached = sum(np.prod(t.shape) * t.dtype.itemsize for t in model.states.values())
    (op,) = (op for op in Function.main(model.module).walk() if isinstance(op, npu.Attention))
    assert model.memory.ram < 1.2 * cached + op.scratch_bytes
    depth = -min(
        c.value.min() for c in Function.main(model.module).walk() if isinstance(c, npu.Constant)
    )
    assert depth >= (
        2 * 255**2 * 32 * op.kernel_call().parameters.score_scale + 256 if options else 1e30
    )


def test_what_lies_beyond_the_filling_is_never_multiplied():
    model, (feed,) = npu_mlir.compile(decoder(128)), steps(1)
    poison = feed | {name: np.full_like(feed[name], np.nan) for name in "kv"}
    model.run(poison | {"position": np.int32([100])})
    np.testing.assert_allclose(model.run(feed)["y"], feed["v"].repeat(3, 1), 1e-6)
