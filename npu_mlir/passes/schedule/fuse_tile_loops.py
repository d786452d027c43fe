"""The `fuse-tile-loops` pass."""

import math
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial
from typing import NamedTuple

from xdsl.ir import Block, Operation

from npu_mlir.diagnostics import CompileError
from npu_mlir.dialects import npu
from npu_mlir.dialects.npu import placement, schedule
from npu_mlir.dialects.npu.interleaving import readers_of, units_of
from npu_mlir.ir.function import Function
from npu_mlir.ir.locations import remark
from npu_mlir.ir.passes import Pass
from npu_mlir.passes.memory.arena import Arena
from npu_mlir.passes.schedule import on_chip
from npu_mlir.passes.schedule.groups import local_needs, search_group
from npu_mlir.passes.schedule.job import Job
from npu_mlir.passes.schedule.levels import LEVELS, Opt, weight_of
from npu_mlir.passes.schedule.rehearsal import Price, rehearse
from npu_mlir.passes.schedule.search import Outcome
from npu_mlir.passes.schedule.stand_ins import jobs_of
from npu_mlir.passes.schedule.tiles import tiles_of
from npu_mlir.targets import Target, target_of

Group = tuple[Operation, ...]
Launch = tuple[tuple[Job, ...], schedule.Tiling]


class _Plan(NamedTuple):
    """For the ops so far. `local_bytes` are those of its last launch."""

    gain: float = 0.0
    groups: tuple[tuple[Group, Outcome], ...] = ()
    local_bytes: int | None = None


@dataclass(frozen=True)
class FuseTileLoops(Pass):
    """Lets up to `longest` consecutive layers share one tile loop, where the timing model gains.

    The tensors between them then stay in local memory, a band of rows at a time, and the host
    starts them as one. It runs after `schedule`, and `plan-memory` must run again after it.
    `keep_input` and `reuse` say what that will do, so that `ram_limit` can be kept.
    """

    name = "fuse-tile-loops"
    opt: Opt = "O2"
    balance_factor: int = 50
    cores: int | None = None
    longest: int = 4
    ram_limit: int | None = None
    keep_input: bool = False
    reuse: bool = True

    def run(self, function: Function) -> None:
        target, in_use = target_of(function), placement.read(function.op, schedule.ON_CHIP)
        if target.npu is None or in_use is None:
            raise CompileError(f"{self.name}: the function has no schedule; run that pass first")
        judge = _Judge(
            target,
            min(self.cores or 1 << 30, target.npu.cores),
            weight_of(self.opt, self.balance_factor),
        )
        kept = {op for op in function.walk() if schedule.KEPT in op.attributes}
        blocks = [function.body, *(op.body for op in function.walk() if isinstance(op, npu.For))]
        groups = {g: o for block in blocks for g, o in self._best(block, function, judge, kept)}
        if not groups:
            return
        before, marks = (
            _launches(function, kept),
            {op: dict(op.attributes) for op in function.op.walk()},
        )
        _mark(function, groups)
        choices = on_chip.choices(function, target, LEVELS[self.opt].keep_orders)
        gains = [judge.gain(before, _launches(function, choice)) for choice in choices]
        local = max(in_use[1], *(outcome.needs.size for outcome in groups.values()))
        on_chip.record(function, choices[gains.index(max(gains))], local, target.alignment)
        if max(gains) > 0 and self._fits(function, target):
            placement.forget(function.op)
            return
        remark(function.op, "no tile loops are fused, since that would cost on-chip memory or RAM")
        for op, attributes in marks.items():
            op.attributes = attributes

    def _best(
        self, block: Block, function: Function, judge: "_Judge", kept: set[Operation]
    ) -> Iterator[tuple[Group, Outcome]]:
        """The groups that gain the most together. Each end has a plan for each last launch."""
        ops, plans = [op for unit in units_of(block) for op in unit], [[_Plan()]]
        for end, last in enumerate(ops, 1):
            is_host = schedule.engine_of(last) == "host"
            plans.append(plans[-1] if is_host else [judge.then(plans[-1], _launch([last], kept))])
            for start in reversed(range(max(end - self.longest, 0), end - 1)):
                if not _may_be_fused(group := tuple(ops[start:end]), function):
                    continue
                if (outcome := judge.best(jobs := jobs_of(group, kept))) is None:
                    break
                apart = sum(judge.score(_launch([op], kept)) for op in group)
                gain, groups, size = judge.then(plans[start], (jobs, outcome.tiling))
                gain += apart - judge.rate(outcome.price)
                plans[end].append(_Plan(gain, (*groups, (group, outcome)), size))
        return iter(max(plans[-1], key=lambda plan: plan.gain).groups)

    def _fits(self, function: Function, target: Target) -> bool:
        if self.ram_limit is None:
            return True
        shared, local, cores = placement.read(function.op, schedule.ON_CHIP) or (0, 0, 0)
        trial = Function(function.op.clone())
        main = Arena(trial, target, self.keep_input, reuse=self.reuse).size
        return main + shared + local * cores <= self.ram_limit


class _Judge:
    """Prices launches by the timing model. Layers of one shape are played once."""

    def __init__(self, target: Target, cores: int, weight: float) -> None:
        self._target, self._weight = target, weight
        self._search = partial(search_group, target=target, cores=cores, weight=weight)
        self.best: Callable[[tuple[Job, ...]], Outcome | None] = cache(self._best)
        self._needs = cache(partial(local_needs, alignment=target.alignment))
        self._scores: dict[Launch, float] = {}

    def rate(self, price: Price) -> float:
        assert self._target.npu is not None
        score, cycles, _ = price.score(self._weight, self._target.npu)
        return score + cycles * 1e-9  # of equal traffic, the quicker

    def score(self, launch: Launch) -> float:
        if launch not in self._scores:
            price = rehearse(tiles_of(*launch), launch[1].buffers, self._target)
            self._scores[launch] = self.rate(price)
        return self._scores[launch]

    def then(self, plans: Sequence[_Plan], launch: Launch) -> _Plan:
        """The best of them with one more launch, whose weights it may have room to prefetch."""
        npu, needs = self._target.npu, self._needs(*launch)
        assert npu is not None

        def gain(plan: _Plan) -> float:
            beside = plan.local_bytes
            hidden = 0 if beside is None else needs.hidden(beside, launch[1].cores, npu)
            return plan.gain + self._weight * hidden

        best = max(plans, key=gain)
        return _Plan(gain(best), best.groups, needs.size)

    def gain(self, before: Counter[Launch], after: Counter[Launch]) -> float:
        gone, come = before - after, after - before
        return math.fsum(self.score(x) * count for x, count in gone.items()) - math.fsum(
            self.score(x) * count for x, count in come.items()
        )

    def _best(self, jobs: tuple[Job, ...]) -> Outcome | None:
        outcomes = self._search(jobs)
        self._scores |= {(jobs, each.tiling): self.rate(each.price) for each in outcomes}
        return min(outcomes, key=lambda each: self.rate(each.price), default=None)


def _may_be_fused(group: Group, function: Function) -> bool:
    """A state or a carried value is left out, since it overwrites what the group still reads."""
    if not all(schedule.tiling_of(op).tile and schedule.GROUP not in op.attributes for op in group):
        return False
    *inner, last = (set(readers_of(op.results[0])) for op in group)
    end = group[-1].parent.last_op if group[-1].parent else None
    loop = end.parent_op() if end else None
    carries = bool(loop.carried if isinstance(loop, npu.For) else function.states)
    return all(by and by <= set(group) for by in inner) and not (carries and end in last)


def _launch(ops: Sequence[Operation], kept: Collection[Operation]) -> Launch:
    return jobs_of(ops, kept), schedule.tiling_of(ops[-1])


def _launches(function: Function, kept: Collection[Operation]) -> Counter[Launch]:
    units = on_chip.all_units(function.body)
    launches = (_launch(ops, kept) for ops in units if schedule.engine_of(ops[-1]) != "host")
    return Counter(launch for launch in launches if launch[0][-1].calls)


def _mark(function: Function, groups: dict[Group, Outcome]) -> None:
    taken = [n for op in function.walk() for n in placement.read(op, schedule.GROUP) or ()]
    for number, (group, outcome) in enumerate(groups.items(), max(taken, default=-1) + 1):
        for op in group:
            placement.write(op, schedule.GROUP, [number])
            schedule.set_tiling(op, outcome.tiling if op is group[-1] else schedule.Tiling())
