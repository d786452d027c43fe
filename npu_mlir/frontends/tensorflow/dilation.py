"""Finds dilated convolutions that are spelled SpaceToBatchND, convolution, BatchToSpaceND."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from npu_mlir.frontends.importer import Node
from npu_mlir.frontends.tensorflow import protos
from npu_mlir.frontends.tensorflow.nodes import origin, producers_of

_CONVOLUTIONS = ("Conv2D", "DepthwiseConv2dNative")
_BETWEEN = (*_CONVOLUTIONS, "ExpandDims", "Squeeze", "BiasAdd", "Identity")
_ROW_AXIS = ([1], [-3])


def recognise_dilations(nodes: Sequence[Node]) -> list[Node]:
    """Each BatchToSpaceND that ends one gets its own copy of the chain, without the shuffles.

    The old chain stays for whatever else reads it, and is otherwise never imported.
    """
    producers = producers_of(nodes)
    return [new for node in nodes for new in _dilated(node, producers) or [node]]


def _dilated(last: Node, producers: Mapping[str, Node]) -> list[Node] | None:
    if last.kind != "BatchToSpaceND" or len(last.inputs) < 3:
        return None
    chain: list[Node] = []
    first = producers.get(last.inputs[0])
    while first and first.inputs and first.kind in _BETWEEN and len(chain) < 8:
        chain.insert(0, first)
        first = producers.get(first.inputs[0])
    if first is None or first.kind != "SpaceToBatchND" or len(first.inputs) < 3:
        return None
    block = _integers(first, producers)
    if block != _integers(last, producers) or not _is_convolution(chain, block, producers):
        return None
    copies, tensor = [], first.inputs[0]
    for node in chain:
        inputs, attributes = (tensor, *node.inputs[1:]), node.raw
        if node.kind in _CONVOLUTIONS:
            inputs = (*inputs[:2], first.inputs[2], last.inputs[2])
            attributes = attributes | {"dilations": [1, *[1, *block][-2:], 1]}
        tensor = f"{last.name}/{node.name}"
        copies.append(Node(node.name, node.kind, inputs, (tensor,), attributes))
    return [*copies, replace(last, kind="Identity", inputs=(tensor,))]


def _is_convolution(chain: Sequence[Node], block: list[int], producers: Mapping[str, Node]) -> bool:
    """Whether the chain is one unpadded NHWC convolution, over as many axes as `block` has."""
    match [node for node in chain if node.kind not in ("BiasAdd", "Identity")]:
        case [convolution] if len(block) == 2:
            pass
        case [Node(kind="ExpandDims") as expand, convolution, Node(kind="Squeeze") as squeeze]:
            axes = _integers(expand, producers), squeeze.raw.get("squeeze_dims")
            if len(block) != 1 or not all(axis in _ROW_AXIS for axis in axes):
                return False
        case _:
            return False
    attributes = convolution.raw
    return (
        convolution.kind in _CONVOLUTIONS
        and attributes.get("padding") == "VALID"
        and {*attributes.get("strides", ()), *attributes.get("dilations", ())} == {1}
        and all(node.raw.get("data_format", "NHWC") == "NHWC" for node in chain)
    )


def _integers(node: Node, producers: Mapping[str, Node]) -> list[int]:
    """The node's second operand if that is a constant, or else nothing."""
    source = producers.get(origin(producers, node.inputs[1])) if node.inputs[1:] else None
    if source is None or source.kind != "Const" or not hasattr(source.raw.get("value"), "int_val"):
        return []
    return [int(number) for number in protos.array(source.raw["value"]).ravel()]
