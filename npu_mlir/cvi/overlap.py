"""Proves that each read finds the bytes that its own buffer was given.

It knows nothing of the lifetimes that placed the buffers.
"""

from typing import Any

import numpy as np

from npu_mlir.cvi import dialect as cvi
from npu_mlir.cvi.emitter import ends_of
from npu_mlir.cvi.isa.memory import pieces
from npu_mlir.cvi.isa.views import LANE_BYTES, View, address_of
from npu_mlir.dialects import cmd
from npu_mlir.ir.function import Function
from npu_mlir.ir.locations import error_at, layer_name
from npu_mlir.ir.types import Value
from npu_mlir.numerics.quantization import Array


def check_overlap(function: Function) -> None:
    owners, (inputs, outputs) = _Owners(function), ends_of(function)
    for buffer in inputs.values():
        owners.write(_whole(buffer))
    for op in function.body.ops:
        if isinstance(op, cvi.Cast):
            owners.read(_whole(op.source), op)
            owners.write(_whole(op.destination))
        elif isinstance(op, cvi.Routine):
            owners.forget_local_memory()
            for command in cvi.commands_in(op):
                for view in command.instruction.reads():
                    owners.read(view, command)
                owners.write(command.instruction.result)
    for buffer in outputs.values():
        owners.read(_whole(buffer), function.terminator)


def _whole(buffer: Value) -> View:
    return View.dense(buffer, (1, 1, cmd.buffer_of(buffer).size))


class _Owners:
    """For each byte, the number of the buffer through which it was last written."""

    def __init__(self, function: Function) -> None:
        self._allocs = [None, *(op for op in function.walk() if isinstance(op, cmd.Alloc))]
        self._numbers = {op.result: number for number, op in enumerate(self._allocs) if op}
        self._lanes, dtype = cvi.lanes_of(function), np.min_scalar_type(len(self._allocs))
        ends = ((op.offset or 0) + cmd.buffer_of(op.result).size for op in self._allocs if op)
        self._main = np.zeros(max(ends, default=0), dtype)
        self._local = np.zeros(self._lanes * LANE_BYTES, dtype)

    def forget_local_memory(self) -> None:
        self._local[...] = 0

    def write(self, view: View) -> None:
        for piece in self._at(view):
            piece[...] = self._numbers[view.buffer]

    def read(self, view: View, op: Any) -> None:
        number = self._numbers.get(view.buffer)
        for piece in self._at(view) if number else ():
            if (piece != number).any():
                other = self._allocs[piece[piece != number][0]]
                writer = (
                    f"'{layer_name(other)}'" if other and layer_name(other) else "another buffer"
                )
                cause = f"{writer} has overwritten" if other else "nothing has written"
                problem = f"reads bytes that {cause}; mend the offsets, or compile it again"
                raise op.error(problem) if isinstance(op, cvi.Command) else error_at(op, problem)

    def _at(self, view: View) -> list[Array]:
        memory, lanes = (self._local, self._lanes) if view.is_local else (self._main, None)
        return [piece for _, piece in pieces(view, memory, address_of(view) or 0, lanes)]
