"""Writes a graph of TOSA operators through the serializer of tosa-tools."""

from typing import Any

from tosa_tools import tosa_serializer as tosa

from npu_mlir.emitters.export.writer import Node, Tensor, Writer
from npu_mlir.ir.types import I64, U8

_ATTRIBUTES = {
    name.removesuffix("Attribute").upper(): name
    for name in dir(tosa.TosaSerializerAttribute)
    if name.endswith("Attribute")
}
_ENUMS = {
    "acc_type": tosa.DType,
    "nan_mode": tosa.NanPropagationMode,
    "rounding_mode": tosa.RoundingMode,
}


def serialize(graph: Writer) -> bytes:
    serializer = tosa.TosaSerializer("", targetMajor=1, targetMinor=0, targetDraft=False)
    block = serializer.currRegion.currBasicBlock
    for tensor in graph.tensors:
        if tensor.data is None:
            block.addTensor(tensor.name, tensor.type.shape, _dtype(tensor))
        else:
            data = tensor.data.view("int8") if tensor.type.dtype == U8 else tensor.data
            serializer.addConst(tensor.type.shape, _dtype(tensor), data.ravel(), tensor.name)
    for tensor in graph.inputs:
        block.addInput(tensor.name)
    for node in graph.nodes:
        inputs, name = [tensor.name for tensor in node.inputs], node.output.name
        serializer.addOperator(getattr(tosa.Op, node.kind), inputs, [name], _attribute(node))
    for tensor in graph.outputs:
        block.addOutput(tensor.name)
    return bytes(serializer.serialize())


def _dtype(tensor: Tensor) -> Any:
    """TOSA's integers have no sign, and only its shapes take 64 bits."""
    dtype = tensor.type.dtype
    return getattr(tosa.DType, "SHAPE" if dtype == I64 else dtype.name.upper().removeprefix("U"))


def _attribute(node: Node) -> Any:
    attribute = tosa.TosaSerializerAttribute()
    options = {k: getattr(_ENUMS[k], v) if k in _ENUMS else v for k, v in node.options.items()}
    if node.kind == "CLAMP":
        options |= {bound: list(options[bound].tobytes()) for bound in ("min_val", "max_val")}
    getattr(attribute, _ATTRIBUTES[node.kind.replace("_", "")])(**options)
    return attribute
