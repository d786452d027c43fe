"""What every computing npu op shares: a result type of its own choosing, and a free clamp."""

import math
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import field
from typing import Any

import numpy as np

from npu_mlir.dialects.npu.kernel_call import KernelCall
from npu_mlir.ir.fields import Floats, Ints, ResultElement
from npu_mlir.ir.op import TensorOp, require
from npu_mlir.ir.types import I8, I16, Element, Shape, Type, Value, type_of
from npu_mlir.numerics.fixed_point import Alignment, Factor
from npu_mlir.numerics.quantization import Array, Quant
from npu_mlir.runtime.parameters import Bounds


class Compute(TensorOp):
    """`clamp` bounds the result: in real numbers if it is a float, else in stored integers."""

    element: ResultElement = field(kw_only=True)
    clamp: Floats = field(default=(), kw_only=True)

    @abstractmethod
    def output_shape(self) -> Shape:
        """Check the operands and fields with `require`, and give the shape of the result."""

    @abstractmethod
    def compute(self, *operands: Array) -> Array:
        """The result before its zero point and clamp. Signals come without their zero points."""

    def integer_fields(self, operands: Sequence[Value], output: Element) -> dict[str, Any] | None:
        """The multipliers and shifts that take these quantized operands to that output.

        None means that the op has no such integer form.
        """
        return None

    def kernel_call(self) -> KernelCall | None:
        """None for an op whose operands need arranging, which passes/commands/calls.py does."""
        return None

    def kernel_of(self, family: str) -> str:
        """The kernel of a family that takes this op's operands."""
        return (
            f"{family}_{'i64' if self.on_plain_integers else 'int' if self.on_integers else 'real'}"
        )

    @property
    def kernel_bounds(self) -> Bounds:
        low, high = self.bounds
        return Bounds(0, 0, low, high) if self.type.is_float else Bounds(int(low), int(high))

    @property
    def takes_clamp(self) -> bool:
        return self.type.is_float or self.type.quant is not None

    @property
    def on_integers(self) -> bool:
        """Whether it computes on quantized values."""
        return type_of(self.operands[0]).quant is not None

    @property
    def on_plain_integers(self) -> bool:
        return type_of(self.operands[0]).is_plain_integer

    @property
    def bounds(self) -> tuple[float, float]:
        """The clamp, or failing that the limits of the type."""
        if self.clamp:
            return self.clamp[0], self.clamp[1]
        if (dtype := self.type.dtype).kind in "iu":
            limits = np.iinfo("int32" if dtype.itemsize >= 4 else dtype.name)
            return int(limits.min), int(limits.max)
        return (-math.inf, math.inf) if self.type.is_float else (0, 1)

    def infer(self) -> Type:
        result = Type(self.output_shape(), self.element)
        if self.clamp:
            low, high = result.quant.limits if result.quant else (-math.inf, math.inf)
            fits = len(self.clamp) == 2 and low <= self.clamp[0] <= self.clamp[1] <= high
            require(fits, f"{list(self.clamp)} are no bounds for {result}")
        return result

    def evaluate(self, *operands: Array) -> Array:
        signals = self.data_operands
        pairs = zip(operands, self.operands, strict=True)
        result = self.compute(*(centred(a, type_of(v)) if v in signals else a for a, v in pairs))
        if self.type.quant:
            low, high = map(int, self.bounds)
            return np.asarray(np.clip(result + self.type.quant.zero_point, low, high))
        return np.clip(result, *self.bounds) if self.clamp else result


def centred(stored: Array, type: Type) -> Array:
    """int64 without the zero point, or float32."""
    if type.quant:
        return stored.astype(np.int64) - type.quant.zero_point
    return stored.astype(np.float32 if type.dtype.kind in "fb" else np.int64, copy=False)


def quant_of(value: Value) -> Quant:
    quant = type_of(value).quant
    assert quant is not None
    return quant


def is_activation(element: Element) -> bool:
    """Whether the integer kernels take this element type."""
    return isinstance(element, Quant) and element.axis is None and element.dtype in (I8, I16)


def require_same_kind(*elements: Element) -> None:
    floats = all(isinstance(e, np.dtype) and e.kind in "fb" for e in elements)
    require(floats or all(map(is_activation, elements)), "takes all floats, or all int8 and int16")


def require_plain_integers(op: Compute) -> None:
    gives_whole = isinstance(op.element, np.dtype) and op.element.kind != "f"
    takes_whole = all(type_of(value).is_plain_integer for value in op.operands)
    require(takes_whole and gives_whole, "takes all plain integers, or none")
    require(not op.clamp, "cannot clamp plain integers; use the functions max and min")


def factor_of(numbers: Ints) -> Factor:
    """A field that holds a multiplier and a shift, or nothing."""
    fits = not numbers or (len(numbers) == 2 and 0 <= numbers[0] < 1 << 31 and abs(numbers[1]) < 32)
    require(fits, f"{list(numbers)} is not a multiplier and a shift")
    return Factor(*numbers)


def optional_factor(numbers: Ints) -> Factor:
    """Some kernels take a multiplier of zero for none, so one that vanished becomes the least."""
    return Factor(1 << 30, -31) if numbers and not numbers[0] else factor_of(numbers)


def alignment_of(numbers: Ints) -> Alignment:
    """A field that holds a left shift, then the factors of both operands and of the result."""
    require(len(numbers) == 7 and 0 <= numbers[0] <= 44, "needs an alignment of seven numbers")
    return Alignment(numbers[0], *(factor_of(numbers[i : i + 2]) for i in (1, 3, 5)))


def alignment_field(alignment: Alignment) -> Ints:
    return (alignment.left_shift, *alignment.lhs, *alignment.rhs, *alignment.output)
