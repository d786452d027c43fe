"""The `synchronize` pass."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import NamedTuple

from npu_mlir.dialects import cmd
from npu_mlir.ir.function import Function
from npu_mlir.ir.passes import Pass

Pair = tuple[str, str]  # the kind of engine that signals, and the kind that waits
Place = tuple[object, int, int]  # a buffer, one of its places, and a core

EARLIER = -1  # the time of a load that an earlier launch left running


@dataclass(frozen=True)
class Synchronize(Pass):
    """Orders each core's engines wherever one needs a buffer that another has used.

    The host starts the engines that begin a launch, and waits for those that end it, but not for
    loads whose bytes only a later launch reads. Signals that are raised in advance let an engine
    run ahead, as far as the buffers' places allow. A launch that has signals is left alone.
    """

    name = "synchronize"

    def run(self, function: Function) -> None:
        running: dict[Place, str] = {}
        for launch in cmd.launches_in(function):
            if not any(isinstance(op, cmd.Synchronization) for op in launch.walk()):
                _insert(launch, _Needs(launch, running))


class _Need(NamedTuple):
    """On a core, the command at the time `before` must end before that at `after` starts."""

    core: int
    before: int
    after: int


class _Needs:
    """Time counts a launch's commands in their listed order."""

    def __init__(self, launch: cmd.Launch, running: dict[Place, str]) -> None:
        self.commands: list[tuple[cmd.Command, int]] = []
        self.pairs = defaultdict[Pair, list[_Need]](list)
        self.starting: set[str] = set()
        self._running = running
        self._written: dict[Place, int] = {}
        self._read = defaultdict[Place, dict[str, int]](dict)
        self._known: dict[tuple[Pair, int], int] = {}
        self._last: dict[tuple[str, int], int] = {}
        self._begun: set[tuple[str, int]] = set()
        read = {at.buffer for op in cmd.commands_in(launch) for at in op.call.inputs if at}
        for op, indices in cmd.unroll(launch.body.ops, len(launch.loops)):
            if isinstance(op, cmd.Command) and op.call.engine != cmd.HOST:
                self._add(op, indices, _is_for_later(op, launch, read))

    @property
    def ending(self) -> set[str]:
        """The engines for whose last command no other one waits."""
        waited = defaultdict[tuple[str, int], int](lambda: EARLIER)
        for ((source, _), core), time in self._known.items():
            waited[source, core] = max(waited[source, core], time)
        return {engine[0] for engine, time in self._last.items() if waited[engine] < time}

    def _add(self, op: cmd.Command, indices: tuple[int, ...], is_for_later: bool) -> None:
        call, now = op.call, len(self.commands)
        kind, core = engine = call.engine.at(indices)
        self.commands.append((op, core))
        sources: dict[str, int] = {}
        for access in call.accesses():
            if (buffer := cmd.buffer_of(access.buffer)).memory == "weights":
                continue
            place = access.buffer, access.place.at(indices) % buffer.places, core
            writes = access is call.output or access is call.scratch
            for source, time in self._rivals(place, writes):
                if buffer.memory == "local" or self.commands[time][0].call.layer != call.layer:
                    sources[source] = max(sources.get(source, time), time)
            if not writes:
                self._read[place][kind] = now
            elif is_for_later:
                self._running[place] = kind
            else:
                self._written[place], self._read[place] = now, {}
        sources.pop(kind, None)
        for source, time in sources.items():
            if time > self._known.get(key := ((source, kind), core), EARLIER - 1):
                self._known[key] = time
                self.pairs[source, kind].append(_Need(core, time, now))
        if engine not in self._begun and max(sources.values(), default=EARLIER) == EARLIER:
            self.starting.add(kind)
        self._begun.add(engine)
        if not is_for_later:
            self._last[engine] = now

    def _rivals(self, place: Place, writes: bool) -> Iterator[tuple[str, int]]:
        """Tiles of one layer never meet in main or shared memory, so those may be passed over."""
        if (time := self._written.get(place)) is not None:
            yield self.commands[time][0].call.engine.kind, time
        elif place in self._running:
            yield self._running[place], EARLIER
        if writes:
            yield from self._read[place].items()


def _is_for_later(op: cmd.Command, launch: cmd.Launch, read: set[object]) -> bool:
    buffer = op.call.output.buffer
    if buffer in read or not cmd.loads_weights(op.call) or cmd.memory_of(buffer) != "local":
        return False
    return not launch.is_ancestor(buffer.owner)


def _insert(launch: cmd.Launch, needs: _Needs) -> None:
    """A wait follows its signal in the list. With signals in advance, it takes an earlier one."""
    if not needs.commands:
        return
    cores, leads = max(core for _, core in needs.commands) + 1, {}
    for pair in sorted(needs.pairs, reverse=True):
        signalling, leads[pair] = _signalling(needs, pair)
        for op in signalling:
            after = cmd.Builder(op.next_op or op.parent_block())  # type: ignore[arg-type]
            _order(after, *(cmd.Engine(kind, op.call.engine.core) for kind in pair))
    assert launch.body.first_op is not None
    b = cmd.Builder(next(op for op in launch.body.ops if not isinstance(op, cmd.Alloc)))
    with _on_each(b, cores, len(launch.loops)) as core:
        for kind in sorted(needs.starting):
            _order(b, cmd.HOST, cmd.Engine(kind, core))
        for pair, lead in leads.items():
            source, to = (cmd.Engine(kind, core) for kind in pair)
            for _ in range(lead):
                b.signal(source, to)
            if any(need.before == EARLIER for need in needs.pairs[pair]):
                _order(b, source, to)
    with _on_each(b := cmd.Builder(launch.body), cores, len(launch.loops)) as core:
        for (source_kind, kind), lead in leads.items():
            for _ in range(lead):
                b.wait(cmd.Engine(kind, core), cmd.Engine(source_kind, core))
        for kind in sorted(needs.ending):
            _order(b, cmd.Engine(kind, core), cmd.HOST)


def _signalling(needs: _Needs, pair: Pair) -> tuple[list[cmd.Command], int]:
    """The commands that signal, and by how many signals the waiting engine may run ahead.

    For a lead, the tiles at the ends must signal like the others, though nothing needs them to.
    """

    def role(op: cmd.Command) -> object:
        return op.call.engine.kind, op.call.layer, op.call.output.buffer

    own = [need for need in needs.pairs[pair] if need.before != EARLIER]
    needed = list(dict.fromkeys(needs.commands[need.before][0] for need in own))
    roles, ops = set(map(role, needed)), dict.fromkeys(op for op, _ in needs.commands)
    alike = {op: None for op in ops if role(op) in roles}
    times = defaultdict[int, list[int]](list)
    for time, (op, core) in enumerate(needs.commands):
        if op in alike:
            times[core].append(time)
    gaps = (bisect_right(times[c], b) - bisect_right(times[c], a) for c, a, b in needs.pairs[pair])
    lead = min(gaps) if len(own) == len(needs.pairs[pair]) else 0
    return list(alike) if lead else needed, lead


def _order(b: cmd.Builder, first: cmd.Engine, second: cmd.Engine) -> None:
    b.signal(first, second)
    b.wait(second, first)


@contextmanager
def _on_each(b: cmd.Builder, cores: int, depth: int) -> Iterator[cmd.Affine]:
    if cores == 1:
        yield cmd.Affine()
        return
    with b.loop(cores):
        yield cmd.Affine().within(depth, 1)
