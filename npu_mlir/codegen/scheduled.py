"""The commands of an op that an NPU runs, as its schedule attributes say."""

import math
from collections.abc import Sequence
from dataclasses import replace

from xdsl.ir import Operation

from npu_mlir.codegen.calls import write_calls
from npu_mlir.codegen.tiling.job import Job, lay_out
from npu_mlir.codegen.tiling.tiles import tile_commands
from npu_mlir.codegen.writer import CommandWriter
from npu_mlir.dialects.npu import placement, schedule
from npu_mlir.ir.function import Function
from npu_mlir.ir.locations import error_at
from npu_mlir.ir.types import type_of
from npu_mlir.numerics.quantization import Array
from npu_mlir.runtime.commands import Address, Call, Command, Engine, Memories, Repeat, unroll
from npu_mlir.targets import target_of


def job_of(op: Operation, w: CommandWriter) -> Job:
    """The op's calls as a CPU would make them, but on its engine and with no loops."""
    outside, w.commands = w.commands, []
    write_calls(op, w)
    plain, w.commands = w.commands, outside
    engine = Engine(schedule.engine_of(op))
    is_small = schedule.text(op, schedule.MODE) == schedule.SMALL_CHANNEL
    calls = (step for step in unroll(plain, w.depth) if isinstance(step, Call))
    return Job(tuple(replace(call, engine=engine, small_channel=is_small) for call in calls))


def memories_of(function: Function, main: int) -> tuple[Memories, int]:
    """The parts of the arena, and the alignment of the tiles in them."""
    if (on_chip := placement.read(function.op, schedule.ON_CHIP)) is None:
        return Memories(main), 1
    alignment = target_of(function).alignment
    return Memories(main + -main % alignment, *on_chip), alignment


def write_scheduled(op: Operation, w: CommandWriter) -> None:
    memories, alignment = w.memories, w.alignment
    for offset in placement.read(op, schedule.KEPT) or ():
        size = type_of(op.results[0]).nbytes
        if not 0 <= offset <= memories.shared - size or offset % alignment:
            raise error_at(op, f"cannot be kept at offset {offset}; run the schedule pass again")
        w.places[op.results[0]] = Address(memories.main + offset, size)
    job, tiling = job_of(op, w), schedule.tiling_of(op)
    if not job.calls:
        return
    if problem := _misfit(job, tiling, memories, alignment):
        raise error_at(op, f"{problem}; run the schedule pass again")
    commands = tile_commands(job, tiling, memories, alignment, w.depth)
    constants = w.constants
    w.commands += [_clipped(command, memories, constants) for command in commands]


def _clipped(command: Command, memories: Memories, constants: Sequence[Array]) -> Command:
    """An address that a loop has moved keeps its size, which may pass the end of its memory."""

    def clip(at: Address) -> Address:
        end = memories.size if at.constant is None else constants[at.constant].nbytes
        return at if at.offset + at.size <= end else replace(at, size=end - at.offset)

    if isinstance(command, Repeat):
        return Repeat(command.count, [_clipped(c, memories, constants) for c in command.body])
    if isinstance(command, Call):
        inputs = tuple(at and clip(at) for at in command.inputs)
        return replace(command, output=clip(command.output), inputs=inputs)
    return command


def _misfit(job: Job, tiling: schedule.Tiling, memories: Memories, alignment: int) -> str:
    """The attributes may have been written by hand."""
    if (cores := math.prod(tiling.cores)) > memories.cores:
        return f"takes {cores} cores, but the function has {memories.cores}"
    if not (tile := tiling.tile):
        return ""
    if not job.can_be_cut:
        return "cannot be cut into tiles"
    if tile[2] < job.shape[2] and tile[2] % job.channel_step:
        return f"has tiles of {tile[2]} channels, which is no multiple of {job.channel_step}"
    size = lay_out(job.demands(tile), job.tile_counts(tile), tiling, alignment)[1]
    if size > memories.local:
        return f"has tiles that need {size} bytes, but each core has {memories.local}"
    return ""
