"""The timing model: it plays commands on a target's engines, and estimates when each one runs.

Each engine takes its commands in order. Main memory serves one transfer at a time, first come
first served. The host spends the layer overhead whenever it starts the cores.
"""

import heapq
from collections import defaultdict, deque
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

from npu_mlir.dialects import cmd
from npu_mlir.program.costs import Cost, Work, cost_of
from npu_mlir.program.layout import Program
from npu_mlir.targets import Target

Queue = tuple[str, int]  # an engine's kind and core


class Task(NamedTuple):
    """It starts once its engine is free, and the tasks at the indices `after` have ended."""

    engine: Queue
    cost: Cost = Cost()
    after: tuple[int, ...] = ()


class Timed(NamedTuple):
    """A call or a copy, or the signal with which the host starts the cores. Times are in cycles."""

    op: cmd.Command | cmd.Signal
    engine: Queue
    cost: Cost
    start: float
    end: float


def timeline(program: Program, target: Target | None = None) -> list[Timed]:
    """One run of a checked program, in the order of the starts."""
    target = target or program.target
    assert target.npu is not None
    launching = Cost(Work(target.npu.layer_overhead_us * target.npu.clock_mhz))
    steady_cost = cache(lambda op: cost_of(op.call, target))
    tasks: list[Task] = []
    shown: dict[int, cmd.Command | cmd.Signal] = {}
    signals, waits = defaultdict[object, list[int]](list), defaultdict[object, list[int]](list)
    is_starting = False
    for op, indices in cmd.unroll(program.run):
        if isinstance(op, cmd.Call | cmd.Copy):
            shown[len(tasks)], call = op, op.call
            cost = cost_of(call, target, indices) if call.rows else steady_cost(op)
            tasks.append(Task(own := call.engine.at(indices), cost))
        elif isinstance(op, cmd.Synchronization):
            own, other = (engine.at(indices) for engine in op.engines)
            is_signal = isinstance(op, cmd.Signal)
            (signals[own, other] if is_signal else waits[other, own]).append(len(tasks))
            if starts := (isinstance(op, cmd.Signal) and own[0] == "host" and not is_starting):
                shown[len(tasks)] = op
            tasks.append(Task(own, launching if starts else Cost()))
        else:
            continue
        is_starting = isinstance(op, cmd.Signal) if own[0] == "host" else is_starting
    for pair, waiting in waits.items():
        for wait, signal in zip(waiting, signals[pair], strict=True):
            tasks[wait] = Task(tasks[wait].engine, after=(signal,))
    times = play(tasks)
    timed = [Timed(op, *tasks[index][:2], *times[index]) for index, op in shown.items()]
    return sorted(timed, key=lambda each: each.start)


def play(tasks: Sequence[Task]) -> list[tuple[float, float]]:
    """When each task starts and ends."""
    queues = defaultdict[Queue, deque[int]](deque)
    for index, task in enumerate(tasks):
        queues[task.engine].append(index)
    times: dict[int, tuple[float, float]] = {}
    parked = defaultdict[int, list[tuple[float, Queue]]](list)
    ready, bus_free = sorted((0.0, engine) for engine in queues), 0.0
    while ready:
        now, engine = heapq.heappop(ready)
        _, cost, after = tasks[index := queues[engine][0]]
        if unfinished := [earlier for earlier in after if earlier not in times]:
            parked[unfinished[0]].append((now, engine))
            continue
        if after and (earliest := max(times[earlier][1] for earlier in after)) > now:
            heapq.heappush(ready, (earliest, engine))
            continue
        if cost.bus:
            now = max(now, bus_free)
            bus_free = now + cost.bus
        times[index] = now, now + cost.cycles
        queues[engine].popleft()
        for entry in [*parked.pop(index, ()), *[(times[index][1], engine)] * bool(queues[engine])]:
            heapq.heappush(ready, entry)
    return [times[index] for index in range(len(tasks))]
