"""Embedding tables are weights: as narrow as the others, and stored once if they are tied."""

import numpy as np
import pytest
from models import assert_engines_give, interpret

import npu_mlir

WORDS, WIDTH = 600, 63
FEEDS = [{"token": tokens} for tokens in np.random.default_rng(0).integers(0, WORDS, (16, 2, 3))]


def decoder(is_tied=True):
    rng, g = np.random.default_rng(0), npu_mlir.Graph()
    table = np.float32(rng.normal(size=(WORDS, WIDTH)) * rng.uniform(0.1, 1, (WORDS, 1)))
    x = g.op("GatherV2", table, g.input("token", (2, 3), "int64"), axis=0, name="embedding")
    x = g.op("Mul", g.op("Tanh", x), np.float32(rng.uniform(0.5, 2, WIDTH)))
    g.output("y", g.dense(x, table.T if is_tied else table.T[::-1]))
    return g.to_module()


@pytest.mark.parametrize("is_tied", [True, False])
@pytest.mark.parametrize(
    ("options", "bits", "decibels"),
    [
        ({}, 32, 100),
        ({"precision": "fp16"}, 16, 55),
        ({"calibration": FEEDS}, 8, 33),
        ({"calibration": FEEDS, "sparsity": "prune"}, 8, 5),
        ({"weight_bits": 4}, 4, 16),
        ({"weight_bits": 7, "weight_coding": "gaussian"}, 7, 33),
    ],
)
def test_size_and_results(tmp_path, is_tied, options, bits, decibels):
    expected = [[y] for y in interpret(decoder(is_tied), FEEDS)["y"]]
    model = npu_mlir.compile(decoder(is_tied), "portable", **options)
    assert_engines_give(expected, model, FEEDS, tmp_path if bits == 7 else None, decibels)
    copies = 1 if is_tied else 2
    assert model.memory.weights < copies * WORDS * (WIDTH * bits / 8 + 20)


def test_a_table_can_be_left_out(caplog):
    options = {"calibration": FEEDS, "layer_precision": {"embedding": "fp32"}}
    assert npu_mlir.compile(decoder(), **options).memory.weights > 3 * WORDS * WIDTH
    assert "no effect" not in caplog.text
