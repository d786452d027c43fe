"""Runs a cvi function in numpy, in its real memory, to the chip's very bytes."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from npu_mlir.cvi import dialect as cvi
from npu_mlir.cvi.isa import bf16
from npu_mlir.cvi.isa.arithmetic import compute, unknown_part
from npu_mlir.cvi.isa.instructions import CHANNELS_WITH_COLUMNS, WRITES_SUMS, Instruction, Operand
from npu_mlir.cvi.isa.memory import pieces
from npu_mlir.cvi.isa.views import LANE_BYTES, Scalar, View
from npu_mlir.dialects import cmd
from npu_mlir.ir.function import Function
from npu_mlir.ir.interpreter import Observer
from npu_mlir.ir.locations import error_at
from npu_mlir.ir.types import Type, Value, type_of
from npu_mlir.numerics.quantization import Array, nearest

_UNWRITTEN = 0x7E  # bytes that nothing wrote should show
# The runtime rounds to bf16 by cutting off the low half of this multiple.
_HALF_A_STEP = np.float32(1.001957)
_DTYPES: dict[str, np.dtype[Any]] = {
    "f32": np.dtype("<f4"),
    "bf16": np.dtype("<u2"),
    "i8": np.dtype("i1"),
}


class Machine:
    """Runs the commands in their listed order. A buffer with no offset has bytes of its own."""

    def __init__(self, function: Function) -> None:
        self._function, self._lanes = function, cvi.lanes_of(function)
        self._steps: list[Instruction | cvi.Cast] = []
        self._homes: dict[Value, tuple[Array, int]] = {}
        ops = list(function.walk())
        allocs = [op for op in ops if isinstance(op, cmd.Alloc)]
        ends = [op.offset + cmd.buffer_of(op.result).size for op in allocs if op.offset is not None]
        arenas = {
            "main": _unwritten(max(ends, default=0)),
            "local": _unwritten(self._lanes * LANE_BYTES),
        }
        for op in ops:
            if isinstance(op, cmd.Alloc):
                memory, size, _ = cmd.buffer_of(op.result)
                own = size if memory == "main" else self._lanes * LANE_BYTES
                is_placed = op.offset is not None
                self._homes[op.result] = (
                    arenas[memory] if is_placed else _unwritten(own),
                    op.offset or 0,
                )
            elif isinstance(op, cmd.Constant):
                self._homes[op.result] = (
                    np.ascontiguousarray(op.value).reshape(-1).view(np.uint8),
                    0,
                )
            elif isinstance(op, cvi.Command):
                if unknown := unknown_part(op.instruction):
                    raise op.error(f"only the vendor's simulator runs {unknown}")
                self._steps.append(op.instruction)
            elif isinstance(op, cvi.Cast):
                self._steps.append(op)
            elif isinstance(op, cvi.Cpu | cmd.Command):
                raise error_at(op, "is none of the chip's instructions")

    def reset(self) -> None:
        """It has no states."""

    def run(self, feed: Mapping[str, Array], observe: Observer | None = None) -> dict[str, Array]:
        """Instructions have no tensors to observe."""
        for name, value in self._function.inputs.items():
            op = value.get_user_of_unique_use()
            assert isinstance(op, cmd.Input)
            self._tensor(op.result, type_of(value))[...] = feed[name]
        with np.errstate(all="ignore"):
            for step in self._steps:
                self._cast(step) if isinstance(step, cvi.Cast) else self._execute(step)
        ends = ((name, value.owner) for name, value in self._function.outputs.items())
        return {
            name: self._tensor(op.buffer, type_of(op.result)).copy()
            for name, op in ends
            if isinstance(op, cmd.Output)
        }

    def _tensor(self, buffer: Value, type: Type) -> Array:
        return np.ndarray(type.shape, type.dtype, *self._homes[buffer])

    def _cast(self, op: cvi.Cast) -> None:
        source, destination = (
            self._tensor(
                buffer, Type((cmd.buffer_of(buffer).size // cvi.CAST_SIZES[t],), _DTYPES[t])
            )
            for buffer, t in zip(op.buffers, (op.source_type, op.destination_type), strict=True)
        )
        if op.source_type == "bf16":
            destination[...] = bf16.values(source)
        elif op.destination_type == "bf16":
            destination[...] = bf16.upper_half(source * _HALF_A_STEP)
        elif op.source_type == "i8":
            destination[...] = source * np.float32(op.scale)
        else:
            steps = nearest(source * np.float32(op.scale), ties_away=True)
            destination[...] = np.minimum(np.fmax(steps, -128), 127)

    def _execute(self, instruction: Instruction) -> None:
        result, inputs = instruction.result, [self._read(x) for x in instruction.inputs]
        sums = (
            result._replace(dtype="i8")
            if instruction.get("partial") and result.itemsize == 1
            else result
        )
        before = self._read(sums) if instruction.accumulates else None
        values = compute(instruction, inputs, before)
        if instruction.get("transpose") == CHANNELS_WITH_COLUMNS:
            values = values.transpose(0, 3, 2, 1)
        if instruction.get("partial") and not instruction.get("partial") & WRITES_SUMS:
            result = result.plane(0, result.dtype)
        shaped = values.reshape(result.shape) if values.ndim else np.full(result.shape, values)
        self._write(result, shaped)

    def _pieces(self, view: View) -> list[tuple[slice, Array]]:
        memory, start = self._homes[view.buffer]
        return list(
            pieces(view, memory, start + view.offset, self._lanes if view.is_local else None)
        )

    def _read(self, operand: Operand) -> Array:
        if isinstance(operand, Scalar):
            return (
                bf16.nearest(operand.value)
                if operand.dtype == "bf16"
                else np.array(int(operand.value))
            )
        n, channels, h, w = operand.shape
        stored = np.empty((operand.planes, n, channels, h, w, operand.itemsize), np.uint8)
        for run, piece in self._pieces(operand):
            stored[:, :, run] = piece.reshape(stored[:, :, run].shape)
        if operand.dtype == "bf16":  # of two planes, the first is the upper half
            halves = stored.view("<u2")[..., 0].astype(np.uint32)
            return np.asarray(halves[0] << 16 | (halves[1] if operand.planes > 1 else 0)).view(
                np.float32
            )
        *lower, top = stored[..., 0]
        values = top.view(np.int8) if operand.dtype == "i8" else top
        for plane in reversed(lower):
            values = values.astype(np.int64) << 8 | plane
        return np.asarray(values)

    def _write(self, view: View, values: Array) -> None:
        if view.dtype == "bf16":
            halves = bf16.upper_half(values)[None]
            if view.planes > 1:
                whole = np.asarray(values, np.float32).view(np.uint32)
                halves = np.stack([whole >> 16, whole]).astype(np.uint16)
            stored = np.ascontiguousarray(halves[..., None]).view(np.uint8)
        else:
            count = 1 << 8 * view.planes
            low = -count // 2 * (view.dtype == "i8")
            steps = np.clip(
                np.rint(values)
                if values.dtype.kind == "f"
                else values.astype(np.int64, copy=False),
                low,
                low + count - 1,
            )
            planes = [steps.astype(np.int64) >> 8 * plane for plane in range(view.planes)]
            stored = np.array(planes).astype(np.uint8)[..., None]
        for run, piece in self._pieces(view):
            piece[...] = stored[:, :, run].reshape(piece.shape)


def _unwritten(size: int) -> Array:
    return np.full(size, _UNWRITTEN, np.uint8)
