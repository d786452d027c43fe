"""The ways in which a TFLite file can store its weights and name its operators."""

import numpy as np
import pytest
from support import need, sqnr
from tflite_models import Writer, imported, run_litert, run_ours, schema

import npu_mlir
from npu_mlir import CompileError
from npu_mlir.frontends import load_graph

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(1, 64)).astype(np.float32)
STEPS = RANDOM.integers(-127, 128, (4, 64), np.int8)


def assert_as_litert(path, feed, decibels):
    ((expected,),) = run_litert(path, [feed])
    for ((actual,),) in run_ours(path, [feed]):
        assert sqnr(expected, actual) >= decibels


def dense(w, weights):
    operands = [w.input((1, 64), name="x"), weights, w.constant(np.ones(4))]
    w.op("FULLY_CONNECTED", operands, [w.output((1, 4), name="y")], "FullyConnected")
    return {"x": X}


def lookup(w, weights):
    w.op("EMBEDDING_LOOKUP", [w.input((2,), "int32", name="x"), weights], [w.output((2, 64))])
    return {"x": np.int32([3, 1])}


def convolution(w, weights):
    w.graph.tensors[weights].shape = [4, 1, 1, 64]
    operands = [w.input((1, 1, 1, 64), name="x"), weights, w.constant(np.ones(4))]
    w.op("CONV_2D", operands, [w.output((1, 1, 1, 4))], "Conv2D", strideW=1, strideH=1)
    return {"x": X.reshape(1, 1, 1, 64)}


def recurrence(w, weights):
    recurrent = w.constant(STEPS[:, :4].view("uint8"), "uint8", 0.01)
    operands = [w.input((1, 64), name="x"), weights, recurrent, w.constant(np.ones(4))]
    w.op("RNN", [*operands, w.tensor((1, 4), isVariable=True)], [w.output((1, 4))], "RNN")
    return {"x": X}


def dequantized(w, weights):
    w.op("DEQUANTIZE", [weights], [real := w.tensor((4, 64))])
    return dense(w, real)


@pytest.mark.parametrize("layer", [dense, lookup, convolution, recurrence, dequantized])
def test_uint8_weights_under_floats_are_signed_unless_dequantized(layer, tmp_path):
    w = Writer()
    feed = layer(w, w.constant(STEPS.view("uint8"), "uint8", 0.01))
    ((expected,),) = run_litert(path := w.save(tmp_path / "m.tflite"), [feed])
    (actual,) = npu_mlir.compile(path).run(feed).values()
    assert sqnr(expected, actual) >= 30


def blockwise(w, bits=4, **fields):
    scales = w.constant(np.random.default_rng(1).uniform(0.01, 0.1, (4, 2)), "float16")
    details = schema.BlockwiseQuantizationT(scales, **{"zeroPoints": -1, "blockSize": 32} | fields)
    weights = w.constant(STEPS[:, : 8 * bits], "int8", name="weights")
    tensor = w.graph.tensors[weights]
    tensor.shape, tensor.type = [4, 64], getattr(schema.TensorType, f"INT{bits}")
    tensor.quantization = schema.QuantizationParametersT(
        detailsType=schema.QuantizationDetails.BlockwiseQuantization, details=details
    )
    return weights


@pytest.mark.parametrize(
    ("layer", "bits", "decibels"), [(dense, 4, 35), (lookup, 4, 120), (lookup, 2, 120)]
)
def test_blockwise_weights(layer, bits, decibels, tmp_path, caplog):
    feed = layer(w := Writer(), blockwise(w, bits))
    assert_as_litert(w.save(tmp_path / "m.tflite"), feed, decibels)
    assert "each block are held as float32" in caplog.text


@pytest.mark.parametrize("change", ["zero points", "across", "MultiAxis", "Custom"])
def test_other_quantization_details_are_refused_by_name(change, tmp_path):
    dense(w := Writer(), weights := blockwise(w))
    stored = w.graph.tensors[weights].quantization
    if change == "zero points":
        stored.details.zeroPoints = w.constant(np.ones((4, 2)), "int8")
    elif change == "across":
        stored.details.blockShape = [2, 16]
    else:
        stored.detailsType = getattr(schema.QuantizationDetails, f"{change}Quantization")
        stored.details = getattr(schema, f"{change}QuantizationT")()
    with pytest.raises(CompileError, match=f"'weights' has .*{change}"):
        imported(w.save(tmp_path / "m.tflite"))


def external(tmp_path, file="w.bin", length=1024, packing="unpacked"):
    (folder := tmp_path / "model").mkdir()
    for place in (tmp_path, folder):
        (place / "w.bin").write_bytes(bytes(8) + STEPS.astype("float32").tobytes())
    dense(w := Writer(), w.tensor((4, 64), name="weights", externalBuffer=1 << 31))
    w.model.externalBufferGroups = list(map(schema.ExternalBufferGroupT, ["other.bin", file]))
    w.model.externalBuffers = [schema.ExternalBufferT(1 << 31, 1, 8, length, packing)]
    return w.save(folder / "m.tflite")


def test_external_weights(tmp_path):
    model = npu_mlir.compile(external(tmp_path))
    assert sqnr(X @ STEPS.T + 1, model.run({"x": X})["y"]) > 100
    with pytest.raises(CompileError, match=r"w\.bin.*input"):
        model.emit("npum", tmp_path / "model" / "w.bin")


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"file": "../w.bin"}, "outside the model's folder"),
        ({"file": "absent.bin"}, "missing"),
        ({"length": 1 << 40}, "too short"),
        ({"packing": "tiled"}, "packing 'tiled'"),
    ],
)
def test_external_weights_that_cannot_be_had(fields, message, tmp_path):
    with pytest.raises(CompileError, match=f"external data of 'weights' .*{message}"):
        imported(external(tmp_path, **fields))


@pytest.mark.parametrize("cleared", ["builtinCode", "deprecatedBuiltinCode"])
def test_either_field_may_name_the_operator(cleared, tmp_path):
    w = Writer()
    w.op("MUL", [w.input((1, 64), name="x")] * 2, [w.output((1, 64))], "Mul")
    setattr(w.model.operatorCodes[0], cleared, 0)
    assert_as_litert(w.save(tmp_path / "m.tflite"), {"x": X}, 120)


def test_an_input_without_a_rank_takes_any_shape(tmp_path):
    w = Writer()
    w.op("NEG", [w.input((), name="x")], [w.output((), name="y")])
    path = w.save(tmp_path / "m.tflite")
    assert np.array_equal(npu_mlir.compile(path, inputs={"x": X.shape}).run({"x": X})["y"], -X)
    assert npu_mlir.compile(path).inputs["x"].shape == ()


def test_a_custom_operator_has_its_options(tmp_path):
    w = Writer()
    op = w.op("CUSTOM", [w.input((4,))], [w.output((4,))])
    op.customOptions = list(need("flatbuffers.flexbuffers").Dumps({"alpha": 0.5}))
    graph = load_graph(w.save(tmp_path / "m.tflite"))
    assert graph.plain_attributes(graph.nodes[0]) == {"alpha": 0.5}
