"""What a machine with instructions of its own gives the compiler. See docs/backends.md."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, NamedTuple, Protocol

from npu_mlir.diagnostics import CompileError, suggest
from npu_mlir.dialects import cmd
from npu_mlir.ir.function import Function
from npu_mlir.ir.interpreter import Observer
from npu_mlir.ir.passes import Pass
from npu_mlir.ir.types import Value
from npu_mlir.numerics.quantization import Array
from npu_mlir.plugins import plugins
from npu_mlir.program.costs import Traffic
from npu_mlir.targets import Target, target_of

Levels = Mapping[str, Sequence[Pass]]
"""The passes that lead to each level from the one before."""


class Engine(Protocol):
    def run(
        self, feed: Mapping[str, Array], observe: Observer | None = None
    ) -> dict[str, Array]: ...

    def reset(self) -> None: ...


class Activity(NamedTuple):
    """One instruction in time, in cycles. Its engine is load, store, matrix, vector or host.

    `padding` is the part of its time that multiplies nothing, and `buffers` are those it touches.
    """

    name: str
    layer: cmd.Layer | None
    engine: str
    start: float
    end: float
    traffic: Traffic = Traffic()
    padding: float = 0.0
    buffers: Sequence[Value] = ()


class Backend(ABC):
    """A target chooses it by `name`, which is also that of its dialect.

    Its ops derive from `cmd.CmdOp`, and keep the buffers, constants, layers and ends of cmd.
    """

    name: ClassVar[str]
    formats: ClassVar[Sequence[str]]
    """The emitters that write its instructions."""

    def levels(self, usual: Levels, options: Any) -> Levels:
        """The passes of a compile with these `Options`. `usual` ends in those of `lowering`."""
        return usual

    @abstractmethod
    def lowering(self) -> Sequence[Pass]:
        """From whole calls to finished instructions. Each leaves alone what has passed it."""

    @abstractmethod
    def is_finished(self, function: Function) -> bool:
        """Whether `lowering` has nothing left to do."""

    @abstractmethod
    def check(self, function: Function) -> None:
        """Raise a CompileError if finished instructions could give a wrong result."""

    @abstractmethod
    def engine(self, function: Function) -> Engine:
        """What evaluates its ops, finished or not."""

    @abstractmethod
    def timeline(self, function: Function) -> Sequence[Activity]:
        """The estimate of one run."""

    @abstractmethod
    def command_bytes(self, function: Function) -> int:
        """The size of the encoded instructions."""

    def has_ops_in(self, function: Function) -> bool:
        return any(op.dialect_name() == self.name for op in function.walk())


def backend_for(target: Target) -> Backend | None:
    if not target.backend:
        return None
    known: dict[str, Backend] = {own.name: own for plugin in plugins() for own in plugin.backends}
    if target.backend not in known:
        raise CompileError(
            f"target '{target.name}' needs the back end '{target.backend}'; load its plugin, or "
            f"{suggest(target.backend, known)}"
        )
    return known[target.backend]


def backend_of(function: Function) -> Backend | None:
    return backend_for(target_of(function))
