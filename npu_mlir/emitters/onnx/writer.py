"""Builds a graph of ONNX operators, with the casts and the changes of layout that they need."""

from collections.abc import Sequence
from functools import singledispatch
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike
from onnx import helper

from npu_mlir.diagnostics import CompileError
from npu_mlir.dialects import npu
from npu_mlir.emitters.export.onnx_format import TO_NCHW, TO_NHWC
from npu_mlir.emitters.export.writer import Tensor, Writer
from npu_mlir.ir.function import Function
from npu_mlir.ir.locations import error_at
from npu_mlir.ir.op import TensorOp
from npu_mlir.ir.types import F32, I32, I64, Element, Shape, Type, Value, shape_of, type_of
from npu_mlir.numerics.quantization import Quant

T = TypeVar("T")


@singledispatch
def convert(op: TensorOp, w: "OnnxWriter") -> Tensor:
    raise error_at(op, "has no ONNX operator; cut the graph there with inputs and outputs")


def nchw(items: Sequence[T]) -> tuple[T, ...]:
    return tuple(items[axis] for axis in TO_NCHW)


class OnnxWriter(Writer):
    """An image stays channels first, as convolutions leave it, until an op needs it otherwise."""

    def __init__(self, function: Function) -> None:
        self._channels_first: set[Value] = set()
        self._reals: dict[Tensor, Tensor] = {}
        self._transposed: dict[Value, Tensor] = {}
        super().__init__(function)

    def convert(self, op: TensorOp) -> Tensor:
        return convert(op, self)

    def add_reshape(self, tensor: Tensor, type: Type) -> Tensor:
        return self.move("Reshape", [tensor, self.ints(type.shape)], type)

    def in_order(self, value: Value) -> Tensor:
        return self._other_layout(value) if value in self._channels_first else self.held(value)

    def read(self, value: Value, shape: Shape | None = None) -> Tensor:
        return self.reshape(self.in_order(value), shape_of(value) if shape is None else shape)

    def image(self, value: Value) -> Tensor:
        """A value as NCHW. One of fewer axes gains leading ones first."""
        held = self.held(value) if value in self._channels_first else self._other_layout(value)
        return self.reshape(held, nchw(_four_axes(value)))

    def writes_image(self, op: TensorOp) -> Shape:
        """Record that the op's result is NCHW, and give that shape."""
        self._channels_first.add(op.result)
        return nchw(op.type.shape)

    def follow(self, op: TensorOp) -> tuple[list[Tensor], Type, tuple[int, ...]]:
        """For an op that takes any layout: its operands, its type, and the order of its axes."""
        if op.type.rank == 4 and not self._channels_first.isdisjoint(op.operands):
            images = list(map(self.image, op.operands))
            return images, op.type.reshaped(self.writes_image(op)), TO_NCHW
        return list(map(self.read, op.operands)), op.type, tuple(range(op.type.rank))

    def _other_layout(self, value: Value) -> Tensor:
        tensor, shape = self.held(value), _four_axes(value)
        if 1 in (shape[3], shape[1] * shape[2]):
            return tensor
        if value not in self._transposed:
            is_first = value in self._channels_first
            source = self.reshape(tensor, nchw(shape) if is_first else shape)
            self._transposed[value] = self.transpose(source, TO_NHWC if is_first else TO_NCHW)
        return self._transposed[value]

    def transpose(self, tensor: Tensor, perm: Sequence[int]) -> Tensor:
        if tensor.data is not None:
            return self.constant(tensor.data.transpose(perm), tensor.type.element)
        type = tensor.type.reshaped(tuple(tensor.type.shape[axis] for axis in perm))
        return self.move("Transpose", [tensor], type, perm=perm)

    def ints(self, values: ArrayLike) -> Tensor:
        return self.constant(values, I64)

    def move(self, kind: str, inputs: Sequence[Tensor], type: Type, **options: Any) -> Tensor:
        """An operator that only moves elements, which are cast only if they are quantized."""
        if not type.quant:
            return self.add(kind, inputs, type, **options)
        reals = [self.real(tensor) if tensor.type.quant else tensor for tensor in inputs]
        return self.cast(self.compute(kind, reals, type.shape, **options), type.element)

    def compute(self, kind: str, inputs: Sequence[Tensor], shape: Shape, **options: Any) -> Tensor:
        return self.add(kind, inputs, Type(shape, F32), **options)

    def real(self, tensor: Tensor) -> Tensor:
        if tensor not in self._reals:
            self._reals[tensor] = self.cast(tensor, F32)
        return self._reals[tensor]

    def cast(self, tensor: Tensor, element: Element) -> Tensor:
        """Quantize floats, dequantize to floats, or convert between plain types."""
        type = tensor.type.holding(element)
        if quant := type.quant or tensor.type.quant:
            kind = "QuantizeLinear" if type.quant else "DequantizeLinear"
            is_bias = quant.dtype == I32 and not type.quant and not any(quant.zero_points)
            if quant.dtype.itemsize > 2 and not is_bias:
                problem = f"ONNX's {kind} cannot take {type if type.quant else tensor.type}"
                raise CompileError(f"{problem}; store it as int16, or emit c", layer=self._layer)
            options = {} if quant.axis is None else {"axis": quant.axis}
            return self.add(kind, [tensor, *self._parameters(quant)], type, **options)
        if tensor.type.dtype == type.dtype:
            return tensor
        return self.add("Cast", [tensor], type, to=helper.np_dtype_to_tensor_dtype(type.dtype))

    def _parameters(self, quant: Quant) -> list[Tensor]:
        scales, zeros = np.squeeze(quant.scales), np.squeeze(quant.zero_points)
        storage = Quant.of(quant.dtype, 1).narrowed(quant.bits) if quant.bits else quant.dtype
        return [self.constant(scales, F32), self.constant(zeros, storage)]

    def finish(self, op: npu.Compute, real: Tensor) -> Tensor:
        """Clamp and store an op's result."""
        quant = type_of(op.result).quant
        if op.clamp and not (quant and op.bounds == quant.limits):
            low, high = quant.dequantize(np.array(op.bounds)) if quant else op.bounds
            if (low, op.bounds[1]) == (0, quant.limits[1] if quant else np.inf):
                real = self.add("Relu", [real], real.type)
            else:
                bounds = [self.constant(bound, real.type.dtype) for bound in (low, high)]
                real = self.add("Clip", [real, *bounds], real.type)
        return self.cast(real, op.element)


def _four_axes(value: Value) -> Shape:
    return (1, 1, 1, 1, *shape_of(value))[-4:]
