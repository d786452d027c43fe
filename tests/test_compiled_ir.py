"""Placed and cmd IR is taken as it stands, with the edits made to it."""

import json
from pathlib import Path

import numpy as np
import pytest

import npu_mlir
from npu_mlir import CompileError, plugins
from npu_mlir.cli import npuc, translate
from npu_mlir.dialects import cmd
from npu_mlir.dialects.custom import CustomOp
from npu_mlir.dialects.npu import placement, schedule
from npu_mlir.ir.function import Function
from npu_mlir.ir.locations import layer_name
from npu_mlir.ir.text import print_module
from npu_mlir.ir.types import Value, type_of
from npu_mlir.program.evaluation import Evaluator
from npu_mlir.runtime import native
from npu_mlir.testing import random_inputs, random_module

NET = random_module(1, 2, ["conv"])
NPU = "ascend310b"


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(plugins, "_loaded", {})


@pytest.fixture(scope="module")
def model():
    return npu_mlir.compile(NET, NPU, opt="O1")


@pytest.fixture(params=["placed", "cmd"])
def edited(model, request):
    """With tiles of one row, which no compile would choose."""
    module = model.module
    for op in module.walk():
        if tile := placement.read(op, schedule.TILE):
            placement.write(op, schedule.TILE, (1, *tile[1:]))
    module = npu_mlir.compile_ir(module, stop_after=request.param)
    npu_mlir.emit(module, "mlir", "edited.mlir")
    return module


def test_perf_times_the_edit(model, edited, capsys):
    assert npu_mlir.perf(model.module).latency_us == npu_mlir.perf(model).latency_us
    latency = npu_mlir.perf(edited, target=NPU).latency_us
    assert latency > npu_mlir.perf(model).latency_us
    assert npuc.main(["perf", "edited.mlir", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["latency_us"] == pytest.approx(latency)
    assert npuc.main(["compile", "edited.mlir"]) == 0
    assert npu_mlir.perf("edited.npum").latency_us == latency
    (feed,) = random_inputs(NET)
    for name, array in npu_mlir.load("edited.npum").run(feed).items():
        assert array.tolist() == model.run(feed)[name].tolist()


@pytest.mark.parametrize("options", [{"opt": "O3"}, {"target": "leo"}, {"skip": "schedule"}])
def test_perf_refuses_what_cannot_apply(edited, options):
    with pytest.raises(CompileError, match=f"{next(iter(options))} cannot apply"):
        npu_mlir.perf(edited, **options)


def test_the_other_commands_take_it(edited, capsys):
    for words in ("check", "bench --runs 1", "inspect", "inspect --commands"):
        assert npuc.main([*words.split(), "edited.mlir"]) == 0
    printed = capsys.readouterr().out
    assert f"Target {NPU}" in printed
    assert "cmd.launch" in printed


def test_placed_ir_takes_edits_of_its_lowering(model):
    whole = npu_mlir.compile(model.module, skip="tile-loops")
    assert print_module(whole.module) == print_module(model.module)
    assert '"local"' not in print_module(whole.commands)
    whole.save("whole.npum")
    assert translate.main(["whole.npum", "-o", "again.npum"]) == 0
    assert Path("again.npum").read_bytes() == whole.to_bytes()


def test_other_options_plan_placed_ir_anew(model, caplog):
    again = npu_mlir.compile(model.module, "portable")
    assert "for target, the IR's memory plan and schedule are made anew" in caplog.text
    assert again.target == "portable"
    assert "npu.tile" not in print_module(again.module)
    with pytest.raises(CompileError, match="target cannot apply"):
        npu_mlir.compile(model.commands, "portable")


def test_commands_are_not_exported(model):
    with pytest.raises(CompileError, match="not written from commands"):
        npu_mlir.emit(model.commands, "ascend-onnx", "m.onnx")


def test_check_finds_a_wrong_plan():
    module = npu_mlir.compile_ir(NET, "portable")
    for op in module.walk():
        if placement.OFFSETS in op.attributes:
            placement.write(op, placement.OFFSETS, [0])
    with pytest.raises(CompileError, match="has overwritten it"):
        npu_mlir.check(module)


def test_inspect_says_that_other_ir_has_no_commands(capsys):
    npu_mlir.emit(NET, "mlir", "net.mlir")
    assert npuc.main(["inspect", "net.mlir", "--commands"]) == 1
    assert "no memory plan" in capsys.readouterr().err


def test_perf_and_check_take_a_custom_op():
    class Twice(CustomOp):
        name = "custom.twice"
        input: Value

        def infer(self):
            return type_of(self.input)

        def evaluate(self, x):
            return x + x

        def c_kernel(self):
            return "for (int i = 0; i < 4; i++) out[i] = 2 * in0[i];"

    npu_mlir.load_plugin(npu_mlir.Plugin(operators=[Twice]))
    Path("m.mlir").write_text("""func.func @main(%x: tensor<4xf32>) -> tensor<4xf32> {
      %y = custom.twice %x : tensor<4xf32> loc("twice")
      return %y : tensor<4xf32>
    }""")
    npu_mlir.check("m.mlir", NPU, precision="fp32")
    (layer,) = npu_mlir.perf("m.mlir", target=NPU, precision="fp32").estimate.layers
    assert layer.name == "twice"
    assert layer.latency_us > 0


def write_lookup(size, table="%table"):
    """Constants follow the table, so reading past its end would stay within the weights."""
    Path("lookup.mlir").write_text(f"""
func.func @main(%x: tensor<256xi8>) -> tensor<256xi8> attributes {{npu.target = "portable"}} {{
  %in = cmd.input %x {{offset = 0}} : memref<256xi8, "main">
  %out = cmd.alloc {{offset = 256}} : memref<256xi8, "main">
  %table = cmd.constant {{value = dense<7> : tensor<{size}xi8>}} : memref<{size}xi8, "weights">
  %next = cmd.constant {{value = dense<9> : tensor<256xi8>}} : memref<256xi8, "weights">
  cmd.copy %next to %out
  cmd.call "lookup" %in[0 : 256xi8, zero -128], {table} to %out[0 : 256xi8]
  %y = cmd.output %out : tensor<256xi8>
  return %y : tensor<256xi8>
}}""")


def lookup_in(size):
    write_lookup(size)
    return npu_mlir.compile("lookup.mlir").run({"input0": [*range(-128, 128)]})["output0"]


def test_a_table_that_is_too_short_is_refused():
    assert set(lookup_in(256)) == {7}
    with pytest.raises(CompileError, match="lookup does not fit its operands"):
        lookup_in(255)


@pytest.mark.parametrize("output", ["m.c", "m.npum"])
@pytest.mark.parametrize("table", [(255, "%table"), (256, "none")])
def test_a_bad_table_is_not_emitted(table, output, capsys):
    write_lookup(*table)
    assert translate.main(["lookup.mlir", "-o", output]) == 1
    assert npuc.main(["compile", "lookup.mlir", "-o", output]) == 1
    assert capsys.readouterr().err.count("lookup does not fit its operands") == 2
    assert not Path(output).exists()


@pytest.mark.parametrize("target", ["portable", NPU])
def test_a_parameter_out_of_range_names_its_layer(target):
    graph = npu_mlir.Graph()
    x = graph.input("x", (1, 8, 8, 4))
    graph.output("y", graph.add(graph.add(x, graph.relu(x)), x))
    samples = {"x": np.random.default_rng(0).standard_normal((4, 1, 8, 8, 4), np.float32)}
    commands = npu_mlir.compile(graph, target, calibration=samples, integer_io=True).commands
    npu_mlir.emit(commands, "c", "good.c")
    *_, op = (op for op in commands.walk() if isinstance(op, cmd.Call))
    alignment = op.call.parameters.alignment._replace(left_shift=99)
    op.call = op.call._replace(parameters=op.call.parameters._replace(alignment=alignment))
    for use in (
        lambda: npu_mlir.emit(commands, "c", "m.c"),
        lambda: Evaluator(Function.main(commands)),
    ):
        with pytest.raises(CompileError, match="binary_int does not fit") as refusal:
            use()
        assert refusal.value.layer == layer_name(op.layer) != ""


def test_a_note_says_that_given_commands_went_unchecked(monkeypatch, caplog):
    monkeypatch.setenv("CC", "no-such-compiler")
    monkeypatch.setattr(native, "library", native.library.__wrapped__)
    monkeypatch.setattr(native, "variants", native.variants.__wrapped__)
    model = npu_mlir.compile(NET, "portable")
    model.emit("c", "compiled.c")
    assert "not checked" not in caplog.text
    npu_mlir.emit(model.commands, "c", "given.c")
    assert caplog.text.count("not checked, since no C compiler was found") == 1
