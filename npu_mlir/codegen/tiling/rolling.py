"""Rolls runs of commands that differ only by steady steps of their addresses into loops."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from npu_mlir.runtime.commands import Address, Call, Command, Repeat, calls

PERIODS = (1, 2)  # with double buffering, the pattern comes round every second tile


def roll(groups: Sequence[Sequence[Command]], depth: int) -> list[Command]:
    """The same commands, with loops over whole groups. `depth` counts the loops around them."""
    if len(groups) == 1:
        return list(groups[0])
    forms, offsets = [*map(_form, groups)], [*map(_offsets, groups)]

    def moves(first: int, period: int) -> list[int] | None:
        """How far each address moves from the groups at `first` to the next as many."""
        now, then = slice(first, first + period), slice(first + period, first + 2 * period)
        if then.stop > len(groups) or forms[now] != forms[then]:
            return None
        pairs = zip(offsets[now], offsets[then], strict=True)
        return [new - old for pair in pairs for old, new in zip(*pair, strict=True)]

    def repeats(first: int, period: int) -> int:
        count, steady = 1, moves(first, period)
        while steady is not None and moves(first + (count - 1) * period, period) == steady:
            count += 1
        return count

    rolled: list[Command] = []
    at = 0
    while at < len(groups):
        count, period = max((repeats(at, period), period) for period in PERIODS)
        if count == 1:
            rolled += groups[at]
            at += 1
            continue
        body = [command for group in groups[at : at + period] for command in group]
        rolled.append(Repeat(count, _stepped(body, iter(moves(at, period) or ()), depth)))
        at += count * period
    return rolled


def _addresses(call: Call) -> list[Address]:
    return [address for address in (call.output, *call.inputs) if address]


def _offsets(commands: Sequence[Command]) -> list[int]:
    return [address.offset for call in calls(commands) for address in _addresses(call)]


def _form(commands: Sequence[Command]) -> list[object]:
    """All but the offsets."""
    forms: list[object] = []
    for c in commands:
        if isinstance(c, Call):
            places = [at and (at.size, at.constant, at.steps) for at in (c.output, *c.inputs)]
            forms.append((c.kernel, c.parameters, c.rows, c.channels, c.engine, places))
        else:
            forms.append((c.count, _form(c.body)) if isinstance(c, Repeat) else c)
    return forms


def _stepped(commands: Sequence[Command], moves: Iterator[int], depth: int) -> list[Command]:
    def moving(address: Address) -> Address:
        steps = address.steps + (0,) * (depth - len(address.steps))
        return replace(address, steps=(*steps[:depth], next(moves), *steps[depth:]))

    def inside(command: Command) -> Command:
        if isinstance(command, Repeat):
            return Repeat(command.count, _stepped(command.body, moves, depth))
        if not isinstance(command, Call):
            return command
        output = moving(command.output)
        return replace(
            command, output=output, inputs=tuple(a and moving(a) for a in command.inputs)
        )

    return [inside(command) for command in commands]
