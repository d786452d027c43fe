"""Buffers, layers, loops and launches: what commands refer to, and what holds them."""

from collections.abc import Iterable, Sequence
from dataclasses import field
from functools import lru_cache
from typing import Any, Literal, NamedTuple, Self

from xdsl.dialects import func
from xdsl.dialects.builtin import MemRefType, NoneAttr, StringAttr, i8
from xdsl.ir import (
    Attribute,
    Block,
    Operation,
    OpTraits,
    ParametrizedAttribute,
    Region,
    SSAValue,
    TypeAttribute,
)
from xdsl.irdl import irdl_attr_definition
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.traits import NoTerminator
from xdsl.utils.exceptions import VerifyException

from npu_mlir.diagnostics import suggest
from npu_mlir.dialects.cmd.calls import MAX_LOOP_DEPTH, MEMORIES
from npu_mlir.dialects.cmd.syntax import INDICES
from npu_mlir.dialects.custom import CustomOp
from npu_mlir.ir.arrays import ArrayAttribute
from npu_mlir.ir.fields import Ints, PropertyField
from npu_mlir.ir.op import Op, require
from npu_mlir.ir.syntax import parse_parts, print_parts
from npu_mlir.ir.types import Type, Value, type_of
from npu_mlir.numerics.quantization import Array


class Buffer(NamedTuple):
    """The plain view of `memref<size x i8, "memory">`, or with several places of `places x size`.

    Each core has a local buffer of its own: a command touches that of the core that it runs on.
    """

    memory: str
    size: int
    places: int = 1

    @property
    def nbytes(self) -> int:
        return self.size * self.places


@lru_cache(4096)
def buffer_type(buffer: Buffer) -> Attribute:
    shape = [buffer.places, buffer.size][buffer.places == 1 :]
    return MemRefType(i8, shape, NoneAttr(), StringAttr(buffer.memory))


def buffer_of(value: Value) -> Buffer:
    if (known := vars(type := value.type).get("_buffer")) is not None:
        return known  # type: ignore[no-any-return]
    if not isinstance(type, MemRefType) or not isinstance(type.memory_space, StringAttr):
        raise VerifyException(f'expected a buffer such as memref<64xi8, "main">, not {type}')
    memory, shape = type.memory_space.data, type.get_shape()
    require(memory in MEMORIES, f"unknown memory '{memory}'; {suggest(memory, MEMORIES)}")
    fits = 0 < len(shape) < 3 and shape[-1] >= 0 and min(shape[:-1], default=1) > 0
    buffer = Buffer(memory, *shape[::-1]) if fits else None
    if buffer is None or buffer_type(buffer) != type:
        raise VerifyException(f"{type} is no buffer; give its places, if several, and its bytes")
    vars(type)["_buffer"] = buffer
    return buffer


def memory_of(buffer: Any) -> str:
    """For a value, or for what stands in for one during a search."""
    return (buffer_of(buffer) if isinstance(buffer, SSAValue) else buffer).memory


@irdl_attr_definition
class LayerType(ParametrizedAttribute, TypeAttribute):
    name = "cmd.layer"


class CmdOp(Op):
    """These ops act on memory, so no pass may merge them or drop them as unused."""

    traits = OpTraits(lambda: (NoTerminator(),))

    @classmethod
    def make(cls, *operands: Value, result: Attribute | None = None, **fields: Any) -> Self:
        op = cls.create(operands=operands, result_types=[result] if result else [])
        for name, value in fields.items():
            op.set(name, value)
        return op

    def set(self, name: str, value: Any) -> None:
        """Change a field in place."""
        declared = self.fields[name]
        assert isinstance(declared, PropertyField)
        self.properties.pop(name, None)
        if not declared.is_default(value):
            self.properties[name] = declared.codec.encode(value)

    def infer_results(self) -> Sequence[Type]:
        raise TypeError(f"build {self.name} with a cmd.Builder")

    def verify_(self) -> None:
        self._verify_fields()
        self.check()

    def check(self) -> None:
        """State the op's own rules with `require`."""

    @property
    def loops(self) -> list[int]:
        """The counts of the loops around it, the outermost first."""
        counts, outer = [], self.parent_op()
        while isinstance(outer, Holder):
            counts += [outer.count] if isinstance(outer, For) else []
            outer = outer.parent_op()
        return counts[::-1]

    def _require_top_level(self) -> None:
        require(isinstance(self.parent_op(), func.FuncOp), "must stand directly in the function")


class Declaration(CmdOp):
    """Gives one value, and does nothing."""

    @property
    def result(self) -> Value:
        return self.results[0]

    def check(self) -> None:
        require(len(self.results) == 1, "expected one result")


class Alloc(Declaration):
    """A buffer, at `offset` in its memory. In a loop it is a new one at every step."""

    name = "cmd.alloc"
    offset: int | None = None

    def check(self) -> None:
        super().check()
        require(buffer_of(self.result).memory != "weights", "only cmd.constant lies in weights")
        is_input = isinstance(self, Input)
        require(is_input or memory_of(self.result) != "stream", "only cmd.input can be a stream")
        require((self.offset or 0) >= 0, "an offset cannot be negative")


class Input(Alloc):
    """The buffer in which the caller puts an input, or in which a state stays.

    One in the memory `stream` stays with the caller, and `cmd.pull` asks for its rows.
    """

    name = "cmd.input"
    argument: Value = field(kw_only=True)

    @property
    def is_streamed(self) -> bool:
        return memory_of(self.result) == "stream"

    def check(self) -> None:
        super().check()
        self._require_top_level()
        require(self.argument.owner is self.parent, "takes an argument of the function")
        require(self.argument.has_one_use(), "an argument has one buffer")
        _require_port(self.result, type_of(self.argument), "stream" if self.is_streamed else "main")


class Output(Declaration):
    """What the caller reads from a buffer when the run has ended."""

    name = "cmd.output"
    buffer: Value

    def check(self) -> None:
        super().check()
        self._require_top_level()
        _require_port(self.buffer, type_of(self.result))


def _require_port(value: Value, type: Type, memory: str = "main") -> None:
    fits = buffer_of(value) == Buffer(memory, type.nbytes)
    require(fits, f"{type} needs a buffer of {type.nbytes} bytes in {memory} memory")


class Constant(Declaration):
    """A read-only buffer. Emitted C aligns it to `alignment` bytes, or else as its elements."""

    name = "cmd.constant"
    value: Array
    alignment: int = 0

    @property
    def digest(self) -> str:
        attribute = self.properties["value"]
        assert isinstance(attribute, ArrayAttribute)
        return attribute.data.digest

    def check(self) -> None:
        super().check()
        self._require_top_level()
        fits = buffer_of(self.result) == Buffer("weights", self.value.nbytes)
        require(fits, f'the result is memref<{self.value.nbytes}xi8, "weights">')
        require(self.alignment >= 0 and self.alignment.bit_count() < 2, "aligns to powers of two")


class Layer(Declaration):
    """What reports say of the npu op that some commands came from.

    The region of a custom operator's layer holds that op, which is the kernel "custom".
    """

    name = "cmd.layer"
    op: str
    precision: str = ""
    macs: int = 0
    tile: Ints = ()
    fallback: str = ""
    sparse: bool = False

    @property
    def custom(self) -> CustomOp | None:
        last = self.regions[0].block.last_op if self.regions else None
        return last if isinstance(last, CustomOp) else None

    def check(self) -> None:
        super().check()
        require(isinstance(self.result.type, LayerType), "the result is !cmd.layer")
        blocks = [len(region.blocks) for region in self.regions]
        require(not blocks or (blocks == [1] and self.custom), "its region ends in a custom op")


class Holder(CmdOp):
    """Has a body of commands."""

    @classmethod
    def empty(cls, **fields: Any) -> Self:
        op = cls.make(**fields)
        op.add_region(Region(Block()))
        return op

    @property
    def body(self) -> Block:
        return self.regions[0].block

    def check(self) -> None:
        fits = [len(region.blocks) for region in self.regions] == [1] and not self.body.args
        require(fits and not self.results, "has one body with no arguments, and no result")

    def print(self, printer: Printer) -> None:
        printer.print_string(" with" * bool(self.properties or self.attributes))
        print_parts(printer, self, self.fields)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        if parser.parse_optional_keyword("with"):
            op = cls.create(**parse_parts(parser, cls.fields))
        else:
            op = cls.create(regions=[parser.parse_region()])
        for region in op.regions:
            if not region.blocks:
                region.add_block(Block())
        return op


class For(Holder):
    """`cmd.for i to 7 {...}` runs its body seven times."""

    name = "cmd.for"
    count: int

    def check(self) -> None:
        super().check()
        require(0 < self.count < (1 << 31) - 1, f"cannot run {self.count} times")
        require(len(self.loops) < MAX_LOOP_DEPTH, f"at most {MAX_LOOP_DEPTH} loops can nest")

    def print(self, printer: Printer) -> None:
        printer.print_string(
            f" {INDICES[min(len(self.loops), MAX_LOOP_DEPTH - 1)]} to {self.count}"
        )
        printer.print_op_attributes(self.attributes, print_keyword=True)
        printer.print_string(" ")
        printer.print_region(self.regions[0])

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        depth = vars(parser).get("loop_depth", 0)
        if depth == MAX_LOOP_DEPTH or not parser.parse_optional_keyword(INDICES[depth]):
            parser.raise_error(
                f"loops have the indices {', '.join(INDICES)}, from the outermost in"
            )
        parser.parse_keyword("to")
        op = cls.make(count=parser.parse_integer())
        if attributes := parser.parse_optional_attr_dict_with_keyword():
            op.attributes.update(attributes.data)
        vars(parser)["loop_depth"] = depth + 1
        region = parser.parse_region()
        vars(parser)["loop_depth"] = depth
        op.add_region(region if region.blocks else Region(Block()))
        return op


class Launch(Holder):
    """What the host starts the cores on, and waits for, in one go.

    The fields are the decisions that passes have yet to carry out: `tile`, `cores` and `outer` for
    `tile-loops`, `buffers` for `double-buffer`, and `prefetch` for `hoist-loads`.
    """

    name = "cmd.launch"
    tile: Ints = ()
    cores: Ints = (1, 1)
    outer: Literal["channels", "pixels"] = "channels"
    buffers: int = 1
    prefetch: bool = False

    def check(self) -> None:
        super().check()
        require(len(self.tile) in (0, 3), "a tile has rows, columns and channels")
        require(len(self.cores) == 2, "cores are shared out over pixels, and over channels")
        require(min(*self.tile, *self.cores, self.buffers) > 0, "takes positive numbers")
        outer = self.parent_op()
        while isinstance(outer, For):
            outer = outer.parent_op()
        require(not isinstance(outer, Holder), "cannot stand in a launch or a reset")


class Reset(Holder):
    """The commands that zero the states. They are no part of a run."""

    name = "cmd.reset"

    def check(self) -> None:
        super().check()
        self._require_top_level()


Execution = tuple[Any, tuple[int, ...]]
"""An op, and the indices of the loops around it."""


def unroll(ops: Iterable[Operation], depth: int = 0) -> list[Execution]:
    """What some ops run, in order, at the first step of the `depth` loops around them."""
    found: list[Execution] = []
    bodies: dict[Operation, list[Operation]] = {}

    def visit(ops: Sequence[Operation], indices: tuple[int, ...]) -> None:
        for op in ops:
            if not isinstance(op, Holder):
                found.append((op, indices))
            elif not isinstance(op, Reset):
                body = bodies.get(op) or bodies.setdefault(op, list(op.body.ops))
                for index in range(op.count) if isinstance(op, For) else (None,):
                    visit(body, indices if index is None else (*indices, index))

    visit(list(ops), (0,) * depth)
    return found
