"""Every field of LiteRT's schema is read, refused or harmless for a reason."""

import re

import numpy as np
import pytest
from schema_walk import assert_accounted_for, plain, strings_reached
from support import need
from tflite_models import Writer, imported, schema

import npu_mlir
from npu_mlir import CompileError
from npu_mlir.frontends import tflite
from npu_mlir.frontends.tflite import generated
from npu_mlir.frontends.tflite.call import Call
from npu_mlir.frontends.tflite.harmless import HARMLESS

READ = """
    Model: version operatorCodes subgraphs buffers signatureDefs externalBufferGroups
        externalBuffers
    SubGraph: tensors inputs outputs operators
    SignatureDef: inputs outputs signatureKey subgraphIndex
    TensorMap: name tensorIndex
    OperatorCode: deprecatedBuiltinCode customCode builtinCode
    Operator: opcodeIndex inputs outputs builtinOptionsType builtinOptions builtinOptions2Type
        builtinOptions2 customOptions largeCustomOptionsOffset largeCustomOptionsSize
    Tensor: shape type buffer name quantization isVariable sparsity shapeSignature hasRank
        externalBuffer
    Buffer: data offset size
    ExternalBuffer: id group offset length packing
    ExternalBufferGroup: name
    QuantizationParameters: scale zeroPoint detailsType details quantizedDimension
    BlockwiseQuantization: scales zeroPoints blockSize blockShape
    SparsityParameters: traversalOrder blockMap dimMetadata
    DimensionMetadata: format denseSize arraySegmentsType arraySegments arrayIndicesType
        arrayIndices
    Int32Vector: values  Uint16Vector: values  Uint8Vector: values
"""
UNREAD = {
    "no kernel sees it": """
        Model: description metadata metadataBuffer  Metadata: name buffer
        SubGraph: name debugMetadataIndex  Operator: debugMetadataIndex
        QuantizationParameters: min max
    """,
    "it names a kernel that can do what the types and options ask": "OperatorCode: version",
    "the tensors say which are variables": "Operator: mutatingVariableInputs",
    "they are scales within an LSTM, which TFLite Micro does without": "Operator: intermediates",
    "it has one value": "Operator: customOptionsFormat",
    "the tensor is refused": """
        Tensor: variantTensors  VariantSubType: shape type hasRank  CustomQuantization: custom
        MultiAxisQuantization: scales zeroPoints blockSize quantizedDimensions
    """,
}
# Options go by their operator's name, but for these.
OPTIONS = {
    **dict.fromkeys(("AVERAGE_POOL_2D", "L2_POOL_2D", "MAX_POOL_2D"), "Pool2D"),
    **dict.fromkeys(("MEAN", "SUM", "REDUCE_ALL", "REDUCE_ANY"), "Reducer"),
    **dict.fromkeys(("REDUCE_MAX", "REDUCE_MIN", "REDUCE_PROD"), "Reducer"),
    "DEPTHWISE_CONV_2D": "DepthwiseConv2D",
    "L2_NORMALIZATION": "L2Norm",
    "UNIDIRECTIONAL_SEQUENCE_RNN": "SequenceRNN",
}
REFUSED = {"FULLY_CONNECTED.quant_spec"}

TABLES = {name[:-1]: kind for name, kind in vars(schema).items() if hasattr(kind, "InitFromObj")}


def values_of(enum):
    return {name: n for name, n in vars(getattr(schema, enum)).items() if name[0] != "_"}


def test_the_tables():
    structure = (name for name in TABLES if not name.endswith("Options"))
    fields = {f"{name}.{field}" for name in structure for field in vars(TABLES[name]())}
    assert_accounted_for(fields, tflite, READ, UNREAD)
    for name, count in generated.SLOTS.items():
        getattr(schema, f"{name}Start")(builder := need("flatbuffers").Builder())
        assert len(builder.current_vtable) == count, name


def test_the_options_of_every_operator():
    tables, unread = {plain(name): table for name, table in TABLES.items()}, set()
    for kind, converter in tflite.OPERATORS.items():
        table = tables.get(plain(f"{OPTIONS.get(kind, kind)}Options"))
        mentioned = strings_reached(converter, Call)
        for field, default in vars(table()).items() if table else ():
            name = re.sub("(?=[A-Z])", "_", field).lower()
            if name not in mentioned and not HARMLESS.covers(kind, name):
                assert not default, "the importer takes zero for the default"
                unread.add(f"{kind}.{name}")
    assert unread == REFUSED


@pytest.mark.parametrize(
    "enum",
    [
        *("ActivationFunctionType", "BuiltinOperator", "DimensionType", "MirrorPadMode", "Padding"),
        *("QuantizationDetails", "SparseIndexVector", "TensorType"),
    ],
)
def test_every_value_of_an_enum_has_its_name(enum):
    values = values_of(enum)
    assert {generated.enum_name(enum, number): number for number in values.values()} == values


@pytest.mark.parametrize("kind", values_of("TensorType"))
def test_a_type_is_read_or_refused_by_name(kind, tmp_path):
    w = Writer()
    w.op("CAST", [x := w.input((4,))], [w.output((4,))])
    w.graph.tensors[x].type = getattr(schema.TensorType, kind)
    path = w.save(tmp_path / "m.tflite")
    integers = ("INT8", "INT16", "INT32", "INT64", "UINT8", "UINT32", "UINT64")
    if kind in ("BOOL", "FLOAT16", "FLOAT32", *integers):
        assert npu_mlir.compile(path).inputs["t0"].dtype == kind.lower()
    elif kind == "COMPLEX64":
        assert npu_mlir.compile(path).inputs["t0"].shape == (4, 2)
    else:
        with pytest.raises(CompileError, match=f"'t0' holds {kind}"):
            imported(path)


@pytest.mark.parametrize(
    ("kind", "options", "fields", "message"),
    [
        ("FULLY_CONNECTED", "FullyConnected", {"quantSpec": [1]}, "quant_spec"),
        ("FULLY_CONNECTED", "FullyConnected", {"weightsFormat": 1}, "shuffled"),
        ("FULLY_CONNECTED", "FullyConnected", {"fusedActivationFunction": 5}, "SIGN_BIT"),
        ("MAX_POOL_2D", "Pool2D", {"padding": 2}, "padding 'Padding 2'"),
        ("MIRROR_PAD", "MirrorPad", {"mode": 2}, "mode 'MirrorPadMode 2'"),
        ("TANH", "Softmax", {"beta": 2.0}, "beta=2.0"),
    ],
)
def test_an_option_that_is_not_followed_is_refused(kind, options, fields, message, tmp_path):
    w = Writer()
    w.op(kind, [w.input((1, 4)), w.constant(np.eye(4))], [w.output((1, 4))], options, **fields)
    with pytest.raises(CompileError, match=f"layer 't2': {kind}: .*{message}"):
        imported(w.save(tmp_path / "m.tflite"))


@pytest.mark.parametrize(
    "table", ["Model", "SubGraph", "Operator", "Tensor", "Buffer", "AddOptions"]
)
def test_a_field_of_a_future_schema_is_refused(table, tmp_path, monkeypatch):
    def start(builder):
        builder.StartObject(21)
        builder.PrependInt32Slot(20, 1, 0)

    monkeypatch.setattr(schema, f"{table}Start", start)
    w = Writer()
    w.op("ADD", [w.input((4,))] * 2, [w.output((4,))], "Add")
    with pytest.raises(CompileError, match="field 20"):
        imported(w.save(tmp_path / "m.tflite"))
