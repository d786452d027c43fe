import copy
import logging
import os
import pickle
import subprocess
import sys

import numpy as np
import pytest
from models import assert_same_bytes, run

import npu_mlir
from npu_mlir import CompileError
from npu_mlir.api.model import SizedModel
from npu_mlir.testing import random_inputs, random_module

COPIERS = [copy.copy, copy.deepcopy, lambda model: pickle.loads(pickle.dumps(model))]


def accumulator(width=2):
    graph = npu_mlir.Graph()
    total = graph.state("total", (1, width))
    following = graph.add(graph.input("x", (1, width)), total)
    graph.update(total, following)
    graph.output("y", following)
    return graph


def quantized(seed=2, **options):
    module = random_module(seed)
    samples = random_inputs(module, 3)
    return npu_mlir.compile(module, calibration=samples, **options), samples


@pytest.mark.parametrize("engine", ["native", "reference"])
def test_the_model_keeps_its_states_until_reset(engine):
    model = npu_mlir.compile(accumulator())
    assert (list(model.inputs), list(model.outputs)) == (["x"], ["y"])
    steps = [model.run({"x": [[1, 2]]}, engine)["y"].tolist() for _ in range(3)]
    assert steps == [[[1, 2]], [[2, 4]], [[3, 6]]]
    model.reset()
    assert model.run({"x:0": [[1, 2]]}, engine)["y"].tolist() == [[1, 2]]


@pytest.mark.parametrize("copier", COPIERS)
@pytest.mark.parametrize("target", ["host", "ascend310"])
def test_a_copy_goes_on_from_the_states_of_each_engine_by_itself(copier, target):
    model, feed = npu_mlir.compile(accumulator(), target), {"x": [[1, 2]]}
    for engine in ("native", "native", "reference"):
        model.run(feed, engine)
    twin = copier(model)
    for each in (twin, model):
        assert each.run(feed)["y"].tolist() == [[3, 6]]
        assert each.run(feed, "reference")["y"].tolist() == [[2, 4]]
        each.reset()


@pytest.mark.parametrize("copier", COPIERS)
def test_a_copy_keeps_the_attributes_and_emits_the_same(copier):
    graph, weights = npu_mlir.Graph(), np.random.default_rng(0).normal(size=(16, 8))
    graph.output("y", graph.dense(graph.input("x", (1, 16)), weights))
    model = npu_mlir.compile(graph, "ascend310", calibration=weights.T)
    model.labels = ["cat"]
    twin = copier(copier(model))
    twin.labels.append("dog")
    assert (model.labels, twin.labels, twin.layers) == (["cat"], ["cat", "dog"], model.layers)
    for kind in ("npum", "c", "mlir", "onnx", "ascend-onnx"):
        assert twin.files(kind, f"m.{kind}") == model.files(kind, f"m.{kind}")


@pytest.mark.parametrize("copier", COPIERS)
def test_a_model_of_several_sizes_copies(copier):
    model = SizedModel.of([npu_mlir.compile(accumulator(width)) for width in (2, 3)])
    model.run(feed := {"x": [[1, 2, 3]]})
    for each in (copier(model), model):
        assert each.run(feed)["y"].tolist() == [[2, 4, 6]]
        assert each.run({"x": [[1, 2]]})["y"].tolist() == [[1, 2]]
        with pytest.raises(CompileError, match="input 'x' is no array"):
            each.run({"x": [[1], [1, 2]]})


def test_a_state_is_updated_where_it_lies():
    model = npu_mlir.compile(accumulator(), "portable")
    assert [layer.op for layer in model.layers] == ["npu.binary"]
    assert model.memory.ram == 16


def test_a_saved_model_is_whole(tmp_path):
    model, samples = quantized()
    model.save(tmp_path / "m.npum")
    loaded = npu_mlir.load(tmp_path / "m.npum")
    assert (loaded.inputs, loaded.layers, loaded.memory) == (
        model.inputs,
        model.layers,
        model.memory,
    )
    for engine in ("native", "reference"):
        assert_same_bytes(run(model, samples, engine=engine), run(loaded, samples, engine=engine))
    for kind, name in (("c", "m.c"), ("mlir", "m.mlir"), ("npum", "m.npum")):
        files = zip(
            model.emit(kind, tmp_path / "a" / name),
            loaded.emit(kind, tmp_path / "b" / name),
            strict=True,
        )
        assert all(first.read_bytes() == second.read_bytes() for first, second in files)


def test_compiling_twice_gives_the_same_bytes(tmp_path):
    for name in ("a", "b"):
        quantized()[0].save(tmp_path / name)
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda data: data[:-9], "should have"),
        (lambda data: data[:200] + bytes([data[200] ^ 1]) + data[201:], "checksum"),
        (lambda data: data[:4] + b"\x63" + data[5:], "version 99 is too new"),
        (lambda data: b"", "not a .npum file"),
    ],
)
def test_a_damaged_file_is_refused(tmp_path, damage, message):
    path = tmp_path / "m.npum"
    npu_mlir.compile(accumulator()).save(path)
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(CompileError, match=f"m.npum: .*{message}"):
        npu_mlir.load(path)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"presicion": "int8"}, "did you mean 'precision'"),
        ({"precision": "int9"}, "precision cannot be 'int9'"),
        ({"target": "portible"}, "did you mean 'portable'"),
        ({"precision": "int8"}, "layer 'conv0'.*calibration data"),
        ({"integer_io": True, "precision": "fp32"}, "conflicts"),
        ({"ram_limit": "64K"}, "number of bytes"),
        ({"inputs": {"x": (1, -1)}}, "positive whole numbers"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(CompileError, match=message):
        npu_mlir.compile(random_module(0, layers=1), **options)


@pytest.mark.parametrize(
    ("feed", "message"),
    [
        ({}, "input 'x' is missing"),
        ({"x": np.zeros(2)}, r"has shape \[2\]; give \[1, 2\]"),
        ({"x": [["a", "b"]]}, "give float32"),
        ({"x": [[1], [1, 2]]}, "input 'x' is no array.*rows of equal length"),
        ({"xx": 0}, "did you mean 'x'"),
        ({"x": [[0, 0]], "total": [[0, 0]]}, "is a state"),
        (np.zeros((1, 2)), "takes a dict"),
    ],
)
def test_bad_inputs_are_refused(feed, message):
    with pytest.raises(CompileError, match=message):
        npu_mlir.compile(accumulator()).run(feed)


def test_floats_for_a_quantized_input_are_refused_with_the_formula():
    model, samples = quantized(integer_io=True)
    with pytest.raises(CompileError, match=r"give int8, as round\(x / "):
        model.run(samples[0])


def test_unused_calibration_is_reported(caplog):
    with caplog.at_level(logging.WARNING, "npu_mlir"):
        quantized(precision="fp32")
    assert "calibration has no effect" in caplog.text


def test_a_failed_write_leaves_the_earlier_files(tmp_path):
    model = npu_mlir.compile(accumulator())
    (tmp_path / "m.c").write_text("earlier")
    (tmp_path / "m.h").mkdir()
    with pytest.raises(CompileError, match=r"m\.h"):
        model.emit("c", tmp_path / "m.c")
    assert (tmp_path / "m.c").read_text() == "earlier"
    assert sorted(path.name for path in tmp_path.iterdir()) == ["m.c", "m.h"]


def test_without_a_c_compiler_the_reference_engine_serves(tmp_path):
    model = npu_mlir.compile(accumulator())
    model.run({"x": [[1, 2]]})
    (tmp_path / "m.pickle").write_bytes(pickle.dumps(model))
    script = "import pickle; print(pickle.load(open('m.pickle', 'rb')).run({'x': [[1, 2]]})['y'])"
    environment = os.environ | {"CC": "no-such-compiler", "XDG_CACHE_HOME": str(tmp_path)}
    command = [sys.executable, "-c", script]
    result = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert result.stdout == "[[2. 4.]]\n"
    (line,) = result.stderr.splitlines()
    assert "reference engine" in line and "apt install gcc" in line


def test_a_system_without_fork_imports_the_model():
    script = "import os, npu_mlir.emitters.npum; del os.register_at_fork; import npu_mlir.api.model"
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.parametrize("option", [{"equalize": "no"}, {"views": None}, {"fusions_off": None}])
def test_an_option_of_the_wrong_type_is_refused(option):
    with pytest.raises(CompileError, match=f"{next(iter(option))} cannot be"):
        npu_mlir.compile(accumulator(), **option)
