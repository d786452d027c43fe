"""Casts that PyTorch leaves implicit, without which a quantized model would have float layers.

Pools and moves have no scale of their own, and keep their input's. Their results are quantized
where that changes nothing, or where a quantized product needs it. So is the operand of a clamp to
a reduced range, where that clamp would otherwise be a float layer.
"""

from collections.abc import Sequence
from typing import Any

import onnx_ir

NARROWS = "narrows"
"""Marks the clamp ahead of a cast to fewer steps than its type has."""

_MOVES = {"DepthToSpace", "Flatten", "Gather", "Identity", "Reshape", "Squeeze", "Unsqueeze"}
_EXACT = {*_MOVES, "Slice", "Transpose", "MaxPool", "ReduceMax", "Relu"}
_ROUNDING = {"AveragePool", "GlobalAveragePool", "Pad", "ReduceMean", "Resize"}
_WITHOUT_CLAMP = {"Concat", *_EXACT, *_ROUNDING} - {"Relu"}
_PRODUCTS = {"Conv", "ConvTranspose", "Gemm", "MatMul"}


def keep_grids(graph: Any, layers: Sequence[Any]) -> None:
    for node in layers:
        source, result = node.inputs[0].producer(), node.outputs[0]
        kind = source.op_type if source else "Identity"
        is_on_grid = kind == "DequantizeLinear" and source.inputs[1].shape == ()
        if node.op_type == "Clip" and NARROWS in node.metadata_props and kind in _WITHOUT_CLAMP:
            grid = result.consumers()[0].inputs[1:]
            node.replace_input_with(0, _rounded(graph, node, node.inputs[0], grid))
        elif is_on_grid and _keeps_grid(node):
            uses = [use for use in result.uses() if use.node.op_type != "QuantizeLinear"]
            real = _rounded(graph, node, result, source.inputs[1:])
            for user, index in uses:
                user.replace_input_with(index, real)


def _keeps_grid(node: Any) -> bool:
    return node.op_type in _EXACT or (node.op_type in _ROUNDING and _feeds_product(node.outputs[0]))


def _rounded(graph: Any, node: Any, value: Any, grid: Sequence[Any]) -> Any:
    """The node's operand or result, quantized and dequantized."""
    marks = node.metadata_props
    quantize = onnx_ir.node("QuantizeLinear", [value, *grid], metadata_props=marks)
    real = onnx_ir.node("DequantizeLinear", [*quantize.outputs, *grid], metadata_props=marks)
    (graph.insert_after if value in node.outputs else graph.insert_before)(node, [quantize, real])
    return real.outputs[0]


def _feeds_product(value: Any) -> bool:
    return any(
        _is_quantized(user.inputs[1])
        if user.op_type in _PRODUCTS
        else user.op_type in _EXACT | _ROUNDING and _feeds_product(user.outputs[0])
        for user in value.consumers()
    )


def _is_quantized(weights: Any) -> bool:
    while (source := weights.producer()) is not None and source.op_type in _EXACT:
        weights = source.inputs[0]
    return source is not None and source.op_type == "DequantizeLinear"
