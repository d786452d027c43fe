"""Finds each int8 softmax that our emitter has spelled out, which is over a hundred kernel calls.

The emitter spells the candidate again, and only the very same ops and constants count.
"""

import math
from collections.abc import Callable, Mapping
from functools import cache
from typing import NamedTuple

import numpy as np
from xdsl.ir import Block

from npu_mlir.dialects import npu, tf
from npu_mlir.emitters.export.writer import Tensor
from npu_mlir.emitters.tosa.writer import NO_NAN, TosaWriter
from npu_mlir.frontends.importer import Node
from npu_mlir.frontends.tosa.call import retyped, steps
from npu_mlir.ir.function import Function
from npu_mlir.ir.types import I32, Type, Value
from npu_mlir.numerics.fixed_point import INT32_MAX
from npu_mlir.numerics.integer_functions import softmax_type
from npu_mlir.numerics.quantization import Array

Known = Callable[[str], Array | None]

# From the result back to the input, along first operands.
_SPINE = (
    *("rescale", *["arithmetic_right_shift"] * 3, "mul", *["add"] * 3, "logical_left_shift"),
    *("rescale", "table", "rescale", "sub", "reduce_max", "rescale"),
)


class Softmax(NamedTuple):
    """Along the middle of three axes."""

    source: str
    zero_point: int
    table: Array

    def build(self, b: tf.Builder, x: Value) -> Value:
        """The table is exp(-distance * scale), which gives the input its scale back."""
        distance = max(int(np.count_nonzero(self.table > 1 << 20)) - 1, 1)
        scale = math.log(INT32_MAX / max(self.table[distance], 1)) / distance
        scores = retyped(b, x, steps(scale, self.zero_point))
        return b(npu.Softmax(scores, (1,), table=self.table, element=softmax_type(8)))


def softmax_at(last: Node, producers: Mapping[str, Node], known: Known) -> Softmax | None:
    spine, tensor = [], last.outputs[0]
    for kind in _SPINE:
        node = producers.get(tensor)
        if node is None or node.kind != f"tosa.{kind}" or not node.inputs:
            return None
        spine.append(node)
        tensor = node.inputs[0]
    positions, first = spine[_SPINE.index("table")].inputs[0], spine[-1]
    lookups = (n for n in producers.values() if n.kind == "tosa.table" and positions in n.inputs)
    parts = [p for n in lookups if (p := known(n.inputs[-1])) is not None and p.shape == (256,)]
    zero, shape = known(first.inputs[-2]) if first.inputs[1:] else None, first.raw.types[0].shape
    if len(parts) != 4 or zero is None or zero.dtype != np.int8 or zero.size != 1:
        return None
    table = 256 ** np.arange(4) @ (np.array(parts, np.int64) + 128)
    is_falling = table[0] == INT32_MAX and table.min() >= 0 and (np.diff(table) <= 0).all()
    if not is_falling or shape is None or len(shape) != 3 or not all(shape):
        return None
    found = Softmax(tensor, zero.item(), table.astype(I32))
    return found if _is_spelled(found, shape, last, producers, known) else None


def _is_spelled(
    softmax: Softmax,
    shape: tuple[int, ...],
    last: Node,
    producers: Mapping[str, Node],
    known: Known,
) -> bool:
    body = Block(arg_types=[Type(shape, steps(1, softmax.zero_point)).to_attribute()])
    op = npu.Softmax(body.args[0], (1,), table=softmax.table, element=softmax_type(8))
    module = Function.build(body, ["x"], [("y", npu.Builder(body)(op))], {})
    graph = TosaWriter(Function.main(module))
    nodes = {node.output: node for node in graph.nodes}

    @cache
    def is_same(ours: Tensor, theirs: str) -> bool:
        if ours.data is not None:
            return (data := known(theirs)) is not None and np.array_equal(data, ours.data)
        if ours not in nodes:
            return theirs == softmax.source
        if theirs not in producers:
            return False
        node, other = nodes[ours], producers[theirs]
        return (
            (f"tosa.{node.kind.lower()}", len(node.inputs)) == (other.kind, len(other.inputs))
            and other.raw.types[0][:2] == (ours.type.shape, f"i{_bits(ours.type)}")
            and {**other.raw.attributes, **NO_NAN} == {**node.options, **NO_NAN}
            and all(map(is_same, node.inputs, other.inputs))
        )

    return is_same(graph.outputs[0], last.outputs[0])


def _bits(type: Type) -> int:
    return 1 if type.dtype.kind == "b" else 8 * type.dtype.itemsize
