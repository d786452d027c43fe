"""Passes, operators, targets and emitters from outside, and the tools that check them."""

import logging
import os
import shlex
import subprocess
import sys
import tomllib
from pathlib import Path

import numpy as np
import onnx
import pytest
from models import run, run_emitted_c, worst_sqnr

import npu_mlir
from npu_mlir import plugins
from npu_mlir.cli import opt
from npu_mlir.dialects.registry import read_module
from npu_mlir.ir.function import Function
from npu_mlir.ir.op import Constant
from npu_mlir.ir.passes import Pass, parse_pipeline, spell_pipeline
from npu_mlir.ir.text import print_module
from npu_mlir.passes.pipeline.pipelines import Compile
from npu_mlir.passes.pipeline.registry import find_pass
from npu_mlir.testing import check_numerics, random_inputs, random_module

EXAMPLE = Path(__file__).parent.parent / "examples" / "plugin"
FAULTY = """
from dataclasses import dataclass
from npu_mlir import Plugin
from npu_mlir.dialects import tf
from npu_mlir.ir.passes import Pass
from npu_mlir.ir.rewrite import rewrite

def average_to_max(op: tf.AvgPool, b: tf.Builder):
    return b(tf.MaxPool(**op.field_values()))

def crash(op: tf.AvgPool, b: tf.Builder):
    return 1 / 0

@dataclass(frozen=True)
class Faulty(Pass):
    name = "faulty"
    crashes: bool = False
    def run(self, function):
        rewrite(function, crash if self.crashes else average_to_max)

PLUGIN = Plugin(passes=[Faulty])
"""


@pytest.fixture(autouse=True)
def no_plugin_outlives_its_test(own_plugins, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))


@pytest.fixture
def faulty(tmp_path):
    """The words that load a wrong pass and give it a model of many ops, and the layer at fault."""
    module = random_module(4, 14, ["conv", "pool", "residual", "activation"], size=30)
    function = Function.main(module)
    pool = next(op for op in function.walk() if op.name == "tf.AvgPool")
    (tmp_path / "faulty.py").write_text(FAULTY)
    (tmp_path / "model.mlir").write_text(print_module(module))
    words = ["--load", str(tmp_path / "faulty.py"), str(tmp_path / "model.mlir")]
    return words, function.value_names()[pool.result]


def test_a_wrong_pass_is_caught_and_reduced(faulty, tmp_path, capsys):
    words, layer = faulty
    checked = [*words, "--faulty", "--canonicalize", "--check-numerics"]
    assert opt.main(checked) == 1
    assert f"layer '{layer}': faulty changed output" in capsys.readouterr().err
    assert opt.main([*checked, "--reduce", "-o", str(tmp_path / "small.mlir")]) == 0
    ops = [op.name for op in Function.main(read_module(tmp_path / "small.mlir")).walk()]
    assert "tf.AvgPool" in ops and len(ops) <= 5
    assert opt.main([*words, "--canonicalize", "--check-numerics", "--reduce"]) == 1


def test_a_crash_leaves_a_reproducer(faulty, tmp_path):
    reproducer = tmp_path / "crash.mlir"
    with pytest.raises(ZeroDivisionError):
        opt.main(
            [*faulty[0], "-p", "canonicalize,faulty{crashes}", "--reproducer", str(reproducer)]
        )
    command = reproducer.read_text().splitlines()[0].replace("%s", str(reproducer))
    with pytest.raises(ZeroDivisionError):
        opt.main([*shlex.split(command)[3:], "--reproducer", str(tmp_path / "again.mlir")])


def test_a_loaded_file_has_its_neighbours_and_its_type_hints(tmp_path):
    (tmp_path / "neighbour_of_plugin.py").write_text("from typing import Literal")
    header = "from __future__ import annotations\nfrom neighbour_of_plugin import Literal"
    (tmp_path / "p.py").write_text(header + FAULTY.replace("bool = False", "Literal[1, 2] = 1"))
    npu_mlir.load_plugin(tmp_path / "p.py")
    assert parse_pipeline("faulty{crashes=2}", find_pass)[0].crashes == 2


@pytest.mark.parametrize(
    ("passes", "message"),
    [([Pass], "Pass has no name"), (Compile, "list of classes"), ([Compile()], "list of classes")],
)
def test_a_malformed_plugin_is_refused(passes, message):
    with pytest.raises(npu_mlir.CompileError, match=message):
        npu_mlir.Plugin(passes)


@pytest.mark.parametrize(
    ("right", "wrong", "message"),
    [
        (
            "b: tf.Builder):\n    return b(",
            "b) -> object:\n    return b(",
            "both of its annotations",
        ),
        ("return b(tf.MaxPool(", "return (tf.MaxPool(", "gave an op, not a value"),
    ],
)
def test_a_slip_in_a_pattern_is_explained(faulty, tmp_path, capsys, right, wrong, message):
    (tmp_path / "faulty.py").write_text(FAULTY.replace(right, wrong))
    assert opt.main([*faulty[0], "--faulty"]) == 1
    assert message in capsys.readouterr().err


def test_statistics_and_diffs(faulty, capsys):
    assert opt.main([*faulty[0], "--faulty", "--pass-statistics", "--print-ir-diff"]) == 0
    lines = capsys.readouterr().err.splitlines()
    assert any(line.endswith("x average_to_max") for line in lines)
    changed = [line for line in lines if line.startswith(("+ ", "- "))]
    assert changed and all("Pool" in line for line in changed)


@pytest.mark.parametrize("seed", range(3))
def test_the_standard_pipeline_declares_what_changes_numbers(seed):
    module = random_module(seed)
    samples = random_inputs(module, 3)
    placed = check_numerics(module, Compile(calibration=samples, opt="size"), samples=samples)
    assert any(isinstance(op, Constant) and op.type.quant for op in placed.walk())


def test_the_printed_pipeline_reads_back():
    stages = Compile("portable", calibration_table="my ranges.txt", opt="size").expand()
    assert parse_pipeline(spell_pipeline(stages), find_pass) == stages


def snake_model(path):
    rng, helper = np.random.default_rng(0), onnx.helper
    weights = rng.standard_normal((2, 6, 6), np.float32) / 3
    nodes = [
        helper.make_node("MatMul", ["x", "w0"], ["a"]),
        helper.make_node("Snake", ["a"], ["b"], domain="com.example", frequency=2.0),
        helper.make_node("MatMul", ["b", "w1"], ["y"]),
    ]
    x, y = ([helper.make_tensor_value_info(n, onnx.TensorProto.FLOAT, [1, 6])] for n in "xy")
    constants = [onnx.numpy_helper.from_array(w, f"w{i}") for i, w in enumerate(weights)]
    opsets = [helper.make_opsetid("", 17), helper.make_opsetid("com.example", 1)]
    onnx.save(
        helper.make_model(helper.make_graph(nodes, "g", x, y, constants), opset_imports=opsets),
        path,
    )
    inputs = rng.standard_normal((16, 1, 1, 6), np.float32)[:, 0]
    hidden = inputs @ weights[0]
    return [{"x": row} for row in inputs], {
        "y": (hidden + np.sin(2 * hidden) ** 2 / 2) @ weights[1]
    }


@pytest.mark.parametrize(("precision", "least"), [("fp32", 100), ("int8", 30)])
def test_a_custom_operator_reaches_the_emitted_c(tmp_path, caplog, precision, least):
    samples, expected = snake_model(path := tmp_path / "snake.onnx")
    with pytest.raises(npu_mlir.CompileError, match="Snake"):
        npu_mlir.compile(path)
    npu_mlir.load_plugin(EXAMPLE / "example_plugin.py")
    calibration = samples if precision == "int8" else None
    npu_mlir.compile(path, precision=precision, calibration=calibration).save(tmp_path / "m.npum")
    model = npu_mlir.load(tmp_path / "m.npum")
    with caplog.at_level(logging.WARNING, "npu_mlir"):
        assert worst_sqnr(expected, run(model, samples)) > least
    assert "only in emitted C" in caplog.text
    assert worst_sqnr(expected, run_emitted_c(model, samples, tmp_path)) > least
    assert "gets the portable kernels" not in caplog.text
    with pytest.raises(npu_mlir.CompileError, match="a custom operator cannot be exported"):
        model.emit("onnx", tmp_path / "exported.onnx")
    plugins._loaded.clear()
    with pytest.raises(npu_mlir.CompileError, match="or load its plugin"):
        npu_mlir.load(tmp_path / "m.npum").run(samples[0])


def test_targets_emitters_and_placed_passes(tmp_path):
    (tmp_path / "board.toml").write_text('name = "board"\nalignment = 256\n')
    seen = []

    class Spy(Pass):
        name = "spy"

        def run(self, function):
            seen.append({op.dialect_name() for op in function.walk()} - {"func"})

    emitters = {"count": lambda module, path: {path: b"%d" % len(list(module.walk()))}}
    npu_mlir.load_plugin(
        npu_mlir.Plugin([Spy], targets=[tmp_path / "board.toml"], emitters=emitters)
    )
    places = {"before": "lower-to-npu=spy", "after": {"lower-to-npu": Spy()}}
    model = npu_mlir.compile(random_module(0, 2), "board", **places)
    assert seen == [{"tf"}, {"npu"}]
    assert (model.target, model.memory.ram % 256) == ("board", 0)
    assert int(model.emit("count", tmp_path / "count")[0].read_text()) > 3
    with pytest.raises(npu_mlir.CompileError, match="did you mean 'lower-to-npu'"):
        npu_mlir.compile(random_module(0, 2), after="lower-to-gpu=spy")


def test_an_installed_plugin_is_found_by_its_entry_point(tmp_path):
    offered = tomllib.loads((EXAMPLE / "pyproject.toml").read_text())["project"]["entry-points"]
    (installed := tmp_path / "example-1.0.dist-info").mkdir()
    (installed / "METADATA").write_text("Name: example\nVersion: 1.0\n")
    groups = (f"[{group}]\nexample = {entries['example']}\n" for group, entries in offered.items())
    (installed / "entry_points.txt").write_text("".join(groups))
    environment = os.environ | {"PYTHONPATH": f"{tmp_path}{os.pathsep}{EXAMPLE}"}
    command = [Path(sys.executable).with_name("npu-opt"), "--pool-first", "--check-numerics"]
    text = """func.func @main(%x: tensor<1x2x2x1xf32>) -> tensor<1x1x1x1xf32> {
      %t = tf.Tanh %x : tensor<1x2x2x1xf32>
      %y = tf.MaxPool %t {ksize = [2, 2]} : tensor<1x1x1x1xf32>
      return %y : tensor<1x1x1x1xf32>
    }"""
    assert "tf.MaxPool %x" in subprocess.check_output(
        command, input=text, text=True, env=environment
    )
