"""Builds a graph of TOSA operators. Its tensors have no scales: RESCALE states every factor."""

from collections.abc import Sequence
from functools import singledispatch
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from npu_mlir.dialects import npu
from npu_mlir.emitters.export.writer import Tensor, Writer
from npu_mlir.ir.function import Function
from npu_mlir.ir.locations import error_at
from npu_mlir.ir.op import TensorOp
from npu_mlir.ir.types import BOOL, F32, I8, I16, I32, I64, U8, Element, Type
from npu_mlir.numerics.fixed_point import Factor
from npu_mlir.numerics.quantization import Quant
from npu_mlir.passes.export.intervals import intervals, narrowed
from npu_mlir.passes.export.refusals import WAY_OUT
from npu_mlir.passes.export.rescales import safe_shifts

ONE = Factor.of(1)
NO_NAN = {"nan_mode": "PROPAGATE"}

_PREDICATES = ("EQUAL", "GREATER", "GREATER_EQUAL")


@singledispatch
def convert(op: TensorOp, w: "TosaWriter") -> Tensor:
    raise error_at(op, f"has no TOSA operator; {WAY_OUT}")


class TosaWriter(Writer):
    def __init__(self, function: Function) -> None:
        self.bfloats: set[Tensor] = set()  # no `Type` says bfloat16
        self.intervals = intervals(function)
        super().__init__(function)

    def convert(self, op: TensorOp) -> Tensor:
        return convert(op, self)

    def add_reshape(self, tensor: Tensor, type: Type) -> Tensor:
        return self.add("RESHAPE", [tensor, self.shape(type.shape)], type)

    def stored_type(self, type: Type) -> Type:
        return narrowed(type)

    def shape(self, lengths: Sequence[int]) -> Tensor:
        return Tensor("shape", Type((len(lengths),), I64), np.array(lengths, I64))

    def zero_point(self, type: Type) -> Tensor:
        return self.constant([type.quant.zero_point if type.quant else 0], type.dtype)

    def apply(self, kind: str, *operands: Tensor | float, **options: Any) -> Tensor:
        """An elementwise operator, whose operands get one rank. Numbers are int32 or float32."""
        tensors = [
            x if isinstance(x, Tensor) else self.constant(x, F32 if isinstance(x, float) else I32)
            for x in operands
        ]
        shape = np.broadcast_shapes(*(tensor.type.shape for tensor in tensors))
        ranked = [
            self.reshape(x, (1,) * (len(shape) - x.type.rank) + x.type.shape) for x in tensors
        ]
        if kind == "MUL":
            ranked.append(self.constant([options.pop("shift", 0)], I8))
        if kind in ("MAXIMUM", "MINIMUM"):
            options |= NO_NAN
        element = BOOL if kind in _PREDICATES else tensors[-1].type.element
        return self.add(kind, ranked, Type(shape, element), **options)

    def shift_right(self, tensor: Tensor, bits: Tensor | int, round: bool = False) -> Tensor:
        return self.apply("ARITHMETIC_RIGHT_SHIFT", tensor, bits, round=round)

    def cast(self, tensor: Tensor, element: Element) -> Tensor:
        return self.add("CAST", [tensor], tensor.type.holding(element))

    def rescale(
        self, tensor: Tensor, element: Element, multiplier: ArrayLike, shift: ArrayLike
    ) -> Tensor:
        """`fixed_point.rescale`, between the zero points of the two types."""
        type, multipliers = tensor.type.holding(element), np.ravel(multiplier)
        shifts = 31 - safe_shifts(multiplier, shift)
        factor = [self.constant(multipliers, I32), self.constant(shifts, I8)]
        return self.add(
            "RESCALE",
            [tensor, *factor, self.zero_point(tensor.type), self.zero_point(type)],
            type,
            scale32=True,
            rounding_mode="DOUBLE_ROUND",
            per_channel=len(multipliers) > 1,
            input_unsigned=tensor.type.dtype == U8,
            output_unsigned=type.dtype == U8,
        )

    def centred(self, tensor: Tensor, left_shift: int = 0) -> Tensor:
        """In int32, without the zero point."""
        if tensor.type.dtype != I16:
            return self.rescale(tensor, I32, ONE.multiplier, ONE.shift + left_shift)
        steps, quant = self.cast(tensor, I32), tensor.type.quant  # RESCALE allows it less
        if quant and quant.zero_point:
            steps = self.apply("SUB", steps, quant.zero_point)
        return self.apply("MUL", steps, 1 << left_shift) if left_shift else steps

    def rounded(self, steps: Tensor, quant: Quant) -> Tensor:
        """Floats that count steps from the zero point, stored. Ties go to even."""
        low, high = (limit - quant.zero_point for limit in quant.limits)
        whole = self.cast(self.clamp(steps, low, high), I32)
        if quant.dtype == I16:
            return self.cast(self.apply("ADD", whole, quant.zero_point), quant)
        return self.rescale(whole, quant, *ONE)

    def clamp(self, tensor: Tensor, low: float, high: float) -> Tensor:
        if tensor.type.dtype == I32:  # which CLAMP lacks
            return self.apply("MINIMUM", self.apply("MAXIMUM", tensor, int(low)), int(high))
        bounds = np.array([low, high]).astype(tensor.type.dtype)
        return self.add(
            "CLAMP", [tensor], tensor.type, min_val=bounds[0], max_val=bounds[1], **NO_NAN
        )

    def clamped(self, op: npu.Compute, tensor: Tensor) -> Tensor:
        if not op.clamp or (op.type.quant and op.bounds == op.type.quant.limits):
            return tensor
        if tensor.type.dtype in (U8, BOOL):
            raise error_at(op, f"TOSA cannot clamp {tensor.type}; {WAY_OUT}")
        return self.clamp(tensor, *op.bounds)

    def reduce(self, kind: str, tensor: Tensor, axis: int) -> Tensor:
        shape = tuple(1 if i == axis else n for i, n in enumerate(tensor.type.shape))
        options = NO_NAN if kind in ("REDUCE_MAX", "REDUCE_MIN") else {}
        return self.add(kind, [tensor], tensor.type.reshaped(shape), axis=axis, **options)

    def slice(self, tensor: Tensor, begin: Sequence[int], shape: Sequence[int]) -> Tensor:
        if tuple(shape) == tensor.type.shape:
            return tensor
        type = tensor.type.reshaped(tuple(shape))
        return self.add("SLICE", [tensor, self.shape(begin), self.shape(shape)], type)
