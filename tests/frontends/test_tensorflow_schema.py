"""Every field of TensorFlow's messages and ops is read, refused or harmless for a reason."""

import numpy as np
import pytest
from schema_walk import assert_accounted_for, protobuf_fields, strings_reached
from support import need
from tensorflow_support import assert_matches, check_file, check_graph, imported, noise

from npu_mlir import CompileError
from npu_mlir.frontends import tensorflow as frontend
from npu_mlir.frontends.tensorflow.call import Call
from npu_mlir.frontends.tensorflow.harmless import HARMLESS
from npu_mlir.frontends.tensorflow.nodes import _RESULT_NAMES, CALLS

READ = """
    SavedModel: meta_graphs
    MetaGraphDef: meta_info_def graph_def signature_def  MetaInfoDef: tags
    SignatureDef: inputs outputs
    TensorInfo: name coo_sparse composite_tensor  CompositeTensor: components
    CooSparse: values_tensor_name indices_tensor_name dense_shape_tensor_name
    GraphDef: node versions version library  VersionDef: producer
    FunctionDefLibrary: function  FunctionDef: signature node_def ret control_ret
    OpDef: name input_arg output_arg  ArgDef: name
    NodeDef: name op input attr
    AttrValue: s type shape tensor list func placeholder  ListValue: s type shape tensor func
    NameAttrList: name
    TensorShapeProto: dim unknown_rank  Dim: size
    TensorProto: dtype tensor_shape tensor_content half_val float_val double_val int_val string_val
        int64_val bool_val uint64_val
"""
UNREAD = {
    "it is read as whichever field is set": "AttrValue: i f b  ListValue: i f b",
    "it is a remark": """
        MetaInfoDef: meta_graph_version any_info tensorflow_version tensorflow_git_version
            function_aliases
        SignatureDef: method_name  GraphDef: debug_info  NodeDef: experimental_debug_info
        OpDef: summary description deprecation  ArgDef: description  Dim: name
    """,
    "it has one value": "SavedModel: saved_model_schema_version  TensorProto: version_number",
    "each op and attribute is judged for itself": """
        MetaInfoDef: stripped_op_list stripped_default_attrs  VersionDef: min_consumer bad_consumers
    """,
    "the nodes say the same": """
        MetaGraphDef: saver_def collection_def object_graph_def
        TensorInfo: dtype tensor_shape  CompositeTensor: type_spec  NodeDef: experimental_type
        FunctionDef: arg_attr resource_arg_unique_id  OpDef: control_output
        ArgDef: type handle_data is_ref experimental_full_type
    """,
    "the input stays one that must be fed": "SignatureDef: defaults",
    "it is for training": "FunctionDefLibrary: gradient registered_gradients",
    "it says how to run, not what": """
        NodeDef: device  FunctionDef: attr
        OpDef: is_commutative is_aggregate is_stateful allows_uninitialized_input
            is_distributed_communication
    """,
    "it is for templates, which are refused": """
        OpDef: attr  ArgDef: type_attr number_attr type_list_attr  NameAttrList: attr
    """,
    "the ops that read files are refused": "MetaGraphDef: asset_file_def",
    "the tensor is refused": """
        TensorProto: scomplex_val dcomplex_val resource_handle_val variant_val uint32_val float8_val
    """,
}

GRAPH = """
node { name: "x" op: "Placeholder" attr { key: "dtype" value { type: DT_FLOAT } }
       attr { key: "shape" value { shape { } } } }
node { name: "y" op: "Relu" input: "x" %s }
versions { producer: %d }
"""


def text_graph(folder, extra="", producer=1000):
    (path := folder / "m.pbtxt").write_text(GRAPH % (extra, producer))
    return path


def test_the_messages():
    root = need("tensorflow.core.protobuf.saved_model_pb2").SavedModel.DESCRIPTOR
    assert_accounted_for(protobuf_fields(root, UNREAD), frontend, READ, UNREAD)


def test_the_attributes_and_results_of_every_op():
    registry, unread = need("tensorflow.python.framework.op_def_registry"), set()
    for kind, converter in frontend.OPERATORS.items():
        if kind in CALLS or kind.startswith("Ascend"):  # inlined, and not TensorFlow's
            continue
        definition, mentioned = registry.get(kind), strings_reached(converter, Call)
        names = {attribute.name for attribute in definition.attr} - mentioned
        unread |= {f"{kind}.{name}" for name in names if not HARMLESS.covers(kind, name)}
        if len(results := tuple(result.name for result in definition.output_arg)) > 1:
            assert _RESULT_NAMES[kind] == results
    assert not unread


@pytest.mark.parametrize(
    ("extra", "message"),
    [
        ('attr { key: "leak" value { f: 0.5 } }', "layer 'y': Relu: leak=0.5 is not supported"),
        ('attr { key: "T" value { placeholder: "T" } }', "template"),
        ('inputs: "x"', r"damaged one \(line 4\)"),
    ],
)
def test_what_nothing_reads_is_refused(extra, message, tmp_path):
    with pytest.raises(CompileError, match=message):
        imported(text_graph(tmp_path, extra))


def test_a_policy_for_bad_indices_is_refused(tmp_path):
    tf = need("tensorflow")
    with pytest.raises(CompileError, match="bad_indices_policy 'IGNORE'"):
        check_graph(tmp_path, lambda x: tf.gather_nd(x, [[0]], bad_indices_policy="IGNORE"), (1, 2))


def test_an_empty_shape_is_unknown_in_old_graphs(tmp_path):
    x = noise(1, 3)
    for producer in (0, 21):
        check_file(text_graph(tmp_path, producer=producer), {"x": x}, {"y": np.maximum(x, 0)})
    with pytest.raises(CompileError, match="its shape is unknown; pin it"):
        imported(text_graph(tmp_path, producer=21))
    with pytest.raises(CompileError, match="has 0 axes"):
        imported(text_graph(tmp_path, producer=22), {"x": x.shape})
    two = np.array(2, np.float32)
    assert_matches(imported(text_graph(tmp_path, producer=0)), {"x": two}, {"y": two})


def test_a_sparse_end_of_a_signature_is_its_parts(tmp_path):
    tf = need("tensorflow")
    v1 = tf.compat.v1
    with v1.Graph().as_default(), v1.Session() as session:
        x = v1.placeholder("float32", (2,))
        y = tf.SparseTensor([[0], [3]], -x, [5])
        v1.saved_model.simple_save(session, str(tmp_path / "saved"), {"x": x}, {"y": y})
    expected = {
        "y/indices": np.int64([[0], [3]]),
        "y/values": -noise(2),
        "y/dense_shape": np.int64([5]),
    }
    assert_matches(imported(tmp_path / "saved"), {"x": noise(2)}, expected)


def quantized_keras(folder, mode):
    keras = need("keras")
    layers = keras.layers.Dense(8, "relu", name="first"), keras.layers.EinsumDense("ab,bc->ac", 4)
    model = keras.Sequential([keras.Input((600,), 1, name="x"), *layers])
    model.quantize(mode)
    model.save(path := folder / "m.keras")
    return path, model


def test_an_int8_keras_model(tmp_path):
    path, model = quantized_keras(tmp_path, "int8")
    x = noise(1, 600)
    check_file(path, {"x": x}, {model.layers[-1].name: model(x).numpy()}, decibels=30)
    model.export(tmp_path / "saved", verbose=False)
    with pytest.raises(CompileError, match=r"takes floats; .*its \.keras file"):
        imported(tmp_path / "saved")


def test_other_keras_quantization_is_refused_with_a_way_out(tmp_path):
    with pytest.raises(CompileError, match=r"layer 'first': .* in float8 is not supp.*float model"):
        imported(quantized_keras(tmp_path, "float8")[0])
