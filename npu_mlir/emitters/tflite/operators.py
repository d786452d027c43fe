"""The kernel and the version by which TFLite's runtimes know an operator."""

from typing import Any

import numpy as np

from npu_mlir.emitters.export.writer import Node
from npu_mlir.ir.types import BOOL, F32, I8, I16

# The version that brought int8 to an operator, where that is not the second.
_INT8_VERSIONS = {
    **dict.fromkeys(("HARD_SWISH", "LEAKY_RELU", "PRELU", "QUANTIZE", "RESHAPE", "SELECT_V2"), 1),
    **dict.fromkeys(("BROADCAST_TO", "CAST", "CONV_2D", "DEPTHWISE_CONV_2D"), 3),
    "FULLY_CONNECTED": 4,
}
_INT16_VERSIONS = {
    **dict.fromkeys(("BROADCAST_TO", "CONCATENATION", "PAD", "PADV2"), 3),
    **dict.fromkeys(("MAXIMUM", "MINIMUM", "SLICE"), 4),
    "TRANSPOSE": 5,
}


def data_type(node: Node) -> np.dtype[Any]:
    """The type by which a runtime picks the node's kernel."""
    return node.inputs[1 if node.kind == "SELECT_V2" else 0].type.dtype


def version(node: Node) -> int:
    """As TFLite's converter numbers it: by the last feature that the node uses."""
    first, types = node.inputs[0].type, [tensor.type for tensor in node.inputs]
    match node.kind:
        case "CONV_2D" if types[1].shape[3] != first.shape[3]:
            return 6
        case "CONV_2D" | "DEPTHWISE_CONV_2D" if node.inputs[1].is_int4:
            return 7
        case "CAST" if node.output.type.dtype == I8:
            return 3
        case "STRIDED_SLICE" if first.dtype == BOOL:
            return 3
        case "RESIZE_BILINEAR" | "RESIZE_NEAREST_NEIGHBOR" if node.options["half_pixel_centers"]:
            return 3
        case "RESIZE_NEAREST_NEIGHBOR" if node.options["align_corners"]:
            return 3
        case "MUL" if _scales_up(node):
            return 3
        case "MAXIMUM" | "MINIMUM" | "SUB" | "DIV" if _broadcasts_five_axes(node):
            return 2 if node.kind == "DIV" else 3
    if first.dtype == I8:
        return _INT8_VERSIONS.get(node.kind, 2)
    if first.dtype == I16:
        return _INT16_VERSIONS.get(node.kind, 1)
    return 2 if node.kind == "BROADCAST_TO" else 1


def _scales_up(node: Node) -> bool:
    lhs, rhs, output = (tensor.type.quant for tensor in (*node.inputs, node.output))
    return bool(lhs and rhs and output and F32.type(lhs.scale * rhs.scale) >= output.scale)


def _broadcasts_five_axes(node: Node) -> bool:
    return node.output.type.rank > 4 and node.inputs[0].type.shape != node.inputs[1].type.shape
