"""The attributes named `npu.*`, in which passes record their decisions, and their verifier."""

import sys
from collections.abc import Mapping
from typing import NamedTuple

from xdsl.dialects import func
from xdsl.dialects.builtin import DenseArrayBase, IntegerAttr, IntegerType, StringAttr
from xdsl.ir import Attribute, Operation
from xdsl.utils.exceptions import VerifyException

from npu_mlir.diagnostics import suggest
from npu_mlir.ir.function import NAME, NEXT
from npu_mlir.ir.types import Shape, shape_of

ANY = range(sys.maxsize)


class Numbers(NamedTuple):
    """An integer array of one of these lengths, whose members are each at least their `least`."""

    meaning: str
    lengths: range | tuple[int, ...] = ANY
    least: tuple[int, ...] = (0,)  # the last one serves for all further members

    def admits(self, attribute: Attribute) -> bool:
        if not isinstance(attribute, DenseArrayBase):
            return False
        numbers, last = attribute.get_values(), len(self.least) - 1
        is_integer = isinstance(attribute.elt_type, IntegerType)
        in_range = all(n >= self.least[min(index, last)] for index, n in enumerate(numbers))
        return is_integer and len(numbers) in self.lengths and in_range

    def __str__(self) -> str:
        return f"{self.meaning}, as array<i64: ...>"


class Text(NamedTuple):
    choices: tuple[str, ...] = ()

    def admits(self, attribute: Attribute) -> bool:
        if not isinstance(attribute, StringAttr):
            return False
        return not self.choices or attribute.data in self.choices

    def __str__(self) -> str:
        return " or ".join(f'"{choice}"' for choice in self.choices) or "a string"


class Index:
    def admits(self, attribute: Attribute) -> bool:
        return isinstance(attribute, IntegerAttr)

    def __str__(self) -> str:
        return "the index of a result"


Kinds = dict[str, Numbers | Text | Index]

ON_ARGUMENT: Kinds = {NAME: Text(), NEXT: Index()}
ON_RESULT: Kinds = {NAME: Text()}
ON_FUNCTION: Kinds = {
    "npu.arena": Numbers("a size and its lower bound", (2,)),
    "npu.offsets": Numbers("an offset for each argument"),
    "npu.on_chip": Numbers("shared bytes, local bytes and cores", (3,)),
    "npu.target": Text(),
}
ON_OP: Kinds = {
    "npu.buffering": Text(("single", "double")),
    "npu.cores": Numbers("two positive counts", (2,), (1,)),
    "npu.engine": Text(("matrix", "vector", "host")),
    "npu.fallback": Text(),
    "npu.group": Numbers("one number", (1,)),
    "npu.kept": Numbers("one offset", (1,)),
    "npu.mask": Numbers("the index of an operand and two depths", (3,)),
    "npu.mode": Text(("small-channel",)),
    "npu.offsets": Numbers("an offset for each result"),
    "npu.outer": Text(("channels", "pixels")),
    "npu.precision": Text(("int8", "int16", "fp32")),
    "npu.prefetch": Text(("weights",)),
    "npu.rolling": Numbers(
        "a chain, a positive period, a lead, a ring and perhaps a positive band",
        (4, 5),
        (0, 1, -sys.maxsize, 0, 1),
    ),
    "npu.scratch": Numbers("an offset and a size", (2,)),
    "npu.shares": Numbers("indices of its operands"),
    "npu.strides": Numbers("a stride for each axis, such that no two elements meet"),
    "npu.tile": Numbers("positive rows, columns and channels", (3,), (1,)),
    "npu.weights": Text(("int8", "sparse", "int4-blocks", "int4")),
}


def verify_marks(op: Operation) -> None:
    """Marks of a user's own take another prefix."""
    _verify(op, op.attributes, ON_FUNCTION if isinstance(op, func.FuncOp) else ON_OP)
    if isinstance(op, func.FuncOp):
        for ends, known in ((op.arg_attrs, ON_ARGUMENT), (op.res_attrs, ON_RESULT)):
            for marks in ends or ():
                _verify(op, marks.data, known)


def _verify(op: Operation, marks: Mapping[str, Attribute], known: Kinds) -> None:
    for name, attribute in marks.items():
        if not name.startswith("npu."):
            continue
        if name not in known:
            raise VerifyException(f"unknown mark '{name}'; {suggest(name, known)}")
        if not (known[name].admits(attribute) and _fits(op, name, attribute)):
            raise VerifyException(f"{name} takes {known[name]}")


def _fits(op: Operation, name: str, attribute: Attribute) -> bool:
    """The rules that depend on the op."""
    numbers = attribute.get_values() if isinstance(attribute, DenseArrayBase) else ()
    if name == "npu.shares":
        return all(index < len(op.operands) for index in numbers)
    if name == "npu.mask":
        return numbers[0] < len(op.operands)
    if name == "npu.strides":
        return len(op.results) == 1 and _keeps_apart(shape_of(op.results[0]), [*map(int, numbers)])
    return True


def _keeps_apart(shape: Shape, strides: list[int]) -> bool:
    """Whether each axis steps over all those of shorter strides."""
    if len(shape) != len(strides):
        return False
    extent = 1
    for stride, length in sorted(zip(strides, shape, strict=True)):
        if length > 1 and stride < extent and 0 not in shape:
            return False
        extent += (length - 1) * stride
    return True
