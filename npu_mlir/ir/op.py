"""The base of every op. A subclass lists its fields like a dataclass and states two rules.

    class Scale(TensorOp):
        name = "demo.scale"
        input: Value
        factor: float = 1.0

        def infer(self) -> Type:
            return type_of(self.input)

        def evaluate(self, *operands: Array) -> Array:
            return operands[0] * self.factor

That gives it a typed constructor, a verifier, custom syntax, folding and the reference engine.
"""

import dataclasses
import inspect
from abc import ABCMeta, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import field
from typing import TYPE_CHECKING, Any, ClassVar, NoReturn, Self, dataclass_transform, get_origin

import numpy as np
from xdsl.dialects.builtin import LocationAttr
from xdsl.ir import Attribute, Block, Operation, OpResult, OpTraits, Region, SSAValues, Use
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.traits import Pure
from xdsl.utils.exceptions import VerifyException

from npu_mlir.diagnostics import suggest
from npu_mlir.ir.arrays import ArrayAttribute, parse_array, print_array
from npu_mlir.ir.fields import (
    REQUIRED,
    Field,
    OperandField,
    PropertyField,
    ResultElement,
    ResultField,
    make_field,
    value_at,
)
from npu_mlir.ir.locations import error_at
from npu_mlir.ir.syntax import parse_parts, print_parts
from npu_mlir.ir.types import Type, Value, shape_of, type_of
from npu_mlir.numerics.quantization import Array
from npu_mlir.numerics.reach import InputWindow, Reach


def require(condition: object, message: str) -> None:
    """State a rule that an op's operands and fields must meet."""
    if not condition:
        raise VerifyException(message)


class _Nominal(ABCMeta):
    """Passes test classes all the time, and ABCMeta's tests, which know of `register`, are slow."""

    __instancecheck__ = type.__instancecheck__
    __subclasscheck__ = type.__subclasscheck__


@dataclass_transform(eq_default=False, field_specifiers=(field,))
class _Declarative(Operation, metaclass=_Nominal):
    """Makes type checkers derive each op's constructor from its annotations."""

    # By identity, as in xDSL, but without a call into Python.
    __eq__, __hash__ = object.__eq__, object.__hash__


class Op(_Declarative):
    """An op whose results follow from its operands and fields."""

    traits = OpTraits(lambda: (Pure(),))
    fields: ClassVar[dict[str, Field]] = {}
    _keyword_only: ClassVar[frozenset[str]] = frozenset()
    _positional: ClassVar[list[str]] = []

    if TYPE_CHECKING:  # Operation is a dataclass, whose own fields are no arguments of ours
        _operands: SSAValues = field(init=False)
        _operand_uses: tuple[Use, ...] = field(init=False)
        results: SSAValues[OpResult] = field(init=False)
        _successors: tuple[Block, ...] = field(init=False)
        _successor_uses: tuple[Use, ...] = field(init=False)
        properties: dict[str, Attribute] = field(init=False)
        attributes: dict[str, Attribute] = field(init=False)
        location: LocationAttr = field(init=False)
        regions: tuple[Region, ...] = field(init=False)
        parent: Block | None = field(init=False)
        _next_op: Operation | None = field(init=False)
        _prev_op: Operation | None = field(init=False)

    def __init_subclass__(cls) -> None:
        cls.fields = {}
        for base in reversed(cls.__mro__[1:]):
            cls.fields |= vars(base).get("fields", {})
        for name, annotation in inspect.get_annotations(cls, eval_str=True).items():
            if ClassVar not in (annotation, get_origin(annotation)):
                operands = sum(isinstance(f, OperandField) for f in cls.fields.values())
                default = vars(cls).get(name, REQUIRED)
                if isinstance(default, dataclasses.Field):
                    cls._keyword_only |= {name}
                    default = (
                        REQUIRED if default.default is dataclasses.MISSING else default.default
                    )
                cls.fields[name] = make_field(name, annotation, default, operands)
                setattr(cls, name, cls.fields[name])
        cls._positional = [name for name in cls.fields if name not in cls._keyword_only]

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        given = dict(zip(self._positional, args, strict=False)) | kwargs
        if unknown := given.keys() - self.fields.keys():
            raise TypeError(f"{self.name} has no field {unknown.pop()}")
        operands: list[Value] = []
        properties: dict[str, Attribute] = {}
        for name, declared in self.fields.items():
            if (value := given.get(name, declared.default)) is REQUIRED:
                raise TypeError(f"{self.name} needs its field {name}")
            if isinstance(declared, OperandField):
                operands += declared.values(value)
            elif not isinstance(declared, PropertyField):
                vars(self)[name] = tuple(value) if isinstance(value, list) else value
            elif not declared.is_default(value):
                declared.check_choice(value)
                properties[name] = declared.codec.encode(value)
        Operation.__init__(self, operands=operands, properties=properties)
        try:
            types = [type.to_attribute() for type in self.infer_results()]
        except VerifyException:
            self.drop_all_references()
            raise
        self.results = SSAValues([OpResult(type, self, i) for i, type in enumerate(types)])

    @abstractmethod
    def infer_results(self) -> Sequence[Type]:
        """Check the operands and fields with `require`, and give the types of the results."""

    def field_values(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.fields}

    def with_(self, **changes: Any) -> Self:
        """A new op like this one, with some operands or fields changed."""
        return self.__class__(**self.field_values() | changes)

    def with_operands(self, operands: Sequence[Value], **changes: Any) -> Self:
        for name, declared in self.fields.items():
            if isinstance(declared, OperandField):
                rest = tuple(operands[declared.index :])
                changes[name] = rest if declared.variadic else next(iter(rest), None)
        return self.with_(**changes)

    def verify_(self) -> None:
        self._verify_fields()
        needs_result = any(isinstance(f, ResultField) for f in self.fields.values())
        require(self.results or not needs_result, "expected a result")
        inferred, declared = list(self.infer_results()), [type_of(r) for r in self.results]
        if [t.to_attribute() for t in inferred] != [t.to_attribute() for t in declared]:
            right, wrong = (", ".join(map(str, types)) for types in (inferred, declared))
            detail = " with other quantization" if right == wrong else ""
            raise VerifyException(f"the result is {right}, but is declared {wrong}{detail}")

    def _verify_fields(self) -> None:
        operands = [f for f in self.fields.values() if isinstance(f, OperandField)]
        least = sum(f.default is REQUIRED and not f.variadic for f in operands)
        count = len(self.operands)
        fits = count >= least and (count <= len(operands) or any(f.variadic for f in operands))
        require(fits, f"takes the operands ({', '.join(f.name for f in operands)}), got {count}")
        strays = [n for n in self.properties if not isinstance(self.fields.get(n), PropertyField)]
        for name in strays + [name for name in self.attributes if "." not in name]:
            raise VerifyException(f"unknown field '{name}'; {suggest(name, self.fields)}")
        for name, attribute in self.properties.items():
            declared = self.fields[name]
            assert isinstance(declared, PropertyField)
            require(isinstance(attribute, declared.codec.attribute), f"'{name}' has the wrong type")
            declared.check_choice(getattr(self, name))
        for name, declared in self.fields.items():
            if isinstance(declared, PropertyField) and declared.default is REQUIRED:
                require(name in self.properties, f"needs the field '{name}'")

    def emit_error(self, message: str, underlying_error: Exception) -> NoReturn:
        """xDSL would attach the whole module, weights and all, to the error."""
        if isinstance(underlying_error, VerifyException):
            raise error_at(self, str(underlying_error)) from None
        raise underlying_error

    def print(self, printer: Printer) -> None:
        print_parts(printer, self, self.fields)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        return cls.create(**parse_parts(parser, cls.fields))


class TensorOp(Op):
    """An op with one result. Passes ask about the properties below, never for a list of classes."""

    elementwise: ClassVar[bool] = False
    """Each result element depends only on the operands' elements at its (broadcast) position."""
    moves_data: ClassVar[bool] = False
    """Each result element is a copy of an operand's, so the element type does not matter."""
    selects: ClassVar[bool] = False
    """Each result element is the largest or least of some, so rounding may come before or after."""
    updates_in_place: ClassVar[bool] = False
    """The result is the first operand with a few elements changed, and can take its memory."""
    overwrites: ClassVar[tuple[int, ...]] = ()
    """The operands whose memory its kernel can reuse, although the op has no `input_windows`."""
    exact: ClassVar[bool] = False
    """In floats, every engine gives the very same bits."""

    @abstractmethod
    def infer(self) -> Type:
        """Check the operands and fields with `require`, and give the type of the result."""

    @abstractmethod
    def evaluate(self, *operands: Array) -> Array:
        """Compute the result in numpy. Quantized tensors come and go as their stored integers."""

    def infer_results(self) -> Sequence[Type]:
        return [self.infer()]

    def run(self, operands: Sequence[Array]) -> Array:
        with np.errstate(all="ignore"):
            return np.asarray(self.evaluate(*operands), self.type.dtype)

    @property
    def result(self) -> Value:
        return value_at(self.results, 0)

    @property
    def type(self) -> Type:
        return type_of(value_at(self.results, 0))

    @property
    def data_operands(self) -> Sequence[Value]:
        """The operands that carry the signal, unlike weights, indices and conditions."""
        return self.operands

    @property
    def macs(self) -> int:
        """Multiply-accumulates, which only convolutions and matrix products have."""
        return 0

    @property
    def keeps_values(self) -> bool:
        """Whether every result element is one of the data's, or zero, and so fits its scale."""
        return self.moves_data or self.selects

    @property
    def is_identity(self) -> bool:
        """Whether the result is simply the first operand."""
        return False

    @property
    def folds(self) -> bool:
        """Whether a constant should replace this op once all its operands are constant."""
        return True

    def input_windows(self) -> Sequence[InputWindow | None] | None:
        """What a part of the result reads of each operand. None is a table that it takes whole.

        Rings, fused tile loops, split batches, views and in-place results all follow from this.
        The answer is None for an op that works only on whole, dense tensors.
        """
        return [self.alike_window(value) for value in self.operands] if self.elementwise else None

    def alike_window(self, operand: Value) -> InputWindow:
        """That of an operand whose axes are the result's, or else are broadcast."""
        own, shape = shape_of(operand), self.type.shape
        return tuple(
            Reach() if len(own) == len(shape) and own[axis] == length else None
            for axis, length in enumerate(shape)
        )

    def kept_axes(self) -> list[set[int]]:
        """For each operand, the axes along which a position of the result reads just its own."""
        windows, shape = self.input_windows() or [None] * len(self.operands), self.type.shape
        return [
            {a for a, reach in enumerate(window or ()) if reach == Reach() and own[a] == shape[a]}
            for own, window in zip(map(shape_of, self.operands), windows, strict=True)
        ]

    def permuted(self, order: Sequence[int]) -> Mapping[str, Any] | None:
        """The fields to change if axis `a` of the data were found at `order[a]` instead.

        None means that the op depends on the order of the axes.
        """
        return {} if self.elementwise else None


class Constant(TensorOp):
    """A tensor whose values are known."""

    value: Array
    element: ResultElement

    def infer(self) -> Type:
        type = Type(self.value.shape, self.element)
        if type.dtype != self.value.dtype:
            raise VerifyException(f"holds {self.value.dtype}, not {type.dtype}")
        if type.quant and type.is_narrow:
            low, high = type.quant.limits
            for stray in self.value[(self.value < low) | (self.value > high)][:1]:
                raise VerifyException(f"holds {stray}, which does not fit {type.quant.storage}")
        return type

    def evaluate(self, *operands: Array) -> Array:
        return self.value

    @property
    def folds(self) -> bool:
        return False

    def print(self, printer: Printer) -> None:
        printer.print_string(" ")
        attribute = self.properties["value"]  # which may know its digest already
        assert isinstance(attribute, ArrayAttribute)
        print_array(printer, attribute.data, self.type)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        start = parser.pos
        frozen, type = parse_array(parser)
        try:
            return cls(frozen.array, type.element)
        except VerifyException as error:
            parser.raise_error(str(error), start)


def constant_value(value: Value | None) -> Array | None:
    """The stored values behind an SSA value, if they are known."""
    return op.value if value is not None and isinstance(op := value.owner, Constant) else None


def sole_user(value: Value) -> Operation | None:
    """The op that reads a value, if only one does."""
    uses = iter(value.uses)
    first: Use | None = next(uses, None)
    if first is None or any(use.operation is not first.operation for use in uses):
        return None
    return first.operation
