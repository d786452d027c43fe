"""One tosa op while it is converted.

TOSA's integers have no scales, but the kernels' have. So a tensor takes whichever quantized type
its reader needs, by a `quant.scast`, and the scales are chosen to agree with the multipliers.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from npu_mlir.diagnostics import CompileError
from npu_mlir.dialects import quant, tf
from npu_mlir.frontends.tosa.deferred import Deferred
from npu_mlir.frontends.tosa.records import TensorType
from npu_mlir.frontends.unread import Attributes
from npu_mlir.ir.op import constant_value
from npu_mlir.ir.types import F32, I8, Element, Value, same_element, type_of
from npu_mlir.numerics.quantization import Array, Quant

Converter = Callable[["Call"], Value | Deferred]
OPERATORS: dict[str, tuple[Converter, int | None]] = {}


def operator(arity: int | None, *names: str) -> Callable[[Converter], Converter]:
    """Register a converter, with the count of operands that TOSA 1.0 gives those ops."""

    def register(converter: Converter) -> Converter:
        OPERATORS.update({f"tosa.{name}": (converter, arity) for name in names})
        return converter

    return register


@dataclass(frozen=True)
class Call:
    b: tf.Builder
    name: str
    operands: Sequence[Value | Deferred]
    operand_types: Sequence[TensorType]
    attributes: Attributes
    result: TensorType

    @property
    def dtype(self) -> np.dtype[Any]:
        return computed_as(self.result)

    def held(self, index: int) -> Value:
        """An operand, under whichever quantized type it has."""
        operand = self.operands[index]
        return operand.value if isinstance(operand, Deferred) else operand

    def plain(self, index: int) -> Value:
        return retyped(self.b, value := self.held(index), type_of(value).dtype)

    def known(self, index: int, what: str) -> Array:
        if (known := constant_value(self.held(index))) is None:
            raise CompileError(f"its {what} must be constant; fold it before the export")
        return known

    def ints(self, index: int, what: str) -> list[int]:
        return [int(number) for number in self.known(index, what).flat]

    def zero_point(self, index: int) -> int:
        zero = self.known(index, "zero point").item()
        if self.dtype == F32 and zero:
            raise CompileError(f"floats have no zero point, but it is {zero}; make it 0")
        return int(zero)

    def field(self, name: str) -> Any:
        if name not in self.attributes:
            raise CompileError(f"lacks '{name}'; write the file for TOSA 1.0 or later")
        return self.attributes[name]

    def choice(self, name: str, choices: Sequence[str], default: str | None = None) -> str:
        given = self.attributes.get(name, default) or self.field(name)
        if given not in choices:
            raise CompileError(f"{name} cannot be {given}; use one of {', '.join(choices)}")
        return str(given)

    def ignores_nan(self) -> bool:
        mode = self.choice("nan_mode", ("PROPAGATE", "IGNORE"), "PROPAGATE")
        return mode == "IGNORE" and type_of(self.held(0)).is_float


def computed_as(type: TensorType) -> np.dtype[Any]:
    """Narrow floats compute as float32, and unsigned bytes are held as signed ones."""
    if type.scalar in ("f16", "bf16"):
        return F32
    return I8 if type.scalar == "ui8" else type.stored


def retyped(b: tf.Builder, value: Value, element: Element) -> Value:
    if same_element(type_of(value).element, element):
        return value
    source = value.owner.input if isinstance(value.owner, quant.StorageCast) else value
    return b(quant.StorageCast(source, element))


def steps(scale: ArrayLike, zero_point: int, axis: int | None = None) -> Quant:
    """A multiplier of zero still needs a scale that float32 holds."""
    return Quant.of(I8, np.clip(scale, 2.0**-100, 2.0**100), zero_point, axis)


def scale_of(value: Value) -> float:
    return element.scale if (element := type_of(value).quant) else 1.0


def quantized(b: tf.Builder, value: Value, zero_point: int | None = None) -> Value:
    """int8 as the kernels take it, at the scale that it has."""
    if zero_point is None:
        zero_point = element.zero_point if (element := type_of(value).quant) else 0
    return retyped(b, value, steps(scale_of(value), zero_point))
