"""The cmd dialect: buffers, loops, and the commands that a machine's engines execute.

`cmd.Call` is the op, and `cmd.calls.Call` the plain data that it and a `cmd.Copy` hold.
"""

from collections.abc import Iterator

from xdsl.ir import Dialect, Operation

from npu_mlir.dialects.cmd import calls
from npu_mlir.dialects.cmd.builder import Builder
from npu_mlir.dialects.cmd.calls import HOST, Access, Affine, Engine
from npu_mlir.dialects.cmd.commands import (
    Alias,
    Call,
    CallAttribute,
    Command,
    Copy,
    EnginesAttribute,
    Pull,
    Signal,
    Synchronization,
    Wait,
)
from npu_mlir.dialects.cmd.structure import (
    Alloc,
    Buffer,
    CmdOp,
    Constant,
    For,
    Holder,
    Input,
    Launch,
    Layer,
    LayerType,
    Output,
    Reset,
    buffer_of,
    buffer_type,
    memory_of,
    unroll,
)
from npu_mlir.ir.function import Function
from npu_mlir.ir.types import Value

__all__ = [
    "DIALECT",
    "HOST",
    "Access",
    "Affine",
    "Alias",
    "Alloc",
    "Buffer",
    "Builder",
    "Call",
    "CmdOp",
    "Command",
    "Constant",
    "Copy",
    "Engine",
    "For",
    "Holder",
    "Input",
    "Launch",
    "Layer",
    "LayerType",
    "Output",
    "Pull",
    "Reset",
    "Signal",
    "Synchronization",
    "Wait",
    "buffer_of",
    "buffer_type",
    "calls",
    "commands_in",
    "is_lowered",
    "launches_in",
    "loads_weights",
    "memory_of",
    "pulls_of",
    "unroll",
]

DIALECT = Dialect(
    "cmd",
    [
        Alias,
        Alloc,
        Call,
        Constant,
        Copy,
        For,
        Input,
        Launch,
        Layer,
        Output,
        Pull,
        Reset,
        Signal,
        Wait,
    ],
    [CallAttribute, EnginesAttribute, LayerType],
)


def is_lowered(function: Function) -> bool:
    return any(isinstance(op, CmdOp) for op in function.body.ops)


def commands_in(op: Operation) -> Iterator[Call | Copy]:
    """The calls and copies in an op, or the op itself, in order."""
    if isinstance(op, Call | Copy):
        yield op
    for region in op.regions:
        for inner in region.block.ops:
            yield from commands_in(inner)


def pulls_of(buffer: Value) -> list[Pull]:
    return [op for use in buffer.uses if isinstance(op := use.operation, Pull)]


def launches_in(function: Function) -> list[Launch]:
    def find(op: Operation) -> Iterator[Launch]:
        for inner in op.regions[0].block.ops:
            if isinstance(inner, Launch):
                yield inner
            elif isinstance(inner, For):
                yield from find(inner)

    return list(find(function.op))


def loads_weights(call: calls.Call) -> bool:
    """Whether it is a DMA transfer of a constant, which needs no earlier command."""
    return call.engine.kind == "load" and memory_of(next(call.accesses()).buffer) == "weights"
