"""Inserts cmd ops."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any, TypeVar

from xdsl.ir import Block, Operation

from npu_mlir.dialects.cmd import calls, commands
from npu_mlir.dialects.cmd.calls import Engine
from npu_mlir.dialects.cmd.structure import Alloc, Buffer, Constant, For, Holder, buffer_type
from npu_mlir.ir.types import Value
from npu_mlir.numerics.quantization import Array

AnyOp = TypeVar("AnyOp", bound=Operation)


class Builder:
    """Inserts before an op, or at the end of a block."""

    def __init__(self, at: Operation | Block) -> None:
        self.at = at

    def insert(self, op: AnyOp) -> AnyOp:
        if isinstance(self.at, Block):
            self.at.add_op(op)
        else:
            assert self.at.parent is not None
            self.at.parent.insert_op_before(op, self.at)
        return op

    def alloc(self, memory: str, size: int, offset: int | None = None, places: int = 1) -> Value:
        """Without an offset, `assign-addresses` finds one."""
        type = buffer_type(Buffer(memory, size, places))
        return self.insert(Alloc.make(result=type, offset=offset)).result

    def constant(self, array: Array, alignment: int = 0) -> Value:
        """It goes before any loop or launch that the builder is in."""
        top = self.at
        while isinstance(outer := top.parent_op(), Holder):
            top = outer
        type = buffer_type(Buffer("weights", array.nbytes))
        op = Constant.make(result=type, value=array, alignment=alignment)
        return Builder(top).insert(op).result

    def call(self, call: calls.Call) -> commands.Command:
        kind = commands.Copy if call.kernel == "copy" else commands.Call
        return self.insert(kind.of(call))

    def signal(self, engine: Engine, to: Engine) -> None:
        self.insert(commands.Signal.of(engine, to))

    def wait(self, engine: Engine, source: Engine) -> None:
        self.insert(commands.Wait.of(engine, source))

    @contextmanager
    def inside(self, kind: type[Holder], **fields: Any) -> Iterator[Holder]:
        """Within it, the builder fills the body of a new loop, launch or reset."""
        op = self.insert(kind.empty(**fields))
        outside, self.at = self.at, op.body
        yield op
        self.at = outside

    def loop(self, count: int) -> AbstractContextManager[Holder]:
        return self.inside(For, count=count)
