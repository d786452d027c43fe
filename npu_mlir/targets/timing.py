"""The timing model: it plays commands on a target's engines, and estimates when each one runs.

Each engine takes its commands in order. Main memory serves one transfer at a time, first come
first served. The host spends the layer overhead whenever it starts the cores.
"""

import heapq
from collections import defaultdict, deque
from collections.abc import Iterable
from typing import NamedTuple

from npu_mlir.runtime.commands import HOST, Call, Engine, Memories, Signal, Step, Wait
from npu_mlir.runtime.operands import OUTPUT, box_of, nbytes, operands
from npu_mlir.targets.costs import Work, work
from npu_mlir.targets.target import Target


class Traffic(NamedTuple):
    """Bytes to and from main memory, and in either direction the shared on-chip memory."""

    weights: int = 0
    loaded: int = 0  # weights included
    stored: int = 0
    shared: int = 0

    @property
    def main(self) -> int:
        return self.loaded + self.stored


class Timed(NamedTuple):
    """Times are in cycles. `transfer` is how long the call's bytes take to move."""

    call: Call
    start: float
    end: float
    work: Work
    transfer: float
    traffic: Traffic


def play(steps: Iterable[Step], target: Target, memories: Memories) -> list[Timed]:
    """Every call with its times, in the order of their starts."""
    queues: defaultdict[Engine, deque[Step]] = defaultdict(deque)
    for step in steps:
        queues[step.engine].append(step)
    return _Player(target, memories).run(queues)


def traffic_of(call: Call, memories: Memories) -> Traffic:
    if call.engine.kind in ("load", "store"):  # a whole copy, between local memory and another
        far = call.inputs[0] if call.engine.kind == "load" else call.output
        parts = [(call.engine.kind == "store", far, nbytes(call.parameters.output))]
    elif memories.name_of(call.output).startswith("local"):
        return Traffic()
    else:
        box = box_of(call)
        parts = [(x.position == OUTPUT, x.address, nbytes(x.part(box)[1])) for x in operands(call)]
    totals = dict.fromkeys(Traffic._fields, 0)
    for is_written, address, size in parts:
        assert address is not None
        memory = memories.name_of(address)
        totals["shared" if memory == "shared" else "stored" if is_written else "loaded"] += size
        totals["weights"] += size if memory == "weights" else 0
    return Traffic(**totals)


class _Player:
    def __init__(self, target: Target, memories: Memories) -> None:
        assert target.npu is not None
        self._target, self._npu, self._memories = target, target.npu, memories
        self._memory_free = 0.0
        self._timed: list[Timed] = []

    def run(self, queues: dict[Engine, deque[Step]]) -> list[Timed]:
        ready = sorted((0.0, engine) for engine in queues)
        raised: defaultdict[tuple[Engine, Engine], deque[float]] = defaultdict(deque)
        waiting: dict[tuple[Engine, Engine], float] = {}
        is_starting = False
        while ready:
            now, engine = heapq.heappop(ready)
            step = queues[engine][0]
            if isinstance(step, Wait):
                if not raised[flag := (step.source, engine)]:
                    waiting[flag] = now
                    continue
                now = max(now, raised[flag].popleft())
            elif isinstance(step, Signal):
                if engine == HOST and not is_starting:
                    now += self._npu.layer_overhead_us * self._npu.clock_mhz
                raised[flag := (engine, step.to)].append(now)
                if flag in waiting:
                    heapq.heappush(ready, (max(now, waiting.pop(flag)), step.to))
            else:
                now = self._run_call(step, now)
            if engine == HOST:
                is_starting = isinstance(step, Signal)
            queues[engine].popleft()
            if queues[engine]:
                heapq.heappush(ready, (now, engine))
        assert not waiting, "an engine waits for a signal that never comes"
        return sorted(self._timed, key=lambda timed: timed.start)

    def _run_call(self, call: Call, start: float) -> float:
        npu, traffic = self._npu, traffic_of(call, self._memories)
        is_copy = call.engine.kind in ("load", "store")
        computing = Work(0.0) if is_copy else work(call, self._target)
        on_the_bus = traffic.main / npu.main_rate
        if traffic.main:
            start = max(start, self._memory_free)
            self._memory_free = start + on_the_bus
        transfer = max(on_the_bus, (traffic.main + traffic.shared) / npu.copy_rate)
        transfer += npu.copy_latency if is_copy else 0
        end = start + max(computing.cycles, transfer)
        self._timed.append(Timed(call, start, end, computing, transfer, traffic))
        return end
