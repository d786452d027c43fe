"""Proves that a program's engines never race or deadlock.

Two commands are ordered if a path of engine queues and signals leads from one to the other. If
every two that touch the same byte, one of them writing, are ordered as the program lists them, then
any timing of the engines gives the results of running the list in order, as the runtime does.
"""

from collections import defaultdict, deque
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from npu_mlir.diagnostics import CompileError
from npu_mlir.dialects import cmd
from npu_mlir.ir.locations import error_at
from npu_mlir.program.checks.trace import Mode, Queue, Step, Touch, Trace

BLOCK = 128  # touches that are compared with their possible rivals at once

Clocks = NDArray[np.int32]


def check_races(trace: Trace) -> None:
    steps = trace.steps
    numbers = {engine: i for i, engine in enumerate(dict.fromkeys(step.engine for step in steps))}
    if len(numbers) == 1 and not any(step.other for step in steps):
        return
    clocks, engines = _clocks(steps, numbers), np.array([numbers[step.engine] for step in steps])
    by_core = defaultdict[object, list[Touch]](list)
    for touch in trace.touches:
        if touch.mode is not Mode.ALIAS:
            by_core[cmd.memory_of(touch.buffer), touch.part[0]].append(touch)
    races = [next(_races(touches, clocks, engines), None) for touches in by_core.values()]
    if race := min(filter(None, races), key=lambda pair: pair[1], default=None):
        raise _race(steps[race[0]], steps[race[1]])


def _clocks(steps: Sequence[Step], numbers: dict[Queue, int]) -> Clocks:
    """For each step, the last step of every engine that must come before it, or be it."""
    queues = {engine: deque[int]() for engine in numbers}
    for index, step in enumerate(steps):
        queues[step.engine].append(index)
    clocks = np.empty((len(steps), len(numbers)), np.int32)
    latest = {engine: np.full(len(numbers), -1, np.int32) for engine in numbers}
    raised = defaultdict[object, deque[int]](deque)
    running = list(numbers)
    while running:
        queue = queues.get(engine := running.pop())
        while queue:
            (op, _, other), clock = steps[queue[0]], latest[engine]
            if other is not None and isinstance(op, cmd.Signal):
                raised[engine, other].append(queue[0])
                running.append(other)
            elif other is not None:
                if not raised[other, engine]:
                    break
                np.maximum(clock, clocks[raised[other, engine].popleft()], out=clock)
            clock[numbers[engine]] = queue[0]
            clocks[queue.popleft()] = clock
    if stuck := [queue[0] for queue in queues.values() if queue]:
        raise _deadlock(steps, stuck)
    for index in sorted(signals[0] for signals in raised.values() if signals):
        op, engine, other = steps[index]
        raise error_at(
            op, f"{_spelled(other)} never waits for the last signal of {_spelled(engine)}"
        )
    return clocks


def _races(
    touches: Sequence[Touch], clocks: Clocks, engines: NDArray[np.int64]
) -> Iterator[tuple[int, int]]:
    """Pairs of steps. Only touches within a horizon of time, and of addresses, are compared."""
    rows = [(x.step, x.at.offset, x.at.end, x.mode is Mode.WRITE) for x in touches]
    steps, lows, highs, writes = np.array(rows, np.int64).T
    own, seen = engines[steps], clocks[steps]
    seen_by_all_later = np.minimum.accumulate(seen[::-1])[::-1]
    horizons = np.zeros(len(touches), np.int64)
    for engine in np.unique(own):
        horizons[own == engine] = np.searchsorted(
            seen_by_all_later[:, engine], steps[own == engine]
        )
    for start in range(0, len(touches), BLOCK):
        a = np.arange(start, min(start + BLOCK, len(touches)))[:, None]
        b = slice(start, horizons[a].max())
        may_meet = (lows[a] < highs[b]) & (lows[b] < highs[a]) & (writes[a] | writes[b] > 0)
        first, second = np.add(np.nonzero(may_meet), start)
        unordered = (first < second) & (seen[second, own[first]] < steps[first])
        for i, j in zip(first[unordered].tolist(), second[unordered].tolist(), strict=True):
            if touches[i].at.meets(touches[j].at):
                yield touches[i].step, touches[j].step


def _deadlock(steps: Sequence[Step], stuck: Sequence[int]) -> CompileError:
    """A wait that has no signal at all is the cause of any others."""
    balance = defaultdict[object, int](int)
    for op, engine, other in steps:
        is_signal = isinstance(op, cmd.Signal)
        balance[(engine, other) if is_signal else (other, engine)] += 1 if is_signal else -1
    unpaid = [index for index in stuck if balance[steps[index].other, steps[index].engine] < 0]
    op, engine, other = steps[min(unpaid or stuck)]
    what = f"{_spelled(other)} once too often" if unpaid else "a signal that in turn waits for it"
    return error_at(op, f"deadlock: {_spelled(engine)} waits for {what}")


def _race(first: Step, second: Step) -> CompileError:
    def described(step: Step, otherwise: str) -> str:
        is_command = isinstance(step.op, cmd.Command)
        return f"{step.op.call.kernel} on {_spelled(step.engine)}" if is_command else otherwise  # type: ignore[attr-defined]

    rival = described(first, "the writing of the inputs")
    problem = f"{described(second, 'reading the outputs')} races with {rival}; run synchronize"
    return (
        second.op.error(problem)
        if isinstance(second.op, cmd.Command)
        else error_at(second.op, problem)
    )


def _spelled(engine: Queue | None) -> str:
    assert engine is not None
    return engine[0] if engine[0] == "host" else f"{engine[0]}[{engine[1]}]"
