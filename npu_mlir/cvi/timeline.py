"""Plays a function's real commands on the two engines, and its casts on the CPU."""

from collections.abc import Iterator
from typing import Any

from npu_mlir.backend import Activity, Traffic
from npu_mlir.cvi import dialect as cvi
from npu_mlir.cvi.isa.cycles import cycles
from npu_mlir.cvi.isa.instructions import Instruction
from npu_mlir.cvi.isa.races import OTHER, segments
from npu_mlir.dialects import cmd
from npu_mlir.ir.function import Function
from npu_mlir.targets import Npu


def timeline(function: Function) -> list[Activity]:
    chip, found, now = cvi.chip_of(function), list[Activity](), 0.0
    for op in function.body.ops:
        if isinstance(op, cvi.Routine):
            instructions = [command.instruction for command in cvi.commands_in(op)]
            for segment in segments(instructions):
                found += _play(instructions[segment.start : segment.stop], now, chip)
                now = max((activity.end for activity in found), default=now)
        elif isinstance(op, cvi.Cast | cvi.Cpu):
            found.append(_on_cpu(op, now, chip))
            now = found[-1].end
    return found


def _on_cpu(op: cvi.Cast | cvi.Cpu, start: float, chip: Npu) -> Activity:
    """One operation for each float."""
    buffers = op.buffers
    count = max((cmd.buffer_of(buffer).size for buffer in buffers), default=0) / 4
    layer: Any = op.layer and op.layer.owner
    name = op.function if isinstance(op, cvi.Cpu) else "quant"
    return Activity(name, layer, "host", start, start + count / chip.host_rate, buffers=buffers)


def _play(instructions: list[Instruction], start: float, chip: Npu) -> Iterator[Activity]:
    ends = {engine: [start] for engine in OTHER}
    peak = chip.matrix_pixels * chip.matrix_depth * chip.matrix_channels * chip.matrix_efficiency
    for instruction in instructions:
        own, other = ends[instruction.engine], ends[OTHER[instruction.engine]]
        begin, length = max(own[-1], other[instruction.get("wait")]), cycles(instruction, chip)
        own.append(begin + length)
        padding = length - instruction.macs / peak if instruction.name in ("conv", "matmul") else 0
        buffers = [view.buffer for view in instruction.views() if not view.is_local]
        layer = instruction.layer and instruction.layer.owner
        times, engine = (begin, begin + length), _engine(instruction)
        yield Activity(
            instruction.name, layer, engine, *times, _traffic(instruction), padding, buffers
        )


def _engine(instruction: Instruction) -> str:
    """Reports show each of the chip's two engines as two."""
    if instruction.engine == "tiu":
        return "matrix" if instruction.macs else "vector"
    return "load" if instruction.result.is_local else "store"


def _traffic(instruction: Instruction) -> Traffic:
    """Compressed weights count at their full size."""
    sources = [view for view in instruction.reads() if not view.is_local]
    loaded = sum(view.nbytes for view in sources)
    weights = sum(view.nbytes for view in sources if cmd.memory_of(view.buffer) == "weights")
    return Traffic(weights, loaded, 0 if instruction.result.is_local else instruction.result.nbytes)
