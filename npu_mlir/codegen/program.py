"""A whole placed function as a program."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby

from xdsl.ir import Block, Operation

from npu_mlir.codegen.calls import write_calls
from npu_mlir.codegen.chains import write_chain
from npu_mlir.codegen.plan_check import check_plan
from npu_mlir.codegen.scheduled import memories_of, write_scheduled
from npu_mlir.codegen.writer import CommandWriter
from npu_mlir.dialects import npu
from npu_mlir.dialects.npu import placement, schedule
from npu_mlir.dialects.npu.rolling import rolling_of
from npu_mlir.ir.function import Function
from npu_mlir.ir.interpreter import zeros
from npu_mlir.ir.locations import error_at
from npu_mlir.ir.op import TensorOp
from npu_mlir.ir.types import Value, type_of
from npu_mlir.runtime.commands import Address, Program

_UNPLACED = "has no place in memory; run plan-memory last, as npu-opt --compile does"


def is_placed(function: Function) -> bool:
    ops = (op for op in function.walk() if not isinstance(op, npu.Constant | npu.View))
    is_whole = all(placement.OFFSETS in op.attributes for op in ops if op.results)
    return is_whole and placement.ARENA in function.op.attributes


def generate(function: Function) -> Program:
    """Refuses a plan that would overwrite a tensor before its last read."""
    if (sizes := placement.read(function.op, placement.ARENA)) is None:
        raise error_at(function.op, _UNPLACED)
    arena, w = sizes[0], CommandWriter(function.op)
    w.memories, w.alignment = memories_of(function, arena)
    _place(w, function.op, function.arguments, arena)
    for state in (function.arguments[index] for index in function.states):
        w.fill(zeros(type_of(state).reshaped(())), w.view(state))
    reset, w.commands = w.commands, []
    _write_block(w, function.body, arena)
    check_plan(function, w.view)
    inputs, outputs = (
        [w.address(value) for value in ends.values()]
        for ends in (function.inputs, function.outputs)
    )
    return Program(
        w.memories.size, w.constants, inputs, outputs, reset, w.commands, memories=w.memories
    )


def _place(w: CommandWriter, op: Operation, values: Sequence[Value], arena: int) -> None:
    offsets = placement.read(op, placement.OFFSETS) or ()
    if len(offsets) != len(values):
        raise error_at(op, _UNPLACED)
    for value, offset in zip(values, offsets, strict=True):
        type, rolling = type_of(value), rolling_of(op)
        ring = rolling.ring if rolling else 0
        strides = placement.read(op, placement.STRIDES) or placement.dense_strides(type.shape)
        shape = (1, ring, *type.shape[2:]) if ring else type.shape
        last = sum((length - 1) * stride for length, stride in zip(shape, strides, strict=True))
        size = (last + 1) * type.dtype.itemsize if type.size else 0
        if ring or not placement.is_dense(shape, strides):
            w.layouts[value] = strides, ring
        if not 0 <= offset <= arena - size or offset % type.dtype.itemsize:
            raise error_at(op, f"{type} cannot lie at offset {offset}; run plan-memory again")
        w.places[value] = Address(offset, size)


def _write_block(w: CommandWriter, block: Block, arena: int) -> None:
    ops = [op for op in list(block.ops)[:-1] if not isinstance(op, npu.Constant | npu.View)]
    for op in ops:
        _place(w, op, op.results, arena)
    for number, run in groupby(
        ops, lambda op: rolling.chain if (rolling := rolling_of(op)) else None
    ):
        if number is not None:
            write_chain(
                w, {op: r for op in run if isinstance(op, TensorOp) and (r := rolling_of(op))}
            )
            continue
        for op in run:
            w.op = op
            if isinstance(op, npu.For):
                _write_loop(w, op, arena)
            elif schedule.engine_of(op) != "host":
                write_scheduled(op, w)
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
            w.places[argument] = replace(row.address, size=row.type.nbytes)
    rows = [w.view(result).row(w.depth) for result in loop.results[loop.carried :]]
    with w.repeat(loop.count):
        _write_block(w, loop.body, arena)
        w.op = loop
        for value, row in zip(loop.yielded[loop.carried :], rows, strict=True):
            w.copy(w.view(value), row)
