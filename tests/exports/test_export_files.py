"""What the exported files hold besides their arithmetic, and the ways to get them."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest
import tflite
from export_judges import (
    assert_same_bytes,
    exported_pairs,
    random_feeds,
    random_model,
    tflite_micro,
    tflite_operators,
)
from support import need, sqnr

import npu_mlir
from npu_mlir.cli import npuc, translate
from npu_mlir.testing import random_module

KINDS = ("conv", "residual", "depthwise", "dense", "state", "loop")
TOOLS = Path(sys.executable).parent


@pytest.fixture(scope="module")
def model():
    return random_model(3, 10, KINDS, integer_io=True)


@pytest.mark.parametrize("kind", ["tflite", "onnx", "tosa"])
def test_every_route_gives_the_same_file(model, kind, tmp_path):
    if kind == "tosa":
        need("tosa_tools")
    (direct,) = model.emit(kind, tmp_path / f"direct.{kind}")
    model.save(tmp_path / "m.npum")
    (loaded,) = npu_mlir.load(tmp_path / "m.npum").emit(kind, tmp_path / f"loaded.{kind}")
    model.emit("mlir", tmp_path / "m.mlir")
    assert translate.main([str(tmp_path / "m.mlir"), "-o", str(tmp_path / f"ir.{kind}")]) == 0
    assert direct.read_bytes() == loaded.read_bytes() == (tmp_path / f"ir.{kind}").read_bytes()


def test_names_are_kept(model, tmp_path):
    model.emit("tflite", tmp_path / "m.tflite")
    model.emit("onnx", tmp_path / "m.onnx")
    lite = tflite.Model.GetRootAs((tmp_path / "m.tflite").read_bytes()).Subgraphs(0)
    names = [lite.Tensors(i).Name().decode() for i in range(lite.TensorsLength())]
    graph = onnx.load(tmp_path / "m.onnx").graph
    inputs = [*model.inputs, *model.states]
    assert [names[i] for i in lite.InputsAsNumpy()] == [end.name for end in graph.input] == inputs
    outputs = [names[i] for i in lite.OutputsAsNumpy()]
    assert outputs == [end.name for end in graph.output]
    assert outputs[: len(model.outputs)] == list(model.outputs)
    assert "conv0" in set(names) & {node.name for node in graph.node}
    assert len(set(names)) == len(names)


def test_tflite_micro_follows_the_plan(tmp_path):
    """The plan reuses memory, and one with every offset at zero breaks it."""
    model = random_model(2, 6, ["residual"], integer_io=True)
    assert_same_bytes(model, "tflite-micro", tmp_path)
    path = tmp_path / "model.tflite-micro"
    assert "ADD" in tflite_operators(path)
    content = bytearray(path.read_bytes())
    file = tflite.Model.GetRootAs(content)
    assert file.Metadata(0).Name() == b"OfflineMemoryAllocation"
    offsets = file.Buffers(file.Metadata(0).Buffer()).DataAsNumpy().view(np.int32)[3:]
    graph = file.Subgraphs(0)
    sizes = [graph.Tensors(i).ShapeAsNumpy().prod() for i in np.flatnonzero(offsets >= 0)]
    assert (offsets[offsets >= 0] + sizes).max() < sum(sizes) / 2
    offsets[offsets > 0] = 0
    path.write_bytes(content)
    (feed,) = random_feeds(model, 1)
    assert not np.array_equal(tflite_micro(path)([feed["x"]])[0], model.run(feed)["y0"])


def test_litert_agrees_but_for_its_rounding(tmp_path):
    model = random_model(5, 5, ["conv", "depthwise", "dense", "pool"], integer_io=True)
    (path,), (feed,) = model.emit("tflite", tmp_path / "m.tflite"), random_feeds(model, 1)
    engine = need("ai_edge_litert.interpreter").Interpreter(str(path))
    engine.allocate_tensors()
    engine.set_tensor(engine.get_input_details()[0]["index"], feed["x"])
    engine.invoke()
    theirs = engine.get_tensor(engine.get_output_details()[0]["index"])
    assert np.abs(model.run(feed)["y0"].astype(int) - theirs).mean() < 1


def test_an_exported_file_compiles_and_exports_again(tmp_path):
    model = random_model(7, 6, ["conv", "residual", "dense", "pool"], integer_io=True)
    (first,) = model.emit("tflite", tmp_path / "first.tflite")
    assert npuc.main(["compile", str(first), "-q", "-o", str(tmp_path / "second.tflite")]) == 0
    (feed,) = random_feeds(model, 1)
    results = tflite_micro(tmp_path / "second.tflite")([feed["x"]])
    for ours, theirs in zip(model.run(feed).values(), results, strict=True):
        np.testing.assert_array_equal(theirs, ours)


def test_tosa_asks_for_its_extra(model, monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "tosa_tools", None)
    with pytest.raises(npu_mlir.CompileError, match=r"npu-mlir\[tosa\]"):
        model.emit("tosa", tmp_path / "m.tosa")


@pytest.mark.parametrize("precision", ["int8", "fp16"])
def test_upstream_mlir_reads_the_generic_form(precision, tmp_path):
    need("iree")
    kinds = (*KINDS, "activation", "normalize", "resize", "pad")
    random_model(3, 14, kinds, precision=precision).emit("mlir", tmp_path / "m.mlir")
    ours = [TOOLS / "npu-opt", tmp_path / "m.mlir", "--print-op-generic"]
    text = subprocess.run(ours, capture_output=True, text=True, check=True).stdout
    theirs = [TOOLS / "iree-opt", "--allow-unregistered-dialect"]
    done = subprocess.run(theirs, input=text, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[:2000]
    assert done.stdout.count('"npu.') == text.count('"npu.') > 0
    assert ("!quant.uniform<i8:f32:0, {" in done.stdout) == (precision == "int8")


def test_a_gathered_table_is_noted(caplog, tmp_path):
    model = random_model(4, 6, ["activation"], integer_io=True)
    model.emit("tflite", tmp_path / "m.tflite")
    count = tflite_operators(tmp_path / "m.tflite").count("GATHER")
    assert caplog.text.count("GATHER from its table") == count > 0


def test_onnx_unpacks_compressed_weights(tmp_path):
    model = npu_mlir.compile(random_module(1, 4, ["conv", "depthwise"]), weight_bits=5)
    assert any("compressed" in layer.op for layer in model.layers)
    for _, ours, theirs in exported_pairs(model, "onnx", tmp_path):
        assert sqnr(ours, theirs) > 90


@pytest.mark.parametrize("kind", ["tflite", "tosa"])
@pytest.mark.parametrize("name", ["kws_dscnn/kws_ref_model", "vww_mobilenet/vww_96_int8"])
def test_a_real_quantized_model(corpus, name, kind, tmp_path):
    """The second has dead channels, with biases near the end of int32."""
    model = npu_mlir.compile(corpus / f"models/mlperf_{name}.tflite")
    assert_same_bytes(model, kind, tmp_path)
