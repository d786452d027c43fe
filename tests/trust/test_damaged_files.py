"""A damaged file works, or gets one CompileError and no other output."""

import io
import random
import traceback
import warnings
from functools import partial

import numpy as np
import onnx
import pytest
from configs import CONFIGS, TESTS
from damage import (
    damaged_archive,
    damaged_array,
    damaged_bytes,
    damaged_description,
    damaged_hdf5,
    damaged_json,
    damaged_proto,
    damaged_text,
    damaged_text_proto,
)
from fuzzing import seeds
from PIL import Image
from support import need
from tensorboard.compat.proto.attr_value_pb2 import AttrValue
from tensorboard.compat.proto.graph_pb2 import GraphDef
from tensorboard.compat.proto.meta_graph_pb2 import MetaGraphDef

import npu_mlir
from npu_mlir.data import open_samples
from npu_mlir.diagnostics import silenced
from npu_mlir.dialects.registry import read_module
from npu_mlir.emitters import emit
from npu_mlir.ir.text import module_files, print_module
from npu_mlir.testing import random_inputs, random_module


@pytest.fixture
def sweep(capfd):
    """Has `read` meet damaged copies of the originals, and fails for each kind of fault once."""

    def sweep(read, path, originals, damage, count=60):
        faults, refused, tried = {}, 0, seeds(count)
        for seed in tried:
            path.write_bytes(damage(originals[seed % len(originals)], random.Random(seed)))
            capfd.readouterr()
            with silenced(), warnings.catch_warnings(record=True) as caught:
                warnings.simplefilter("ignore", DeprecationWarning)  # as outside pytest
                try:
                    read(path)
                except npu_mlir.CompileError:
                    refused += 1
                except Exception as error:
                    frames = traceback.extract_tb(error.__traceback__)
                    last = [frames[-1], *(f for f in frames if "npu_mlir" in f.filename)][-1]
                    faults.setdefault(f"{last.filename}:{last.lineno}", f"{seed}: {error!r:.150}")
            for warning in caught:
                faults.setdefault(
                    f"{warning.filename}:{warning.lineno}", f"{seed}: {warning.message}"
                )
            if printed := "".join(capfd.readouterr()):
                faults.setdefault("printed", f"{seed}: {printed:.150}")
        path.write_bytes(originals[0])
        read(path)
        print(f"{path.name}: {refused} of {len(tried)} refused")
        assert not faults, "\n".join(f"{place}, seed {fault}" for place, fault in faults.items())
        assert refused >= len(tried) // 20

    return sweep


def quantized(seed, kinds=()):
    module = random_module(seed, 3, kinds, size=6)
    data = random_inputs(module, 2)
    return npu_mlir.compile(module, calibration=data, effort="quick", integer_io=True)


def case_files(name):
    return [path.read_bytes() for path in sorted(TESTS.glob(f"cases/*/{name}"))]


def test_onnx(tmp_path, sweep):
    damage = partial(damaged_proto, onnx.ModelProto)
    sweep(npu_mlir.compile, tmp_path / "m.onnx", case_files("model.onnx"), damage)


def test_tensorflow(tmp_path, sweep):
    damage = partial(damaged_proto, GraphDef)
    sweep(npu_mlir.compile, tmp_path / "m.pb", case_files("model.pb"), damage)


def test_tensorflow_text(tmp_path, sweep):
    texts = [str(GraphDef.FromString(graph)).encode() for graph in case_files("model.pb")]
    damage = partial(damaged_text_proto, GraphDef)
    sweep(npu_mlir.compile, tmp_path / "m.pbtxt", sorted(texts, key=len)[:8], damage, 20)


@pytest.mark.parametrize(
    ("kind", "key", "value", "message"),
    [
        ("Const", "value", {}, "its attribute 'value' is missing"),
        ("Const", "value", {"s": b"text"}, "do not fit together"),
        ("Conv2D", "strides", {}, r"m\.pb: its graph is damaged"),
    ],
)
def test_a_tensorflow_attribute_of_the_wrong_kind(tmp_path, kind, key, value, message):
    graph = GraphDef.FromString((TESTS / "cases/tf_atrous_space_to_batch/model.pb").read_bytes())
    for node in (node for node in graph.node if node.op == kind):
        node.attr[key].CopyFrom(AttrValue(**value))
    (path := tmp_path / "m.pb").write_bytes(graph.SerializeToString())
    with pytest.raises(npu_mlir.CompileError, match=message):
        npu_mlir.compile(path)


@pytest.mark.filterwarnings("error")
def test_weights_that_overflow_when_folded():
    graph = npu_mlir.Graph()
    product = graph.dense(graph.input("x", (1, 2)), np.full((2, 2), 1e30))
    graph.output("y", graph.op("Mul", product, np.full(2, 1e30)))
    assert np.isinf(npu_mlir.compile(graph).run({"x": np.ones((1, 2), np.float32)})["y"]).all()


def test_tflite(tmp_path, sweep):
    path = tmp_path / "m.tflite"
    kinds = ["depthwise", "residual", "pool", "concat", "dense", "slice"]
    files = [quantized(1, ["conv", kind]).files("tflite", path)[path] for kind in kinds]
    sweep(npu_mlir.compile, path, files, damaged_bytes)


def test_ir(tmp_path, sweep):
    texts = [print_module(random_module(seed, 3, size=4)).encode() for seed in range(20)]
    sweep(npu_mlir.compile, tmp_path / "m.mlir", texts, damaged_text)


def test_placed_ir(tmp_path, sweep):
    path, texts = tmp_path / "m.mlir", []
    for seed in range(4):
        quantized(seed).emit("mlir", path)
        texts.append(print_module(read_module(path)).encode())
    sweep(lambda _: emit("npum", read_module(path), path), path, texts, damaged_text, 30)


def test_the_weights_of_ir(tmp_path, sweep):
    graph = npu_mlir.Graph()
    graph.output("y", graph.dense(graph.input("x", (1, 9)), np.eye(9)))
    files = module_files(graph.to_module(), path := tmp_path / "m.mlir")
    path.write_bytes(files.pop(path))
    ((weights, content),) = files.items()
    sweep(lambda _: npu_mlir.compile(path), weights, [content], damaged_archive, 30)


def test_the_description_of_an_offline_model(tmp_path, sweep):
    def load_and_run(path):
        model = npu_mlir.load(path)
        feed = {name: np.zeros(t.shape, t.dtype) for name, t in model.inputs.items()}
        model.run(feed)
        model.run(feed, engine="reference")

    files = [quantized(seed).to_bytes() for seed in range(4)]
    sweep(load_and_run, tmp_path / "m.npum", files, damaged_description)


@pytest.mark.parametrize("name", CONFIGS)
def test_configs(tmp_path, sweep, name):
    read, text = CONFIGS[name]
    damage = damaged_json if text.startswith("{") else damaged_text
    sweep(read, tmp_path / name, [text.encode()], damage)


@pytest.mark.parametrize("suffix", [".h5", ".keras"])
@pytest.mark.parametrize("package", ["keras", "tf_keras"])
def test_keras(tmp_path, sweep, package, suffix):
    keras, path = need(package), tmp_path / f"m{suffix}"
    keras.utils.set_random_seed(0)
    layers, x = keras.layers, keras.Input((4, 4, 2), 1, name="x")
    y = layers.BatchNormalization(name="norm")(layers.Conv2D(2, 3, padding="same", name="conv")(x))
    y = layers.Dense(3, "relu", name="dense")(layers.Add(name="add")([x, y]))
    with warnings.catch_warnings(action="ignore"):
        keras.Model(x, y, name="model").save(path)
    damage = damaged_hdf5 if suffix == ".h5" else damaged_archive
    sweep(npu_mlir.compile, path, [path.read_bytes()], damage, 3)


def test_hdf5_on_which_its_library_never_returns(tmp_path):
    need("tensorflow")
    with need("h5py").File(path := tmp_path / "m.h5", "w") as file:
        file.attrs["model_config"] = "{}"
    content = bytearray(path.read_bytes())
    first_string = content.index(b"GCOL") + 16
    content[first_string : first_string + 16] = bytes(16)  # free space, of no length
    path.write_bytes(content)
    with pytest.raises(npu_mlir.CompileError, match=r"m\.h5: cannot be read"):
        npu_mlir.compile(path)


def sweep_folder(sweep, folder, damages):
    for name, damage in damages.items():
        (path,) = folder.glob(name)
        sweep(lambda _: npu_mlir.compile(folder), path, [path.read_bytes()], damage, 20)


def test_a_saved_model(tmp_path, sweep):
    tf, schema = need("tensorflow"), need("tensorflow.core.protobuf.saved_model_pb2")
    module = tf.Module()
    module.weights = tf.Variable(np.eye(4, dtype=np.float32))

    @tf.function(input_signature=[tf.TensorSpec((1, 4))], autograph=False)
    def serve(x):
        return tf.while_loop(lambda i, _: i < 3, lambda i, y: (i + 1, y @ module.weights), (0, x))[
            1
        ]

    tf.saved_model.save(module, str(tmp_path), serve)
    graph = {"saved_model.pb": partial(damaged_proto, schema.SavedModel)}
    sweep_folder(sweep, tmp_path, graph | dict.fromkeys(["*/*.index", "*/*.data-*"], damaged_bytes))

    saved = schema.SavedModel.FromString((path := tmp_path / "saved_model.pb").read_bytes())
    nodes = saved.meta_graphs[0].graph_def.node
    nodes.remove(next(node for node in nodes if node.name == "serving_default_x"))
    saved.meta_graphs[0].signature_def["serving_default"].inputs["x"].name = "x:0"
    for node in nodes:
        node.input[:] = ["x" if name == "serving_default_x" else name for name in node.input]
    path.write_bytes(saved.SerializeToString())
    with pytest.raises(npu_mlir.CompileError, match="input 'x': the graph has no such node"):
        npu_mlir.compile(tmp_path)


def test_a_checkpoint(tmp_path, sweep):
    v1 = need("tensorflow").compat.v1
    with v1.Graph().as_default(), v1.Session() as session:
        weights = v1.Variable(np.eye(4, dtype=np.float32))
        v1.matmul(v1.placeholder("float32", (1, 4), "x"), weights, name="y")
        session.run(weights.initializer)
        v1.train.Saver().save(session, str(tmp_path / "model"))
    graph = {"*.meta": partial(damaged_proto, MetaGraphDef)}
    sweep_folder(sweep, tmp_path, graph | dict.fromkeys(["*.index", "*.data-*"], damaged_bytes))


def read_samples(source):
    return list(open_samples(source, {"x": ((1, 6, 5, 3), np.float32)}))


@pytest.mark.parametrize(
    ("name", "save", "damage"),
    [("x.npy", np.save, damaged_array), ("x.npz", np.savez_compressed, damaged_archive)],
)
def test_arrays(tmp_path, sweep, name, save, damage):
    save(path := tmp_path / name, np.arange(180, dtype=np.float32).reshape(2, 1, 6, 5, 3))
    sweep(read_samples, path, [path.read_bytes()], damage)


@pytest.mark.parametrize("count", [1 << 40, -1])
def test_an_array_with_a_false_length(tmp_path, count):
    header = {"descr": "<f4", "fortran_order": False, "shape": (count, 1, 6, 5, 3)}
    with (path := tmp_path / "x.npy").open("wb") as file:
        np.lib.format.write_array_header_1_0(file, header)
        file.write(bytes(360))
    with pytest.raises(npu_mlir.CompileError, match="too short for the shape"):
        read_samples(path)


@pytest.mark.parametrize("format", ["bmp", "gif", "jpeg", "png", "ppm", "tiff", "webp"])
def test_images(tmp_path, sweep, format):
    image = Image.fromarray(np.random.default_rng(0).integers(0, 256, (6, 5, 3), np.uint8))
    (exif := Image.Exif())[0x0112] = 6
    packing = {"compression": "tiff_lzw"} if format == "tiff" else {}
    image.save(file := io.BytesIO(), format, exif=exif, **packing)
    path = tmp_path / f"x.{format}"
    sweep(lambda _: read_samples(tmp_path), path, [file.getvalue()], damaged_bytes, 30)
