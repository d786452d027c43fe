"""Passes that are skipped or replaced, and compiles that stop early."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pytest
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Dialect
from xdsl.irdl import IRDLOperation, irdl_op_definition
from xdsl.passes import ModulePass

import npu_mlir
from npu_mlir import CompileError, Plugin, plugins
from npu_mlir.cli import npuc, opt
from npu_mlir.ir.passes import Pass
from npu_mlir.ir.text import print_module
from npu_mlir.passes.memory.plan_memory import PlanMemory
from npu_mlir.passes.pipeline.pipelines import Compile
from npu_mlir.testing import random_inputs, random_module

NET = random_module(1, 2, ["conv"])
SAMPLES = random_inputs(NET, 4)
NPU = "ascend310b"


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(plugins, "_loaded", {})
    npu_mlir.emit(NET, "mlir", "net.mlir")


@dataclass(frozen=True)
class Spy(Pass):
    name = "spy"
    calls: list = field(default_factory=list)

    def run(self, function):
        self.calls.append({op.dialect_name() for op in function.walk()} - {"func"})


@irdl_op_definition
class Blob(IRDLOperation):
    name = "mine.blob"


@dataclass(frozen=True)
class ToMine(ModulePass):
    """Leaves not even a function."""

    name = "to-mine"

    def apply(self, ctx, op):
        op.body.block.erase_op(op.body.block.first_op)
        op.body.block.add_op(Blob())


def names(**options):
    return [stage.name for stage in Compile(NPU, **options).expand()]


def sensors():
    """Rounding its input, which has a large mean, would ruin it."""
    rng, mean, spread = np.random.default_rng(0), np.array([1e5, 293, 0.5]), np.array([50, 3, 0.1])
    first, graph = rng.normal(size=(3, 8)), npu_mlir.Graph()
    x = graph.dense(graph.input("x", (1, 3)), first / spread[:, None], -mean / spread @ first)
    graph.output("y", graph.dense(graph.relu(x), rng.normal(size=(8, 4))))
    return graph, np.float32(mean + spread * rng.normal(size=(32, 1, 3)))


def test_every_run_of_a_pass_is_meant_unless_one_is_numbered():
    usual = names()
    assert names(skip="canonicalize") == [name for name in usual if name != "canonicalize"]
    assert names(replace={"plan-memory": Spy()}).count("spy") == 2
    second = names(replace={"plan-memory#2": Spy()}, after={"plan-memory#1": "dce"})
    assert second[second.index("plan-memory") + 1] == "dce"
    assert second[-2:] == ["spy", "prefetch-weights"]


def test_a_skipped_pass_is_still_a_place_for_others():
    found = names(skip=["recognize"], before="recognize=cse", after="recognize=dce")
    assert found[:5] == ["set-target", "expand-fft", "canonicalize", "cse", "dce"]


def test_a_replacement_is_what_runs():
    apart = npu_mlir.compile(NET, "portable", replace={"plan-memory": PlanMemory(reuse=False)})
    assert apart.target == "portable"
    assert apart.memory.ram > npu_mlir.compile(NET, "portable").memory.ram


def test_a_skipped_pass_on_commands_is_not_made_up_for():
    model = npu_mlir.compile(NET, NPU, skip="tile-loops")
    model.save("m.npum")
    assert '"local"' in print_module(npu_mlir.compile(NET, NPU).commands)
    assert '"local"' not in print_module(npu_mlir.load("m.npum").commands)


@pytest.mark.parametrize("name", ["prepare-softmax", "round-weights", "insert-quant"])
def test_the_accuracy_check_and_compare_do_without_a_pass(name):
    options = {"calibration": SAMPLES, "skip": name}
    model = npu_mlir.compile(NET, **options)
    assert any(layer.precision == "int8" for layer in model.layers) == (name != "insert-quant")
    (measured,) = npu_mlir.compare(NET, **options).outputs.values()
    assert measured == pytest.approx(model.accuracy[0].sqnr, abs=0.1)


def test_layers_are_widened_and_raised_in_an_edited_pipeline():
    graph, data = sensors()
    options = {"calibration": data, "skip": "equalize,make-views"}
    assert npu_mlir.compile(graph, **options).raised
    assert npu_mlir.compile(graph, target_sqnr=25, **options).raised


@pytest.mark.parametrize("call", [npu_mlir.compile, npu_mlir.check])
@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"skip": "plan-memroy"}, "skip: 'plan-memroy' does not run; did you mean 'plan-memory'"),
        ({"skip": "plan-memory#3"}, "choose from plan-memory#1, plan-memory#2"),
        ({"after": "lower-to-cmd=dce"}, "is a pipeline; name one of its passes"),
        ({"skip": "set-target"}, "give target instead"),
        ({"skip": "schedule", "replace": "schedule=dce"}, "twice"),
        ({"replace": "schedule"}, "replace: '' is no pass"),
        ({"replace": ["schedule"]}, "give a dict"),
        ({"skip": "plan-memory"}, "no memory plan"),
        ({"replace": "lower-to-npu=dce"}, "is not an npu op"),
        ({"replace": "bufferize=dce"}, "nothing makes commands"),
        ({"skip": "synchronize"}, "races"),
        ({"skip": "fuse-quant", "calibration": SAMPLES}, "only fuse-quant takes"),
        ({"skip": "insert-quant", "calibration": SAMPLES, "target_sqnr": 9}, "met by insert-quant"),
    ],
)
def test_refusals(call, options, message):
    with pytest.raises(CompileError, match=message):
        call(NET, NPU, **options)


def test_what_has_no_effect_says_so(caplog):
    npu_mlir.compile(NET, weight_bits=4, skip="compress-weights")
    assert "weight_bits has no effect without compress-weights" in caplog.text
    npu_mlir.compile_ir(NET, stop_after="simplified", after="plan-memory=dce", ram_limit=1)
    assert "ram_limit has no effect" in caplog.text
    assert "and so before dce" in caplog.text


@pytest.mark.parametrize(
    ("stop", "present", "absent"),
    [
        ("imported", "tf.", "npu.target"),
        ("simplified", "npu.target", "quant.qcast"),
        ("quantized", "quant.qcast", "npu.conv"),
        ("lowered", "npu.conv", "npu.arena"),
        ("plan-memory#1", "npu.arena", "npu.engine"),
        ("placed", "npu.tile", "cmd."),
        ("bufferize", "cmd.call", '"local"'),
        ("cmd", '"local"', "npu.offsets"),
    ],
)
def test_each_stop(stop, present, absent):
    module = npu_mlir.compile_ir(NET, NPU, stop_after=stop, calibration=SAMPLES, effort="quick")
    assert present in print_module(module)
    assert absent not in print_module(module)


@pytest.mark.parametrize("goal", [{}, {"target_sqnr": 25}])
def test_a_stopped_compile_has_the_wide_layers_of_a_whole_one(goal):
    graph, data = sensors()
    whole = npu_mlir.compile(graph, "portable", calibration=data, **goal)
    assert whole.raised
    for stop in ("quantized", "placed"):
        module = npu_mlir.compile_ir(graph, "portable", stop_after=stop, calibration=data, **goal)
        resumed = npu_mlir.compile(module)
        assert resumed.target == "portable"
        assert resumed.layers == whole.layers
        assert resumed.run({"x": data[0]})["y"].tolist() == whole.run({"x": data[0]})["y"].tolist()


def test_a_stopped_compile_writes_the_table_of_a_whole_one():
    graph, data = sensors()
    npu_mlir.compile(graph, calibration=data, calibration_table="whole.txt")
    npu_mlir.compile_ir(graph, stop_after="lowered", calibration=data, calibration_table="own.txt")
    assert "stays wide" in Path("own.txt").read_text() == Path("whole.txt").read_text()


def test_a_compile_ends_in_the_users_dialect(caplog):
    def write(module, path):
        return {path: " ".join(op.name for op in module.walk()).encode()}

    dialect = Dialect("mine", [Blob])
    npu_mlir.load_plugin(Plugin(passes=[ToMine], dialects=[dialect], emitters={"mine": write}))
    flags = "--replace lower-to-npu=to-mine,dce --stop-after to-mine -o m.mine -o m.mlir"
    assert npuc.main(["compile", "net.mlir", *flags.split()]) == 0
    assert Path("m.mine").read_text() == "builtin.module mine.blob"
    assert "mine.blob" in Path("m.mlir").read_text()

    (graph, data), spy = sensors(), Spy()
    ending = {"replace": {"lower-to-npu": [spy, ToMine()]}, "stop_after": "lower-to-npu"}
    assert isinstance(npu_mlir.compile_ir(graph, calibration=data, **ending), ModuleOp)
    assert spy.calls == [{"tf", "quant"}]
    assert "stay wide" in caplog.text


@pytest.mark.parametrize("call", [npu_mlir.compile, npu_mlir.perf, npu_mlir.compare])
def test_what_needs_a_model_refuses_to_stop(call):
    with pytest.raises(CompileError, match="compile_ir"):
        call(NET, stop_after="lowered")


def test_both_commands_list_the_passes_and_stop_alike(capsys):
    assert npuc.main(["compile", "net.mlir", "--target", NPU, "--print-pipeline"]) == 0
    listed = capsys.readouterr().out.split()
    assert listed == names(stop_after="cmd")
    assert listed[-1] == "assign-addresses"
    options = f"target={NPU} skip=order-ops,hoist-loads stop-after=synchronize"
    assert opt.main(["net.mlir", f"--compile={options}", "-o", "a.mlir"]) == 0
    assert npuc.main(["compile", "net.mlir", *(f"--{o}" for o in options.split()), "-ob.mlir"]) == 0
    assert Path("a.mlir").read_text() == Path("b.mlir").read_text()


def test_visualize_stops_after_any_pass():
    npu_mlir.visualize(NET, "g.dot", "lower-to-npu", skip="fold-batch-norm")
    assert "npu.conv" in Path("g.dot").read_text()
    with pytest.raises(CompileError, match="commands are no graph"):
        npu_mlir.visualize(NET, "g.dot", "cmd")
