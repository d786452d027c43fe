"""ONNX in the QDQ form: float operators, each between a dequantize and a quantize."""

from pathlib import Path

import onnx
from onnx import helper, numpy_helper
from xdsl.dialects.builtin import ModuleOp

from npu_mlir.emitters.export.legal import legal_copy
from npu_mlir.emitters.export.onnx_format import declaration
from npu_mlir.emitters.export.writer import Node
from npu_mlir.emitters.onnx import elementwise, layers, movement, spectra
from npu_mlir.emitters.onnx.writer import OnnxWriter
from npu_mlir.ir.types import I16
from npu_mlir.passes.export.pipelines import LegalizeForOnnx

__all__ = ["elementwise", "emit", "layers", "movement", "spectra"]  # each registers its ops

OPSET = 18
INT16_OPSET = 21


def emit(module: ModuleOp, path: Path) -> dict[Path, bytes]:
    writer = OnnxWriter(legal_copy(module, LegalizeForOnnx()))
    tensors = writer.tensors
    graph = helper.make_graph(
        list(map(_node, writer.nodes)),
        "main",
        [declaration(tensor.name, tensor.type) for tensor in writer.inputs],
        [declaration(tensor.name, tensor.type) for tensor in writer.outputs],
        [numpy_helper.from_array(t.data, t.name) for t in tensors if t.data is not None],
    )
    is_wide = any(tensor.type.dtype == I16 for tensor in tensors)
    opsets = [helper.make_opsetid("", INT16_OPSET if is_wide else OPSET)]
    model = helper.make_model_gen_version(graph, opset_imports=opsets, producer_name="npu-mlir")
    return {path: model.SerializeToString()}


def _node(node: Node) -> onnx.NodeProto:
    inputs, name = [tensor.name for tensor in node.inputs], node.output.name
    return helper.make_node(node.kind, inputs, [name], name, **node.options)
