"""TensorFlow's file formats, the names of their tensors, and the files that are refused."""

import json
import subprocess
import sys

import numpy as np
import pytest
from support import need
from tensorflow_support import assert_matches, check_file, imported, noise, write_graph

from npu_mlir.diagnostics import CompileError
from npu_mlir.files import files_in_use, job

TEXT_GRAPH = """
node { name: "x" op: "Placeholder"
       attr { key: "dtype" value { type: DT_FLOAT } }
       attr { key: "shape" value { shape { dim { size: -1 } dim { size: 4 } } } } }
node { name: "c" op: "Const" attr { key: "value" value { tensor {
       dtype: DT_FLOAT tensor_shape { dim { size: 4 } } float_val: [1, 2] } } } }
node { name: "axis" op: "Const"
       attr { key: "value" value { tensor { dtype: DT_INT32 int_val: 1 } } } }
node { name: "scaled" op: "Mul" input: ["x", "c:0"] }
node { name: "halves" op: "Split" input: ["axis", "scaled"]
       attr { key: "num_split" value { i: 2 } } }
node { name: "y" op: "Sub" input: ["halves", "halves:1"] }
"""
X = np.array([[1, 2, 3, 4]], np.float32)


@pytest.fixture
def text_graph(tmp_path):
    (path := tmp_path / "model.pbtxt").write_text(TEXT_GRAPH)
    return path


def test_a_text_graph_finds_its_own_ends(text_graph, caplog):
    assert_matches(imported(text_graph), {"x": X}, {"y": np.float32([[-5, -4]])})
    assert "unknown batch size" in caplog.text


def test_names_may_have_a_port(text_graph):
    function = imported(text_graph, {"scaled:0": (1, 4)}, ["halves:1", "halves:0"])
    assert_matches(function, {"scaled:0": X}, {"halves:1": X[:, 2:], "halves:0": X[:, :2]})


def test_a_graph_is_read_without_tensorflow(text_graph):
    script = (
        "import sys, pathlib, npu_mlir.frontends as f; f.load_graph(pathlib.Path(sys.argv[1]));"
        "assert not {'tensorflow', 'keras'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script, text_graph], check=True)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"Mul"', '"Mystery"', "layer 'scaled': Mystery: not supported"),
        ('["x", "c:0"]', '["x"]', "layer 'scaled'.* do not fit together"),
        ('"c:0"', '"absent"', "reads 'absent'"),
        ('"c:0"', '"halves"', "its own result"),
        ("i: 2", "i: 3", "cannot split 4 elements"),
        ('"Mul"', '"FusedBatchNormV3"', "layer 'scaled'.*is_training=True"),
        ('"Mul"', '"PartitionedCall"', "missing or recursive"),
        ('"c" op: "Const"', '"c" op: "VariableV2"', "layer 'c'.*freeze"),
        ("input:", "input", r"damaged one \(line 9\)"),
    ],
)
def test_a_bad_graph_is_refused(old, new, message, text_graph):
    text_graph.write_text(TEXT_GRAPH.replace(old, new))
    with pytest.raises(CompileError, match=message):
        imported(text_graph, outputs=["y"])


@pytest.mark.parametrize("content", [b"", b"\xff\x00 no model"])
@pytest.mark.parametrize("name", ["m.pb", "m.meta", "saved_model.pb", "m.h5", "m.keras"])
def test_a_file_that_is_no_model_is_named(name, content, tmp_path):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(CompileError, match=name):
        imported(tmp_path / name)


def test_a_missing_extra_is_named(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "tensorflow", None)
    (tmp_path / "model.h5").touch()
    with pytest.raises(CompileError, match=r"pip install 'npu-mlir\[tensorflow\]'"):
        imported(tmp_path / "model.h5")


@pytest.mark.parametrize("layout", ["NHWC", "NCHW"])
def test_training_mode_is_refused_by_name(layout, tmp_path):
    norm = need("tensorflow").compat.v1.nn.fused_batch_norm

    def build(x):
        return norm(x, [1.0] * 3, [0.0] * 3, data_format=layout, name="norm")[0]

    with pytest.raises(CompileError, match=r"layer 'norm'.*is_training=True"):
        imported(write_graph(tmp_path, build, (1, 3, 3, 3))[0])


def test_sizes_that_depend_on_data_are_one_problem(tmp_path):
    tf = need("tensorflow")
    path, *_ = write_graph(tmp_path, lambda x: tf.unique(tf.unique(x[0])[0] // 2)[0], (1, 4))
    with pytest.raises(CompileError, match=r"^layer 'Unique': .*after Unique depend on the data"):
        imported(path)


@pytest.mark.parametrize("use_resource", [False, True])
def test_a_checkpoint_is_frozen(use_resource, tmp_path):
    v1, weights = need("tensorflow").compat.v1, noise(4, 3)
    with v1.Graph().as_default(), v1.Session() as session:
        variable = v1.Variable(weights * 0, use_resource=use_resource)
        v1.matmul(v1.placeholder("float32", (1, 4), "x"), variable, name="y")
        session.run(variable.assign(weights))
        v1.train.Saver({"another_name": variable}).save(session, str(tmp_path / "model"), 7)
    for path in (tmp_path, tmp_path / "model-7.meta"):
        assert_matches(imported(path), {"x": X}, {"y": X @ weights})
    (tmp_path / "model-7.index").unlink()
    with pytest.raises(CompileError, match=r"model-7\.index: no such file"):
        imported(tmp_path)


def test_a_saved_model_has_its_signatures_names(tmp_path, caplog):
    tf, weights = need("tensorflow"), noise(4, 4)
    module = tf.Module()
    module.weights, offset = tf.Variable(weights), tf.constant(X)

    @tf.function(input_signature=[tf.TensorSpec((1, 4))] * 2, autograph=False)
    def serve(frame, state):
        return {"score": frame @ module.weights + offset, "state": state - frame}

    tf.saved_model.save(module, str(tmp_path), serve)
    expected = {"score": X @ weights + X, "state_out": X}
    for path in (tmp_path, tmp_path / "saved_model.pb"):
        assert_matches(imported(path), {"frame": X, "state": 2 * X}, expected)
    assert "output 'state' is called 'state_out'" in caplog.text


def test_real_frozen_graphs_match_tensorflow(corpus):
    v1 = need("tensorflow").compat.v1
    models = json.loads((corpus / "manifest.json").read_text())["models"]
    files = [file for model in models for file in model["files"] if file["format"] == "tf_frozen"]
    assert files
    for file in (file for file in files if "mtcnn" not in file["path"]):
        path, names = corpus / file["path"], [output["name"] for output in file["outputs"]]
        feed = {end["name"]: noise(*end["shape"]) for end in file["inputs"]}
        with v1.Graph().as_default(), v1.Session() as session:
            v1.import_graph_def(v1.GraphDef.FromString(path.read_bytes()), name="")
            fetches = {name: f"{name}:0" for name in names}
            expected = session.run(fetches, {f"{name}:0": x for name, x in feed.items()})
        check_file(path, feed, expected)


def test_mtcnn_is_refused_in_one_line(corpus):
    with pytest.raises(CompileError, match="size' depends on the model's inputs") as caught:
        imported(corpus / "models/mtcnn/mtcnn.pb", {"input": (256, 256, 3)})
    assert "\n" not in str(caught.value)


def test_every_member_of_a_saved_model_is_an_input(tmp_path):
    tf = need("tensorflow")
    module = tf.Module()
    module.weights = tf.Variable(X)
    serve = tf.function(lambda x: x * module.weights, [tf.TensorSpec((1, 4))], autograph=False)
    tf.saved_model.save(module, str(tmp_path), serve)
    with job():
        imported(tmp_path)
        assert files_in_use() >= {path for path in tmp_path.rglob("*") if path.is_file()}
