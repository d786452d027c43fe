"""A whole placed function as a program."""

from collections.abc import Sequence

from xdsl.ir import Block, Operation

from npu_mlir.codegen.calls import write_calls
from npu_mlir.codegen.writer import CommandWriter
from npu_mlir.dialects import npu
from npu_mlir.dialects.npu import placement
from npu_mlir.ir.function import Function
from npu_mlir.ir.interpreter import zeros
from npu_mlir.ir.locations import error_at
from npu_mlir.ir.types import Value, type_of
from npu_mlir.runtime.commands import Address, Program

_UNPLACED = "has no place in memory; run plan-memory last, as npu-opt --compile does"


def generate(function: Function) -> Program:
    if (sizes := placement.read(function.op, placement.ARENA)) is None:
        raise error_at(function.op, _UNPLACED)
    arena, w = sizes[0], CommandWriter(function.op)
    _place(w, function.op, function.arguments, arena)
    for state in (function.arguments[index] for index in function.states):
        w.fill(zeros(type_of(state).reshaped(())), w.view(state))
    reset, w.commands = w.commands, []
    _write_block(w, function.body, arena)
    inputs, outputs = (
        [w.address(value) for value in ends.values()]
        for ends in (function.inputs, function.outputs)
    )
    return Program(arena, w.constants, inputs, outputs, reset, w.commands)


def _place(w: CommandWriter, op: Operation, values: Sequence[Value], arena: int) -> None:
    offsets = placement.read(op, placement.OFFSETS) or ()
    if len(offsets) != len(values):
        raise error_at(op, _UNPLACED)
    for value, offset in zip(values, offsets, strict=True):
        type = type_of(value)
        if not 0 <= offset <= arena - type.nbytes or offset % type.dtype.itemsize:
            raise error_at(op, f"{type} cannot lie at offset {offset}; run plan-memory again")
        w.places[value] = Address(offset, type.nbytes)


def _write_block(w: CommandWriter, block: Block, arena: int) -> None:
    for op in list(block.ops)[:-1]:
        w.op = op
        if not isinstance(op, npu.Constant | npu.View):
            _place(w, op, op.results, arena)
        if isinstance(op, npu.For):
            _write_loop(w, op, arena)
        else:
            write_calls(op, w)


def _write_loop(w: CommandWriter, loop: npu.For, arena: int) -> None:
    """Carried values live where the loop's results do, and the body updates them there."""
    for index, (argument, outer) in enumerate(zip(loop.body.args, loop.inputs, strict=True)):
        if index < loop.carried:
            w.copy(w.view(outer), w.view(loop.results[index]))
            w.places[argument] = w.address(loop.results[index])
        else:
            row = w.view(outer).row(w.depth)
            w.places[argument] = row.address
    rows = [w.view(result).row(w.depth) for result in loop.results[loop.carried :]]
    with w.repeat(loop.count):
        _write_block(w, loop.body, arena)
        w.op = loop
        for value, row in zip(loop.yielded[loop.carried :], rows, strict=True):
            w.copy(w.view(value), row)
