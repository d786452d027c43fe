"""The `schedule` pass."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial

from xdsl.ir import Operation

from npu_mlir.diagnostics import CompileError
from npu_mlir.dialects.npu import placement, schedule
from npu_mlir.ir.function import Function
from npu_mlir.ir.passes import Pass
from npu_mlir.passes.schedule import on_chip
from npu_mlir.passes.schedule.assign_engines import report_fallbacks
from npu_mlir.passes.schedule.job import Job
from npu_mlir.passes.schedule.levels import LEVELS, Opt, weight_of
from npu_mlir.passes.schedule.rehearsal import total
from npu_mlir.passes.schedule.search import Outcome, least_bytes, search
from npu_mlir.passes.schedule.stand_ins import jobs_of
from npu_mlir.targets import Npu, Target, target_of

MOST_JOBS = 256


@dataclass(frozen=True)
class Schedule(Pass):
    """Tiles each op of the NPU, shares it among the cores, and keeps tensors on chip.

    It runs after `plan-memory` and `assign-engines`, and searches against the timing model. An op
    whose smallest tile does not fit the local buffer goes to the host.
    """

    name = "schedule"
    opt: Opt = "O2"
    balance_factor: int = 50
    cores: int | None = None
    jobs: int = 1
    cpu_fallback: bool = True
    ram_limit: int | None = None

    def run(self, function: Function) -> None:
        target = target_of(function)
        npu, level = self._checked(target), LEVELS[self.opt]
        if placement.ARENA not in function.op.attributes:
            raise CompileError(f"{self.name}: the module has no memory plan; run plan-memory first")
        weight = weight_of(self.opt, self.balance_factor)
        on_chip.dissolve_groups(function, target.alignment)
        ops = self._ops_that_fit(function, target, npu)

        choices = on_chip.choices(function, target, level.keep_orders)
        plans = [(kept, [jobs_of([op], kept)[0] for op in ops]) for kept in choices]
        finalists = self._search((job for _, jobs in plans for job in jobs), target, npu)
        best = {
            job: min(outcomes, key=lambda outcome: outcome.price.score(weight, npu))
            for job, outcomes in finalists.items()
        }
        kept, jobs = min(plans, key=lambda p: total(best[j].price for j in p[1]).score(weight, npu))
        for op, job in zip(ops, jobs, strict=True):
            schedule.set_tiling(op, best[job].tiling)
        local = max((best[job].needs.size for job in jobs), default=0)
        size = on_chip.record(function, kept, local, target.alignment)
        if size > (limit := self.ram_limit or (1 << 31) - 1):
            raise CompileError(
                f"with its on-chip buffers the model needs {size} bytes of RAM, over the limit of "
                f"{limit}; raise the limit, or use fewer cores"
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
            op.attributes.pop(schedule.PREFETCH, None)
            if schedule.engine_of(op) == "host" or not (job := jobs_of([op])[0]).calls:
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
