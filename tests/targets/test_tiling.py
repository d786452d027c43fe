import itertools
from collections import defaultdict, deque

import numpy as np
import pytest
from models import assert_same_bytes, run, run_emitted_c
from npu_support import calls_of, checked_program, compiled, conv_chain, integer_chain, model_of

import npu_mlir
from npu_mlir import CompileError
from npu_mlir.cli.npuc import main
from npu_mlir.dialects import cmd
from npu_mlir.emitters.npum import serialize
from npu_mlir.ir.function import Function
from npu_mlir.ir.text import print_module
from npu_mlir.numerics.reach import Reach
from npu_mlir.passes.memory.plan_memory import PlanMemory
from npu_mlir.passes.schedule.assign_engines import AssignEngines
from npu_mlir.passes.schedule.levels import LEVELS
from npu_mlir.passes.schedule.schedule import Schedule
from npu_mlir.program.encoding import encode_executions, plan_file
from npu_mlir.program.timing import timeline
from npu_mlir.runtime.native import NativeEngine
from npu_mlir.targets import builtin_targets, load_target
from npu_mlir.testing import random_inputs, random_module
from npu_mlir.testing.networks import network
from npu_mlir.testing.published import compile_network

NPUS = [name for name in builtin_targets() if (chip := load_target(name)).npu and not chip.backend]
NETWORKS = ("ResNet-18", "MobileNetV2")


def test_reach_agrees_with_listing_the_taps():
    for *window, start, count in itertools.product(*[range(1, 4)] * 3, *[range(4)] * 2, (1, 3)):
        reach, outputs = Reach(*window), range(start, start + count)
        taps = [y * reach.stride + k * reach.dilation for y in outputs for k in range(reach.size)]
        spanned = range(min(taps) - reach.padding, max(taps) - reach.padding + 1)
        assert list(reach.inputs(outputs, 6)) == [y for y in spanned if 0 <= y < 6]


@pytest.mark.parametrize("seed", range(10))
def test_tiles_of_a_random_graph_give_the_bytes_of_whole_layers(seed):
    source, level = random_module(seed, layers=6, size=9), list(LEVELS)[seed % len(LEVELS)]
    samples = random_inputs(source, 2)
    options = {"opt": level, "precision": ("int8", "fp16", "int8", "int16", "fp32")[seed % 5]}
    if options["precision"].startswith("int"):
        options["calibration"] = samples
    module = compiled(source, **options)
    checked_program(module)
    whole = model_of(compiled(source, "portable", **options))
    assert_same_bytes(run(whole, samples), run(model_of(module), samples))


def test_loops_over_the_last_tensor_stay_inside_the_ram():
    graph, perm = npu_mlir.Graph(), (0, 3, 5, 1, 2, 4)
    x = np.arange(1920, dtype=np.float16).reshape(8, 10, 2, 2, 3, 2)
    graph.output("y", graph.op("Transpose", graph.input("x", x.shape), perm=perm))
    model = npu_mlir.compile(graph, "leo", io_type="fp16", opt="size")
    np.testing.assert_array_equal(model.run({"x": x})["y"], x.transpose(perm))


@pytest.mark.parametrize(
    "options",
    [{"sparsity": "keep", "precision": "fp16"}, {"weight_bits": 5, "weight_coding": "gaussian"}],
)
def test_packed_weights_are_tiled_too(options):
    rng, graph = np.random.default_rng(0), npu_mlir.Graph()
    filter = rng.standard_normal((2, 2, 8, 44)) * (np.arange(8) % 2)[:, None]
    x = graph.conv2d(graph.input("x", (1, 6, 6, 8)), filter)
    graph.output("y", graph.conv2d(x, rng.standard_normal((3, 3, 1, 44)), padding="same"))
    samples = random_inputs(module := compiled(graph, **options))
    packed = [c for c in calls_of(module) if c.kernel.startswith(("sp", "comp"))]
    assert packed
    assert all(call.engine.kind == "matrix" and call.output.tensor.channels < 44 for call in packed)
    whole = model_of(compiled(graph, "portable", **options))
    assert_same_bytes(run(whole, samples), run(model_of(module), samples))


@pytest.fixture(scope="module")
def classifiers():
    return {name: compile_network(name, "portable", side=32, opt="O0") for name in NETWORKS}


@pytest.mark.parametrize("index", range(len(NPUS)), ids=NPUS)
def test_a_classifier_gives_the_integers_of_the_reference_engine(classifiers, index):
    """benchmarks/npu.py runs both networks on every target and level, at full size."""
    name, target = NETWORKS[index % 2], NPUS[index]
    level = list(LEVELS)[(index + 4) % len(LEVELS)]
    if "int8" not in load_target(target).matrix_precisions:
        module = compiled(network(name, side=32), target, opt=level)
    else:
        function = Function.main(module := classifiers[name].clone())
        for stage in (PlanMemory(target), AssignEngines(target, False), Schedule(level)):
            stage.run(function)
    assert all(call.engine.kind != "host" for call in calls_of(module))
    model, (feed,) = model_of(module), random_inputs(module)
    ours, reference = (model.run(feed, engine)["logits"] for engine in ("native", "reference"))
    assert len(np.unique(reference)) > 50
    np.testing.assert_allclose(ours, reference, atol=0 if ours.dtype == np.int8 else 0.01)


def test_the_cores_compute_only_in_their_own_buffers_and_in_rolled_loops():
    program = checked_program(integer_chain())
    steps = [(op.call, at) for op, at in cmd.unroll(program.run) if isinstance(op, cmd.Call)]
    assert {call.engine.at(indices) for call, indices in steps} == {("matrix", n) for n in range(3)}
    assert {cmd.memory_of(at.buffer) for call, _ in steps for at in call.accesses()} == {"local"}
    assert 3 * sum(isinstance(op, cmd.Call) for op in program.commands) < len(steps)


def test_the_order_of_the_timing_model_gives_the_same_results():
    program = checked_program(integer_chain())
    listed, queues = [], defaultdict(deque)
    for op, indices in cmd.unroll(program.run):
        if isinstance(op, cmd.Command):
            listed.append((op, indices))
            queues[op.call.engine.at(indices)].append((op, indices))
    timed = (each for each in timeline(program) if isinstance(each.op, cmd.Command))
    overlapped, results = [queues[each.engine].popleft() for each in timed], []
    assert overlapped != listed
    for order in (listed, overlapped):
        engine = NativeEngine(plan_file(program, encode_executions(program, order)), {}, {})
        engine.arena[:] = np.random.default_rng(0).bytes(len(engine.arena))
        engine.run({})
        results.append(bytes(engine.arena[: program.memories.main]))
    assert results[0] == results[1]


def test_emitted_c_and_threads_give_the_same_bytes(tmp_path):
    model, samples = model_of(module := integer_chain()), random_inputs(module, 2)
    flags = ["-fsanitize=address,undefined", "-fno-sanitize-recover=all", "-O0"]
    assert_same_bytes(run(model, samples), run_emitted_c(model, samples, tmp_path, flags))
    assert np.array_equal(model.run(samples[0])["y"], model.run(samples[0], threads=2)["y"])


def test_jobs_do_not_change_the_result():
    assert serialize(integer_chain(opt="O3", jobs=2)) == serialize(integer_chain(opt="O3"))


def test_a_layer_whose_smallest_tile_is_too_large_goes_to_the_host(caplog):
    graph, _ = conv_chain(side=4, channels=(64, 4))
    compiled(graph)
    assert (
        "'conv0' (npu.conv): its smallest tile needs 4624 bytes, but a core has 1024" in caplog.text
    )
    with pytest.raises(CompileError, match="smallest tile"):
        compiled(graph, cpu_fallback=False)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"cores": 4}, "cores cannot be 4; give 1 to 3"),
        ({"cores": "2"}, "cores cannot be '2'"),
        ({"jobs": 0}, "jobs cannot be 0"),
        ({"opt": "balance", "balance_factor": 101}, "give 0 to 100"),
        ({"ram_limit": 4000}, "with its on-chip buffers"),
    ],
)
def test_wrong_options_are_refused(options, message):
    with pytest.raises(CompileError, match=message):
        integer_chain(**options)


def test_npuc_prints_the_commands_of_a_file_as_ir(tmp_path, capsys):
    (model := model_of(integer_chain())).save(path := tmp_path / "m.npum")
    assert main(["inspect", "--commands", str(path)]) == 0
    listing, notes = capsys.readouterr()
    assert listing.startswith(print_module(model.commands, store={}))
    assert "cmd.signal load[i] to matrix[i]" in listing
    assert "checked: no race" in listing
    assert not notes


@pytest.mark.parametrize("target", ["bernoulli2", "ascend310p"])
def test_a_real_quantized_mobilenet_keeps_its_integers(corpus, target):
    (path,) = (corpus / "models/mobilenet_v2_224_int8").glob("*.tflite")
    module = compiled(npu_mlir.api.import_model(path), target)
    checked_program(module)
    model, (feed,) = model_of(module), random_inputs(module)
    np.testing.assert_equal(model.run(feed), model.run(feed, "reference"))
