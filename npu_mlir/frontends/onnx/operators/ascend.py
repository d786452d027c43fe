"""The operators that AMCT puts into a deploy graph."""

import numpy as np
from onnx import GraphProto, TensorProto, numpy_helper

from npu_mlir.dialects import tf
from npu_mlir.frontends import ascend
from npu_mlir.frontends.onnx.call import Call, Table
from npu_mlir.frontends.onnx.tensors import Storage, read_tensor
from npu_mlir.ir.types import Value

TABLE = Table()
_LAYERS = ("Conv", "ConvTranspose", "Gemm", "MatMul", "Add", "Transpose")


def retype_constants(graph: GraphProto, storage: Storage) -> None:
    """Before an AscendDequant, float operators have integer weights, and its scales are uint64."""
    ends = [node for node in graph.node if node.op_type == "AscendDequant"]
    producers = {name: node for node in graph.node for name in node.output} if ends else {}
    words = {name for node in ends for name in node.input[1:]}
    weights, pending = set(), [name for node in ends for name in node.input[:1]]
    while pending:
        if (name := pending.pop()) not in weights:
            weights.add(name)
            if name in producers and producers[name].op_type in _LAYERS:
                pending += producers[name].input
    for tensor in graph.initializer:
        if tensor.name in words and tensor.data_type == TensorProto.UINT64:
            tensor.data_type = TensorProto.INT64
            tensor.int64_data.extend(word % (1 << 63) for word in tensor.uint64_data)
        elif tensor.name in weights and tensor.data_type in (TensorProto.INT8, TensorProto.INT32):
            floats = read_tensor(tensor, storage).astype(np.float32)
            tensor.CopyFrom(numpy_helper.from_array(floats, tensor.name))


@TABLE.add("AscendQuant", limits="int8")
def quantize(call: Call) -> Value:
    ascend.require_int8(call.get("dst_type", "INT8"), call.get("quant_bit", 8))
    return ascend.quantize(
        call.b, call[0], call.need("scale"), call.need("offset"), call.get("round_mode", "Round")
    )


@TABLE.add("AscendDequant", limits="after a layer that reads an AscendQuant; no shift")
def dequantize(call: Call) -> Value:
    real = ascend.dequantize(call.b, call[0], call.known(1, "deq_scale"))
    return call.b(tf.Relu(real)) if call.get("relu_flag", 0) else real


@TABLE.add("AscendAntiQuant")
def antiquantize(call: Call) -> Value:
    return ascend.antiquantize(call.b, call[0], call.need("scale"), call.get("offset", None))
