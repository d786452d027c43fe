import itertools

import pytest
from npu_support import compiled, conv_chain, integer_chain

from npu_mlir import CompileError
from npu_mlir.ir.function import Function
from npu_mlir.passes.pipeline.options import Options
from npu_mlir.passes.pipeline.stages import scheduling
from npu_mlir.passes.schedule.schedule import Schedule
from npu_mlir.reports.estimate import estimate
from npu_mlir.testing.published import PUBLISHED, compile_network

QUICK = [case for case in PUBLISHED if case.batch == 1 and case.network != "ResNet-50"]


@pytest.mark.parametrize("case", QUICK, ids=lambda case: f"{case.target}-{case.network}")
def test_an_estimate_is_near_the_published_latency(case):
    assert 1 / 1.5 < estimate(case.compile()).latency_us / 1000 / case.ms < 1.5


def test_one_layer_by_arithmetic(tmp_path):
    (target := tmp_path / "plain.toml").write_text(
        'name = "plain"\n[assumed]\nclock_mhz = 1\nmatrix_pixels = 5\nmatrix_depth = 16\n'
        "matrix_channels = 4\nvector_rate = 1\nmain_rate = 2\ncopy_rate = 8\nlocal_bytes = 4096\n"
        "layer_overhead_us = 7\ncopy_latency = 10\n"
    )
    found = estimate(compiled(conv_chain(4, (3, 6), kernel=1)[0], target, opt="O0"))
    (layer,) = found.layers
    loaded, stored, steps = 4 * (16 * 3 + 3 * 6 + 6), 4 * 16 * 6, 4 * 1 * 2
    assert (layer.loaded_bytes, layer.stored_bytes, layer.compute_us) == (loaded, stored, steps)
    assert found.latency_us == 7 + 4 * 10 + (loaded + stored) / 2 + steps
    assert layer.padding_waste == pytest.approx(1 - 16 * 12 * 6 / (20 * 16 * 8))


def test_the_timeline_is_consistent_and_copies_overlap_computing():
    found = estimate(integer_chain())
    assert sum(layer.latency_us for layer in found.layers) == pytest.approx(found.latency_us)
    assert sum(event.loaded_bytes for event in found.events) == found.loaded_bytes
    pairs = [(a, b) for a, b in itertools.combinations(found.events, 2) if b.start_us < a.end_us]
    overlapping = {(a.engine, b.engine) for a, b in pairs if a.core == b.core}
    assert overlapping & {("matrix", "load"), ("load", "matrix")}
    assert all(first != second for first, second in overlapping)
    assert [tensor.memory for tensor in found.tensors] == ["main", "shared", "main"]
    assert 0 < found.utilization("matrix") <= 1


def test_each_level_is_best_at_its_own_aim():
    plain = estimate(compile_network("MobileNetV2", "bernoulli2", opt="O0"))
    module, found = compile_network("MobileNetV2", "bernoulli2", opt="O1"), {}
    for level in ("O2", "fast", "ddr"):
        for stage in scheduling(Options("bernoulli2", opt=level)):
            stage.run(Function.main(module))
        found[level] = estimate(module)
    assert found["ddr"].activation_bytes <= plain.activation_bytes / 20
    assert found["fast"].latency_us <= found["O2"].latency_us < plain.latency_us
    assert found["fast"].latency_us < found["ddr"].latency_us
    assert found["ddr"].loaded_bytes < found["fast"].loaded_bytes


def test_the_balance_factor_trades_traffic_for_latency():
    def costs(**options):
        Schedule(**options).run(Function.main(module := integer_chain(opt="O1")))
        found = estimate(module)
        return found.loaded_bytes + found.stored_bytes, -round(found.latency_us, 6)

    sweep = [costs(opt="balance", balance_factor=factor) for factor in (0, 10, 50, 100)]
    assert (sweep[0], sweep[-1]) == (costs(opt="ddr"), costs(opt="fast"))
    assert sweep[0] != sweep[-1]
    traffic, slowness = zip(*sweep, strict=True)
    assert list(traffic) == sorted(traffic)
    assert all(-later < -1.02 * earlier for earlier, later in itertools.pairwise(slowness))


@pytest.mark.parametrize(("target", "share"), [("ascend310b", 0.5), ("Ascend310", 1.0)])
def test_two_of_four_halves_the_matrix_time_where_the_target_has_it(target, share):
    dense, sparse = (
        estimate(compile_network("ResNet-18", target, "fp16", side=64, sparsity=kind, opt="O0"))
        for kind in ("off", "keep")
    )
    pairs = [pair for pair in zip(dense.layers, sparse.layers, strict=True) if pair[1].is_sparse]
    assert len(pairs) == 20
    before, after = (sum(layer.compute_us for layer in side) for side in zip(*pairs, strict=True))
    assert after / before == pytest.approx(share, abs=0.02)


def test_small_channel_mode_pads_three_channels_to_four():
    graph, samples = conv_chain(side=16, channels=(3, 16, 16))
    options = {"calibration": samples, "integer_io": True, "opt": "O0"}
    usual, small = (
        estimate(compiled(graph, "ascend310b", small_channel=on, **options)).layers
        for on in (False, True)
    )
    assert small[0].compute_us / usual[0].compute_us == pytest.approx(2 / 9)
    assert small[0].padding_waste == pytest.approx(1 - 27 / 64)
    assert small[1].compute_us == usual[1].compute_us


def test_a_cpu_target_has_no_estimate():
    with pytest.raises(CompileError, match="no timing model; time it with npuc bench"):
        estimate(compiled(conv_chain()[0], "portable"))
