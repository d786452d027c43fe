"""Custom operators in every precision, on a CPU and on an NPU, against numpy."""

import json
import logging
import sys
from pathlib import Path

import custom_ops
import numpy as np
import onnx
import pytest
from models import assert_same_bytes, quantized_samples, run, run_emitted_c, worst_sqnr
from onnx import helper
from support import need

import npu_mlir
from npu_mlir.cli import npuc
from npu_mlir.dialects import cmd
from npu_mlir.dialects.custom import CustomOp
from npu_mlir.ir.function import Function
from npu_mlir.ir.types import Value
from npu_mlir.passes.commands.lowering import LowerToCmd, program_of
from npu_mlir.program.evaluation import Evaluator

TESTS = Path(__file__).parent
TINY = str(TESTS / "targets/tiny_npu.toml")
SHAPE = (1, 12, 10, 8)
RNG = np.random.default_rng(0)
WEIGHTS = {
    name: RNG.uniform(-0.5, 0.5, shape).astype("float32")
    for name, shape in {"w": (8, 8), "v": (8, 8), "gain": (8,), "bias": (8,)}.items()
}
LAYERS = {
    "first": ("MatMul", ["w"], lambda x, w: x @ w),
    "last": ("MatMul", ["v"], lambda x, v: x @ v),
    "relu": ("Relu", [], lambda x: np.maximum(x, 0)),
    "square": ("com.example.ScaledSquare", ["gain"], lambda x, gain: gain * x * x),
    "dense": ("com.example.Dense", ["v", "bias"], lambda x, v, bias: x @ v + bias),
    "halve": ("com.example.Halve", [], lambda x: x / 2),
}


@pytest.fixture(autouse=True)
def operators(own_plugins, monkeypatch, tmp_path):
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.chdir(tmp_path)
    npu_mlir.load_plugin(TESTS.parent / "examples/plugin/int8_op.py")
    npu_mlir.load_plugin(custom_ops.PLUGIN)


def chain(names, shape=SHAPE, dtype="float32", fed=()):
    """Writes model.onnx, and gives its samples and their results. Weights in `fed` are inputs."""
    y = x = np.random.default_rng(1).uniform(-2, 2, (3, *shape)).astype(dtype)
    nodes, last = [], "x"
    for name in names.split():
        kind, weights, function = LAYERS[name]
        domain, _, kind = kind.rpartition(".")
        nodes.append(helper.make_node(kind, [last, *weights], [last := name], name, domain=domain))
        y = function(y, *map(WEIGHTS.get, weights))
    nodes.append(helper.make_node("Identity", [last], ["y"]))
    element = helper.np_dtype_to_tensor_dtype(x.dtype)
    shapes = {"y": shape, "x": shape} | {name: WEIGHTS[name].shape for name in fed}
    output, *inputs = (helper.make_tensor_value_info(n, element, s) for n, s in shapes.items())
    stored = [onnx.numpy_helper.from_array(w, n) for n, w in WEIGHTS.items() if n not in fed]
    graph = helper.make_graph(nodes, "g", inputs, [output], stored)
    opsets = [helper.make_opsetid("", 17), helper.make_opsetid("com.example", 1)]
    onnx.save(helper.make_model(graph, opset_imports=opsets), "model.onnx")
    return [{"x": row} | {name: WEIGHTS[name] for name in fed} for row in x], {"y": y}


def compiled(target="portable", **options):
    return npu_mlir.compile("model.onnx", target, effort="quick", **options)


def lowered(model):
    module = model.module
    LowerToCmd().run(function := Function.main(module))
    return function


def custom_calls(model):
    calls = (op.call for op in program_of(Function.main(model.module)).commands)
    return [call for call in calls if call.kernel == "custom"]


def precisions(model):
    return [layer.precision for layer in model.layers if not layer.op.startswith("npu.")]


def agreed_results(model, samples):
    """Those of the ops in numpy, which the commands and the C must give too."""
    expected = run(model, samples, engine="reference")
    in_memory = Evaluator(lowered(model)).run(samples[0])
    assert_same_bytes({"y": expected["y"][0]}, in_memory)
    assert_same_bytes(expected, run_emitted_c(model, samples, Path.cwd()))
    return expected


@pytest.mark.parametrize(
    ("target", "options"),
    [("portable", {}), ("portable", {"opt": "size"}), (TINY, {})],
    ids=["cpu", "rows", "npu"],
)
def test_an_int8_model_has_no_floats(target, options):
    samples, expected = chain("first square relu last" + " dense" * ("opt" not in options))
    model = compiled(target, calibration=samples, integer_io=True, **options)
    assert {layer.precision for layer in model.layers} == {"int8"}
    steps, y = agreed_results(model, quantized_samples(model, samples))["y"], model.outputs["y"]
    assert worst_sqnr(expected, {"y": (steps - np.float32(y.zero_point)) * y.scale}) > 28
    source, gain = Path("net.c").read_text(), WEIGHTS["gain"]
    stored = ",".join(map(str, np.rint(gain * 127 / abs(gain).max()).astype(int)))
    assert source.count("in1[i] * x * x") == source.count(stored) == 1
    calls = custom_calls(model)
    tiles = [call for call in calls if call.parameters.elementwise]
    assert any(call.rows for call in tiles) == ("opt" in options)
    if target == TINY:
        assert {call.engine.kind for call in calls} == {"vector", "matrix"}
        assert {cmd.memory_of(at.buffer) for call in tiles for at in call.accesses()} == {"local"}
        assert any(call.engine.core != cmd.Affine() for call in tiles)
        assert "npu.group" in op_named(model, "example.scaled_square").attributes


def op_named(model, name):
    return next(op for op in model.module.walk() if op.name == name)


def test_an_elementwise_op_runs_in_place_and_follows_gaps():
    """With so few channels, the kernel's runs go along the pixels."""
    samples, _ = chain("square", (1, 70, 8))
    assert compiled().memory.ram < 2 * samples[0]["x"].nbytes
    ops = """%g = tf.Const dense<[1.0, -2.0]> : tensor<2xf32>
      %y = example.scaled_square %x, %g : tensor<70x2xf32>
      return %y : tensor<70x2xf32>"""
    x, y = (f'tensor<70x2xf32> {{npu.name = "{name}"}}' for name in "xy")
    head = f"func.func @main(%x: {x}) -> ({y})"
    Path("m.mlir").write_text(f"{head} {{ {ops} }}")
    model, x = npu_mlir.compile("m.mlir", "portable"), samples[0]["x"][0, :, :2].copy()
    assert custom_calls(model)[0].output.tensor.channel_stride == 2
    np.testing.assert_array_equal(agreed_results(model, [{"x": x}])["y"][0], x * x * [1, -2])


def test_int16_reaches_the_c():
    samples, expected = chain("dense")
    model = compiled(calibration=samples, precision="int16")
    assert precisions(model) == ["int16"]
    assert worst_sqnr(expected, agreed_results(model, samples)) > 40


@pytest.mark.parametrize(
    ("options", "chosen", "said"),
    [
        ({}, ["int8", "int8"], ""),
        ({"layer_precision": {"dense": "int16"}}, ["int8", "int16"], ""),
        ({"layer_precision": {"square": "fp32"}}, ["fp32", "int8"], ""),
        ({"precision": "int16"}, ["fp32", "int16"], "'square' computes in fp32"),
        ({"precision": "int16", "integer_io": True}, ["int8", "int16"], "has no int16 form"),
    ],
)
def test_each_layer_gets_the_nearest_form(caplog, options, chosen, said):
    samples, _ = chain("first square dense")
    with caplog.at_level(logging.WARNING, "npu_mlir"):
        assert precisions(compiled(calibration=samples, **options)) == chosen
    assert said in caplog.text and ("computes in" in caplog.text) == bool(said)


def test_an_op_without_a_float_kernel_is_checked_and_compared(monkeypatch):
    monkeypatch.setattr(custom_ops.Dense, "precisions", ("int8",))
    samples, _ = chain("first dense")
    assert precisions(npu_mlir.compile("model.onnx", calibration=samples)) == ["int8"]
    comparison = npu_mlir.compare("model.onnx", calibration=samples)
    assert comparison.outputs["y"] > 30 and "test.dense" in [x.op for x in comparison.layers]
    with pytest.raises(npu_mlir.CompileError, match=r"'dense'.*none for fp32; quantize it"):
        compiled().emit("c", "net.c")


@pytest.mark.parametrize("goal", [{}, {"target_sqnr": 35}], ids=["check", "goal"])
def test_an_op_that_int8_would_ruin_is_widened(monkeypatch, goal):
    """One huge gain, which nothing reads, leaves the others no steps."""
    monkeypatch.setitem(WEIGHTS, "gain", np.float32([3000, *WEIGHTS["gain"][1:]]))
    monkeypatch.setitem(WEIGHTS, "v", np.float32([[0] * 8, *WEIGHTS["v"][1:]]))
    samples, expected = chain("first square last")
    model = npu_mlir.compile("model.onnx", calibration=samples, **goal)
    assert precisions(model) == ["fp32"] and worst_sqnr(expected, run(model, samples)) > 35


def test_fp16_is_used_where_an_op_has_it():
    samples, expected = chain("first halve square")
    model = compiled(precision="fp16")
    assert precisions(model) == ["fp16", "fp32"]
    assert worst_sqnr(expected, run_emitted_c(model, samples, Path.cwd())) > 55


def test_plain_integers_keep_their_type():
    chain("halve", (5,), "int64")
    x = np.int64([-7, 0, 3, 1 << 40, 9])
    assert agreed_results(compiled(), [{"x": x}])["y"][0].tolist() == (x >> 1).tolist()


def test_tensorflow_constants_are_weights():
    tf = need("tensorflow")
    with tf.Graph().as_default() as graph:
        x = tf.compat.v1.placeholder(tf.float32, SHAPE, "x")
        tf.multiply(x, tf.constant(WEIGHTS["gain"]), "y")
    (definition := graph.as_graph_def()).node[-1].op = "ScaledSquare"
    Path("model.pb").write_bytes(definition.SerializeToString())
    samples, expected = chain("square")
    model = npu_mlir.compile("model.pb", calibration=samples, effort="quick")
    assert precisions(model) == ["int8"] and worst_sqnr(expected, run(model, samples)) > 30


def test_an_op_chooses_its_engine_and_is_timed_there(monkeypatch):
    def latency(engine):
        monkeypatch.setattr(custom_ops.Dense, "runs_on", engine)
        model = compiled(TINY)
        assert [call.engine.kind for call in custom_calls(model)] == [engine]
        model.save("model.npum")
        assert npuc.main(["perf", "model.npum", "-o", "perf.json"]) == 0
        assert b"int32_t k" not in Path("model.npum").read_bytes()
        return json.loads(Path("perf.json").read_text())["latency_us"]

    chain("dense")
    assert latency("matrix") < latency("vector") < latency("host")
    with pytest.raises(npu_mlir.CompileError, match=r"'dense'.*asks for the host"):
        compiled(TINY, cpu_fallback=False)


def test_refusals_name_the_layer(monkeypatch):
    samples, _ = chain("dense", fed=["v"])
    with pytest.raises(npu_mlir.CompileError, match=r"'dense'.*'weights', which are no constant"):
        compiled(calibration=samples)
    samples, _ = chain("first halve last")
    with pytest.raises(npu_mlir.CompileError, match=r"'halve'.*no integer form"):
        compiled(calibration=samples, integer_io=True)
    for weights, message in [
        ([], "needs the operand 'gain'"),
        (["w", "v"], "takes 2 operands"),
        (["w"], "does not broadcast"),
    ]:
        monkeypatch.setitem(
            LAYERS, "square", ("com.example.ScaledSquare", weights, lambda x, *_: x)
        )
        chain("square")
        with pytest.raises(npu_mlir.CompileError, match=f"'square'.*{message}"):
            compiled()


@pytest.mark.parametrize(
    ("members", "message"),
    [
        ({"precisions": ("int4",)}, "precisions cannot have 'int4'"),
        ({"precisions": "int8"}, "must be a tuple"),
        ({"weight_operands": ("inputs",)}, "did you mean 'input'"),
        ({"runs_on": "gpu"}, "runs_on cannot have 'gpu'"),
    ],
)
def test_a_slip_in_a_class_is_explained(members, message):
    with pytest.raises(npu_mlir.CompileError, match=message):
        type("Slip", (CustomOp,), {"__annotations__": {"input": Value}, **members})
