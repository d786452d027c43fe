"""Proves that every read finds the bytes that were last written to its own buffer."""

from collections.abc import Sequence

import numpy as np

from npu_mlir.diagnostics import CompileError
from npu_mlir.dialects import cmd
from npu_mlir.ir.locations import error_at, layer_name
from npu_mlir.memory.footprints import cut_into_cells
from npu_mlir.program.checks.trace import Mode, Touch, Trace

_WAY_OUT = "run plan-memory again, or change the function before the memory passes"


def check_overlap(trace: Trace) -> None:
    _check_written(trace)
    suspects = _suspects(trace)
    if touches := [touch for touch in trace.touches if touch.life in suspects]:
        _replay(trace, touches)


def _check_written(trace: Trace) -> None:
    """Each read lies between the first and the last byte that its buffer has been given."""
    spans: dict[object, tuple[int, int]] = {}
    for touch in trace.touches:
        low, high = touch.at.offset, touch.at.end
        first, last = spans.get(key := (touch.life, touch.part), (high, low))
        if first > low or high > last:
            if touch.mode is Mode.READ:
                raise _unwritten(trace, touch)
            spans[key] = min(first, low), max(last, high)


def _suspects(trace: Trace) -> set[int]:
    """The lives of the rings, and of the buffers that share bytes while both are in use."""
    starts = {touch.life: touch for touch in reversed(trace.touches)}
    ends = {touch.life: touch.step for touch in trace.touches}
    found = {touch.life for touch in trace.touches if touch.row is not None}
    program, lives = trace.program, sorted(starts, key=lambda life: starts[life].step)
    table = np.zeros((3, len(lives)), np.int64)
    for index, life in enumerate(lives):
        buffer = cmd.buffer_of(value := starts[life].buffer)
        low = program.memories.start(buffer.memory) + program.offsets[value]
        table[:, index] = starts[life].step, low, low + buffer.nbytes
    steps, lows, highs = table
    for index, life in enumerate(lives):
        later = slice(index + 1, np.searchsorted(steps, ends[life], "right"))
        meeting = np.flatnonzero((lows[later] < highs[index]) & (highs[later] > lows[index]))
        found.update([life] * bool(meeting.size), (lives[later.start + i] for i in meeting))
    return found


def _replay(trace: Trace, touches: Sequence[Touch]) -> None:
    """Each cell of memory has a label: the buffers, or rows of rings, whose bytes it holds."""
    count, cells = cut_into_cells({touch.at for touch in touches})
    held, writers = np.zeros(count, np.int32), np.zeros(count, np.int32)
    labels: list[frozenset[object]] = [frozenset()]
    numbers = {labels[0]: 0}

    def number(label: frozenset[object]) -> int:
        if label not in numbers:
            numbers[label] = len(labels)
            labels.append(label)
        return numbers[label]

    for index, touch in enumerate(touches):
        where, data = cells[touch.at], frozenset([(touch.life, touch.row)])
        if touch.mode is Mode.WRITE:
            held[where], writers[where] = number(data), index
        elif touch.mode is Mode.ALIAS:
            present, inverse = np.unique(held[where], return_inverse=True)
            held[where] = np.array([number(labels[each] | data) for each in present])[inverse]
        elif (found := held[where] != number(data)).any():
            for label in np.unique(held[where][found]):
                if not label:
                    raise _unwritten(trace, touch)
                if not data <= labels[label]:
                    culprit = touches[writers[where][held[where] == label].max()]
                    raise _overwritten(trace, touch, culprit)


def _unwritten(trace: Trace, read: Touch) -> CompileError:
    if read.row is not None:
        return _missing_rows(trace, read)
    return _error(trace, read, f"reads bytes of {_name(read)} that nothing has written")


def _missing_rows(trace: Trace, read: Touch) -> CompileError:
    return _error(
        trace, read, f"reads rows of {_name(read)} that are not there; run roll-rows again"
    )


def _overwritten(trace: Trace, read: Touch, write: Touch) -> CompileError:
    if write.life == read.life:
        return _missing_rows(trace, read)
    by = "an input"
    if isinstance(op := trace.steps[write.step].op, cmd.Command):
        by = f"'{layer_name(op.layer or op) or (op.layer.op if op.layer else op.name)}'"
    return _error(trace, read, f"reads {_name(read)} after {by} has overwritten it; {_WAY_OUT}")


def _name(touch: Touch) -> str:
    alloc = touch.buffer.owner
    assert isinstance(alloc, cmd.Alloc)
    name = layer_name(alloc) or touch.buffer.name_hint
    return f"'{name}'" if name else "a buffer"


def _error(trace: Trace, touch: Touch, problem: str) -> CompileError:
    op = trace.steps[touch.step].op
    return op.error(problem) if isinstance(op, cmd.Command) else error_at(op, problem)
