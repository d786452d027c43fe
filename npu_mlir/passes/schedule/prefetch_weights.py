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
from npu_mlir.passes.schedule.groups import local_needs
from npu_mlir.passes.schedule.stand_ins import jobs_of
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
        needs, earlier = cache(local_needs), dict[Block | None, int]()  # the last launch alone
        for ops in on_chip.all_units(function.body):
            ops[0].attributes.pop(schedule.PREFETCH, None)
            if schedule.engine_of(ops[-1]) == "host":
                continue
            size, weights, _ = needs(jobs_of(ops), schedule.tiling_of(ops[-1]), target.alignment)
            beside, earlier = earlier.get(ops[0].parent), {ops[0].parent: size}
            if weights and beside is not None and beside + weights <= room:
                schedule.set_text(ops[0], schedule.PREFETCH, "weights")
                local = max(local, beside + weights)
            elif weights and beside is not None:
                remark(ops[0], f"its {weights} bytes of weights find no room to be prefetched")
        placement.write(function.op, schedule.ON_CHIP, (shared, local, cores))
