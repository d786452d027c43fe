"""Finds the layers of a dynamically quantized model, and gives them their float inputs back.

ONNX Runtime spells one as DynamicQuantizeLinear, an integer product, a Cast, and a Mul by both
scales. As a float layer with quantized weights, it can be calibrated like any other.
"""

from collections.abc import Iterator, Mapping, Sequence
from itertools import permutations
from typing import NamedTuple

from onnx import NodeProto, TensorProto, helper

_MICROSOFT = "com.microsoft"
_PRODUCTS = {"MatMulInteger": "MatMul", "ConvInteger": "Conv"}


class _Operand(NamedTuple):
    steps: str
    scale: str
    zero: str


class DynamicLayers:
    def __init__(self, nodes: Sequence[NodeProto], stored: Mapping[str, Sequence[int]]) -> None:
        """`stored` has the shape of each initializer."""
        self._producers = {tensor: node for node in nodes for tensor in node.output}
        self._stored = stored

    def in_place_of(self, node: NodeProto) -> list[NodeProto] | None:
        """For the last node of a layer. The others stay, for whatever else reads them."""
        for product, scales in self._products(node):
            lhs, rhs, *zeros = (*product.input, "", "")[:4]
            operands = map(_Operand, (lhs, rhs), scales, zeros)
            if nodes := self._unrounded(product, list(operands), node.output[0]):
                return nodes
        if (node.domain, node.op_type) != (_MICROSOFT, "MatMulIntegerToFloat"):
            return None
        names = [*node.input, *[""] * 7][:7]
        if (real := self._source(_Operand(*names[:6:2]))) is None:
            return None
        fused = NodeProto()
        fused.CopyFrom(node)
        fused.op_type, fused.input[:] = "DynamicQuantizeMatMul", [real, *names[1::2], names[6]]
        return [fused]

    def _products(self, node: NodeProto) -> Iterator[tuple[NodeProto, Sequence[str]]]:
        """Each way to read a node as an integer product times two scales."""
        for sums, factor in permutations(node.input) if _is(node, "Mul", 2) else ():
            cast, both = self._producer(sums, "Cast", 1), self._producer(factor, "Mul", 2)
            if (
                cast
                and both
                and [a.i for a in cast.attribute if a.name == "to"] == [TensorProto.FLOAT]
            ):
                product = self._producers.get(cast.input[0])
                if product and product.op_type in _PRODUCTS and not product.domain:
                    yield from ((product, scales) for scales in permutations(both.input))

    def _unrounded(
        self, product: NodeProto, operands: Sequence[_Operand], result: str
    ) -> list[NodeProto]:
        nodes, inputs = [], list(map(self._source, operands))
        if not any(inputs) or len(product.input) > 4:
            return []
        layer = product.name or product.output[0]
        for index, operand in enumerate(operands):
            if inputs[index] is None:
                if (axis := self._scale_axis(product, index, operand)) is None:
                    return []
                inputs[index] = name = f"{result}/operand{index}"
                nodes.append(
                    helper.make_node("DequantizeLinear", operand, [name], layer, axis=axis)
                )
                nodes[-1].domain = _MICROSOFT  # theirs has an axis in every opset
        kind = _PRODUCTS[product.op_type]
        nodes.append(helper.make_node(kind, list(filter(None, inputs)), [result], layer))
        nodes[-1].attribute.extend(product.attribute)
        return nodes

    def _scale_axis(self, product: NodeProto, index: int, operand: _Operand) -> int | None:
        """The axis of a stored operand along which its scale multiplies the result."""
        shape, zero = (
            self._stored.get(operand.scale),
            self._stored.get(operand.zero or operand.scale),
        )
        if shape is None or zero is None:
            return None
        if {*shape, *zero} <= {1} and len(shape) < 2:
            return 0
        is_by_column = product.op_type == "MatMulInteger" and index == len(shape) == len(zero) == 1
        return -1 if is_by_column else None

    def _source(self, operand: _Operand) -> str | None:
        """The floats that an operand is rounded from as the model runs."""
        node = self._producers.get(operand.steps)
        is_dynamic = node and node.op_type == "DynamicQuantizeLinear" and not node.domain
        fits = node and is_dynamic and len(node.input) == 1 and tuple(node.output) == operand
        return node.input[0] if node and fits else None

    def _producer(self, tensor: str, kind: str, arity: int) -> NodeProto | None:
        node = self._producers.get(tensor)
        return node if node and _is(node, kind, arity) else None


def _is(node: NodeProto, kind: str, arity: int) -> bool:
    return (node.domain, node.op_type, len(node.input), len(node.output)) == ("", kind, arity, 1)
