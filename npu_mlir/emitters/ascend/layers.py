"""What both formats of deploy graph share: which layers are integer, and with what numbers."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, Self

import numpy as np
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation

from npu_mlir.diagnostics import CompileError, note
from npu_mlir.dialects import quant, tf
from npu_mlir.emitters.export.legal import legal_copy
from npu_mlir.ir.function import Function
from npu_mlir.ir.locations import error_at, layer_name
from npu_mlir.ir.op import TensorOp, constant_value
from npu_mlir.ir.types import I8, Value, type_of
from npu_mlir.numerics import ascend
from npu_mlir.numerics.quantization import Array
from npu_mlir.passes.export.pipelines import LegalizeForAscend


@dataclass(frozen=True)
class IntegerLayer:
    """A layer between AscendQuant and AscendDequant. `steps` is the int8 tensor that it reads."""

    steps: Value
    scales: Array
    weights: Array | None = None
    bias: Array | None = None

    @classmethod
    def of(cls, op: Operation) -> Self | None:
        if not isinstance(op, tf.Linear | tf.AvgPool):
            return None
        if not isinstance(input := op.input.owner, quant.DCast) or input.quant.axis is not None:
            return None
        if isinstance(op, tf.AvgPool):
            return cls(input.input, ascend.sum_scales(input.quant.scale, [1]))
        cast, bias = op.filter.owner, quant.real_constant(op.bias)
        if not isinstance(cast, quant.DCast) or (bias is None) != (op.bias is None):
            return None
        weights, element = constant_value(cast.input), cast.quant
        if weights is None or element.dtype != I8 or any(element.zero_points):
            return None
        if element.axis not in (None, weights.ndim - 1):
            return None
        scales = ascend.sum_scales(input.quant.scale, element.scales)
        steps = None if bias is None else np.rint(bias.astype(np.float64) / scales)
        if steps is not None and not np.all(np.abs(steps) < 2**31):
            return None
        return cls(input.input, scales, weights, None if steps is None else steps.astype(np.int32))


def deploy_graph(module: ModuleOp, format: Literal["onnx", "pb"]) -> Function:
    function = legal_copy(module, LegalizeForAscend(format))
    products = [op for op in function.walk() if isinstance(op, TensorOp) and op.macs]
    if floats := [layer_name(op) or op.name for op in products if not IntegerLayer.of(op)]:
        note(f"these layers are floats in the deploy graph: {', '.join(dict.fromkeys(floats))}")
    return function


class Names:
    """Hands out each name once. The model's ends have theirs from the start."""

    def __init__(self, function: Function) -> None:
        names = (*function.argument_names, *function.result_names)
        self._taken = {spelling for name in names for spelling in (name, name.removesuffix(":0"))}

    def new(self, wanted: str) -> str:
        name, number = wanted, 0
        while name in self._taken:
            name = f"{wanted}_{(number := number + 1)}"
        self._taken.add(name)
        return name


def written_ops(function: Function) -> Iterator[TensorOp]:
    """Constants and dequantizes are written only when something reads them as floats."""
    for op in function.walk():
        if isinstance(op, TensorOp) and not isinstance(op, tf.Const | quant.DCast):
            if any(type_of(value).quant for value in op.operands):
                raise unsupported(op, "it works on stored integers")
            if isinstance(op, quant.QCast) and op.quant.axis is not None:
                raise unsupported(op, "it has a scale for each channel")
            yield op


def unsupported(op: Operation, reason: str = "the format has no such op") -> CompileError:
    return error_at(op, f"cannot go into a deploy graph, as {reason}; cut it off with outputs")
