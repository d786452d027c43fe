"""Chains that take turns in bands of rows, against the reference engine."""

import numpy as np
import pytest
from models import assert_same_bytes, quantized_samples, run, run_emitted_c, worst_sqnr

import npu_mlir
from npu_mlir.dialects.npu.rolling import rolling_of
from npu_mlir.passes.memory.fuse_in_cache import FuseInCache
from npu_mlir.testing import random_inputs, random_module

KINDS = ["conv", "depthwise", "residual", "pool", "activation", "binary", "concat", "state"]


def fused(seed, cache, target, **options):
    module = random_module(seed, 9, KINDS, size=45)
    samples = random_inputs(module, 2)
    if options:
        options |= {"calibration": samples, "effort": "quick"}
    passes = {"make-views": FuseInCache(cache)}
    model = npu_mlir.compile(module, target, before=passes, **options)
    banded = sum(bool(rolling_of(op)) for op in model._module.walk())
    return model, quantized_samples(model, samples) if options else samples, banded


def test_integers_stay_the_same_on_any_threads():
    chained = 0
    for seed in range(24):
        model, samples, banded = fused(seed, 1500 << seed % 3, "host", integer_io=True)
        expected = run(model, samples, engine="reference")
        assert_same_bytes(expected, run(model, samples, threads=1 + seed % 3))
        chained += bool(banded)
    assert chained >= 8


def test_floats_stay_close():
    chained = 0
    for seed in range(12):
        model, samples, banded = fused(seed, 12000, "host")
        assert worst_sqnr(run(model, samples, engine="reference"), run(model, samples)) > 100
        chained += bool(banded)
    assert chained >= 4


def inverted_residual(size):
    rng, graph = np.random.default_rng(0), npu_mlir.Graph()
    x = graph.input("x", (1, size, size, 4))
    wide = graph.relu(graph.conv2d(x, rng.standard_normal((1, 1, 4, 24))))
    wide = graph.conv2d(wide, rng.standard_normal((3, 3, 1, 24)), padding="same")
    graph.output("y", graph.add(x, graph.conv2d(wide, rng.standard_normal((1, 1, 24, 4)))))
    return graph, [{"x": rng.standard_normal((1, size, size, 4), np.float32)}]


@pytest.mark.parametrize("off", [{"fusions_off": "fuse-in-cache"}, {"opt": "O1"}])
def test_it_is_on_for_the_host_and_saves_ram(off):
    graph, samples = inverted_residual(201)
    model, plain = npu_mlir.compile(graph), npu_mlir.compile(graph, **off)
    assert model.memory.ram < plain.memory.ram / 2
    assert_same_bytes(run(plain, samples), run(model, samples, threads=2))


def test_emitted_c_clips_the_last_band(tmp_path):
    graph, samples = inverted_residual(21)
    model = npu_mlir.compile(graph, "portable", before={"make-views": FuseInCache(24000)})
    plain = npu_mlir.compile(graph, "portable")
    assert model.memory.ram < plain.memory.ram / 2
    in_c = run_emitted_c(model, samples, tmp_path, ["-fsanitize=address"])
    assert_same_bytes(run(plain, samples), in_c)
