"""Rolls runs of calls that differ only by steady steps of their addresses and cores into loops."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from npu_mlir.dialects.cmd.calls import MAX_LOOP_DEPTH, Call

PERIODS = (1, 2)


class Loop(NamedTuple):
    steps: int
    body: Sequence["Call | Loop"]


Rolled = list[Call | Loop]


def roll(groups: Sequence[Sequence[Call | Loop]], depth: int) -> Rolled:
    """The same calls, with loops over whole groups. `depth` counts the loops around them."""
    if len(groups) == 1 or depth + max(map(_height, groups), default=0) >= MAX_LOOP_DEPTH:
        return [item for group in groups for item in group]
    forms, starts = [*map(_form, groups)], [[*_starts(group)] for group in groups]

    def moves(first: int, period: int) -> list[int] | None:
        """How far each number moves from the groups at `first` to the next as many."""
        now, then = slice(first, first + period), slice(first + period, first + 2 * period)
        if then.stop > len(groups) or forms[now] != forms[then]:
            return None
        pairs = zip(starts[now], starts[then], strict=True)
        return [new - old for pair in pairs for old, new in zip(*pair, strict=True)]

    def repeats(first: int, period: int) -> int:
        count, steady = 1, moves(first, period)
        while steady is not None and moves(first + (count - 1) * period, period) == steady:
            count += 1
        return count

    rolled: Rolled = []
    at = 0
    while at < len(groups):
        count, period = max((repeats(at, period), period) for period in PERIODS)
        if count == 1:
            rolled += groups[at]
            at += 1
            continue
        body = [item for group in groups[at : at + period] for item in group]
        rolled.append(Loop(count, _stepped(body, iter(moves(at, period) or ()), depth)))
        at += count * period
    return rolled


def _height(items: Sequence[Call | Loop]) -> int:
    return max([1 + _height(item.body) for item in items if isinstance(item, Loop)], default=0)


def _starts(items: Sequence[Call | Loop]) -> Iterator[int]:
    for item in items:
        if isinstance(item, Loop):
            yield from _starts(item.body)
        else:
            yield from [number.start for number in item.affines()]


def _form(items: Sequence[Call | Loop]) -> list[object]:
    """All but the starts."""

    def of_call(c: Call) -> object:
        accesses = [at and (at[:2], at.offset.steps) for at in (*c.inputs, c.output)]
        rows = c.rows and (c.rows.first.steps, c.rows.length)
        return c[:2], c.layer, c.engine.kind, c.engine.core.steps, rows, accesses

    return [(x.steps, _form(x.body)) if isinstance(x, Loop) else of_call(x) for x in items]


def _stepped(items: Sequence[Call | Loop], moves: Iterator[int], depth: int) -> Rolled:
    return [
        Loop(item.steps, _stepped(item.body, moves, depth))
        if isinstance(item, Loop)
        else item.with_affines(lambda number: number.within(depth, next(moves)))
        for item in items
    ]
