"""How the annotated fields of an op class map onto xDSL operands and properties."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Annotated, Any, Literal, NamedTuple, get_args, get_origin

from xdsl.dialects import builtin
from xdsl.ir import Attribute, Operation
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.utils.exceptions import VerifyException

from npu_mlir.diagnostics import suggest
from npu_mlir.ir.arrays import ArrayAttribute, FrozenArray, parse_array, parse_number, print_array
from npu_mlir.ir.types import Element, Shape, Value, format_float, type_of
from npu_mlir.numerics.quantization import Array

Ints = tuple[int, ...]
Floats = tuple[float, ...]
Values = tuple[Value, ...]
# These two are read from the result's type, so the text does not say them twice.
ResultShape = Annotated[Shape, "shape"]
ResultElement = Annotated[Element, "element"]

REQUIRED: Any = object()

# xDSL indexes its tuples of operands and results in Python, which takes ten times as long.
value_at: Callable[[Any, int], Value] = tuple.__getitem__


class Codec(NamedTuple):
    """Converts one kind of Python value to an attribute and to text, and back."""

    label: str
    attribute: type[Attribute]
    encode: Callable[[Any], Attribute]
    decode: Callable[[Any], Any]
    print: Callable[[Printer, Any], None]
    parse: Callable[[Parser], Any]


def _text(spell: Callable[[Any], str]) -> Callable[[Printer, Any], None]:
    return lambda printer, value: printer.print_string(spell(value))


def _list(parse: Callable[[Parser], Any]) -> Callable[[Parser], Any]:
    return lambda p: tuple(p.parse_comma_separated_list(p.Delimiter.SQUARE, lambda: parse(p)))


@lru_cache(maxsize=512)
def _encode_ints(values: Ints) -> Attribute:
    return builtin.DenseArrayBase.from_list(builtin.i64, [int(value) for value in values])


def _encode_float(value: float) -> Attribute:
    return builtin.FloatAttr(float(value), builtin.f64)


_CODECS: dict[Any, Codec] = {
    bool: Codec(
        "bool",
        builtin.IntegerAttr,
        lambda value: builtin.BoolAttr.from_bool(bool(value)),
        lambda attribute: bool(attribute.value.data),
        _text(lambda value: str(value).lower()),
        Parser.parse_boolean,
    ),
    int: Codec(
        "int",
        builtin.IntegerAttr,
        lambda value: builtin.IntegerAttr(int(value), builtin.i64),
        lambda attribute: attribute.value.data,
        _text(str),
        Parser.parse_integer,
    ),
    float: Codec(
        "float",
        builtin.FloatAttr,
        _encode_float,
        lambda attribute: attribute.value.data,
        _text(format_float),
        parse_number,
    ),
    str: Codec(
        "string",
        builtin.StringAttr,
        builtin.StringAttr,
        lambda attribute: attribute.data,
        Printer.print_string_literal,
        Parser.parse_str_literal,
    ),
    Ints: Codec(
        "ints",
        builtin.DenseArrayBase,
        lambda values: _encode_ints(tuple(values)),
        lambda attribute: tuple(attribute.get_values()),
        _text(lambda values: str(list(values))),
        _list(Parser.parse_integer),
    ),
    Floats: Codec(
        "floats",
        builtin.ArrayAttr,
        lambda values: builtin.ArrayAttr(map(_encode_float, values)),
        lambda attribute: tuple(item.value.data for item in attribute),
        _text(lambda values: f"[{', '.join(map(format_float, values))}]"),
        _list(parse_number),
    ),
    Array: Codec(
        "array",
        ArrayAttribute,
        lambda array: ArrayAttribute(FrozenArray(array)),
        lambda attribute: attribute.data.array,
        lambda printer, array: print_array(printer, FrozenArray(array)),
        lambda parser: parse_array(parser)[0].array,
    ),
}


@dataclass(frozen=True)
class Field:
    """A descriptor for one constructor argument of an op."""

    name: str
    default: Any

    def __set__(self, op: Operation, value: object) -> None:
        raise AttributeError(f"fields are read-only; use op.with_({self.name}=...)")


@dataclass(frozen=True)
class OperandField(Field):
    """Optional operands come last, and so does a variadic one."""

    index: int
    variadic: bool

    def __get__(self, op: Operation, owner: type) -> Any:
        operands = op._operands
        if self.variadic:
            return tuple(operands)[self.index :]
        return value_at(operands, self.index) if self.index < len(operands) else None

    def values(self, given: Any) -> Sequence[Value]:
        """The operands that a constructor's argument stands for."""
        if given is None and self.default is REQUIRED:
            raise VerifyException(f"needs the operand '{self.name}'")
        return given if self.variadic else () if given is None else (given,)


@dataclass(frozen=True)
class ResultField(Field):
    part: str

    def __get__(self, op: Operation, owner: type) -> Any:
        if op.results:
            return getattr(type_of(value_at(op.results, 0)), self.part)
        return vars(op)[self.name]  # the constructor is still inferring the result


@dataclass(frozen=True)
class PropertyField(Field):
    """A property that has its default value is not stored."""

    codec: Codec
    choices: tuple[str, ...]

    def __get__(self, op: Operation, owner: type) -> Any:
        attribute = op.properties.get(self.name)
        if attribute is None:
            return self.default
        cached = vars(op).get(self.name)
        if cached is None or cached[0] is not attribute:
            cached = vars(op)[self.name] = (attribute, self.codec.decode(attribute))
        return cached[1]

    def check_choice(self, value: Any) -> None:
        if self.choices and value not in self.choices:
            raise VerifyException(f"unknown {self.name} '{value}'; {suggest(value, self.choices)}")

    def is_default(self, value: Any) -> bool:
        if value is None or self.default is None or self.default is REQUIRED:
            return value is self.default
        return bool((tuple(value) if isinstance(value, list) else value) == self.default)


def make_field(name: str, annotation: Any, default: Any, operands_before: int) -> Field:
    if annotation in (Value, Value | None, Values):
        return OperandField(name, default, operands_before, annotation == Values)
    if get_origin(annotation) is Annotated:
        return ResultField(name, default, get_args(annotation)[1])
    if get_origin(annotation) is Literal:
        return PropertyField(name, default, _CODECS[str], get_args(annotation))
    for kind, codec in _CODECS.items():
        if annotation in (kind, kind | None):
            return PropertyField(name, default, codec, ())
    raise TypeError(f"field '{name}': an op cannot hold a {annotation}")
