"""Models as `tosa` text: valid to upstream MLIR, run by IREE, and read back in."""

import subprocess

import numpy as np
import pytest
import test_export_integers as integers
from export_judges import (
    IMAGE,
    assert_same_bytes,
    compiled,
    exported_pairs,
    iree,
    module_of,
    random_feeds,
    random_model,
)
from support import need_program, sqnr
from test_export_operators import CASES, weights
from test_export_passes import every_function
from xdsl.ir import Block

import npu_mlir
from npu_mlir.cli import npuc
from npu_mlir.dialects import tf
from npu_mlir.ir.function import Function
from npu_mlir.ir.locations import named
from npu_mlir.ir.types import BOOL, F32, I8, I16, U8, Type
from npu_mlir.numerics.quantization import Quant
from npu_mlir.testing import random_inputs

PROFILES = "profiles=pro_int,pro_fp extensions=doubleround,int16,bf16"
MORE_CASES = {
    "groups": lambda b, x: b(tf.Conv2D(x, weights(b, 3, 2, 2, 6), strides=(2, 3))),
    "depthwise": lambda b, x: b(
        tf.DepthwiseConv2dNative(x, weights(b, 3, 3, 1, 8), None, (1, 1), (2, 1))
    ),
    "transposed": lambda b, x: b(tf.Conv2DBackpropInput(x, weights(b, 3, 3, 4, 2), None, (2, 2))),
    "residual": lambda b, x: b(tf.Relu6(b(tf.AddV2(b.matmul(x, weights(b, 4, 4)), x)))),
    "max pool": lambda b, x: b(tf.MaxPool(x, (3, 2), (2, 2), padding=(1, 1, 0, 1))),
    "minimum": lambda b, x: b(tf.Min(x, (1, 2))),
    "cubic": lambda b, x: b(tf.Resize(x, (5, 9), "cubic")),
}
# IREE's vmvx, unlike its llvm-cpu, loses the sign of some bytes, as in this case.
BUILDS = {n: build for n, (build, _) in CASES.items() if n != "layer norm"} | MORE_CASES


def triples(model, folder, feeds=None, backend="vmvx"):
    """For each output in a stream: its name, ours, IREE's, and ours after a trip through MLIR."""
    (path,), again = model.emit("tosa-mlir", folder / "m.tosa.mlir"), folder / "again.mlir"
    checks = [f"--tosa-attach-target={PROFILES}", "--tosa-validate=strict-op-spec-alignment"]
    command = [need_program("tosa-opt"), path, *checks, "--mlir-print-debuginfo", "-o", again]
    subprocess.run(command, check=True)
    run, back = iree(path, backend), npu_mlir.compile(again)
    assert back.inputs == model.inputs
    assert [end.scale for end in back.outputs.values()] == [e.scale for e in model.outputs.values()]
    states = [np.full(end.shape, end.zero_point or 0, end.dtype) for end in model.states.values()]
    for feed in feeds or random_feeds(model, 2):
        ours, theirs, returned = model.run(feed), run([*feed.values(), *states]), back.run(feed)
        states = theirs[len(ours) :]
        for (name, y), judged in zip(ours.items(), theirs, strict=False):
            yield name, y, judged.astype(y.dtype), returned[name].astype(y.dtype)


def assert_agree(model, folder, decibels=None, **options):
    """Integers exactly, and floats too without `decibels`."""
    for name, ours, *others in triples(model, folder, **options):
        for other in others:
            if decibels and ours.dtype.kind == "f":
                assert sqnr(ours, other) > decibels, name
            else:
                np.testing.assert_array_equal(other, ours, name, strict=True)


def side_by_side(builds):
    """One model, since each compile by IREE takes a while."""
    body = Block(arg_types=[IMAGE.to_attribute()])
    outputs = [(name, build(tf.Builder(body, named(name)), *body.args)) for name, build in builds]
    return Function.build(body, ["x"], outputs, {})


def test_every_operator_in_int8(tmp_path):
    module = side_by_side(BUILDS.items())
    data = random_inputs(module, 4)
    options = {"integer_io": True, "effort": "quick", "check_accuracy": False}
    assert_agree(npu_mlir.compile(module, calibration=data, **options), tmp_path)


def test_every_operator_in_floats(tmp_path):
    others = {
        "layer norm": CASES["layer norm"][0],
        "log softmax": lambda b, x: b(tf.LogSoftmax(x, (2, 3))),
        "product": lambda b, x: b(tf.Prod(x, (3,))),
        "whole": lambda b, x: b(tf.Cast(b.with_constant(tf.Mul, x, 40), U8)),
    }
    assert_agree(npu_mlir.compile(side_by_side((BUILDS | others).items())), tmp_path, 90)
    assert (tmp_path / "m.tosa.mlir").read_text().count('"tosa.resize"') >= 5


def test_every_float_function(tmp_path):
    sizes = np.concatenate([np.geomspace(1e-3, 9, 20), [0.5, 1, 1.5, 2.5, 3]])
    x = np.concatenate([sizes, np.roll(-sizes, 3)]).astype(F32)
    model = npu_mlir.compile(module_of(every_function, Type(x.shape, F32)))
    for _, ours, *others in triples(model, tmp_path, [{"x0": x}], "llvm-cpu"):
        np.testing.assert_allclose(others, [ours, ours], rtol=1e-4, atol=2e-6)


@pytest.mark.parametrize(("build", "dtype"), [(integers.moves, U8), (integers.logic, BOOL)])
def test_plain_integers(build, dtype, tmp_path):
    assert_agree(integers.integer_model(build, dtype), tmp_path, feeds=integers.feeds(dtype, 1100))


@pytest.mark.parametrize("target", ["host", "ascend310b"])
def test_float_ends_round_to_the_same_bytes(target, tmp_path):
    def build(b, x):
        return b.matmul(b(tf.Relu(b.matmul(x, weights(b, 4, 4)))), weights(b, 4, 3))

    module, pixels = module_of(build), np.arange(168).reshape(IMAGE.shape) * 3 % 256
    feeds = [{"x0": (pixels / 127.5 - 1).astype(F32)}]  # each lies halfway between two steps
    ends = {"x0": np.resize(np.float32([-1, 1]), IMAGE.shape)}
    model = npu_mlir.compile(module, target, calibration=[ends], precision="int8", effort="quick")
    assert_agree(model, tmp_path, 120, feeds=feeds, backend="llvm-cpu")


@pytest.mark.parametrize(("precision", "decibels"), [("int16", 50), ("fp16", 50)])
def test_other_precisions_agree_but_for_rounding(precision, decibels, tmp_path, caplog):
    model = random_model(1, 3, ["conv", "state", "activation"], precision=precision)
    assert_agree(model, tmp_path, decibels, backend="llvm-cpu")
    assert ("floats there: " in caplog.text) == (precision == "int16")


@pytest.mark.parametrize("dtype", [I8, I16])
def test_pools_are_exact_even_if_they_rescale(dtype, tmp_path):
    def build(b, x):
        peaks = b.fake_quantize(
            b(tf.MaxPool(b.dequantize(x), (1, 2), padding=(0, 0, 1, 0))), coarse
        )
        means = b(tf.AvgPool(peaks, (3, 2), (2, 1), padding=(1, 1, 0, 1)))
        return b.quantize(b(tf.AvgPool(b.fake_quantize(means, fine), (3, 7))), Quant.of(I8, 0.01))

    coarse, fine = Quant.covering(-3, 3, dtype), Quant.covering(-2, 2, dtype)
    model = npu_mlir.compile(module_of(build, IMAGE.holding(coarse)))
    assert_agree(model, tmp_path, backend="llvm-cpu")
    if dtype == I8:
        assert_same_bytes(model, "tosa", tmp_path)


def test_states_and_loops(tmp_path):
    model = random_model(3, 2, ["state", "loop"], integer_io=True)
    assert model.states
    assert_agree(model, tmp_path, backend="llvm-cpu")


@pytest.mark.parametrize(
    "file",
    [
        "mlperf_resnet8/pretrainedResnet_quant.tflite",
        "mlperf_resnet8/pretrainedResnet.tflite",
    ],
)
def test_a_real_model(corpus, file, tmp_path):
    model = npu_mlir.compile(corpus / "models" / file)
    assert_agree(model, tmp_path, 90, backend="llvm-cpu")


def test_layers_come_back_as_their_kernels(tmp_path):
    model = random_model(2, 6, ["conv", "residual", "depthwise", "dense"], integer_io=True)
    model.emit("tosa-mlir", path := tmp_path / "m.tosa.mlir")
    ours, back = (
        [layer.op for layer in each.layers if "bitcast" not in layer.op]
        for each in (model, npu_mlir.compile(path))
    )
    assert back == ours


def test_a_softmax_comes_back_whole_unless_it_was_changed(tmp_path):
    model = compiled(CASES["softmax of rows"][0])
    (path,), (feed,) = model.emit("tosa-mlir", tmp_path / "m.tosa.mlir"), random_feeds(model, 1)
    back = npu_mlir.compile(path)
    assert [layer.op for layer in back.layers if "bitcast" not in layer.op] == ["npu.softmax"]
    assert_same_bytes(back, "tosa", tmp_path)
    for _, ours, theirs in exported_pairs(back, "onnx", tmp_path):
        assert np.abs(ours.astype(int) - theirs).max() <= 1
    path.write_text(path.read_text().replace("dense<22>", "dense<23>"))
    halved = npu_mlir.compile(path).run(feed)["y"]
    assert not np.array_equal(halved, model.run(feed)["y"])
    np.testing.assert_array_equal(halved, iree(path, "llvm-cpu")([*feed.values()])[0])


def test_the_suffix_names_the_format(tmp_path):
    compiled(CASES["dense"][0]).emit("tflite", source := tmp_path / "m.tflite")
    paths = [tmp_path / name for name in ("a.tosa.mlir", "a.b.mlir")]
    assert npuc.main(["compile", str(source), "-q", *(f"-o{path}" for path in paths)]) == 0
    assert ['"tosa.conv2d"' in path.read_text() for path in paths] == [True, False]


def test_an_imported_int8_model_exports_to_onnx(tmp_path):
    """ONNX reads the scales, which the importer makes up, where the kernels read multipliers."""
    model = random_model(5, 6, ["conv", "residual", "reduce", "activation"], integer_io=True)
    back = npu_mlir.compile(*model.emit("tosa-mlir", tmp_path / "m.tosa.mlir"))
    for _, ours, theirs in exported_pairs(back, "onnx", tmp_path):
        assert np.abs(ours.astype(int) - theirs).mean() <= 1
