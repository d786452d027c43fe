"""Fused tile loops, prefetched weights and split batches give the bytes of whole layers."""

import numpy as np
import pytest
from models import assert_same_bytes, run, run_emitted_c
from npu_support import checked_program, compiled, conv_chain, model_of
from trust.fuzzing import seeds

import npu_mlir
from npu_mlir.dialects import npu
from npu_mlir.dialects.npu import schedule
from npu_mlir.ir.function import Function
from npu_mlir.passes.schedule.on_chip import all_units
from npu_mlir.passes.schedule.rehearsal import rehearse
from npu_mlir.passes.schedule.stand_ins import jobs_of
from npu_mlir.passes.schedule.tiles import tiles_of
from npu_mlir.reports.estimate import estimate
from npu_mlir.targets import load_target
from npu_mlir.testing import random_inputs, random_module
from npu_mlir.testing.published import PUBLISHED, compile_network


def machine(folder, **figures):
    figures = {
        "cores": 2,
        "local_bytes": 8192,
        "shared_bytes": 2048,
        "layer_overhead_us": 1,
    } | figures
    lines = "".join(f"{name} = {value}\n" for name, value in figures.items())
    (path := folder / "npu.toml").write_text(
        'name = "sample"\n[assumed]\nclock_mhz = 100\nmatrix_pixels = 4\nmatrix_depth = 8\n'
        f"matrix_channels = 4\nvector_rate = 16\nmain_rate = 2\ncopy_rate = 8\n{lines}"
    )
    return path


def marked(module, mark):
    return [op for op in Function.main(module).walk() if mark in op.attributes]


@pytest.mark.parametrize("seed", seeds(10))
def test_random_graphs_on_random_machines(seed, tmp_path):
    rng, source = np.random.default_rng(seed), random_module(seed + 100, layers=6, size=10)
    figures = {"cores": rng.integers(1, 5), "local_bytes": 1 << rng.integers(11, 16)}
    figures |= {"shared_bytes": rng.choice([0, 512, 4096]), "layer_overhead_us": rng.choice([0, 9])}
    samples, options = random_inputs(source, 2), {"precision": ("int8", "fp32", "int16")[seed % 3]}
    if options["precision"] != "fp32":
        options |= {"calibration": samples, "effort": "quick"}
    opt = str(rng.choice(["O2", "fast", "ddr"]))
    tiled = model_of(compiled(source, machine(tmp_path, **figures), opt=opt, **options))
    whole = model_of(compiled(source, "portable", **options))
    assert_same_bytes(run(whole, samples), run(tiled, samples))


@pytest.mark.parametrize(("batch", "cores"), [(1, 3), (6, 2), (7, 2)])
def test_all_three_together(batch, cores, tmp_path):
    graph, samples = conv_chain(side=10, channels=(4, 24, 4, 24, 24, 4), kernel=1, batch=batch)
    options = {"calibration": samples, "integer_io": True, "effort": "quick"}
    target = machine(tmp_path, cores=cores, shared_bytes=6000, layer_overhead_us=2)
    module, plain = (compiled(graph, target, opt=opt, **options) for opt in ("O2", "O1"))
    assert marked(module, schedule.GROUP)
    assert marked(module, schedule.PREFETCH)
    assert any(isinstance(op, npu.For) for op in module.walk()) == (batch > 1)
    assert estimate(module).activation_bytes < estimate(plain).activation_bytes / 4
    model, feeds = model_of(module), random_inputs(module, 2)
    expected = run(model_of(plain), feeds, engine="reference")
    assert_same_bytes(expected, run(model, feeds))
    assert_same_bytes(expected, run_emitted_c(model, feeds, tmp_path))


def test_prefetching_hides_a_small_model_s_weights_behind_its_launches(tmp_path):
    graph, _ = conv_chain(side=1, channels=(24,) * 6, kernel=1)
    module = compiled(graph, machine(tmp_path, cores=1, local_bytes=5500, layer_overhead_us=10))
    ahead = estimate(module)
    for op in marked(module, schedule.PREFETCH):
        del op.attributes[schedule.PREFETCH]
    plain = estimate(module)
    assert ahead.loaded_bytes == plain.loaded_bytes
    assert ahead.latency_us < 0.85 * plain.latency_us


def test_the_search_plays_what_the_passes_build(tmp_path):
    graph, _ = conv_chain(side=20, channels=(4, 16, 4, 16))
    module = compiled(graph, target := machine(tmp_path, local_bytes=16384, shared_bytes=0))
    for op in marked(module, schedule.PREFETCH):
        del op.attributes[schedule.PREFETCH]
    prices = []
    for ops in all_units(Function.main(module).body):
        tiling = schedule.tiling_of(ops[-1])
        prices.append(rehearse(tiles_of(jobs_of(ops), tiling), tiling.buffers, load_target(target)))
    found, (cycles, moved) = estimate(module), np.sum(prices, 0)
    assert moved == found.loaded_bytes + found.stored_bytes
    assert cycles / 100 == pytest.approx(found.latency_us, rel=0.1)


def test_a_ram_limit_that_the_plain_schedule_meets_is_kept(tmp_path):
    graph, _ = conv_chain(side=10, channels=(4, 8, 8, 4))
    target = machine(tmp_path, local_bytes=65536, shared_bytes=0)
    plain = npu_mlir.compile(graph, target, skip="fuse-tile-loops,prefetch-weights").memory.ram
    assert npu_mlir.compile(graph, target).memory.ram > plain
    assert npu_mlir.compile(graph, target, ram_limit=plain).memory.ram <= plain


def test_mobilenet_keeps_its_wide_tensors_on_chip():
    found = estimate(module := compile_network("MobileNetV2", "bernoulli2"))
    assert found.activation_bytes < 2 * checked_program(module).inputs[0].size


def test_a_large_batch_is_near_its_published_latency():
    (case,) = (case for case in PUBLISHED if (case.batch, case.target) == (16, "ascend310p"))
    assert 1 / 1.5 < estimate(case.compile()).latency_us / 1000 / case.ms < 1.5
