"""Finds an order for dependent tasks in which few bytes are live at once."""

from collections.abc import Sequence
from typing import Any, NamedTuple

BEAM_WIDTH = 24
CHOICES = 6  # of the tasks that are ready, how many each partial order tries next


class Task(NamedTuple):
    """The numbers of the tensors that it reads and writes."""

    reads: tuple[int, ...]
    writes: tuple[int, ...]


class _Partial(NamedTuple):
    peak: int
    live: int
    done: int  # a bit for each task
    ready: tuple[int, ...]
    trail: Any  # the last task, and the trail before it


def least_peak_order(tasks: Sequence[Task], sizes: Sequence[int]) -> list[int]:
    """A beam search. The tasks come in a valid order, which stays unless another is better."""
    writers = {tensor: index for index, task in enumerate(tasks) for tensor in task.writes}
    readers, needs = [0] * len(sizes), [0] * len(tasks)
    followers: list[set[int]] = [set() for _ in tasks]
    for index, task in enumerate(tasks):
        for tensor in task.reads:
            readers[tensor] |= 1 << index
            if tensor in writers:
                needs[index] |= 1 << writers[tensor]
                followers[writers[tensor]].add(index)

    def after(partial: _Partial, index: int) -> _Partial:
        task, done = tasks[index], partial.done | 1 << index
        during = partial.live + sum(sizes[tensor] for tensor in task.writes)
        dead = sum(sizes[t] for t in task.reads + task.writes if readers[t] & done == readers[t])
        freed = sorted(n for n in followers[index] if needs[n] & done == needs[n])
        ready = (*freed, *(other for other in partial.ready if other != index))
        return _Partial(
            max(partial.peak, during), during - dead, done, ready, (index, partial.trail)
        )

    given_bytes = sum(size for tensor, size in enumerate(sizes) if tensor not in writers)
    given = _Partial(0, given_bytes, 0, tuple(i for i in range(len(tasks)) if not needs[i]), None)
    beam = [given]
    for index in range(len(tasks)):
        given = after(given, index)
        options = sorted(
            (after(p, n) for p in beam for n in p.ready[:CHOICES]), key=lambda p: p[:2]
        )
        firsts: dict[int, _Partial] = {}
        beam = [p for p in options if firsts.setdefault(p.done, p) is p][:BEAM_WIDTH]
    order, trail = [], (beam[0] if beam[0].peak < given.peak else given).trail
    while trail:
        index, trail = trail
        order.append(index)
    return order[::-1]
