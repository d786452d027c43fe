"""A translated program: an ONNX graph with states, and with a few functions that ONNX lacks."""

from collections.abc import Mapping, Sequence

import onnx

from npu_mlir.dialects import tf
from npu_mlir.frontends.importer import Node
from npu_mlir.frontends.onnx.graph import OnnxGraph
from npu_mlir.frontends.onnx.tensors import Storage
from npu_mlir.frontends.torch.masks import HIDDEN_BY, hidden_by
from npu_mlir.ir.types import Value

FUNCTIONS = {"erfc": tf.Erfc, "expm1": tf.Expm1, "log1p": tf.Log1p}
"""Spelled in ONNX's operators, these would lose their small results."""


class TorchGraph(OnnxGraph):
    def __init__(self, model: onnx.ModelProto, states: Mapping[str, str]) -> None:
        super().__init__(model, Storage())
        self.states = states
        self.outputs = [name for name in self.outputs if name not in states.values()]

    def check(self, node: Node) -> None:
        if node.kind not in (*FUNCTIONS, HIDDEN_BY):
            super().check(node)

    def convert(self, b: tf.Builder, node: Node, operands: list[Value | None]) -> Sequence[Value]:
        if node.kind in FUNCTIONS and (x := operands[0]) is not None:
            return [b(FUNCTIONS[node.kind](x))]
        if node.kind == HIDDEN_BY and (mask := operands[0]) is not None:
            return [hidden_by(b, mask)]
        return super().convert(b, node, operands)
