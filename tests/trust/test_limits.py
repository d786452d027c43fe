"""Past a limit, a small file is refused before it takes the memory that it asks for."""

import tracemalloc
import warnings

import onnx
import pytest
from support import need

import npu_mlir
import npu_mlir.frontends.onnx  # so that its import does not count as memory taken
from npu_mlir.ir import limits
from npu_mlir.ir.text import print_module
from npu_mlir.testing import random_module


def onnx_file(folder, nodes, shape="1", functions=""):
    header = '<ir_version: 10, opset_import: ["": 17, "local": 1]>'
    text = f"{header} main (float[{shape}] x) => (float y) {{ {nodes} }} {functions}"
    onnx.save(onnx.parser.parse_model(text), path := folder / "model.onnx")
    return path


def calling_functions(depth, calls):
    """Each function calls the next so many times."""
    head = '<domain: "local", opset_import: ["": 17, "local": 1]>'

    def function(level):
        callee = f"local.f{level + 1}" if level < depth else "Sin"
        body = " ".join(f"t{i + 1} = {callee}(t{i})" for i in range(calls))
        return f"{head} f{level} (t0) => (t{calls}) {{ {body} }}"

    return " ".join(map(function, range(depth + 1)))


def assert_small_refusal(path, message):
    tracemalloc.start()
    try:
        with pytest.raises(npu_mlir.CompileError, match=message):
            npu_mlir.compile(path)
        assert tracemalloc.get_traced_memory()[1] < 32 << 20
    finally:
        tracemalloc.stop()


SHAPE = "s = Constant<value_ints = [20000, 20000]>() one = Constant<value_float = 1.0>()"


@pytest.mark.parametrize(
    "nodes",
    [
        "c = ConstantOfShape(s)",
        "c = Expand(one, s)",
        "end = Constant<value_float = 1e9>() c = Range(one, end, one)",
    ],
)
def test_folded_constants(tmp_path, nodes):
    path = onnx_file(tmp_path, f"{SHAPE} {nodes} y = Add(x, c)")
    assert_small_refusal(path, "computed constants would have")


def test_tensor_size(tmp_path):
    assert_small_refusal(onnx_file(tmp_path, "y = Relu(x)", "1,99999,99999"), "over the limit")


@pytest.mark.parametrize("attribute", ["strides", "dilations"])
def test_window_reach(tmp_path, attribute):
    nodes = f"y = MaxPool<kernel_shape = [2, 2], {attribute} = [1, 2147483647]>(x)"
    assert_small_refusal(onnx_file(tmp_path, nodes, "1,1,4,4"), "its window reaches|does not fit")


def test_nesting(tmp_path):
    path = onnx_file(tmp_path, "y = local.f0(x)", functions=calling_functions(200, 1))
    assert_small_refusal(path, "nest")


def test_op_count(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MOST_OPS", 20)
    path = onnx_file(tmp_path, "y = local.f0(x)", functions=calling_functions(12, 8))
    assert_small_refusal(path, "limit of 20 ops")
    (path := tmp_path / "model.mlir").write_text(print_module(random_module(0, 4)) * 9)
    assert_small_refusal(path, "limit of 20 ops")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("%0 = tf.Const dense<1.0> : tensor<20000x20000xf32>", "computed constants"),
        ("func.func @main(%x: tensor<99999x99999xf32>) { func.return }", "over the limit"),
        ("builtin.module {" * 999, "nest over"),
    ],
    ids=["constant", "tensor", "nesting"],
)
def test_ir(tmp_path, text, message):
    (path := tmp_path / "model.mlir").write_text(text)
    assert_small_refusal(path, message)


@pytest.mark.parametrize("package", ["keras", "tf_keras"])
def test_weights_that_a_keras_file_only_describes(tmp_path, package):
    keras, path = need(package), tmp_path / "model.h5"
    with warnings.catch_warnings(action="ignore"):
        keras.Sequential([keras.Input((2,)), keras.layers.Dense(7)]).save(path)
    with need("h5py").File(path, "r+") as file:
        config = file.attrs["model_config"]
        file.attrs["model_config"] = config.replace('"units": 7', '"units": 99999999')
    with pytest.raises(npu_mlir.CompileError, match="far more weights than it stores"):
        npu_mlir.compile(path)
