"""The `split-groups` pass."""

from dataclasses import dataclass

import numpy as np

from npu_mlir.dialects import npu
from npu_mlir.ir.function import Function
from npu_mlir.ir.op import constant_value
from npu_mlir.ir.passes import Pass
from npu_mlir.ir.rewrite import rewrite
from npu_mlir.ir.types import I8, Value
from npu_mlir.numerics.quantization import Quant


@dataclass(frozen=True)
class SplitGroups(Pass):
    """Makes a convolution of each group. Depthwise layers, which TOSA has, stay whole."""

    name = "split-groups"

    def run(self, function: Function) -> None:
        rewrite(function, _split)


def _split(op: npu.Conv, b: npu.Builder) -> Value | None:
    weights, (*_, depth, channels) = constant_value(op.weights), op.filter_shape
    if 1 in (op.groups, depth) or weights is None or op.is_packed or op.residual is not None:
        return None
    width, parts = channels // op.groups, []
    for group in range(op.groups):
        own, element = slice(group * width, (group + 1) * width), op.weight_type.element
        if isinstance(element, Quant):
            scales = np.broadcast_to(element.scales, channels)[own]
            element = Quant.of(I8, scales, op.weight_zero_point, 0)
        part = op.with_(
            input=b.slice(op.input, {3: slice(group * depth, (group + 1) * depth)}),
            weights=b.constant(weights[own], element),
            bias=b.slice(op.bias, {0: own}),
            multiplier=None if op.multiplier is None else op.multiplier[own],
            shift=None if op.shift is None else op.shift[own],
        )
        parts.append(b(part))
    return b.concat(parts, 3)
