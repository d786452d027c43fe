"""Builds a graph of TFLite operators. Options bear the schema's names."""

from collections.abc import Sequence
from functools import singledispatch
from typing import Any

import numpy as np
import tflite
from numpy.typing import ArrayLike

from npu_mlir.dialects import npu
from npu_mlir.dialects.npu.compute import quant_of
from npu_mlir.emitters.export.writer import Tensor, Writer
from npu_mlir.emitters.tflite.operators import data_type
from npu_mlir.ir.function import Function
from npu_mlir.ir.locations import error_at
from npu_mlir.ir.op import TensorOp
from npu_mlir.ir.types import I32, Type
from npu_mlir.passes.export.intervals import narrowed
from npu_mlir.passes.export.refusals import WAY_OUT
from npu_mlir.passes.export.tflite_types import takes

_ACTIVATIONS = {"RELU": (0, np.inf), "RELU6": (0, 6), "RELU_N1_TO_1": (-1, 1)}


@singledispatch
def convert(op: TensorOp, w: "TfliteWriter") -> Tensor:
    raise error_at(op, f"has no int8 TFLite operator; {WAY_OUT}")


class TfliteWriter(Writer):
    def __init__(self, function: Function) -> None:
        self.gathered_layers: list[str] = []
        super().__init__(function)

    def convert(self, op: TensorOp) -> Tensor:
        count, result = len(self.nodes), convert(op, self)
        for node in self.nodes[count:]:
            if not takes(node.kind, type := data_type(node)):
                raise error_at(op, f"TFLite Micro has no {node.kind} of {type}; {WAY_OUT}")
        return result

    def add_reshape(self, tensor: Tensor, type: Type) -> Tensor:
        return self.add("RESHAPE", [tensor, self.ints(type.shape)], type)

    def stored_type(self, type: Type) -> Type:
        return narrowed(type)

    def ints(self, values: ArrayLike) -> Tensor:
        return self.constant(values, I32)

    def activated(
        self, op: npu.Compute, kind: str, inputs: Sequence[Tensor], type: Type, **options: Any
    ) -> Tensor:
        """An operator that can fuse an activation, with the op's clamp."""
        if (name := activation_of(op)) is None:
            return self.clamped(op, self.add(kind, inputs, type, **options))
        fused = getattr(tflite.ActivationFunctionType, name)
        return self.add(kind, inputs, type, **options, fused_activation_function=fused)

    def clamped(self, op: npu.Compute, tensor: Tensor) -> Tensor:
        if (name := activation_of(op)) in ("RELU", "RELU6"):
            return self.add(name, [tensor], tensor.type)
        limits = quant_of(op.result).limits if op.type.quant else (-np.inf, np.inf)
        for kind, bound, limit in zip(("MAXIMUM", "MINIMUM"), op.clamp, limits, strict=False):
            if bound != limit:
                tensor = self.add(kind, [tensor, self.constant(bound, op.element)], tensor.type)
        return tensor


def activation_of(op: npu.Compute) -> str | None:
    if (output := op.type.quant) is None or op.bounds == output.limits:
        return None
    bounds = {name: output.quantize(span, ties_away=True) for name, span in _ACTIVATIONS.items()}
    return next((name for name in bounds if tuple(bounds[name]) == op.bounds), None)
