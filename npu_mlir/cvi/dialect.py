"""The cvi dialect: an op for each instruction, on the buffers and layers of the cmd dialect."""

from collections.abc import Callable, Iterable
from itertools import groupby
from typing import Any, Literal, Self, TypeVar

from xdsl.ir import Data, Dialect, Operation
from xdsl.irdl import irdl_attr_definition
from xdsl.parser import AttrParser, Parser
from xdsl.printer import Printer

from npu_mlir.cvi.isa.instructions import KINDS, Instruction
from npu_mlir.cvi.isa.races import find_race
from npu_mlir.cvi.isa.rules import require_legal, require_meaningful
from npu_mlir.cvi.isa.views import LANE_BYTES, View
from npu_mlir.cvi.syntax import InstructionParser, spell, spell_operand
from npu_mlir.diagnostics import CompileError
from npu_mlir.dialects import cmd
from npu_mlir.ir.fields import Values
from npu_mlir.ir.function import Function
from npu_mlir.ir.locations import layer_name, parts
from npu_mlir.ir.op import require
from npu_mlir.ir.syntax import parse_operand
from npu_mlir.ir.types import Value
from npu_mlir.targets import Npu, target_of

CHIPS = {8: ("cv181x", 0xA7), 2: ("cv180x", 0xA8)}  # by their lanes: the name, and a command's mark
CAST_SIZES = {"f32": 4, "bf16": 2, "i8": 1}

AnyOp = TypeVar("AnyOp", bound=Operation)


def chip_of(function: Function) -> Npu:
    target = target_of(function)
    if target.backend != "cvi" or target.npu is None:
        raise CompileError(
            f"{target.name} has no cvi instructions; set the target cv181x or cv180x"
        )
    if target.npu.matrix_channels not in CHIPS or not 0 < lane_bytes(target.npu) <= LANE_BYTES:
        raise CompileError(
            f"target '{target.name}': a cvi chip has 8 or 2 lanes as its matrix_channels, and up "
            f"to {LANE_BYTES} of its local_bytes in each"
        )
    return target.npu


def lanes_of(function: Function) -> int:
    return chip_of(function).matrix_channels


def lane_bytes(chip: Npu) -> int:
    return chip.local_bytes // chip.matrix_channels


@irdl_attr_definition
class InstructionAttribute(Data[Instruction]):
    """An instruction whose buffers and layer are the numbers of its op's operands."""

    name = "cvi.instruction"

    @classmethod
    def parse_parameter(cls, parser: AttrParser) -> Instruction:
        def number() -> int | None:
            return parser.parse_integer() if parser.parse_optional_keyword("operand") else None

        with parser.in_angle_brackets():
            return InstructionParser(parser, number, _never).instruction(parser.parse_identifier())

    def print_parameter(self, printer: Printer) -> None:
        pieces = (x if isinstance(x, str) else f"operand {x}" for x in spell(self.data, _never))
        printer.print_string(f"<{self.data.name}{''.join(pieces)}>")


class _WithViews(cmd.CmdOp):
    """Holds an `instruction`, which is plain data and may be assigned anew."""

    @property
    def instruction(self) -> Instruction:
        attribute, operands = self.properties["instruction"], self._operands
        known = vars(self).get("_instruction")
        if known is None or known[0] is not attribute or known[1] is not operands:
            assert isinstance(attribute, InstructionAttribute)
            known = attribute, operands, _renamed(attribute.data, list(operands).__getitem__)
            vars(self)["_instruction"] = known
        return known[2]

    @instruction.setter
    def instruction(self, instruction: Instruction) -> None:
        numbers: dict[Value, int] = {}
        numbered = _renamed(instruction, lambda value: numbers.setdefault(value, len(numbers)))
        self.operands = list(numbers)
        self.properties["instruction"] = InstructionAttribute(numbered)
        vars(self)["_instruction"] = self.properties["instruction"], self._operands, instruction

    def error(self, problem: str) -> CompileError:
        """It speaks of the layer, which users know, unless the op stood in a file."""
        layer = self.instruction.layer
        subject = self if layer is None else layer.owner
        location = self.location if parts(self.location) else subject.location
        return CompileError(f"{self.name}: {problem}", layer=layer_name(subject), location=location)

    def _require_instruction(self) -> Instruction:
        attribute = self.properties.get("instruction")
        require(
            self.properties.keys() == {"instruction"} and not self.results,
            "has only an instruction",
        )
        require(isinstance(attribute, InstructionAttribute), "has only an instruction")
        numbered: Any = attribute
        used = {view.buffer for view in numbered.data.views()} | {numbered.data.layer}
        require(used - {None} == set(range(len(self.operands))), "it does not fit its operands")
        layer = self.instruction.layer
        require(layer is None or isinstance(layer.owner, cmd.Layer), "is of no cmd.layer")
        return self.instruction

    def _print(self, printer: Printer, pieces: Iterable[Any]) -> None:
        for piece in pieces:
            if isinstance(piece, str):
                printer.print_string(piece, indent=0)
            else:
                printer.print_ssa_value(piece)


class Command(_WithViews):
    """`cvi.name inputs to result of %layer {fields}` is one instruction."""

    @staticmethod
    def of(instruction: Instruction) -> "Command":
        op = COMMANDS[instruction.name].create()
        op.instruction = instruction
        return op

    def verify_(self) -> None:
        instruction, outer = self._require_instruction(), self.parent_op()
        require(self.name == f"cvi.{instruction.name}", f"holds a {instruction.name}")
        require(not self.regions, "has no region")
        require_meaningful(instruction)
        if not isinstance(outer, Step):
            require_legal(instruction, lanes_of(_function_of(self)))

    def print(self, printer: Printer) -> None:
        self._print(printer, spell(self.instruction, _is_local))

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        op = cls.create()
        op.instruction = _parser(parser).instruction(cls.name.removeprefix("cvi."))
        return op


class Step(_WithViews, cmd.Holder):
    """`cvi.step view of %layer {...}` holds the instructions that compute a view in main memory.

    They work on whole tensors in any layout, as if local memory had no limits and no lanes.
    """

    name = "cvi.step"

    @classmethod
    def of(cls, result: View, layer: Value | None) -> Self:
        op = cls.empty()
        op.instruction = Instruction("copy", result, layer=layer)
        return op

    @property
    def view(self) -> View:
        return self.instruction.result

    def verify_(self) -> None:
        self._require_instruction()
        self._require_top_level()
        self.check()
        for op in self.body.ops:
            require(isinstance(op, Command | cmd.Alloc), f"cannot hold {op.name}")
        views = (view for op in commands_in(self) for view in op.instruction.views())
        require(
            not any(view.is_local for view in (self.view, *views)), "is not yet in local memory"
        )

    def print(self, printer: Printer) -> None:
        layer = self.instruction.layer
        self._print(printer, [" ", *spell_operand(self.view, _is_local)])
        self._print(printer, [" "] if layer is None else [" of ", layer, " "])
        printer.print_region(self.regions[0])

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        view = _parser(parser).view()
        op = cls.of(view, parse_operand(parser) if parser.parse_optional_keyword("of") else None)
        if (region := parser.parse_region()).blocks:
            op.detach_region(0)
            op.add_region(region)
        return op


class Routine(cmd.Holder):
    """A command stream. Each engine numbers its commands from 1, and runs them in order.

    `wait` names the last command of the other engine that must have ended. No two commands may
    race, unless `may_race` marks a stream that was read from a file.
    """

    name = "cvi.routine"
    may_race: bool = False

    def check(self) -> None:
        super().check()
        self._require_top_level()
        for op in self.body.ops:
            require(isinstance(op, Command | cmd.Alloc), f"cannot hold {op.name}")
        commands = commands_in(self)
        if not self.may_race and (
            race := find_race([op.instruction for op in commands], lanes_of(_function_of(self)))
        ):
            raise commands[race[0]].error(race[1])


class Cast(cmd.CmdOp):
    """The runtime's `quant` routine, on the CPU. `scale` multiplies on the way to or from i8."""

    name = "cvi.cast"
    source: Value
    destination: Value
    layer: Value | None = None
    source_type: Literal["f32", "bf16", "i8"] = "f32"
    destination_type: Literal["f32", "bf16", "i8"] = "f32"
    scale: float = 1.0

    @property
    def buffers(self) -> tuple[Value, Value]:
        return self.source, self.destination

    def check(self) -> None:
        self._require_top_level()
        types = self.source_type, self.destination_type
        require(types.count("f32") == 1, "casts to or from f32")
        buffers = [cmd.buffer_of(value) for value in self.buffers]
        counts = {
            buffer.size / CAST_SIZES[type] for buffer, type in zip(buffers, types, strict=True)
        }
        fits = len(counts) == 1 and counts.pop().is_integer()
        require(fits and {b.memory for b in buffers} == {"main"}, "takes main buffers of one count")


class Cpu(cmd.CmdOp):
    """Any other routine of the runtime, in a vendor's file. It writes its last `outputs`."""

    name = "cvi.cpu"
    layer: Value
    buffers: Values
    function: str
    arguments: str = "{}"
    outputs: int = 1

    def check(self) -> None:
        self._require_top_level()


_MEANINGS = {
    "conv": "A convolution of a by the filter b. c has each channel's bias, multiplier and shift.",
    "depthwise": "A convolution of each channel alone. The filter may be one constant.",
    "max_pool": "The largest in each window of `b_h` by `b_w`.",
    "min_pool": "The least in each window.",
    "avg_pool": "The sum over each window, times the constant b.",
    "matmul": "A matrix product. Only the vendor's files have it.",
    "mac": "Adds a times b to its result.",
    "lookup": "The entry of the table b, which each lane holds, for the low byte of a.",
    "copy": "A strided copy within each lane. In a `cvi.step`, any copy or conversion.",
    "load": "From main to local memory. Any transfer may convert bytes to bf16, or fill.",
    "store": "From local to main memory.",
    "transfer": "From main to main memory.",
    "move": "From local to local memory, across lanes.",
}


def _command_class(name: str) -> type[Command]:
    meaning = _MEANINGS.get(name, f"Elementwise `{name}` of a and b.")
    members = {"name": f"cvi.{name}", "__doc__": meaning}
    return type(name.title().replace("_", ""), (Command,), members)


COMMANDS = {name: _command_class(name) for name in KINDS}
DIALECT = Dialect("cvi", [*COMMANDS.values(), Step, Routine, Cast, Cpu], [InstructionAttribute])


def has_ops(function: Function) -> bool:
    return any(op.dialect_name() == DIALECT.name for op in function.body.ops)


def commands_in(op: Operation) -> list[Command]:
    """Those of a function, a step or a routine, in order."""
    found: list[Command] = []
    for inner in op.regions[0].block.ops:
        if isinstance(inner, Command):
            found.append(inner)
        elif isinstance(inner, Step | Routine):
            found += commands_in(inner)
    return found


def runs_of(function: Function, kind: type[AnyOp]) -> list[list[AnyOp]]:
    """The steps, or the commands that stand in no routine, cut wherever anything else runs."""
    ops = (op for op in function.body.ops if op.dialect_name() == DIALECT.name)
    runs = groupby(ops, lambda op: isinstance(op, kind))
    return [[op for op in run if isinstance(op, kind)] for is_wanted, run in runs if is_wanted]


def _function_of(op: Any) -> Function:
    while isinstance(op, cmd.CmdOp):
        op = op.parent_op()
    return Function(op)


def _renamed(instruction: Instruction, name_of: Callable[[Any], Any]) -> Instruction:
    renamed = instruction.with_views(lambda view: View(name_of(view[0]), *view[1:]))
    return renamed if renamed.layer is None else renamed._replace(layer=name_of(renamed.layer))


def _parser(parser: Parser) -> InstructionParser:
    def reference() -> Value | None:
        start = parser.pos
        if parser.parse_optional_unresolved_operand() is None:
            return None
        parser._resume_from(start)
        return parse_operand(parser)

    return InstructionParser(parser, reference, _is_local)


def _is_local(buffer: Value) -> bool:
    return cmd.buffer_of(buffer).memory == "local"


def _never(buffer: object) -> bool:
    return False
