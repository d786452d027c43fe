"""ONNX in the QDQ form: float operators, each between a dequantize and a quantize."""

from pathlib import Path

import onnx
from onnx import helper, numpy_helper
from xdsl.dialects.builtin import ModuleOp

from npu_mlir.emitters.export.legal import legal_copy
from npu_mlir.emitters.export.onnx_format import declaration
from npu_mlir.emitters.export.writer import Node, Tensor
from npu_mlir.emitters.onnx import elementwise, layers, movement, spectra
from npu_mlir.emitters.onnx.writer import OnnxWriter
from npu_mlir.ir.types import I16
from npu_mlir.numerics.quantization import Array
from npu_mlir.passes.export.pipelines import LegalizeForOnnx

__all__ = ["elementwise", "emit", "layers", "movement", "spectra"]  # each registers its ops

OPSET = 18
INT4_INT16_OPSET = 21


def emit(module: ModuleOp, path: Path) -> dict[Path, bytes]:
    writer = OnnxWriter(legal_copy(module, LegalizeForOnnx()))
    tensors = writer.tensors
    graph = helper.make_graph(
        list(map(_node, writer.nodes)),
        "main",
        [declaration(tensor.name, tensor.type) for tensor in writer.inputs],
        [declaration(tensor.name, tensor.type) for tensor in writer.outputs],
        [_initializer(tensor, tensor.data) for tensor in tensors if tensor.data is not None],
    )
    is_recent = any(tensor.type.dtype == I16 or tensor.is_int4 for tensor in tensors)
    opsets = [helper.make_opsetid("", INT4_INT16_OPSET if is_recent else OPSET)]
    model = helper.make_model_gen_version(graph, opset_imports=opsets, producer_name="npu-mlir")
    return {path: model.SerializeToString()}


def _initializer(tensor: Tensor, data: Array) -> onnx.TensorProto:
    if not tensor.is_int4:
        return numpy_helper.from_array(data, tensor.name)
    type = onnx.TensorProto.INT4
    return onnx.TensorProto(
        name=tensor.name, data_type=type, dims=data.shape, raw_data=tensor.content
    )


def _node(node: Node) -> onnx.NodeProto:
    inputs, name = [tensor.name for tensor in node.inputs], node.output.name
    return helper.make_node(node.kind, inputs, [name], name, **node.options)
