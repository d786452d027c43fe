"""The commands of a tiled op.

The host starts the cores, and waits for them all. On each core three engines work at once: one
loads the next tile, one computes, and one stores the last result. Each signals when it has filled
a slot for the next engine, and when it has freed one for the engine before it.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby, product
from typing import NamedTuple, TypeVar

from npu_mlir.codegen.tiling.job import Job, Slot, lay_out
from npu_mlir.codegen.tiling.rolling import roll
from npu_mlir.dialects.npu.schedule import Tiling
from npu_mlir.runtime import operands
from npu_mlir.runtime import parameters as p
from npu_mlir.runtime.commands import (
    HOST,
    MAX_LOOP_DEPTH,
    Address,
    Call,
    Command,
    Engine,
    Memories,
    Signal,
    Wait,
)
from npu_mlir.runtime.operands import OUTPUT, Box, Operand

T = TypeVar("T")


class _Tile(NamedTuple):
    call: int
    box: Box


def tile_commands(
    job: Job, tiling: Tiling, memories: Memories, alignment: int, depth: int | None = None
) -> list[Command]:
    """Loops are rolled if `depth` says how many there are around the op."""
    kind = job.calls[0].engine.kind
    first, last = ("load", "store") if tiling.tile else (kind, kind)
    shares = [tiles for tiles in _shares(job, tiling) if tiles]
    commands: list[Command] = [Signal(HOST, Engine(first, core)) for core in range(len(shares))]
    for core, tiles in enumerate(shares):
        if tiling.tile:
            steps = _Pipeline(job, tiling, memories, alignment, core).steps(tiles)
        else:
            steps = [[_in_place(job, tile, Engine(kind, core))] for tile in tiles]
        commands.append(Wait(Engine(first, core), HOST))
        commands += _loops(steps, tiles, tiling, depth)
        commands.append(Signal(Engine(last, core), HOST))
    return commands + [Wait(HOST, Engine(last, core)) for core in range(len(shares))]


def _shares(job: Job, tiling: Tiling) -> Iterator[list[_Tile]]:
    """The tiles of each core, in order. Without a tile shape, the cores share out the rows."""
    height, width, depth = tiling.tile or job.shape
    if not tiling.tile:
        height = -(-height // -(-tiling.cores[0] // len(job.calls)))
    pixels = [
        (index, *part)
        for index, (rows, columns, _) in enumerate(job.shapes)
        for part in product(_cut(rows, height), _cut(columns, width))
    ]
    starts = range(0, job.shape[2], depth)
    for places, firsts in product(_deal(pixels, tiling.cores[0]), _deal(starts, tiling.cores[1])):
        pairs = product(places, firsts)
        ordered = pairs if tiling.outer == "pixels" else sorted(pairs, key=lambda pair: pair[1])
        yield [
            _Tile(index, (rows, columns, range(first, min(first + depth, job.shapes[index][2]))))
            for (index, rows, columns), first in ordered
            if first < job.shapes[index][2]
        ]


def _cut(length: int, step: int) -> list[range]:
    return [range(start, min(start + step, length)) for start in range(0, length, step)]


def _deal(items: Sequence[T], ways: int) -> list[Sequence[T]]:
    return [items[len(items) * i // ways : len(items) * (i + 1) // ways] for i in range(ways)]


def _in_place(job: Job, tile: _Tile, engine: Engine) -> Call:
    return replace(job.calls[tile.call], rows=tile.box[0], engine=engine)


def _loops(
    steps: list[list[Command]], tiles: list[_Tile], tiling: Tiling, depth: int | None
) -> list[Command]:
    if depth is None or depth + 2 > MAX_LOOP_DEPTH:
        return [command for step in steps for command in step]

    def outer_index(index: int) -> tuple[object, ...]:
        call, box = tiles[index]
        is_inner = tiling.outer == "channels"
        return (call, box[2]) if is_inner else (call, *box[:2])

    runs = groupby(range(len(tiles)), outer_index)
    return roll([roll([steps[index] for index in run], depth) for _, run in runs], depth)


class _Pipeline:
    """One core's engines, and what its slots hold."""

    def __init__(
        self, job: Job, tiling: Tiling, memories: Memories, alignment: int, core: int
    ) -> None:
        self._job, self._buffers, self._base = job, tiling.buffers, memories.local_start(core)
        counts = job.tile_counts(tiling.tile)
        self._slots: dict[int, Slot] = lay_out(job.demands(tiling.tile), counts, tiling, alignment)[
            0
        ]
        self._engines = [Engine(kind, core) for kind in ("load", job.calls[0].engine.kind, "store")]
        self._held: dict[int, tuple[Address, p.Tensor]] = {}
        self._turns = Counter[int]()

    def steps(self, tiles: Sequence[_Tile]) -> list[list[Command]]:
        return [
            self._step(tile, index >= self._buffers, index + self._buffers < len(tiles))
            for index, tile in enumerate(tiles)
        ]

    def _step(self, tile: _Tile, reuses: bool, is_reused: bool) -> list[Command]:
        """`reuses` says that an earlier tile had these slots; `is_reused`, that a later will."""
        load, compute, store = self._engines
        call = self._job.calls[tile.call]
        brought = [self._bring(call, x, tile.box) for x in self._job.operands[tile.call]]
        *loads, stores = (copies for _, copies in brought)
        computing = operands.cut(call, tile.box, [local for local, _ in brought])
        return [
            *[Wait(load, compute)] * reuses,
            *(copy for copies in loads for copy in copies),
            Signal(load, compute),
            Wait(compute, load),
            *[Wait(compute, store)] * reuses,
            replace(computing, engine=compute),
            *[Signal(compute, load)] * is_reused,
            Signal(compute, store),
            Wait(store, compute),
            *stores,
            *[Signal(store, compute)] * is_reused,
        ]

    def _bring(self, call: Call, operand: Operand, box: Box) -> tuple[Operand, list[Call]]:
        """The operand's part as it lies in the local buffer, and the copy that it needs, if any."""
        position, (home, part) = operand.position, operand.part(box)
        lengths = operands.stored_shape(part)
        far = p.Tensor(part.type, *lengths, *operands.strides(part))
        near = p.Tensor(part.type, *lengths, lengths[1] * lengths[2], lengths[2], 1)
        is_new = self._held.get(position) != (home, far)
        self._held[position] = home, far
        self._turns[position] += is_new
        slot = self._slots[position]
        offset = self._base + slot.offset + (self._turns[position] - 1) % slot.places * slot.size
        here = Address(offset, operands.nbytes(near))

        seen = part._replace(  # a broadcast axis keeps its stride of zero
            row_stride=part.row_stride and near.row_stride,
            pixel_stride=part.pixel_stride and near.pixel_stride,
            channel_stride=part.channel_stride and near.channel_stride,
        )
        local = operand._replace(address=here, tensor=seen)
        if not is_new or not here.size:
            return local, []
        if position == OUTPUT:
            return local, [_copy(call, self._engines[2], p.Map(near, far), here, home)]
        return local, [_copy(call, self._engines[0], p.Map(far, near), home, here)]


def _copy(of: Call, engine: Engine, shapes: p.Map, source: Address, destination: Address) -> Call:
    spans = range(shapes.output.height), range(shapes.output.channels)
    return Call(
        "copy", shapes, destination, (source,), *spans, layer=of.layer, engine=engine, op=of.op
    )
