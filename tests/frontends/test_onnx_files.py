"""Reading ONNX files: external data, cuts, and what is refused."""

import numpy as np
import onnx
import pytest
from onnx import TensorProto
from onnx_models import imported, model_of, noise_for, session
from support import sqnr

from npu_mlir.diagnostics import CompileError
from npu_mlir.files import files_in_use, job
from npu_mlir.frontends.importer import Signature, import_graph
from npu_mlir.frontends.onnx import from_model, load
from npu_mlir.ir.function import Function
from npu_mlir.ir.interpreter import Interpreter
from npu_mlir.ir.types import I64, Type, type_of


def dense():
    return model_of("h = MatMul (x, w)  y = Add (h, b)", {"x": [2, 4]}, w=[4, 3], b=[3])


@pytest.fixture
def split_model(tmp_path):
    path = tmp_path / "model" / "model.onnx"
    path.parent.mkdir()
    onnx.save(dense(), path, save_as_external_data=True, location="data.bin", size_threshold=0)
    return path


def test_external_data(split_model):
    feed = noise_for(dense())
    function = Function.main(import_graph(load(split_model), Signature()))
    assert sqnr(session(dense()).run(None, feed)[0], Interpreter(function).run(feed)["y"]) > 80


@pytest.mark.parametrize("way", ["parent", "absolute", "link"])
def test_external_data_outside_the_folder_is_refused(split_model, tmp_path, way):
    inside = split_model.with_name("data.bin")
    outside = inside.rename(tmp_path / "data.bin")
    inside.symlink_to(outside)
    model = onnx.load(split_model, load_external_data=False)
    location = {"parent": "../data.bin", "absolute": str(outside), "link": "data.bin"}[way]
    model.graph.initializer[0].external_data[0].value = location
    with pytest.raises(CompileError, match=r"'w' is in .* outside the model's folder"):
        import_graph(from_model(model, split_model.parent), Signature())


def test_external_data_that_is_short_missing_or_without_a_folder(split_model):
    split_model.with_name("data.bin").write_bytes(bytes(8))
    with pytest.raises(CompileError, match=r"'w' is in 'data\.bin', which is too short"):
        import_graph(load(split_model), Signature())
    split_model.with_name("data.bin").unlink()
    with pytest.raises(CompileError, match=r"'data\.bin', which is missing"):
        import_graph(load(split_model), Signature())
    with pytest.raises(CompileError, match="load the model from its file"):
        imported(onnx.load(split_model, load_external_data=False))


WHOLE = dense().SerializeToString()


@pytest.mark.parametrize(
    "content",
    [b"", b"not a model", WHOLE[:90], WHOLE.replace(b"MatMul", b"Mat\xfful")],
    ids=["empty", "text", "cut short", "not UTF-8"],
)
def test_a_damaged_file_is_named(tmp_path, content):
    (tmp_path / "bad.onnx").write_bytes(content)
    with pytest.raises(CompileError, match=r"bad\.onnx: .*export"):
        load(tmp_path / "bad.onnx")


def test_a_cut_takes_the_type_of_the_inner_tensor():
    nodes = "i = ArgMax (x)  y = Gather (table, i)"
    function = imported(model_of(nodes, {"x": [5, 2]}, table=[5, 3]), inputs={"i": None})
    assert {name: type_of(v) for name, v in function.inputs.items()} == {"i": Type((1, 2), I64)}


def test_a_weight_listed_as_an_input_is_a_constant():
    model = dense()
    model.graph.input.append(onnx.helper.make_tensor_value_info("w", TensorProto.FLOAT, [4, 3]))
    assert list(imported(model).inputs) == ["x"]


def test_an_unpinned_input_is_one_problem():
    with pytest.raises(CompileError, match="pin it with inputs") as caught:
        imported(model_of("y = MatMul (x, w)", {"x": [1, "steps", 4]}, w=[4, 3]))
    assert len(caught.value.problems) == 1


def test_every_problem_is_found_in_one_run():
    nodes = "[one] a = Det (x)  [two] b = Hardmax (a)  [three] y = Relu <slope=2> (b)"
    with pytest.raises(CompileError) as caught:
        imported(model_of(nodes, {"x": [2, 2]}))
    assert [problem.layer for problem in caught.value.problems] == ["one", "two", "three"]


@pytest.mark.parametrize(
    ("nodes", "message"),
    [
        ("y = Reshape (x, n)", "'shape' is computed at run time"),
        ("y = Conv <group=2> (x, w)", "2 groups of 4 do not make 4 input channels"),
        ("y = Conv <strides=[0]> (x, w)", "strides and dilations must be positive"),
        ("y = Conv <pads=[1,1,1,1]> (x, w)", "needs 2 numbers"),
        ("y = Conv (x)", "input 1 is missing"),
        ('y = Concat <axis="one"> (x, x)', "'axis' must be int"),
        ('y = Pad <mode="reflected"> (x, pads)', "did you mean 'reflect'"),
        ("y = Gather (x, pads)", "index 7 is out of bounds"),
        ("y = QuantizeLinear (x, zero)", "a scale is 0.0"),
        ("y = RNN <hidden_size=4> (x, w, w, , lengths)", r"sequence_lens is \[2\]"),
        ("y = SequenceConstruct (x)", "output 'y' is a sequence"),
        ("y = local.Again (x)", "nest over the limit"),
    ],
)
def test_refusals(nodes, message):
    functions = (
        '<domain: "local", opset_import: ["local": 1]> Again (a) => (b) {b = local.Again(a)}'
    )
    constants = {"w": [1, 4, 4], "pads": np.array([0, 0, 7, 0, 0, 0]), "zero": np.float32(0)}
    inputs = {"x": [1, 4, 8], "n": (TensorProto.INT64, [2])}
    model = model_of(nodes, inputs, functions=functions, lengths=np.int32([2]), **constants)
    with pytest.raises(CompileError, match=message):
        imported(model)


def test_opsets_outside_the_known_ones(caplog):
    with pytest.raises(CompileError, match="opset 6 is older than 7"):
        from_model(model_of("y = Relu (x)", {"x": [1]}, opset=6))
    from_model(model_of("y = Relu (x)", {"x": [1]}, opset=99))
    assert "opset 99 is read by the rules of" in caplog.text


def test_external_data_is_an_input_even_if_unread(split_model):
    with job():
        load(split_model)
        assert split_model.with_name("data.bin") in files_in_use()
