"""Finds an order for dependent tasks in which few bytes are live at once."""

from collections.abc import Iterator, Sequence
from itertools import islice
from operator import itemgetter
from typing import Any, NamedTuple

BEAM_WIDTH = 24
CHOICES = 6  # of the tasks that are ready, how many each partial order tries next


class Task(NamedTuple):
    """The numbers of the tensors that it reads and writes."""

    reads: tuple[int, ...]
    writes: tuple[int, ...]


# A head and the list after it, or None. Partial orders share the tails of theirs.
_Linked = Any


class _Partial(NamedTuple):
    peak: int
    live: int
    done: int  # a bit for each task
    ready: _Linked
    trail: _Linked  # the last task first


def least_peak_order(tasks: Sequence[Task], sizes: Sequence[int]) -> list[int]:
    """A beam search. The tasks come in a valid order, which stays unless another is better."""
    search = _Search(tasks, sizes)
    beam, given = [search.start], search.start
    for index in range(len(tasks)):
        peak, live = search.bytes_after(given, index)
        given = _Partial(peak, live, given.done | 1 << index, None, None)
        beam = search.step(beam)
    if beam[0].peak >= given.peak:
        return list(range(len(tasks)))
    return list(_items(beam[0].trail))[::-1]


class _Search:
    def __init__(self, tasks: Sequence[Task], sizes: Sequence[int]) -> None:
        writers = {tensor: index for index, task in enumerate(tasks) for tensor in task.writes}
        readers, self._needs = [0] * len(sizes), [0] * len(tasks)
        self._followers: list[set[int]] = [set() for _ in tasks]
        for index, task in enumerate(tasks):
            for tensor in task.reads:
                readers[tensor] |= 1 << index
                if tensor in writers:
                    self._needs[index] |= 1 << writers[tensor]
                    self._followers[writers[tensor]].add(index)
        self._written = [sum(sizes[tensor] for tensor in task.writes) for task in tasks]
        # The size of each tensor that a task touches, and the other tasks that read it.
        self._touched = [
            [(sizes[t], readers[t] & ~(1 << index)) for t in task.reads + task.writes]
            for index, task in enumerate(tasks)
        ]
        live = sum(size for tensor, size in enumerate(sizes) if tensor not in writers)
        firsts = [index for index, needs in enumerate(self._needs) if not needs]
        self.start = _Partial(0, live, 0, _prepend(firsts, None), None)

    def bytes_after(self, partial: _Partial, index: int) -> tuple[int, int]:
        """The peak so far, and what stays live."""
        live = during = partial.live + self._written[index]
        for size, others in self._touched[index]:
            if others & partial.done == others:
                live -= size
        return max(partial.peak, during), live

    def step(self, beam: Sequence[_Partial]) -> list[_Partial]:
        """The best partial orders of one more task, no two of them with the same tasks."""
        options = [
            (self.bytes_after(partial, index), partial, index)
            for partial in beam
            for index in islice(_items(partial.ready), CHOICES)
        ]
        kept: dict[int, _Partial] = {}
        for (peak, live), partial, index in sorted(options, key=itemgetter(0)):
            if (done := partial.done | 1 << index) not in kept:
                ready = self._ready_after(partial.ready, index, done)
                kept[done] = _Partial(peak, live, done, ready, (index, partial.trail))
                if len(kept) == BEAM_WIDTH:
                    break
        return list(kept.values())

    def _ready_after(self, ready: _Linked, index: int, done: int) -> _Linked:
        """The tasks that this one frees come first."""
        needs = self._needs
        front = sorted(n for n in self._followers[index] if needs[n] & done == needs[n])
        while ready[0] != index:
            passed, ready = ready
            front.append(passed)
        return _prepend(front, ready[1])


def _prepend(items: Sequence[int], linked: _Linked) -> _Linked:
    for item in reversed(items):
        linked = item, linked
    return linked


def _items(linked: _Linked) -> Iterator[int]:
    while linked:
        item, linked = linked
        yield item
