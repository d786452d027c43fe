"""The quant dialect: casts between floats and `!quant.uniform`, and calibration statistics.

A quantized model is a float one with a `qcast` and a `dcast` wherever a tensor is rounded, so it
runs as a simulation of itself, and the tf ops need no second, integer form.
"""

from collections.abc import Mapping, Sequence
from typing import Any

from xdsl.ir import Data, Dialect
from xdsl.irdl import irdl_attr_definition
from xdsl.parser import AttrParser
from xdsl.printer import Printer

from npu_mlir.ir.arrays import parse_number
from npu_mlir.ir.fields import Floats, ResultElement
from npu_mlir.ir.op import TensorOp, constant_value, require
from npu_mlir.ir.types import F32, Type, UniformType, Value, format_float, type_of
from npu_mlir.numerics.counting import Counting
from npu_mlir.numerics.quantization import Array, Quant
from npu_mlir.numerics.ranges import Range

RANGES = "quant.ranges"


class QCast(TensorOp):
    """Rounds floats to the nearest value that the result can hold. Ties go to even or away from 0.

    Frameworks differ in which values they take for ties. `counting` has the numbers of a
    `numerics.counting.Counting`, in place of `x / scale`. With it, `ties_away` takes ties upward.
    """

    name = "quant.qcast"
    elementwise = True
    input: Value
    element: ResultElement
    ties_away: bool = False
    counting: Floats = ()

    @property
    def quant(self) -> Quant:
        require(isinstance(self.element, Quant), "the result must be quantized")
        assert isinstance(self.element, Quant)
        return self.element

    def infer(self) -> Type:
        require(type_of(self.input).is_float, f"takes floats, not {type_of(self.input)}")
        fits = not self.counting or (len(self.counting) in (2, 3) and self.quant.axis is None)
        require(fits, "counting takes an origin, an offset and perhaps a gain, for one scale")
        return type_of(self.input).holding(self.quant)

    def evaluate(self, *operands: Array) -> Array:
        (real,) = operands
        if self.counting:
            real = Counting(*self.counting).rounded(real, self.quant.scale, self.ties_away)
        return self.quant.quantize(real, self.ties_away)

    def permuted(self, order: Sequence[int]) -> Mapping[str, Any]:
        return {"element": self.quant.along(order[self.quant.axis or 0])}


class DCast(TensorOp):
    """The real numbers that a quantized tensor stands for."""

    name = "quant.dcast"
    elementwise = True
    input: Value

    @property
    def quant(self) -> Quant:
        quant = type_of(self.input).quant
        assert quant is not None
        return quant

    def infer(self) -> Type:
        require(type_of(self.input).quant, f"takes a quantized tensor, not {type_of(self.input)}")
        return type_of(self.input).holding(F32)

    def evaluate(self, *operands: Array) -> Array:
        return self.quant.dequantize(operands[0])

    @property
    def folds(self) -> bool:
        """Folding would turn quantized weights back into floats."""
        return False


class StorageCast(TensorOp):
    """Reads plain integers as quantized ones, or the reverse. Only a narrow result saturates."""

    name = "quant.scast"
    elementwise = True
    input: Value
    element: ResultElement

    def infer(self) -> Type:
        source = type_of(self.input)
        result = source.holding(self.element)
        require(source.dtype == result.dtype, f"cannot read {source} as {result}")
        return result

    def evaluate(self, *operands: Array) -> Array:
        quant = self.type.quant
        return operands[0].clip(*quant.limits) if quant and quant.is_narrow else operands[0]

    @property
    def is_identity(self) -> bool:
        return self.input.type == self.result.type


@irdl_attr_definition
class Ranges(Data[tuple[tuple[str, Range], ...]]):
    """The calibration table, kept on the function between `calibrate` and `insert-quant`."""

    name = RANGES

    @classmethod
    def parse_parameter(cls, parser: AttrParser) -> tuple[tuple[str, Range], ...]:
        def row() -> tuple[str, Range]:
            name = parser.parse_str_literal()
            parser.parse_punctuation("=")
            square = parser.Delimiter.SQUARE
            numbers = parser.parse_comma_separated_list(square, lambda: parse_number(parser))
            return name, Range.from_numbers(numbers)

        return tuple(parser.parse_comma_separated_list(parser.Delimiter.ANGLE, row))

    def print_parameter(self, printer: Printer) -> None:
        def row(entry: tuple[str, Range]) -> None:
            printer.print_string("\n")
            printer.print_string_literal(entry[0])
            printer.print_string(f" = [{', '.join(map(format_float, entry[1]))}]")

        with printer.in_angle_brackets(), printer.indented(2):
            printer.print_list(self.data, row, ",")


def real_constant(value: Value | None) -> Array | None:
    """The real values of a constant, whether it is stored as floats or quantized."""
    if value is not None and isinstance(cast := value.owner, DCast):
        stored = constant_value(cast.input)
        return None if stored is None else cast.quant.dequantize(stored)
    return constant_value(value)


DIALECT = Dialect("quant", [QCast, DCast, StorageCast], [UniformType, Ranges])
