"""Collects the commands and constants of one program."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any, NamedTuple

from xdsl.ir import Operation

from npu_mlir.codegen.views import View, coalesce, coalesce_rows
from npu_mlir.dialects import npu
from npu_mlir.dialects.npu import placement
from npu_mlir.ir.arrays import FrozenArray
from npu_mlir.ir.locations import error_at, layer_name
from npu_mlir.ir.types import Shape, Type, Value, type_of
from npu_mlir.numerics.quantization import Array
from npu_mlir.runtime import parameters
from npu_mlir.runtime.commands import MAX_LOOP_DEPTH, Address, Call, Command, Memories, Repeat


class Turn(NamedTuple):
    """The `rows` that a call computes within a chain, moved by the loops' `steps`."""

    rows: range
    steps: tuple[int, ...]
    limit: int


class CommandWriter:
    """`op` is the op whose commands are being written, and `places` says where tensors lie."""

    def __init__(self, op: Operation) -> None:
        self.op = op
        self.places: dict[Value, Address] = {}
        self.layouts: dict[
            Value, tuple[Shape, int]
        ] = {}  # strides and ring, unless dense and whole
        self.turn: Turn | None = None
        self.commands: list[Command] = []
        self.depth = 0
        self.memories, self.alignment = Memories(), 1  # of an NPU's on-chip buffers
        self._constants: dict[FrozenArray, int] = {}

    @property
    def constants(self) -> list[Array]:
        return [frozen.array for frozen in self._constants]

    def constant(self, array: Array) -> Address:
        """Equal arrays are stored once."""
        index = self._constants.setdefault(FrozenArray(array), len(self._constants))
        return Address(0, array.nbytes, index)

    def address(self, value: Value) -> Address:
        source = placement.viewed(value)
        if isinstance(source.owner, npu.Constant):
            return self.constant(source.owner.value)
        return self.places[source]

    def view(self, value: Value) -> View:
        if value in self.layouts:
            return View(self.address(value), type_of(value), *self.layouts[value])
        return View.dense(self.address(value), type_of(value))

    @contextmanager
    def repeat(self, count: int) -> Iterator[None]:
        if self.depth == MAX_LOOP_DEPTH:
            raise error_at(
                self.op, f"needs more than {MAX_LOOP_DEPTH} nested loops; merge some axes"
            )
        outside, self.commands = self.commands, []
        self.depth += 1
        yield
        self.depth -= 1
        outside.append(Repeat(count, self.commands))
        self.commands = outside

    def call(
        self,
        kernel: str,
        describe: Callable[..., Any],
        views: Sequence[View],
        others: Sequence[View | Address | None] = (),
    ) -> None:
        """Run a kernel on `views`, the output last, and then on its `others`.

        Axes before the last three become loops. `describe` gets a `parameters.Tensor` for each
        view, those among the others at the end, and gives the kernel's parameters.
        """
        if not views[-1].type.size:
            return
        operands = [*views, *others]
        with ExitStack() as loops:
            for count in views[-1].shape[:-3]:
                depth = self.depth if count > 1 else None
                operands = [v.row(depth) if isinstance(v, View) else v for v in operands]
                if count > 1:
                    loops.enter_context(self.repeat(count))
            tensors = [operand.tensor for operand in operands if isinstance(operand, View)]
            addresses = [v.address if isinstance(v, View) else v for v in operands]
            output, written = addresses.pop(len(views) - 1), tensors[len(views) - 1]
            assert output is not None
            scratch, turn = placement.read(self.op, placement.SCRATCH), self.turn
            self.commands.append(
                Call(
                    kernel,
                    describe(*tensors),
                    output,
                    tuple(addresses),
                    turn.rows if turn else range(written.height),
                    range(written.channels),
                    row_steps=turn.steps if turn else (),
                    row_limit=turn.limit if turn else 0,
                    scratch=Address(scratch[0], scratch[1]) if scratch else None,
                    layer=layer_name(self.op),
                    op=self.op,
                )
            )

    def elementwise(
        self,
        kernel: str,
        describe: Callable[..., Any],
        views: Sequence[View],
        others: Sequence[Address] = (),
    ) -> None:
        """As `call`, with the inputs broadcast to the output."""
        if views[-1].type.size:
            alike = [view.broadcast(views[-1].shape) for view in views]
            self.call(kernel, describe, (coalesce_rows if self.turn else coalesce)(alike), others)

    def copy(self, source: View, destination: View) -> None:
        if not source.broadcast(destination.shape).is_same_memory(destination):
            self.elementwise("copy", parameters.Map, [source, destination])

    def fill(self, scalar: Array, destination: View) -> None:
        self.copy(View.dense(self.constant(scalar), Type((), scalar.dtype)), destination)
