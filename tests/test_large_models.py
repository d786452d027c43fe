"""Weights are held once, are stored once, and outlive the files that they came from."""

import pickle
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnx
import pytest
from models import assert_same_bytes, run, run_emitted_c
from onnx import helper, numpy_helper

import npu_mlir
from npu_mlir import CompileError
from npu_mlir.api import import_model
from npu_mlir.data import spool
from npu_mlir.frontends.onnx.tensors import read_tensor
from npu_mlir.frontends.onnx.wire import read_model
from npu_mlir.ir.sharing import large_arrays
from npu_mlir.numerics import blocks, frozen, rounding, window
from npu_mlir.passes.quantize import probe
from npu_mlir.reports import accuracy

RANDOM = np.random.default_rng(0)
WEIGHTS = RANDOM.standard_normal((520, 600), np.float32) / 20
FEED = {"x": RANDOM.standard_normal((1, 520), np.float32)}


def onnx_model(tensor=None, in_node=False):
    tensor = tensor or numpy_helper.from_array(WEIGHTS, "w")
    nodes = [helper.make_node("Constant", [], ["w"], value=tensor)] * in_node
    nodes.append(helper.make_node("MatMul", ["x", "w"], ["y"]))
    ends = (
        [helper.make_tensor_value_info(name, 1, (1, n))] for name, n in (("x", 520), ("y", 600))
    )
    graph = helper.make_graph(nodes, "dense", *ends, [] if in_node else [tensor])
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)])


def dense():
    graph = npu_mlir.Graph()
    graph.output("y", graph.dense(graph.input("x", (1, 520)), WEIGHTS, WEIGHTS[0]))
    return graph


def in_int8():
    """Its weights are as large as those of `dense`."""
    graph = npu_mlir.Graph()
    graph.output("y", graph.dense(graph.input("x", (1, 520)), np.tile(WEIGHTS, 4), np.ones(2400)))
    return npu_mlir.compile(graph, calibration=FEED, integer_io=True, effort="quick")


def peak_of(function, *arguments, **options):
    tracemalloc.start()
    function(*arguments, **options)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


@pytest.mark.parametrize("in_node", [False, True])
@pytest.mark.parametrize("raw", [False, True])
def test_large_onnx_tensors_bypass_protobuf(tmp_path, raw, in_node):
    tensor = helper.make_tensor("w", 1, WEIGHTS.shape, WEIGHTS.tobytes() if raw else WEIGHTS, raw)
    onnx.save(onnx_model(tensor, in_node), path := tmp_path / "m.onnx")
    model, storage = read_model(path)
    stored = model.graph.node[0].attribute[0].t if in_node else model.graph.initializer[0]
    assert model.ByteSize() < 1000
    values = read_tensor(stored, storage)
    assert np.shares_memory(values, storage.held[0])
    np.testing.assert_array_equal(values, WEIGHTS)


@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float64", "int8", "int4", "bool"])
@pytest.mark.parametrize("shape", [(2050, 1025), (2050 * 1025,)])
def test_large_onnx_tensors_of_other_types(tmp_path, dtype, shape):
    values = RANDOM.integers(-8, 8, shape).astype(dtype)
    onnx.save(onnx_model(numpy_helper.from_array(values, "w")), path := tmp_path / "m.onnx")
    model, storage = read_model(path)
    assert np.array_equal(read_tensor(model.graph.initializer[0], storage), values.astype(float))


def test_a_damaged_large_onnx_file_is_refused(tmp_path):
    whole, path = onnx_model().SerializeToString(), tmp_path / "m.onnx"
    for content in (whole[:-100_000], whole[:-1], whole + b"\xff" * 11, b"\x00" + whole):
        path.write_bytes(content)
        with pytest.raises(CompileError, match="not an ONNX model, or cut short"):
            npu_mlir.compile(path)
    (model := onnx_model()).graph.initializer[0].dims[0] += 1
    onnx.save(model, path)
    with pytest.raises(CompileError, match="'w' does not fit its shape"):
        npu_mlir.compile(path)


@pytest.mark.parametrize("kind", ["onnx", "external", "tflite", "npum"])
def test_a_model_outlives_its_files(tmp_path, kind):
    path = tmp_path / f"m.{kind.replace('external', 'onnx')}"
    if path.suffix == ".onnx":
        onnx.save(onnx_model(), path, save_as_external_data=kind == "external")
    else:
        in_int8().emit(kind, path)
    expected, model = ((npu_mlir.load if kind == "npum" else npu_mlir.compile)(path) for _ in "ab")
    feed = {"x": (FEED["x"] * 30).astype(model.inputs["x"].dtype)}
    outputs = {engine: expected.run(feed, engine)["y"] for engine in ("native", "reference")}
    exported = expected.files("onnx", "other.onnx")
    for file in tmp_path.iterdir():
        file.write_bytes(b"")
    for engine, output in outputs.items():
        np.testing.assert_array_equal(model.run(feed, engine)["y"], output)
    assert model.files("onnx", "other.onnx") == exported


def test_a_loaded_model_is_saved_over_its_own_file(tmp_path):
    (model := npu_mlir.compile(dense())).save(path := tmp_path / "m.npum")
    npu_mlir.load(path).save(path)
    assert path.read_bytes() == model.to_bytes()


def test_a_model_holds_its_weights_once(tmp_path):
    (model := npu_mlir.compile(dense())).save(path := tmp_path / "m.npum")
    for own in (model, npu_mlir.load(path)):
        content = np.frombuffer(own.to_bytes(), np.uint8)
        for module in (own.module, own.commands):
            (weights,) = large_arrays(module)
            assert np.shares_memory(weights, content)


def test_the_layers_before_lowering_borrow_the_weights_and_give_them_back():
    model = npu_mlir.compile(dense())
    source = next(iter(model._unlowered.module.ops)).body.block.first_op.properties["value"].data
    assert np.shares_memory(source.view, np.frombuffer(model.to_bytes(), np.uint8))
    for own in (pickle.loads(pickle.dumps(model)), model):
        (content,) = own.files("ascend-onnx", "m.onnx").values()
        assert WEIGHTS.tobytes() in content or WEIGHTS.T.tobytes() in content


def test_biases_do_not_keep_a_tflite_file_alive(tmp_path):
    in_int8().emit("tflite", path := tmp_path / "m.tflite")
    arrays = [op.value for op in import_model(path).walk() if op.name == "tf.Const"]
    assert [frozen.owner_bytes(array)[1] for array in arrays] == [array.nbytes for array in arrays]


def test_a_view_of_writable_memory_is_copied():
    memory = bytearray(16)
    view = np.frombuffer(memoryview(memory).toreadonly(), np.uint8)
    assert not np.shares_memory(frozen.frozen(view), view)


def test_c_is_streamed_to_its_file(tmp_path):
    model = npu_mlir.compile(dense(), "portable", precision="fp16")
    files = model.files("c", path := tmp_path / "net.c")
    assert peak_of(model.emit, "c", path) < len(files[path]) / 4
    assert {own: own.read_bytes() for own in files} == files


@pytest.mark.parametrize("target", ["portable", "host"])
def test_tied_weights_are_stored_once(tmp_path, target):
    graph, table = npu_mlir.Graph(), WEIGHTS[:100, :64]
    rows = graph.op("GatherV2", table, graph.input("ids", (3,), "int32"), axis=0)
    graph.output("y", graph.dense(rows, table.T))
    model = npu_mlir.compile(graph, target)
    assert model.to_bytes().count(table.tobytes()) == 1
    assert model.memory.weights < 1.1 * table.nbytes
    source, _ = model.files("c", "net.c").values()
    assert source.count(b" constant_0[") + source.count(b" constant_1[") == 2
    assert b" constant_2[" not in source
    samples = [{"ids": np.int32([5, 0, 99])}]
    portable = npu_mlir.compile(graph, "portable")
    assert_same_bytes(run(portable, samples), run_emitted_c(model, samples, tmp_path))


def small_network():
    graph, random = npu_mlir.Graph(), np.random.default_rng(1)
    x = graph.input("x", (1, 12, 12, 3))
    gains = np.exp(random.standard_normal(200))
    x = graph.relu(graph.multiply(graph.conv2d(x, random.standard_normal((3, 3, 3, 200))), gains))
    x = graph.add(graph.multiply(graph.mean(x, (1, 2)), 1 / gains), gains / 10)
    graph.output("y", graph.dense(graph.reshape(x, (1, 200)), random.standard_normal((200, 300))))
    return graph


SAMPLES = RANDOM.standard_normal((40, 1, 12, 12, 3), np.float32)


@pytest.mark.parametrize(
    "options", [{}, {"precision": "fp16"}, {"weight_bits": 5}, {"calibration": SAMPLES}]
)
def test_blocks_change_no_byte(monkeypatch, options):
    whole = npu_mlir.compile(small_network(), **options)
    monkeypatch.setattr(blocks, "BLOCK", 500)
    monkeypatch.setattr(accuracy, "BLOCK", 500)
    monkeypatch.setattr(rounding, "MOST_AT_ONCE", 500)
    monkeypatch.setattr(frozen, "LARGE", 500)
    monkeypatch.setattr(spool, "MOST_IN_MEMORY", 500)
    cut = npu_mlir.compile(small_network(), **options)
    assert cut.to_bytes() == whole.to_bytes()
    for got, wanted in zip(cut.accuracy, whole.accuracy, strict=True):
        assert (got.sqnr, got.varying) == pytest.approx((wanted.sqnr, wanted.varying))


def test_a_convolution_gathers_its_patches_by_rows(monkeypatch):
    image, filters = RANDOM.integers(9, size=(2, 9, 8, 4)), RANDOM.integers(9, size=(3, 3, 2, 6))
    shape = window.Window((3, 3), (2, 1), (1, 1), (1, 1, 0, 1))
    whole = window.convolve(image, filters, shape)
    monkeypatch.setattr(window, "MOST_GATHERED", 600)
    np.testing.assert_array_equal(window.convolve(image, filters, shape), whole)


def test_spooled_batches_serve_any_executor(monkeypatch):
    class Pickling(ThreadPoolExecutor):
        def submit(self, *call):
            return super().submit(*pickle.loads(pickle.dumps(call)))

    expected = npu_mlir.compile(small_network(), calibration=SAMPLES).to_bytes()
    monkeypatch.setattr(spool, "MOST_IN_MEMORY", 5000)
    with Pickling(2) as executor:
        for jobs in (2, executor):
            model = npu_mlir.compile(small_network(), calibration=SAMPLES, jobs=jobs)
            assert model.to_bytes() == expected


def test_calibration_holds_few_frames(tmp_path, monkeypatch):
    monkeypatch.setattr(spool, "MOST_IN_MEMORY", 0)
    monkeypatch.setattr(probe, "NATIVE_WORK", 0)
    graph, frames = npu_mlir.Graph(), RANDOM.random((40, 1, 400, 400, 3), np.float32)
    image = graph.input("x", frames.shape[1:])
    graph.output("y", graph.conv2d(image, RANDOM.random((1, 1, 3, 3))))
    np.save(path := tmp_path / "x.npy", frames)
    npu_mlir.compile(graph, calibration=frames[:2])  # for the imports
    assert peak_of(npu_mlir.compile, graph, calibration=path) < 16 * frames[0].nbytes
