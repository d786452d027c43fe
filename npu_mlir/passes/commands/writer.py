"""Turns the views that an op's kernel works on into calls, and their leading axes into loops."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import AbstractContextManager, ExitStack
from typing import Any

from xdsl.ir import Operation

from npu_mlir.dialects import npu
from npu_mlir.dialects.cmd import HOST, Access, Engine, tensors
from npu_mlir.dialects.cmd.calls import Call, Rows
from npu_mlir.dialects.npu import placement, schedule
from npu_mlir.ir.types import Type, Value, type_of
from npu_mlir.numerics.quantization import Array
from npu_mlir.passes.commands.views import View, coalesce, coalesce_rows
from npu_mlir.runtime import parameters


class CallWriter(ABC):
    """`views` says where tensors lie. `begin` names the op whose calls come next."""

    def __init__(self) -> None:
        self.views: dict[Value, View] = {}
        self.depth = 0  # of the loops around the calls
        self._common: dict[str, Any] = {}
        self._keeps_rows = False

    @abstractmethod
    def buffer(self, array: Array) -> Any:
        """The buffer that holds a constant."""

    @abstractmethod
    def loop(self, count: int) -> AbstractContextManager[None]: ...

    @abstractmethod
    def emit(self, call: Call) -> None: ...

    def begin(
        self,
        op: Operation,
        keeps_rows: bool = False,
        layer: Value | None = None,
        rows: Rows | None = None,
        scratch: Access | None = None,
    ) -> None:
        """With `keeps_rows`, an image's rows stay the calls' rows, so that others can cut them."""
        kind = schedule.engine_of(op)
        self._keeps_rows = keeps_rows
        self._common = {
            "engine": Engine(kind),
            "layer": layer,
            "rows": rows,
            "scratch": scratch if kind == HOST.kind else None,
            "small_channel": schedule.text(op, schedule.MODE) == schedule.SMALL_CHANNEL,
        }

    def constant(self, array: Array) -> Access:
        return Access(self.buffer(array), tensors.table(array.nbytes))

    def view(self, value: Value) -> View:
        if isinstance((source := placement.viewed(value)).owner, npu.Constant):
            return View.dense(self.buffer(source.owner.value), type_of(value))
        own = self.views[source]
        return own if value is source else View.dense(own.buffer, type_of(value), own.offset)

    def table(self, value: Value) -> Access:
        return self.view(value).table

    def call(
        self,
        kernel: str,
        parameters: Any,
        views: Sequence[View],
        others: Sequence[View | Access | None] = (),
    ) -> None:
        """Run a kernel on `views`, the output last, and then on its `others`.

        Axes before the last three become loops.
        """
        if not views[-1].type.size:
            return
        operands = [*views, *others]
        with ExitStack() as loops:
            for count in views[-1].shape[:-3]:
                depth = self.depth if count > 1 else None
                operands = [v.row(depth) if isinstance(v, View) else v for v in operands]
                if count > 1:
                    loops.enter_context(self.loop(count))
            accesses = [v.access if isinstance(v, View) else v for v in operands]
            output = accesses.pop(len(views) - 1)
            assert output is not None
            while accesses[-1] is None:
                accesses.pop()
            self.emit(Call(kernel, parameters, output, tuple(accesses), **self._common))

    def elementwise(
        self, kernel: str, parameters: Any, views: Sequence[View], others: Sequence[Access] = ()
    ) -> None:
        """As `call`, with the inputs broadcast to the output."""
        if views[-1].type.size:
            alike = [view.broadcast(views[-1].shape) for view in views]
            by_rows = self._keeps_rows and views[-1].type.rank == 4
            self.call(kernel, parameters, (coalesce_rows if by_rows else coalesce)(alike), others)

    def copy(self, source: View, destination: View) -> None:
        self.elementwise("copy", parameters.Map(), [source, destination])

    def fill(self, scalar: Array, destination: View) -> None:
        if destination.type.size:
            self.copy(View.dense(self.buffer(scalar), Type((), scalar.dtype)), destination)
