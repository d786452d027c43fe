"""What a converter sees of a node, and the table in which converters are listed."""

from collections import ChainMap
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Protocol, Self, TypeVar, cast

from onnx import FunctionProto, GraphProto

from npu_mlir.diagnostics import CompileError, suggest
from npu_mlir.dialects import tf
from npu_mlir.dialects.quant import real_constant
from npu_mlir.frontends.counts import is_counted, largest
from npu_mlir.ir.types import Value
from npu_mlir.numerics.quantization import Array, Quant

T = TypeVar("T")
Body = GraphProto | FunctionProto


class Surroundings(Protocol):
    """The graph in which a node stands."""

    @property
    def sequences(self) -> dict[Value, list[Value]]:
        """The items of each sequence, which exists only during import, by its stand-in value."""

    def element_code(self, tensor: str) -> int:
        """The type that the file gives a tensor, or 0 if it does not say."""

    def readers(self, tensor: str) -> set[str]:
        """The kinds of the nodes that read a tensor."""

    def note_once(self, message: str) -> None:
        """For what holds of many layers."""

    def inline(self, call: "Call", body: Body, arguments: Sequence[Value | None]) -> list[Value]:
        """Build a branch, a loop body or a function, and give its results."""


@dataclass(frozen=True)
class Call:
    """One node with its operands. `call[i]` is an operand that must be there."""

    b: tf.Builder
    name: str
    kind: str
    opset: int
    operands: Sequence[Value | None]
    attributes: Mapping[str, Any]
    inputs: Sequence[str]
    outputs: Sequence[str]
    surroundings: Surroundings
    captured: Mapping[str, Value]
    """The outer tensors that the node's subgraphs read."""
    grid: Quant | None = None
    """Set when the file has integers where the converter is given the floats they stand for."""
    read: set[int] = field(default_factory=set)
    """The positions of the operands that have been asked for."""

    def __getitem__(self, index: int) -> Value:
        if (value := self.optional(index)) is None:
            raise CompileError(f"input {index} is missing; export the model again")
        return value

    def optional(self, index: int) -> Value | None:
        self.read.add(index)
        return self.operands[index] if index < len(self.operands) else None

    @property
    def values(self) -> list[Value]:
        return [self[index] for index in range(len(self.operands))]

    @property
    def optionals(self) -> list[Value | None]:
        return [self.optional(index) for index in range(len(self.operands))]

    def on(self, *operands: Value | None, **attributes: Any) -> Self:
        """The same node with other operands and more attributes, for another converter."""
        both = ChainMap(attributes, cast("dict[str, Any]", self.attributes))
        return replace(self, operands=operands, attributes=both, read=set())

    def get(self, name: str, default: T) -> T:
        value: T = self.attributes.get(name, default)
        return value

    def need(self, name: str) -> Any:
        if name not in self.attributes:
            raise CompileError(f"the attribute '{name}' is missing; export the model again")
        return self.attributes[name]

    def choice(self, name: str, *choices: str) -> Any:
        """An attribute that is one of some words, by default the first."""
        if (word := self.get(name, choices[0])) not in choices:
            raise CompileError(f"{name} '{word}' is not supported; {suggest(word, choices)}")
        return word

    def known(self, index: int, role: str) -> Array:
        """The values of an operand that must be constant."""
        if (array := real_constant(self[index])) is None:
            raise CompileError(
                f"'{role}' is computed at run time, which is not supported; "
                "make it a constant, or cut the graph here"
            )
        return array

    def numbers(self, name: str, index: int) -> list[Any] | None:
        """A list that older opsets give as an attribute, and newer ones as an operand."""
        if name in self.attributes:
            given = self.attributes[name]
            return given if isinstance(given, list) else [given]
        return None if self.optional(index) is None else [*self.known(index, name).ravel().tolist()]

    def counted(self, index: int) -> Value | None:
        """An operand, if it follows from the lengths of padded results."""
        value = self.optional(index)
        return value if value and is_counted(value) else None

    def extents(self, name: str, index: int) -> list[Any]:
        """Lengths, of which those that follow from padded results are at their largest."""
        most = largest(value) if (value := self.counted(index)) else None
        return self.need_numbers(name, index) if most is None else [*most.ravel().tolist()]

    def need_numbers(self, name: str, index: int) -> list[Any]:
        numbers = self.numbers(name, index)
        return self.need(name) if numbers is None else numbers


Converter = Callable[[Call], Value | Sequence[Value]]
C = TypeVar("C", bound=Converter)


def results_of(converted: Value | Sequence[Value]) -> list[Value]:
    return list(converted) if isinstance(converted, Sequence) else [converted]


@dataclass(frozen=True)
class Operator:
    convert: Converter
    limits: str = ""
    """What is asked of a node, in the words of the table of supported operators."""
    keeps_scale: bool = False
    """Whether it may stand between quantized ops, working on their integers as they are."""


class Table(dict[str, Operator]):
    """Operators by name. Those outside ONNX's own domain bear theirs: com.microsoft.FusedConv."""

    def add(self, *names: str, limits: str = "", keeps_scale: bool = False) -> Callable[[C], C]:
        def register(convert: C) -> C:
            self.update(dict.fromkeys(names, Operator(convert, limits, keeps_scale)))
            return convert

        return register
