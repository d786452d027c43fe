"""The `schedule` pass."""

import math
from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal

from xdsl.ir import Operation

from npu_mlir.codegen.scheduled import job_of
from npu_mlir.codegen.tiling.job import Job
from npu_mlir.codegen.tiling.search import MEMORIES, Cost, Outcome, least_bytes, search
from npu_mlir.codegen.writer import CommandWriter
from npu_mlir.diagnostics import CompileError
from npu_mlir.dialects.npu import placement, schedule
from npu_mlir.ir.function import Function
from npu_mlir.ir.passes import Pass
from npu_mlir.ir.types import type_of
from npu_mlir.passes.schedule import on_chip
from npu_mlir.passes.schedule.assign_engines import report_fallbacks
from npu_mlir.passes.schedule.levels import LEVELS
from npu_mlir.runtime.commands import Address
from npu_mlir.targets import Npu, Target, target_of

MOST_JOBS = 256

Kept = dict[Operation, int]


@dataclass(frozen=True)
class Schedule(Pass):
    """Tiles each op of the NPU, shares it among the cores, and keeps tensors on chip.

    It runs after `plan-memory` and `assign-engines`, and searches against the timing model. An op
    whose smallest tile does not fit the local buffer goes to the host.
    """

    name = "schedule"
    opt: Literal["O0", "O1", "O2", "O3", "fast", "ddr", "balance"] = "O2"
    balance_factor: int = 50
    cores: int | None = None
    jobs: int = 1
    cpu_fallback: bool = True
    ram_limit: int | None = None

    def run(self, function: Function) -> None:
        target = target_of(function)
        npu, level = self._checked(target), LEVELS[self.opt]
        weight = self.balance_factor / 100 if self.opt == "balance" else level.weight
        ops = self._ops_that_fit(function, target, npu)

        wanted = on_chip.candidates(function, target.alignment)
        orders = on_chip.ORDERS[: level.keep_orders]
        choices = [on_chip.keep(sorted(wanted, key=key), npu.shared_bytes) for key in orders]
        plans = [(kept, [_job(op, kept) for op in ops]) for kept in choices or [{}]]
        finalists = self._search((job for _, jobs in plans for job in jobs), target, npu)
        best = {
            job: min(outcomes, key=lambda outcome: outcome.cost.score(weight, npu))
            for job, outcomes in finalists.items()
        }
        kept, jobs = min(
            plans, key=lambda plan: _total(best[j] for j in plan[1]).score(weight, npu)
        )
        self._record(
            function, target, dict(zip(ops, map(best.__getitem__, jobs), strict=True)), kept
        )

    def _checked(self, target: Target) -> Npu:
        if target.npu is None:
            raise CompileError(f"{self.name}: target '{target.name}' has no NPU; name one that has")
        for name, value, least, most in (
            ("cores", 1 if self.cores is None else self.cores, 1, target.npu.cores),
            ("balance_factor", self.balance_factor, 0, 100),
            ("jobs", self.jobs, 1, MOST_JOBS),
        ):
            if type(value) is not int or not least <= value <= most:
                raise CompileError(f"{name} cannot be {value!r}; give {least} to {most}")
        return target.npu

    def _ops_that_fit(self, function: Function, target: Target, npu: Npu) -> list[Operation]:
        fitting, refused = [], []
        for op in function.walk():
            schedule.set_tiling(op, schedule.Tiling())
            op.attributes.pop(schedule.KEPT, None)
            if schedule.engine_of(op) == "host" or not (job := _job(op, ())).calls:
                continue
            least = least_bytes(job, target.alignment) if npu.local_bytes and job.can_be_cut else 0
            if least <= npu.local_bytes:
                fitting.append(op)
                continue
            reason = f"its smallest tile needs {least} bytes, but a core has {npu.local_bytes}"
            schedule.set_text(op, schedule.ENGINE, "host")
            schedule.set_text(op, schedule.FALLBACK, reason)
            refused.append(op)
        report_fallbacks(refused, target, self.cpu_fallback)
        return fitting

    def _search(self, jobs: Iterable[Job], target: Target, npu: Npu) -> dict[Job, list[Outcome]]:
        """Layers of one shape are searched once."""
        unlike = list(dict.fromkeys(jobs))
        cores, spaces = self.cores or npu.cores, LEVELS[self.opt].spaces
        search_one = partial(search, target=target, cores=cores, spaces=spaces)
        if self.jobs == 1:
            return {job: search_one(job) for job in unlike}
        from joblib import Parallel, delayed

        found = Parallel(max(1, min(self.jobs, len(unlike))))(map(delayed(search_one), unlike))
        return dict(zip(unlike, found, strict=True))

    def _record(
        self, function: Function, target: Target, chosen: dict[Operation, Outcome], kept: Kept
    ) -> None:
        for op, outcome in chosen.items():
            schedule.set_tiling(op, outcome.tiling)
        for op, offset in kept.items():
            placement.write(op, schedule.KEPT, [offset])
        shared = max((at + type_of(op.results[0]).nbytes for op, at in kept.items()), default=0)
        shared += -shared % target.alignment
        local = max((outcome.local_bytes for outcome in chosen.values()), default=0)
        cores = max((math.prod(outcome.tiling.cores) for outcome in chosen.values()), default=1)
        placement.write(function.op, schedule.ON_CHIP, (shared, local, cores))
        size = (placement.read(function.op, placement.ARENA) or (0,))[0] + shared + local * cores
        if size > (limit := self.ram_limit or (1 << 31) - 1):
            raise CompileError(
                f"with its on-chip buffers the model needs {size} bytes of RAM, over the limit of "
                f"{limit}; raise the limit, or use fewer cores"
            )


def _job(op: Operation, kept: Collection[Operation]) -> Job:
    """The op's calls with no trace of which layer they are, so that equal layers are equal jobs."""
    w = CommandWriter(op)
    for index, value in enumerate(map(placement.viewed, (*op.operands, *op.results))):
        start = MEMORIES.main if value.owner in kept else 0
        w.places[value] = Address(start + (index << 32), type_of(value).nbytes)
    return Job(tuple(replace(call, layer="", op=None) for call in job_of(op, w).calls))


def _total(outcomes: Iterable[Outcome]) -> Cost:
    costs = [outcome.cost for outcome in outcomes]
    return Cost(sum(cost.cycles for cost in costs), sum(cost.main_bytes for cost in costs))
