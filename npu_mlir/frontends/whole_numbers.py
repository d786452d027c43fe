"""Integer arithmetic in Python's notation, for operators that are defined by their C."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from npu_mlir.dialects import tf
from npu_mlir.frontends.composites import select
from npu_mlir.ir.types import I64, Value

_POWERS = 1 << np.arange(63)


@dataclass(frozen=True)
class Whole:
    """A tensor of int64."""

    b: tf.Builder
    value: Value

    @staticmethod
    def of(b: tf.Builder, value: Value) -> "Whole":
        return Whole(b, b(tf.Cast(value, I64)))

    def stored(self, dtype: np.dtype[Any]) -> Value:
        return self.b(tf.Cast(self.value, dtype))

    def wrapped(self, dtype: np.dtype[Any]) -> "Whole":
        return Whole.of(self.b, self.stored(dtype))

    def apply(self, kind: type[tf.Unary]) -> "Whole":
        return Whole(self.b, self.b(kind(self.value)))

    def combine(self, kind: type[tf.Binary], other: "Operand") -> "Whole":
        return Whole(self.b, self.b(kind(self.value, self._value_of(other))))

    def clamp(self, low: int, high: int) -> "Whole":
        return self.combine(tf.Maximum, low).combine(tf.Minimum, high)

    def index(self, table: ArrayLike) -> "Whole":
        return Whole.of(self.b, self.b.gather(self.b.constant(table), self.value, 0))

    def if_below(self, limit: "Operand", chosen: "Operand", otherwise: "Operand") -> "Whole":
        choices = map(self._value_of, (chosen, otherwise))
        return Whole(self.b, select(self.b, self.combine(tf.Less, limit).value, *choices))

    def __add__(self, other: "Operand") -> "Whole":
        return self.combine(tf.AddV2, other)

    def __sub__(self, other: "Operand") -> "Whole":
        return self.combine(tf.Sub, other)

    def __mul__(self, other: "Operand") -> "Whole":
        return self.combine(tf.Mul, other)

    def __mod__(self, other: "Operand") -> "Whole":
        return self.combine(tf.FloorMod, other)

    def __lshift__(self, bits: "Whole | int") -> "Whole":
        return self * _power(bits)

    def __rshift__(self, bits: "Whole | int") -> "Whole":
        return self.combine(tf.FloorDiv, _power(bits))

    def _value_of(self, operand: "Operand") -> Value:
        return operand.value if isinstance(operand, Whole) else self.b.constant(operand, I64)


Operand = Whole | ArrayLike


def _power(bits: Whole | int) -> Operand:
    return bits.index(_POWERS) if isinstance(bits, Whole) else _POWERS[bits]
