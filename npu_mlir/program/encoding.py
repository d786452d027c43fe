"""A program as a plan of a .npum file. docs/formats.md has the layout."""

import math
from collections.abc import Iterable, Sequence
from functools import cache
from typing import NamedTuple

from xdsl.ir import Operation

from npu_mlir.dialects import cmd
from npu_mlir.dialects.cmd import kernels
from npu_mlir.dialects.cmd.calls import ENGINES
from npu_mlir.dialects.cmd.structure import Execution
from npu_mlir.program.layout import Program
from npu_mlir.runtime import npum, parameters, sources
from npu_mlir.runtime.npum import words

_CALL, _LOOP, _SIGNAL, _WAIT = range(4)
_CUSTOM = -1  # in place of a kernel's number: a file never holds code
_ABSENT, _ARENA, _WEIGHTS = range(3)


def encode_plan(program: Program, offsets: Sequence[int] = ()) -> bytes:
    """`offsets` are those of its constants, if it shares the weights with other plans."""
    encoder, ends = _Encoder(program, offsets), [*program.inputs, *program.outputs]
    head = words(program.memories.size_with_streams, len(program.inputs), len(program.outputs))
    parts = [_counted(encoder.commands(ops, ())) for ops in (program.reset, program.run)]
    return b"".join([head, *(words(*end) for end in ends), *parts])


def encode_executions(program: Program, executions: Iterable[Execution]) -> bytes:
    """A plan with no ends and no loops, which runs only these."""
    encoder, commands = _Encoder(program, ()), []
    for op, indices in executions:
        commands += encoder.commands([op], tuple(map(_Index, indices)))
    return words(program.memories.size_with_streams, 0, 0) + _counted([]) + _counted(commands)


def plan_file(program: Program, *plans: bytes) -> bytes:
    """What the runtime needs to run these plans, or else the program's own."""
    return npum.write(program.arrays, b"", plans or [encode_plan(program)])


class _Index(NamedTuple):
    """A loop's index is `first`, plus `stride` for each step of its loop in the file, if any."""

    first: int
    stride: int = 0


class _Operand(NamedTuple):
    space: int
    address: cmd.Affine
    access: cmd.Access
    buffer: cmd.Buffer


class _Encoder:
    """The file's addresses only step evenly, and its cores stand still.

    So a loop over cores is written out, and so is each round of turns at a buffer's places.
    """

    def __init__(self, program: Program, offsets: Sequence[int]) -> None:
        self._program, self._numbers = program, {k: n for n, k in enumerate(sources.kernels())}
        offsets = offsets or npum.constant_offsets(program.arrays)
        self._constants = dict(zip(program.constants, offsets, strict=False))
        self._period, self._fixed = cache(_period), cache(self._find_fixed)

    def commands(self, ops: Iterable[Operation], loops: tuple[_Index, ...]) -> list[bytes]:
        found = []
        for op in ops:
            if isinstance(op, cmd.Call | cmd.Copy):
                found.append(self._call(op, loops))
            elif isinstance(op, cmd.Synchronization):
                firsts = [loop.first for loop in loops]
                engines = [_engine(engine, firsts) for engine in op.engines]
                found.append(words(_SIGNAL if isinstance(op, cmd.Signal) else _WAIT, *engines))
            elif isinstance(op, cmd.For):
                found += self._loop(op, loops)
            elif isinstance(op, cmd.Launch):
                found += self.commands(op.body.ops, loops)
        return found

    def _loop(self, op: cmd.For, loops: tuple[_Index, ...]) -> list[bytes]:
        def steps(firsts: range, stride: int) -> list[bytes]:
            inner = ((*loops, _Index(first, stride)) for first in firsts)
            return [command for each in inner for command in self.commands(op.body.ops, each)]

        period = self._period(op)
        if (rounds := op.count // period) < 2:
            return steps(range(op.count), 0)
        body, rest = steps(range(period), period), steps(range(rounds * period, op.count), 0)
        return [words(_LOOP, rounds, len(body)), *body, *rest]

    def _call(self, op: cmd.Command, loops: tuple[_Index, ...]) -> bytes:
        call, (head, operands, struct) = op.call, self._fixed(op)
        firsts = [loop.first for loop in loops]
        strides = [(depth, loop.stride) for depth, loop in enumerate(loops) if loop.stride]
        first = call.rows.first if call.rows else cmd.Affine()
        kernel, length, *limit_and_channels = head
        row = first.at(firsts)
        numbers = [_CALL, kernel, _engine(call.engine, firsts), row, row + length]
        numbers += limit_and_channels
        numbers += [first.step(depth) * stride for depth, stride in strides]
        numbers.append(len(operands))
        for operand in operands:
            if operand is None:
                numbers.append(_ABSENT)
                continue
            space, address, access, (_, size, places) = operand
            start = address.at(firsts) + access.place.at(firsts) % places * size
            numbers += space, start, size - access.offset.at(firsts)
            numbers += [address.step(depth) * stride for depth, stride in strides]
        return words(*numbers) + struct

    def _find_fixed(self, op: cmd.Command) -> tuple[list[int], list[_Operand | None], bytes]:
        """What is the same wherever the call is written out."""
        if (call := op.call).packed:
            raise op.error("its weights are packed for emitted C; leave out pack-weights")
        height, channels = kernels.height_of(call), kernels.box_of(call)[kernels.CHANNELS]
        rows = (call.rows.length, height) if call.rows else (height, 0)
        head = [self._numbers.get(call.kernel, _CUSTOM), *rows, channels.start, channels.stop]
        accesses = (call.output, call.scratch, *call.inputs)
        operands = [access and self._operand(access, call.engine.core) for access in accesses]
        packed = parameters.pack(kernels.c_struct(call)).rstrip(b"\0")
        packed += bytes(-len(packed) % 4)
        return head, operands, words(len(packed) // 4) + packed

    def _operand(self, access: cmd.Access, core: cmd.Affine) -> _Operand:
        buffer, address = cmd.buffer_of(access.buffer), self._program.address(access, core)
        if buffer.memory == "weights":
            return _Operand(_WEIGHTS, address.plus(self._constants[access.buffer]), access, buffer)
        return _Operand(_ARENA, address, access, buffer)


def _period(loop: cmd.For) -> int:
    """After how many steps all that moves in a loop has moved evenly."""
    depth, period = len(loop.loops), 1
    for op in loop.walk():
        if isinstance(op, cmd.Synchronization) and any(e.core.step(depth) for e in op.engines):
            return loop.count
        if isinstance(op, cmd.Command):
            if op.call.engine.core.step(depth):
                return loop.count
            turning = (at.buffer for at in op.call.accesses() if at.place.step(depth))
            period = math.lcm(period, *(cmd.buffer_of(buffer).places for buffer in turning))
    return period


def _engine(engine: cmd.Engine, indices: Sequence[int]) -> int:
    return ENGINES.index(engine.kind) | engine.core.at(indices) << 8


def _counted(commands: list[bytes]) -> bytes:
    return words(len(commands)) + b"".join(commands)
