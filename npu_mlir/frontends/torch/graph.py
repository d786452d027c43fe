"""A translated program: an ONNX graph with states, and with a few functions that ONNX lacks."""

from collections.abc import Callable, Mapping, Sequence

import onnx

from npu_mlir.dialects import tf
from npu_mlir.frontends.importer import Node
from npu_mlir.frontends.onnx.graph import OnnxGraph
from npu_mlir.frontends.torch.masks import hidden_by
from npu_mlir.ir.types import Value

FUNCTIONS: dict[str, Callable[[tf.Builder, Value], Value]] = {
    # Spelled in ONNX's operators, these would lose their small results.
    "erfc": lambda b, x: b(tf.Erfc(x)),
    "expm1": lambda b, x: b(tf.Expm1(x)),
    "log1p": lambda b, x: b(tf.Log1p(x)),
    "isneginf": hidden_by,
}


class TorchGraph(OnnxGraph):
    def __init__(self, model: onnx.ModelProto, states: Mapping[str, str]) -> None:
        super().__init__(model, None)
        self.states = states
        self.outputs = [name for name in self.outputs if name not in states.values()]

    def check(self, node: Node) -> None:
        if node.kind not in FUNCTIONS:
            super().check(node)

    def convert(self, b: tf.Builder, node: Node, operands: list[Value | None]) -> Sequence[Value]:
        if node.kind in FUNCTIONS and (x := operands[0]) is not None:
            return [FUNCTIONS[node.kind](b, x)]
        return super().convert(b, node, operands)
