"""The `tile-loops` pass."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import groupby

from xdsl.ir import Operation
from xdsl.rewriter import Rewriter

from npu_mlir.diagnostics import CompileError
from npu_mlir.dialects import cmd
from npu_mlir.dialects.cmd.calls import Call
from npu_mlir.dialects.cmd.kernels import OUTPUT
from npu_mlir.dialects.npu.schedule import Tiling
from npu_mlir.ir.function import Function
from npu_mlir.ir.locations import error_at
from npu_mlir.ir.passes import Pass
from npu_mlir.ir.types import Value
from npu_mlir.passes.commands.reroll import Loop, Rolled, roll
from npu_mlir.passes.schedule.job import Job
from npu_mlir.passes.schedule.tiles import Misfit, Slot, Tile, slot_sizes, tiles_of
from npu_mlir.targets import Target, target_of


@dataclass(frozen=True)
class TileLoops(Pass):
    """Cuts a launch's calls into its `tile`s, and shares those out over its `cores`.

    A tile's operands are copied to slots in local memory, and its result is copied back. What the
    layers of one launch hand each other stays in a slot, and rows that two tiles need are computed
    twice. With `prefetch`, the first weights of all the cores are listed first.
    """

    name = "tile-loops"

    def run(self, function: Function) -> None:
        for launch in cmd.launches_in(function):
            if launch.tile or launch.cores != (1, 1):
                _tile(launch, target_of(function))


def _tile(launch: cmd.Launch, target: Target) -> None:
    depth, tiling = len(launch.loops), Tiling(launch.tile, launch.cores, 1, launch.outer)
    try:
        cores = tiles_of(jobs := _jobs(launch, depth), tiling)
    except Misfit as misfit:
        raise _refusal(launch, str(misfit)) from None
    sizes = slot_sizes(cores, alignment=1)
    if (size := sum(sizes.values())) > (room := target.npu.local_bytes if target.npu else 0):
        raise _refusal(launch, f"has tiles that need {size} bytes, but each core has {room}")

    def over_cores(groups: Sequence[Rolled]) -> Rolled:
        rows = range(0, len(groups), across := tiling.cores[1])
        return roll([roll(groups[row : row + across], depth) for row in rows], depth)

    first = [_take_first_weights(tiles) if launch.prefetch else [] for tiles in cores]
    rolled = over_cores(first) + over_cores([_loops_of_a_core(tiles, depth) for tiles in cores])
    for op in reversed(list(launch.body.ops)):
        launch.body.erase_op(op)
    b = cmd.Builder(launch.body)
    slots = {slot: b.alloc("local", size) for slot, size in sizes.items()}
    for (layer, position, _), buffer in slots.items():
        call = jobs[layer].calls[0]
        source = call.output if position == OUTPUT else next(filter(None, call.inputs[position:]))
        is_constant = cmd.memory_of(source.buffer) == "weights"
        buffer.name_hint = "out" if position == OUTPUT else "weights" if is_constant else "in"
    _insert(b, rolled, slots)
    for job in jobs[:-1]:
        _drop_result(job.calls[0].output.buffer, launch)
    for name in ("tile", "cores", "outer"):
        launch.properties.pop(name, None)


def _jobs(launch: cmd.Launch, depth: int) -> list[Job]:
    """The calls of each layer, with the launch's own loops written out."""
    calls = []
    for op, indices in cmd.unroll(launch.body.ops, depth):
        if not isinstance(op, cmd.Call | cmd.Copy) or op.call.engine.core != cmd.Affine():
            raise Misfit("holds more than the whole calls of core 0")
        calls.append(op.call.with_affines(lambda n, i=indices: n.of(n.at(i), n.steps[:depth])))  # type: ignore[misc]
    if not calls:
        raise Misfit("holds no call")
    return [Job(tuple(run)) for _, run in groupby(calls, lambda call: call.layer)]


def _take_first_weights(tiles: list[Tile]) -> Rolled:
    calls = tiles[0].calls
    weights = [call for call in calls if cmd.loads_weights(call)]
    calls[:] = [call for call in calls if not cmd.loads_weights(call)]
    return list(weights)


def _loops_of_a_core(tiles: Sequence[Tile], depth: int) -> Rolled:
    """What only the first tile of an inner loop loads is loaded before that loop."""
    outer = []
    for _, run in groupby(tiles, lambda tile: tile.outer):
        first, *rest = (tile.calls for tile in run)
        is_group = len({call.layer for call in first}) > 1  # which starts before it has them all
        again = {call.output.buffer for call in (rest[0] if rest and not is_group else first)}
        before = [call for call in first if call.output.buffer not in again]
        first = [call for call in first if call.output.buffer in again]
        outer.append([*before, *roll([first, *rest], depth)])
    return roll(outer, depth)


def _insert(b: cmd.Builder, items: Iterable[Call | Loop], slots: dict[Slot, Value]) -> None:
    for item in items:
        if not isinstance(item, Loop):
            b.call(item.with_accesses(lambda at: cmd.Access(slots.get(at[0], at[0]), *at[1:])))
        elif item.body:
            with b.loop(item.steps):
                _insert(b, item.body, slots)


def _drop_result(buffer: Value, launch: cmd.Launch) -> None:
    if buffer.first_use is not None:
        raise _refusal(launch, "keeps a result in local memory that is read elsewhere")
    alloc = buffer.owner
    assert isinstance(alloc, Operation)
    Rewriter.erase_op(alloc)


def _refusal(launch: cmd.Launch, problem: str) -> CompileError:
    last = [*cmd.commands_in(launch)][-1:]
    message = f"{problem}; run the schedule pass again"
    return last[0].error(message) if last else error_at(launch, message)
