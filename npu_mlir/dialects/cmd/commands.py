"""The ops that an engine executes: calls, copies, signals and waits."""

from collections.abc import Sequence
from typing import Any, ClassVar, Self

from xdsl.ir import Data
from xdsl.irdl import irdl_attr_definition
from xdsl.parser import AttrParser, Parser
from xdsl.printer import Printer

from npu_mlir.diagnostics import CompileError
from npu_mlir.dialects.cmd import calls, kernels, tensors
from npu_mlir.dialects.cmd.calls import DMA_ENGINES, ENGINES, HOST, Access, Affine, Engine
from npu_mlir.dialects.cmd.structure import CmdOp, Layer, buffer_of
from npu_mlir.dialects.cmd.syntax import CallParser, parse_engine, spell_call, spell_engine
from npu_mlir.ir.locations import layer_name, parts
from npu_mlir.ir.op import require
from npu_mlir.ir.syntax import parse_operand
from npu_mlir.ir.types import Value, type_of
from npu_mlir.runtime import parameters as p

MOST_INPUTS = 8


@irdl_attr_definition
class CallAttribute(Data[calls.Call]):
    """A call whose buffers and layer are the numbers of its op's operands."""

    name = "cmd.call"

    @classmethod
    def parse_parameter(cls, parser: AttrParser) -> calls.Call:
        with parser.in_angle_brackets():
            return CallParser(parser, parser.parse_integer, _no_size).call(
                parser.parse_identifier()
            )

    def print_parameter(self, printer: Printer) -> None:
        text = "".join(map(str, spell_call(self.data, _no_size)))
        printer.print_string(f"<{self.data.kernel}{text}>")


@irdl_attr_definition
class EnginesAttribute(Data[tuple[Engine, Engine]]):
    name = "cmd.engines"

    @classmethod
    def parse_parameter(cls, parser: AttrParser) -> tuple[Engine, Engine]:
        with parser.in_angle_brackets():
            first = parse_engine(parser)
            parser.parse_punctuation(",")
            return first, parse_engine(parser)

    def print_parameter(self, printer: Printer) -> None:
        printer.print_string(f"<{', '.join(map(spell_engine, self.data))}>")


class _Step(CmdOp):
    def _require_only(self, key: str, kind: type) -> None:
        fits = self.properties.keys() == {key} and isinstance(self.properties[key], kind)
        require(fits and not self.results and not self.regions, f"has only the property '{key}'")
        for name in self.attributes:
            require("." in name, f"unknown field '{name}'")

    def _require_engines(self, *engines: Engine) -> None:
        for engine in engines:
            require(engine.kind in ENGINES, f"unknown engine '{engine.kind}'")
            require(engine == HOST or engine.kind != HOST.kind, "the host has no cores")

    def _require_loops(self, *numbers: Affine) -> None:
        if depth := max(len(number.steps) for number in numbers):
            require(depth <= len(self.loops), "moves with a loop that is not around it")

    def _parse_attributes(self, parser: Parser) -> Self:
        if attributes := parser.parse_optional_attr_dict_with_keyword():
            self.attributes.update(attributes.data)
        return self


class Command(_Step):
    """Holds a `call`, which is plain data and may be assigned anew."""

    @classmethod
    def of(cls, call: calls.Call) -> Self:
        op = cls.create()
        op.call = call
        return op

    @property
    def call(self) -> calls.Call:
        attribute, operands = self.properties["call"], self._operands
        known = vars(self).get("_call")
        if known is None or known[0] is not attribute or known[1] is not operands:
            assert isinstance(attribute, CallAttribute)
            known = attribute, operands, _renamed(attribute.data, list(operands).__getitem__)
            vars(self)["_call"] = known
        return known[2]

    @call.setter
    def call(self, call: calls.Call) -> None:
        numbers: dict[Value, int] = {}
        attribute = CallAttribute(_renamed(call, lambda v: numbers.setdefault(v, len(numbers))))
        self.operands, self.properties["call"] = list(numbers), attribute
        vars(self)["_call"] = attribute, self._operands, call

    @property
    def layer(self) -> Layer | None:
        value = self.call.layer
        return value.owner if value is not None and isinstance(value.owner, Layer) else None

    def error(self, problem: str) -> CompileError:
        """It speaks of the layer, which users know, unless the command stood in a file."""
        subject: Any = self.layer or self
        location = self.location if parts(self.location) else subject.location
        title = self.layer.op if self.layer else self.name
        return CompileError(f"{title}: {problem}", layer=layer_name(subject), location=location)

    def verify_(self) -> None:
        self._require_only("call", CallAttribute)
        numbered: Any = self.properties["call"]
        used = {at.buffer for at in numbered.data.accesses()} | {numbered.data.layer}
        require(
            used - {None} == set(range(len(self.operands))), "its call does not fit its operands"
        )
        call = self.call
        require(call.layer is None or self.layer, "is of a value that no cmd.layer gives")
        for access in call.accesses():
            buffer_of(access.buffer)
            is_sized = min(*tensors.shape(access.tensor), access.tensor.ring) >= 0
            require(is_sized and max(map(abs, access.tensor)) < 1 << 31, "a tensor is out of range")
        for access in filter(None, (call.output, call.scratch)):
            require(buffer_of(access.buffer).memory != "weights", "writes to a constant")
        self._require_engines(call.engine)
        self._require_loops(*call.affines())
        self._require_kernel(call)

    def _require_kernel(self, call: calls.Call) -> None:
        struct, output = kernels.struct_of(call.kernel), call.output.tensor
        require(
            type(call.parameters) is struct, f"'{call.kernel}' is no kernel for these parameters"
        )
        require(len(call.inputs) <= MOST_INPUTS, f"takes at most {MOST_INPUTS} inputs")
        tensors_at = kernels.tensor_fields(struct).items()
        required = (at for at, name in tensors_at if name not in kernels.OPTIONAL)
        needed = [at for at in required if 0 <= at < kernels.RESIDUAL]
        given = [at for at in needed if any(call.inputs[at : at + 1])]
        require(given == needed, f"{call.kernel} needs its first {len(needed)} inputs")
        require(min(tensors.shape(output)) > 0, "its output is empty")
        channels = call.channels or range(1)
        require(0 <= channels.start < channels.stop <= output.channels, "has no such channels")
        is_copy = call.kernel == "copy"
        require(is_copy or call.engine.kind not in DMA_ENGINES, f"{call.engine.kind} only copies")
        require(call.variant or not call.packed, "is packed for no variant")
        require(call.scratch or not kernels.keeps_totals(call), "needs scratch for its totals")
        if call.kernel == kernels.CUSTOM:
            self._require_custom(call)
        if isinstance(q := getattr(call.parameters, "product", call.parameters), p.Product):
            require(0 < q.groups <= output.channels, f"cannot have {q.groups} groups")
        for axis in getattr(q, "window", ()):
            require(min(axis[:3]) > 0, "a window's size, stride and dilation are positive")
        for operand in kernels.operands(call) if kernels.reads(call) == "elements" else ():
            alike = tensors.shape(operand.access.tensor) == tensors.shape(output)
            require(alike or operand.axes != kernels.ALIKE, "its operands differ in shape")

    def _require_custom(self, call: calls.Call) -> None:
        op = self.layer.custom if self.layer else None
        require(op is not None, "must be of a layer that holds a custom op")
        assert op is not None
        accesses, types = (*call.inputs, call.output), [*map(type_of, op.operands), op.type]
        fits = [at and at.tensor.type for at in accesses] == [p.TYPES.index(t.dtype) for t in types]
        if not op.elementwise:
            spans = [at and tensors.extent(at.tensor) for at in accesses]
            fits &= spans == [(0, type.nbytes) for type in types]
            require(not call.rows and not call.channels, f"{op.name} computes only whole tensors")
        require(fits, f"its operands are not those of {op.name}")
        flag = int(op.elementwise)
        require(call.parameters.elementwise == flag, f"{op.name} needs elementwise = {flag}")

    def print(self, printer: Printer) -> None:
        for piece in spell_call(self.call, _size_of):
            if isinstance(piece, str):
                printer.print_string(piece, indent=0)
            else:
                printer.print_ssa_value(piece)
        printer.print_op_attributes(self.attributes, print_keyword=True)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        kernel = parser.parse_str_literal() if issubclass(cls, Call) else "copy"
        call = CallParser(parser, lambda: parse_operand(parser), _size_of).call(kernel)
        return cls.of(call)._parse_attributes(parser)


class Call(Command):
    """`cmd.call "kernel" inputs to output on engine of %layer {parameters}` runs a kernel."""

    name = "cmd.call"

    def print(self, printer: Printer) -> None:
        printer.print_string(f' "{self.call.kernel}"')
        super().print(printer)


class Copy(Command):
    """`cmd.copy source to destination on engine`. On `load` or `store` it is a DMA transfer."""

    name = "cmd.copy"

    def verify_(self) -> None:
        super().verify_()
        source, call = self.call.inputs[0], self.call
        require(call.kernel == "copy" and source and len(call.inputs) == 1, "takes one source")
        sizes = {tensors.itemsize(at.tensor) for at in call.accesses()}
        require(len(sizes) == 1, "its operands differ in the size of an element")


class Pull(Copy):
    """`cmd.pull source to destination rows [n : 1]` asks the caller for a streamed input's row."""

    name = "cmd.pull"

    @property
    def source(self) -> Access:
        return next(self.call.accesses())

    @property
    def row_bytes(self) -> int:
        return self.source.tensor.channels * tensors.itemsize(self.source.tensor)

    @property
    def skipped(self) -> int:
        """The input's rows before those that the call counts."""
        return self.source.offset.start // self.row_bytes

    def row_at(self, indices: Sequence[int]) -> int | None:
        """Of the input, at these steps of the loops, unless the call is left out."""
        rows = kernels.box_of(self.call, indices)[kernels.ROWS]
        return self.skipped + rows[0] if rows else None

    def verify_(self) -> None:
        super().verify_()
        call, source = self.call, self.source
        memories = [buffer_of(at.buffer).memory for at in call.accesses()]
        require(memories == ["stream", "main"], "goes from a stream to main memory")
        is_one_row = call.rows and call.rows.length == 1 and not call.channels
        require(is_one_row and call.engine == HOST, "takes one whole row, on the host")
        for at in call.accesses():
            is_dense = at.tensor.width == at.tensor.channel_stride == 1
            require(is_dense and at.tensor.row_stride == at.tensor.channels, "takes dense rows")
        starts_a_row = not source.offset.steps and source.offset.start % self.row_bytes == 0
        require(
            starts_a_row and not source.tensor.ring, "its source starts at a row, and is no ring"
        )


class Alias(Command):
    """`cmd.alias source to destination` is a copy that costs nothing: both are the same bytes."""

    name = "cmd.alias"

    def verify_(self) -> None:
        super().verify_()
        call = self.call
        require(call.kernel == "copy" and len(call.inputs) == 1, "takes one source")
        require(call.engine == HOST, "runs on no engine")


class Synchronization(_Step):
    """Stands in the queue of `engine`."""

    joint: ClassVar[str]

    @classmethod
    def of(cls, engine: Engine, other: Engine) -> Self:
        return cls.create(properties={"engines": EnginesAttribute((engine, other))})

    @property
    def engines(self) -> tuple[Engine, Engine]:
        """Its own, and the other one."""
        attribute = self.properties["engines"]
        assert isinstance(attribute, EnginesAttribute)
        return attribute.data

    def verify_(self) -> None:
        self._require_only("engines", EnginesAttribute)
        own, other = self.engines
        require(own != other and not self.operands, "takes two engines, and no operand")
        self._require_engines(own, other)
        self._require_loops(own.core, other.core)

    def print(self, printer: Printer) -> None:
        own, other = map(spell_engine, self.engines)
        printer.print_string(f" {own} {self.joint} {other}", indent=0)
        printer.print_op_attributes(self.attributes, print_keyword=True)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        own = parse_engine(parser)
        parser.parse_keyword(cls.joint)
        return cls.of(own, parse_engine(parser))._parse_attributes(parser)


class Signal(Synchronization):
    """`cmd.signal a to b` ends one wait of b for a, once a has done all its earlier commands."""

    name = "cmd.signal"
    joint = "to"


class Wait(Synchronization):
    """`cmd.wait b for a` holds b until a signal from a. The nth wait takes the nth signal."""

    name = "cmd.wait"
    joint = "for"


def _renamed(call: calls.Call, name_of: Any) -> calls.Call:
    inputs = tuple([at and Access(name_of(at[0]), *at[1:]) for at in call.inputs])
    output, scratch = (at and Access(name_of(at[0]), *at[1:]) for at in (call.output, call.scratch))
    layer = None if call.layer is None else name_of(call.layer)
    return call._replace(inputs=inputs, output=output, scratch=scratch, layer=layer)  # type: ignore[arg-type]


def _size_of(buffer: Value) -> int:
    return buffer_of(buffer).size


def _no_size(number: int) -> None:
    return None
