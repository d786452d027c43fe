"""The `roll-rows` pass."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from xdsl.ir import Operation

from npu_mlir.diagnostics import CompileError
from npu_mlir.dialects import npu
from npu_mlir.dialects.npu import placement
from npu_mlir.dialects.npu.rolling import (
    ROLLING,
    frames_of,
    is_global_pool,
    is_streamed,
    reaches,
    row_count,
)
from npu_mlir.ir.function import Function
from npu_mlir.ir.locations import layer_name
from npu_mlir.ir.op import TensorOp
from npu_mlir.ir.passes import Pass
from npu_mlir.ir.types import type_of
from npu_mlir.memory.problem import live_bytes
from npu_mlir.passes.memory.arena import Arena
from npu_mlir.passes.memory.chains import TOTAL_BYTES, Chain, Reads, row_bytes
from npu_mlir.passes.memory.in_place import InPlace
from npu_mlir.passes.memory.lifetimes import Lifetimes
from npu_mlir.passes.memory.make_views import MakeViews
from npu_mlir.passes.pipeline.set_target import use_target
from npu_mlir.targets import Target, TargetLike
from npu_mlir.targets.scratch import scratch_bytes

# A row's kernel call costs about as long as fetching this many bytes of weights again.
CALL_BYTES = 2048
# Leads add up along a model in ways that only the allocator sees, so several budgets are tried.
SLACKS = (1.0, 1.02, 1.05, 1.1, 1.2, 1.4)


class Step(NamedTuple):
    """One way to run the ops from `start` up to `end`: a plain op, or a chain."""

    start: int
    end: int
    ram: int
    delay: int
    chain: Chain | None = None


@dataclass(frozen=True)
class RollRows(Pass):
    """Runs chains of ops depth first, so that the tensors inside a chain need only a few rows.

    It finds the least RAM, or with `ram_limit` the plan with the least rolling that fits. Even a
    chain of one op lets its result overlap the dead rows of its input. The switches say what
    `plan-memory` and the passes between will do. A streamed input is always in a chain, and with
    `streams_only` nothing else is.
    """

    name = "roll-rows"
    target: TargetLike | None = None
    ram_limit: int | None = None
    longest: int = 32
    overlap: bool = True
    views: bool = True
    in_place: bool = True
    keep_input: bool = False
    streams_only: bool = False

    def run(self, function: Function) -> None:
        target, limit = use_target(function, self.target), self.ram_limit or 0
        trials: dict[tuple[tuple[int, int], ...], tuple[int, Sequence[Step]]] = {}
        for plan in self._plans(function, target):
            if (key := tuple(step[:2] for step in plan)) not in trials:
                trials[key] = self._try(function, target, plan), plan
                if trials[key][0] <= limit:
                    break
        _mark(function, min(trials.values(), key=lambda trial: trial[0])[1])

    def _plans(self, function: Function, target: Target) -> Iterator[Sequence[Step]]:
        """Lists of chains, from the fastest that may fit to the smallest."""
        has_streams = any(map(is_streamed, function.arguments))
        if not has_streams:
            yield []
        _mark(function, [])
        steps = list(_StepFinder(function, target, self).steps())
        if has_streams:
            yield _fastest(steps)
        if self.streams_only:
            return
        least = _least_ram(steps)
        budgets = [least * slack for slack in reversed(SLACKS)]
        if self.ram_limit:
            budgets = [self.ram_limit / slack for slack in SLACKS] + budgets
        for budget in sorted(budgets, reverse=True):
            if budget >= least:
                yield _fastest([step for step in steps if step.ram <= budget])

    def _try(self, function: Function, target: Target, plan: Sequence[Step]) -> int:
        _mark(function, plan)
        trial = Function(function.op.clone())
        if self.views:
            MakeViews().run(trial)
        if self.in_place:
            InPlace(self.keep_input).run(trial)
        return Arena(trial, target, self.keep_input, self.overlap).size


def _mark(function: Function, plan: Sequence[Step]) -> None:
    placement.forget(function.op, ROLLING, placement.SHARES)
    for number, step in enumerate(plan):
        for op, rolling in step.chain.rolling.items() if step.chain else ():
            rolling._replace(chain=number).mark(op)


def _least_ram(steps: Sequence[Step]) -> int:
    best = {0: 0}
    for step in steps:
        best[step.end] = min(best.get(step.end, 1 << 62), max(best[step.start], step.ram))
    return best[max(best)]


def _fastest(steps: Sequence[Step]) -> list[Step]:
    """The chains on the shortest path through the steps."""
    delays, arrivals = {0: 0}, {}
    for step in steps:
        delay = delays.get(step.start, math.inf) + step.delay
        if delay < delays.get(step.end, math.inf):
            delays[step.end], arrivals[step.end] = int(delay), step
    path, end = [], max(delays)
    while end:
        path.append(step := arrivals[end])
        end = step.start
    return [step for step in reversed(path) if step.chain]


class _StepFinder:
    def __init__(self, function: Function, target: Target, options: RollRows) -> None:
        self._options = options
        self._lifetimes = lifetimes = Lifetimes(function, options.keep_input)
        self._ops = [op for op in function.body.ops if not isinstance(op, npu.Constant)]
        self._reads = [reaches(op) for op in self._ops]
        self._floor = sum(lifetimes.buffers[argument].size for argument in function.arguments)
        self._frames = {op: frames_of(op) for op in self._ops if isinstance(op, npu.Stream)}
        self._live = live_bytes(lifetimes.buffers.values(), len(lifetimes.steps))
        # Each op is in hundreds of the chains that are tried, so what they ask of it is kept.
        ops = [op for op in self._ops if isinstance(op, TensorOp)]
        self._scratch = {op: scratch_bytes(op, target) for op in self._ops}
        self._sources = {op: [*map(placement.viewed, op.data_operands)] for op in ops}
        self._totals = {op: TOTAL_BYTES * op.type.size * is_global_pool(op) for op in ops}
        self._homes = {op for op in ops if lifetimes.home(op.result) is op.result}

    def steps(self) -> Iterator[Step]:
        """In the order of their starts. Each starts where another ends."""
        reached = {0}
        for start in range(len(self._ops)):
            for step in self._steps_from(start) if start in reached else ():
                reached.add(step.end)
                yield step
        if (stuck := max(reached)) < len(self._ops):
            raise self._refusal(self._ops[stuck])

    def _steps_from(self, start: int) -> Iterator[Step]:
        first, end = self._lifetimes.spans[op := self._ops[start]]
        plain = int(self._live[first:end].max()) + self._scratch[op]
        if op not in self._frames:
            yield Step(start, start + 1, plain, 0)
        if op in self._frames or (plain > self._floor and not self._options.streams_only):
            yield from self._chains_from(start)

    def _refusal(self, stream: Operation) -> CompileError:
        assert isinstance(stream, npu.Stream)
        readers = {use.operation for op in self._frames[stream] for use in op.result.uses}
        return CompileError(
            f"input '{layer_name(stream)}' cannot be streamed: this layer needs all its rows at "
            "once, or runs too long after they have passed; drop stream_rows",
            layer=layer_name(
                next(op for op in reversed(self._ops) if op in readers or op is stream)
            ),
        )

    def _chains_from(self, start: int) -> Iterator[Step]:
        reads: dict[TensorOp, Reads] = {}
        delay = 0
        for index in range(start, min(start + self._options.longest, len(self._ops))):
            op, operands = self._ops[index], self._reads[index]
            if operands is None or not isinstance(op, TensorOp):
                return
            reads[op] = operands
            weights = sum(type_of(value).nbytes for value, reach in operands if reach is None)
            delay += row_count(op) * (CALL_BYTES + weights)
            if (chain := Chain.schedule(0, dict(reads))) and not self._holds_a_frame(chain):
                yield Step(start, index + 1, self._ram(chain), delay, chain)

    def _holds_a_frame(self, chain: Chain) -> bool:
        frames = (op for stream, ops in self._frames.items() if stream in chain.reads for op in ops)
        return not all(op in chain.rolling and chain.rolling[op].ring for op in frames)

    def _ram(self, chain: Chain) -> int:
        lifetimes, ops = self._lifetimes, list(chain.rolling)
        first, end = lifetimes.steps[ops[0]], lifetimes.steps[ops[-1]] + 1
        born = [op for op in ops if op in self._homes]
        ram = int(self._live[first]) - (ops[0].type.nbytes if ops[0] in born else 0)
        for op in born:
            ring = chain.rolling[op].ring
            ram += ring * row_bytes(op.result) if ring else op.type.nbytes
            ram += self._totals[op]
        sources = [value for op in ops for value in self._sources[op]]
        dying = [
            value
            for value in dict.fromkeys(sources)
            if (buffer := lifetimes.buffers.get(value))
            and buffer.size
            and buffer.end <= end
            and value.owner not in chain.rolling
        ]
        best = chain.best_overlap(dying, born) if self._options.overlap else None
        return ram - (best[0] if best else 0) + max(self._scratch[op] for op in ops)
