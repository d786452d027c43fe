"""The `double-buffer` pass."""

from collections import defaultdict
from dataclasses import dataclass

from xdsl.rewriter import Rewriter

from npu_mlir.dialects import cmd
from npu_mlir.dialects.cmd.calls import DMA_ENGINES
from npu_mlir.ir.function import Function
from npu_mlir.ir.locations import remark
from npu_mlir.ir.passes import Pass
from npu_mlir.ir.types import Value
from npu_mlir.targets import target_of

Turns = dict[tuple[int, ...], int]
"""Which of a slot's contents a command means, at each step of its loops."""


@dataclass(frozen=True)
class DoubleBuffer(Pass):
    """Gives as many places as a launch's `buffers` to each slot that it fills more than once.

    The places take turns, so that a copy can run while the tile before it is computed. A slot that
    no DMA engine touches keeps one place.
    """

    name = "double-buffer"

    def run(self, function: Function) -> None:
        for launch in cmd.launches_in(function):
            if launch.buffers > 1:
                _rotate(launch, launch.buffers, target_of(function).alignment)
                launch.set("buffers", 1)


def _rotate(launch: cmd.Launch, places: int, alignment: int) -> None:
    chosen = defaultdict[cmd.Command, dict[Value, cmd.Affine]](dict)
    rotating = []
    for slot, users in _turns(launch).items():
        is_copied = any(op.call.engine.kind in DMA_ENGINES for op in users)
        if not is_copied or not any(any(turns.values()) for turns in users.values()):
            continue
        fitted = {op: place for op in users if (place := _fitted(users[op], places)) is not None}
        if len(fitted) < len(users):
            remark(launch, "a slot keeps one place, since its turns do not follow the loops")
            continue
        rotating.append(slot)
        for op, place in fitted.items():
            chosen[op][slot] = place
    for op, own in chosen.items():
        op.call = op.call.with_accesses(lambda at, o=own: at._replace(place=o.get(at[0], at.place)))  # type: ignore[misc]
    for slot in rotating:
        memory, size, _ = cmd.buffer_of(slot)
        type = cmd.buffer_type(cmd.Buffer(memory, size + -size % alignment, places))
        Rewriter.replace_value_with_new_type(slot, type)


def _turns(launch: cmd.Launch) -> dict[Value, dict[cmd.Command, Turns]]:
    """A slot has new contents whenever a core writes it after having read it."""
    allocs = [op for op in launch.body.ops if isinstance(op, cmd.Alloc) and op.offset is None]
    found: dict[Value, dict[cmd.Command, Turns]] = {
        op.result: defaultdict(dict)
        for op in allocs
        if cmd.buffer_of(op.result)[::2] == ("local", 1)
    }
    counts, was_read = defaultdict[object, int](int), set[object]()
    for op, indices in cmd.unroll(launch.body.ops, len(launch.loops)):
        if not isinstance(op, cmd.Command):
            continue
        call = op.call
        core = call.engine.core.at(indices)
        read = [access.buffer for access in call.inputs if access and access.buffer in found]
        if (key := (call.output.buffer, core)) in was_read and key[0] not in read:
            counts[key] += 1
            was_read.remove(key)
        was_read.update((slot, core) for slot in read)
        for slot in [*read, *[key[0]] * (key[0] in found)]:
            found[slot][op][indices] = counts[slot, core]
    return found


def _fitted(turns: Turns, places: int) -> cmd.Affine | None:
    """The place as a function of the loops' indices, if it is one."""
    origin, start = next(iter(turns.items()))
    units = [tuple(int(i == depth) for i in range(len(origin))) for depth in range(len(origin))]
    place = cmd.Affine.of(start % places, [(turns.get(i, start) - start) % places for i in units])
    fits = all((place.at(indices) - turn) % places == 0 for indices, turn in turns.items())
    return place if fits else None
