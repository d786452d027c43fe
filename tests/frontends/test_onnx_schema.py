"""Every field of ONNX's messages and operators is read, refused or harmless for a reason."""

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper
from onnx_models import assert_matches_runtime, imported, model_of, results
from onnxruntime.capi import _pybind_state as runtime
from schema_walk import assert_accounted_for, protobuf_fields, strings_reached

from npu_mlir import CompileError
from npu_mlir.frontends import onnx as frontend
from npu_mlir.frontends.onnx.call import Call
from npu_mlir.frontends.onnx.harmless import HARMLESS
from npu_mlir.frontends.onnx.operators import constants, control

READ = """
    ModelProto: ir_version opset_import graph functions
    OperatorSetIdProto: domain version
    GraphProto: node initializer sparse_initializer input output value_info
    FunctionProto: name input output attribute_proto node opset_import domain overload
    NodeProto: input output name op_type domain overload attribute
    AttributeProto: name ref_attr_name type g
    TensorProto: dims data_type segment name external_data data_location
    StringStringEntryProto: key value
    SparseTensorProto: values indices dims
    ValueInfoProto: name type
    TypeProto: tensor_type  Tensor: elem_type shape  TensorShapeProto: dim  Dimension: dim_value
"""
UNREAD = {
    "onnx's own helpers read it": """
        AttributeProto: f i s t sparse_tensor tp floats ints strings tensors graphs sparse_tensors
            type_protos
        TensorProto: raw_data float_data int32_data int64_data double_data
    """,
    "it is a remark": """
        ModelProto: producer_name producer_version domain model_version doc_string metadata_props
        GraphProto: name doc_string metadata_props quantization_annotation
        FunctionProto: doc_string metadata_props value_info
        NodeProto: doc_string metadata_props  AttributeProto: doc_string
        TensorProto: doc_string metadata_props  ValueInfoProto: doc_string metadata_props
        TypeProto: denotation  Dimension: denotation
    """,
    "it is for training": "ModelProto: training_info",
    "it says where to run, not what": "ModelProto: configuration  NodeProto: device_configurations",
    "a length with a name is unknown": "Dimension: dim_param",
    "the nodes name the attributes that they take from the call": "FunctionProto: attribute",
    "the tensor is refused": """
        TensorProto: string_data uint64_data  Segment: begin end
        TypeProto: sequence_type map_type optional_type sparse_tensor_type opaque_type
    """,
}
REFUSED = {"Constant.value_string", "Constant.value_strings", "Scan.directions"}
REFUSED |= {"com.microsoft.MatMulNBits.weight_prepacked"}
SPELT_IN_PARTS = (
    *("activation_alpha", "activation_beta", "activation_gamma"),
    *("scan_input_axes", "scan_input_directions", "scan_output_axes", "scan_output_directions"),
)
TYPES = {"BOOL", "UINT8", "INT8", "INT16", "INT32", "INT64"}
TYPES |= {"FLOAT", "FLOAT16", "BFLOAT16", "DOUBLE", "INT4", "UINT4"}
PASS_ALL_TO_ONNX = (constants.evaluate, control.by_definition)

# The operators with more than two inputs or one output, and how many of each they have. An input
# that no converter reads and an output that none gives are refused.
ENDS = """
    Attention 7 4  BatchNormalization 5 5  Clip 3 1  Conv 3 1  ConvTranspose 3 1  DFT 3 1
    DequantizeLinear 3 1  Dropout 3 2  GRU 6 2  Gemm 3 1  GroupNormalization 3 1
    InstanceNormalization 3 1  LSTM 8 3  LayerNormalization 3 3  Loop 3 1  MaxPool 1 2
    MelWeightMatrix 5 1  OneHot 3 1  Pad 4 1  QLinearConv 9 1  QLinearMatMul 8 1
    QuantizeLinear 3 1  RNN 6 2  Range 3 1  Resize 4 1  RotaryEmbedding 4 1  STFT 4 1  Scatter 3 1
    ScatterElements 3 1  ScatterND 3 1  SequenceInsert 3 1  Slice 5 1  TopK 2 2  Unique 1 4
    Where 3 1  Col2Im 3 1  ConvInteger 4 1  DynamicQuantizeLinear 1 3  MatMulInteger 4 1
    MaxUnpool 3 1  NonMaxSuppression 5 1  RoiAlign 3 1  TensorScatter 3 1
"""


def standard_schemas():
    for kind in frontend.OPERATORS:
        opsets = range(frontend.OLDEST_OPSET, onnx.defs.onnx_opset_version() + 1)
        yield from (onnx.defs.get_schema(kind, n) for n in opsets if onnx.defs.has(kind, n))


def test_the_messages():
    fields = protobuf_fields(onnx.ModelProto.DESCRIPTOR, UNREAD)
    assert_accounted_for(fields, frontend, READ, UNREAD)


def test_the_attributes_of_every_operator_in_every_opset():
    schemas = [
        s for s in runtime.get_all_operator_schema() if not onnx.defs.has(s.name) or s.domain
    ]
    attributes = {}
    for schema in [*standard_schemas(), *schemas]:
        kind = f"{schema.domain}.{schema.name}".removeprefix(".")
        attributes.setdefault(kind, set()).update(schema.attributes)
    unread = set()
    for kind, operator in frontend.OPERATORS.items():
        if operator.convert not in PASS_ALL_TO_ONNX and not kind.startswith("Ascend"):
            names = attributes[kind] - strings_reached(operator.convert, Call) - {*SPELT_IN_PARTS}
            unread |= {f"{kind}.{name}" for name in names if not HARMLESS.covers(kind, name)}
    assert unread == REFUSED


def test_the_inputs_and_outputs_of_every_operator_in_every_opset():
    words = ENDS.split()
    known = {words[i]: (int(words[i + 1]), int(words[i + 2])) for i in range(0, len(words), 3)}
    for schema in standard_schemas():
        inputs, outputs = known.get(schema.name, (2, 1))
        assert len(schema.inputs) <= inputs, schema.name
        assert len(schema.outputs) <= outputs, schema.name


@pytest.mark.parametrize(
    ("nodes", "message"),
    [
        ("y = com.microsoft.QuickGelu<beta = 2.0>(x)", "beta=2.0 is not supported"),
        ("y = AscendQuant<scale = 1.0, offset = 0.0, sqrt_mode = 1>(x)", "sqrt_mode=1"),
        ("y = Relu(x, x)", "its input 1 is not supported"),
        ("z, y = com.microsoft.QuickGelu(x)", "its output 'y' is not supported"),
        ('y = Constant<value_string = "a">()', "value_string"),
    ],
)
def test_what_no_converter_reads_is_refused(nodes, message):
    with pytest.raises(CompileError, match=message):
        imported(model_of(nodes, {"x": [1, 2, 3]}))


def test_a_field_of_a_future_version_is_refused():
    model = model_of("y = Relu(x)", {"x": [2]})
    model.graph.node[0].MergeFromString(b"\xf8\x01\x01")
    model.ir_version = onnx.IR_VERSION + 1
    with pytest.raises(CompileError, match="NodeProto has the field 31"):
        imported(model)


@pytest.mark.parametrize("is_raw", [False, True])
@pytest.mark.parametrize("name", TensorProto.DataType.keys()[1:])
def test_a_type_is_read_or_refused_by_name(name, is_raw):
    model, code = model_of("y = Cast<to = 1>(w)", {}), TensorProto.DataType.Value(name)
    values = {"BOOL": [1, 0], "UINT8": [1, 200], "UINT4": [1, 13]}.get(
        name, [1, -3 if "INT" in name else -2.5]
    )
    if name not in TYPES:
        model.graph.initializer.add(name="w", data_type=code)
        with pytest.raises(CompileError, match=f"{name.lower()} tensors are not supported"):
            imported(model)
        return
    if not is_raw:
        stored = values
    elif name.endswith("INT4"):
        stored = b"\xd1"
    elif name == "BFLOAT16":
        stored = np.float32(values).view("<u2")[1::2].tobytes()
    else:
        stored = np.array(values, helper.tensor_dtype_to_np_dtype(code)).tobytes()
    model.graph.initializer.append(helper.make_tensor("w", code, [2], stored, is_raw))
    assert results(model, {})[0]["y"].tolist() == values


def sparse(indices):
    values = numpy_helper.from_array(np.float32([7, -2]), "w")
    return helper.make_sparse_tensor(values, numpy_helper.from_array(np.int64(indices)), [2, 3])


@pytest.mark.parametrize("indices", [[1, 5], [[0, 1], [1, 2]]])
@pytest.mark.parametrize("place", ["initializer", "node"])
def test_sparse_tensors(place, indices):
    model = model_of("y = Mul(x, w)", {"x": [2, 3]})
    if place == "node":
        model.graph.node.insert(
            0, helper.make_node("Constant", [], ["w"], sparse_value=sparse(indices))
        )
    else:
        model.graph.sparse_initializer.append(sparse(indices))
    assert_matches_runtime(model)


def test_a_sparse_tensor_in_a_branch():
    branch = "g () => (z) { z = Mul(x, w) }"
    nodes = f"y = If<then_branch = {branch}, else_branch = {branch}>(c)"
    model = model_of(nodes, {"x": [2, 3]}, c=np.array(True))
    for attribute in model.graph.node[0].attribute:
        attribute.g.sparse_initializer.append(sparse([1, 5]))
    actual = results(model, {"x": np.ones((2, 3), np.float32)})[0]["y"]
    assert actual.tolist() == [[0, 7, 0], [0, 0, -2]]


@pytest.mark.parametrize("indices", [[1, 6], [-1, 2], [[0, 3], [1, 2]], [1], [[0], [1]]])
def test_sparse_indices_that_do_not_fit(indices):
    model = model_of("y = Mul(x, w)", {"x": [2, 3]})
    model.graph.sparse_initializer.append(sparse(indices))
    with pytest.raises(CompileError, match="sparse data of 'w' does not fit"):
        imported(model)
