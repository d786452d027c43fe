"""Builds a GraphDef node by node."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from tensorboard.compat.proto import graph_pb2, types_pb2

from npu_mlir.emitters.ascend.layers import Names
from npu_mlir.ir.types import F16, F32, I32, Type
from npu_mlir.numerics.quantization import Array

# From this version on, a shape without axes is a scalar's, and no longer an unknown one.
_PRODUCER = 27
_FOLDERS = {
    "AscendQuant": "act_quant/",
    "AscendWeightQuant": "weight_quant/",
    "AscendDequant": "dequant/",
    "AscendAntiQuant": "anti_quant/",
}


class Nodes:
    """`scope` is the layer that is being written. Its main node takes that name."""

    def __init__(self, names: Names) -> None:
        self.graph: Any = graph_pb2.GraphDef(versions={"producer": _PRODUCER})
        self.scope, self._names = "", names

    def add(self, kind: str, *inputs: str, **attributes: Any) -> str:
        return self.add_as(self._names.new(self.scope), kind, *inputs, **attributes)

    def helper(self, kind: str, *inputs: str, **attributes: Any) -> str:
        name = self._names.new(f"{self.scope}/{_FOLDERS.get(kind, '')}{kind}")
        return self.add_as(name, kind, *inputs, **attributes)

    def add_as(self, name: str, kind: str, *inputs: str, **attributes: Any) -> str:
        """An attribute that is None is left out."""
        node = self.graph.node.add(name=name, op=kind, input=inputs)
        for key, value in attributes.items():
            if isinstance(value, np.dtype):
                node.attr[key].type = _type_code(value)
            elif isinstance(value, tuple):
                node.attr[key].list.i.extend(value)
            elif isinstance(value, str):
                node.attr[key].s = value.encode()
            elif value is not None:
                setattr(node.attr[key], {bool: "b", int: "i", float: "f"}[type(value)], value)
        return name

    def placeholder(self, name: str, type: Type) -> str:
        self.add_as(name, "Placeholder", dtype=type.dtype)
        _set_shape(self.graph.node[-1].attr["shape"].shape, type.shape)
        return name

    def constant(self, values: Array) -> str:
        name = self.helper("Const", dtype=values.dtype)
        tensor = self.graph.node[-1].attr["value"].tensor
        tensor.dtype, tensor.tensor_content = _type_code(values.dtype), values.tobytes()
        _set_shape(tensor.tensor_shape, values.shape)
        return name

    def reshape(self, input: str, shape: Sequence[int]) -> str:
        return self.helper("Reshape", input, self.constant(np.array(shape, I32)), T=F32)


def open_batch(graph: Any, larger: Any) -> bool:
    """Leave the batch size open, if `larger` is the same graph for another one but for shapes."""
    if [(n.name, n.op) for n in graph.node] != [(n.name, n.op) for n in larger.node]:
        return False
    opened = type(graph)()
    opened.CopyFrom(graph)
    shapes = {node.input[1] for node in graph.node if node.op == "Reshape"}
    for node, other in zip(opened.node, larger.node, strict=True):
        if node == other:
            continue
        if node.op == "Placeholder":
            node.attr["shape"].shape.dim[0].size = -1
            continue
        if node.name not in shapes:
            return False
        tensor = node.attr["value"].tensor
        ours, theirs = (
            np.frombuffer(n.attr["value"].tensor.tensor_content, I32) for n in (node, other)
        )
        if len(ours) != len(theirs) or np.count_nonzero(ours != theirs) > 1:
            return False
        tensor.tensor_content = np.where(ours == theirs, ours, -1).astype(I32).tobytes()
    graph.CopyFrom(opened)
    return True


def _type_code(dtype: np.dtype[Any]) -> int:
    return int(
        types_pb2.DataType.Value("DT_" + {F32: "FLOAT", F16: "HALF"}.get(dtype, dtype.name.upper()))
    )


def _set_shape(proto: Any, shape: Sequence[int]) -> None:
    proto.SetInParent()
    for length in shape:
        proto.dim.add(size=length)
