"""The `prefetch-weights` pass."""

from dataclasses import dataclass
from functools import cache

from xdsl.ir import Block

from npu_mlir.diagnostics import CompileError
from npu_mlir.dialects.npu import placement, schedule
from npu_mlir.ir.function import Function
from npu_mlir.ir.locations import remark
from npu_mlir.ir.passes import Pass
from npu_mlir.passes.schedule import on_chip
from npu_mlir.passes.schedule.groups import local_bytes, weight_slots
from npu_mlir.passes.schedule.job import Job, slot_bytes
from npu_mlir.passes.schedule.stand_ins import jobs_of
from npu_mlir.passes.schedule.tiles import tiles_of
from npu_mlir.targets import target_of


@dataclass(frozen=True)
class PrefetchWeights(Pass):
    """Marks each layer whose first weights find room in local memory beside the layer before.

    They are then loaded while that one computes. It runs after `schedule` and `fuse-tile-loops`.
    """

    name = "prefetch-weights"
    ram_limit: int | None = None

    def run(self, function: Function) -> None:
        target, in_use = target_of(function), placement.read(function.op, schedule.ON_CHIP)
        if target.npu is None or in_use is None:
            raise CompileError(f"{self.name}: the function has no schedule; run that pass first")
        (shared, local, cores), room = in_use, target.npu.local_bytes
        if self.ram_limit is not None:
            main = (placement.read(function.op, placement.ARENA) or (0,))[0]
            room = min(room, (self.ram_limit - main - shared) // cores)
        needs, earlier = cache(_needs), dict[Block | None, int]()  # the last launch alone
        for ops in on_chip.all_units(function.body):
            ops[0].attributes.pop(schedule.PREFETCH, None)
            if schedule.engine_of(ops[-1]) == "host":
                continue
            size, weights = needs(jobs_of(ops), schedule.tiling_of(ops[-1]), target.alignment)
            beside, earlier = earlier.get(ops[0].parent), {ops[0].parent: size}
            if weights and beside is not None and beside + weights <= room:
                schedule.set_text(ops[0], schedule.PREFETCH, "weights")
                local = max(local, beside + weights)
            elif weights and beside is not None:
                remark(ops[0], f"its {weights} bytes of weights find no room to be prefetched")
        placement.write(function.op, schedule.ON_CHIP, (shared, local, cores))


def _needs(jobs: tuple[Job, ...], tiling: schedule.Tiling, alignment: int) -> tuple[int, int]:
    """The local bytes of a launch, and those of them that hold weights."""
    if not tiling.tile:
        return 0, 0
    if len(jobs) > 1:
        sizes = local_bytes(tiles := tiles_of(jobs, tiling), tiling.buffers, alignment)
        return sum(sizes.values()), sum(sizes[slot] for slot in weight_slots(tiles[0][0]))
    (job,) = jobs
    slots = slot_bytes(job.demands(tiling.tile), job.tile_counts(tiling.tile), tiling, alignment)
    operands = (operand for each in job.operands for operand in each)
    constant = {x.position for x in operands if x.access.buffer.memory == "weights"}
    return sum(slots.values()), sum(slots[position] for position in constant)
