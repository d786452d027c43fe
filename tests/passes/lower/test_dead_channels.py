"""Dropping dead channels changes no byte, in random networks that are full of them."""

import numpy as np
import pytest
from models import assert_same_bytes, quantized_samples, run

import npu_mlir
from npu_mlir.frontends.graph import Graph

SHAPE = (1, 6, 5, 3)
SAMPLES = np.random.default_rng(0).normal(size=(4, *SHAPE)).astype(np.float32)
FEEDS = [{"x": x} for x in (*SAMPLES[:2], 9 * SAMPLES[2])]
QUICK = {"calibration": SAMPLES, "effort": "quick", "check_accuracy": False}


def network(seed, width=24, thin=lambda filter: filter):
    rng, g = np.random.default_rng(seed), Graph()

    def conv(x, depth, count=width, size=1, **options):
        filter = thin(rng.normal(size=(size, size, depth, count)) / size / depth**0.5)
        filter *= rng.random(count) < 0.5
        filter *= rng.random((depth, 1)) < (0.7 if depth > 3 else 1)
        return g.conv2d(x, filter, rng.normal(size=count) / 2, **options)

    steps = [
        lambda x: conv(x, width, size=3, padding="same"),
        lambda x: g.relu(conv(x, 1, size=3, padding="same")),
        lambda x: conv(x, width // 2),
        lambda x: g.add(x, conv(g.relu(conv(x, width)), width)),
        lambda x: g.add(g.multiply(g.op("Tanh", x), rng.normal(size=width)), 0.5),
        lambda x: g.multiply(x, g.op("Sigmoid", conv(g.pool("max", x, x.shape[1:3]), width))),
        lambda x: g.pool("max", x, 3, strides=1, padding="same"),
        lambda x: g.pool("average", x, 2, strides=1, padding="same"),
        lambda x: conv(g.concat([g.relu(x), conv(x, width, 8)], 3), width + 8),
        lambda x: g.op("PadV2", x, before=(0, 1, 0, 0), after=(0, 0, 0, 0)),
    ]
    x = conv(g.input("x", SHAPE), 3)
    for index in rng.permutation(len(steps))[:4]:
        x = steps[index](x)
        x = g.relu(conv(x, width)) if rng.random() < 0.5 else x
    flat = g.reshape(g.pool("max", x, (4, 2)), (1, 2 * width))
    g.output("y", g.dense(flat, thin(rng.normal(size=(2 * width, 5)))))
    return g


def both(graph, target, **options):
    """With the pass and without, once it is known that they agree."""
    models = [
        npu_mlir.compile(graph, target, skip=skip, **QUICK, **options)
        for skip in ("", "drop-dead-channels")
    ]
    feeds = quantized_samples(models[0], FEEDS) if options.get("integer_io") else FEEDS
    expected = run(models[1], feeds, engine="reference")
    for engine in ("reference", "native"):
        assert_same_bytes(expected, run(models[0], feeds, engine=engine))
    return models


def macs(model):
    return sum(layer.macs for layer in model.layers)


@pytest.mark.parametrize("seed", range(12))
def test_the_bytes_stay(seed):
    target = ["portable", "portable", "host", "ascend310b"][seed % 4]
    options = [{}, {"integer_io": True}, {"precision": "int16"}][seed % 3]
    width = 48 if target == "host" else 24
    options = options if target != "ascend310b" else {}
    dropped, whole = both(network(seed, width), target, **options)
    assert macs(dropped) < macs(whole)


def test_sparse_layers_stay_packed():
    def thin(filter):
        return filter * np.resize([1, 0, 0, 1], filter.shape[-2])[:, None]

    models = both(network(1, thin=thin), "portable", sparsity="keep")
    dropped, whole = ([layer.op for layer in model.layers] for model in models)
    assert dropped == whole and "npu.sparse_conv" in dropped


def test_blocks_of_four_bit_weights_stay_packed():
    models = both(network(1, width=80), "portable", weight_bits=4, wide_share=0.0)
    dropped, whole = ([layer.op for layer in model.layers] for model in models)
    assert dropped == whole and "npu.int4_conv" in dropped


def test_a_filter_too_weak_for_one_step_is_dead():
    rng, g = np.random.default_rng(0), Graph()
    filter = rng.normal(size=(1, 1, 3, 16)) * np.resize([1, 1e-6], 16)
    hidden = g.relu(g.conv2d(g.input("x", SHAPE), filter, np.ones(16)))
    g.output("y", g.conv2d(hidden, rng.normal(size=(1, 1, 16, 4))))
    dropped, whole = both(g, "portable", equalize=False)
    assert 2 * macs(dropped) == macs(whole)
