"""Finds the best tiling of one op.

A rough formula ranks every tiling that fits the local buffer. The timing model then plays the
commands of the most promising ones, and has the last word.
"""

import heapq
import math
from collections.abc import Iterator, Sequence
from itertools import product
from typing import NamedTuple

from npu_mlir.dialects.cmd.kernels import OUTPUT
from npu_mlir.dialects.npu.schedule import Tiling
from npu_mlir.passes.schedule.job import Demand, Job, slot_bytes, tiles_a_core
from npu_mlir.passes.schedule.rehearsal import Needs, Price, rehearse
from npu_mlir.passes.schedule.tiles import tiles_of
from npu_mlir.program.costs import work
from npu_mlir.targets import Npu, Target

# More tiles than this many times the fewest only make the commands longer.
SPARE_TILES = 8
# The share of its time that a further tile must save to be worth its commands.
TILE_PENALTY = 2e-4


class Space(NamedTuple):
    """What a search may try. It plays the best `finalists` for each of its weights."""

    double_buffers: bool
    many_cores: bool
    fine_tiles: bool
    finalists: int
    weights: tuple[float, ...]
    prefetches: bool = False


class Outcome(NamedTuple):
    tiling: Tiling
    price: Price
    needs: Needs

    def prefetched(self, npu: Npu) -> "Outcome":
        """As if the layer before it took as much local memory."""
        hidden = self.needs.hidden(self.needs.size, self.tiling.cores, npu)
        return Outcome(
            self.tiling, Price(self.price.cycles - hidden, self.price.main_bytes), self.needs
        )


def least_bytes(job: Job, alignment: int) -> int:
    """The local buffer that the smallest tile needs."""
    tile = (1, 1, job.channel_step)
    return sum(
        slot_bytes(job.demands(tile), job.tile_counts(tile), Tiling(tile), alignment).values()
    )


def search(job: Job, target: Target, cores: int, spaces: Sequence[Space]) -> list[Outcome]:
    """The finalists of all the spaces, with their costs by the timing model."""
    npu = target.npu
    assert npu is not None
    finalists: dict[Tiling, Needs] = {}
    for space in spaces:
        most = cores if space.many_cores else 1
        if not npu.local_bytes or not job.can_be_cut:
            finalists |= {Tiling(cores=(count, 1)): Needs() for count in _core_counts(most)}
            continue
        rough = [
            x.prefetched(npu) if space.prefetches else x
            for x in _candidates(job, target, most, space)
        ]
        for weight in space.weights:
            scores = ((each.price.score(weight, npu), each) for each in rough)
            best = heapq.nsmallest(space.finalists, scores)
            finalists |= {each.tiling: each.needs for _, each in best}
    played = [
        Outcome(tiling, rehearse(tiles_of([job], tiling), tiling.buffers, target), needs)
        for tiling, needs in finalists.items()
    ]
    prefetches = any(space.prefetches for space in spaces)
    return [each.prefetched(npu) for each in played] if prefetches else played


def needs_of(job: Job, demands: dict[int, Demand], slots: dict[int, int]) -> Needs:
    weights = [(slots[position], demands[position].size) for position in job.constants]
    return Needs(sum(slots.values()), *map(sum, zip(*weights, strict=True)))


def _candidates(job: Job, target: Target, cores: int, space: Space) -> Iterator[Outcome]:
    npu = target.npu
    assert npu is not None
    fitting = {}
    for tile in _tiles(job, npu, cores, space.fine_tiles):
        demands, counts = job.demands(tile), job.tile_counts(tile)
        if (
            sum(slot_bytes(demands, counts, Tiling(tile), target.alignment).values())
            <= npu.local_bytes
        ):
            fitting[tile] = demands, counts
    most = SPARE_TILES * max(cores, min(math.prod(counts) for _, counts in fitting.values()))
    in_main = {x.position: x.access.buffer.memory != "shared" for y in job.operands for x in y}
    for tile, (demands, counts) in fitting.items():
        if math.prod(counts) > most:
            continue
        cycles = _cycles_a_tile(job, tile, target)
        for grid in _grids(counts, cores):
            own = tiles_a_core(counts, grid)
            orders = ("channels", "pixels") if min(own) > 1 else ("channels",)
            depths = (1, 2) if space.double_buffers and max(own) > 1 else (1,)
            for tiling in (Tiling(tile, grid, *choice) for choice in product(depths, orders)):
                needs = needs_of(
                    job, demands, slot_bytes(demands, counts, tiling, target.alignment)
                )
                if needs.size <= npu.local_bytes:
                    yield Outcome(tiling, _rough(tiling, own, demands, in_main, cycles, npu), needs)


def _tiles(job: Job, npu: Npu, cores: int, fine: bool) -> Iterator[tuple[int, ...]]:
    """Columns are cut only where a tile is a single row."""
    height, width, channels = job.shape
    step = math.lcm(job.channel_step, npu.matrix_channels)
    pixels = [(rows, width) for rows in lengths(height, 1, cores, fine)]
    pixels += [(1, columns) for columns in lengths(width, 1, cores, fine)[1:]]
    depths = lengths(channels, step, cores, fine)
    depths += lengths(depths[-1], job.channel_step, 1, False)[1:]
    return ((*part, depth) for part, depth in product(pixels, depths))


def lengths(length: int, step: int, cores: int, fine: bool) -> list[int]:
    """Multiples of `step` that cut a length into nearly equal parts, the longest first."""
    factors = {1, cores, *((3, 5, 7) if fine else ())}
    counts = {factor << power for factor in factors for power in range(length.bit_length() + 1)}
    return sorted({min(length, -(-length // (count * step)) * step) for count in counts})[::-1]


def _core_counts(cores: int) -> list[int]:
    return sorted({cores, *(1 << power for power in range(cores.bit_length()))})


def _grids(counts: tuple[int, int], cores: int) -> list[tuple[int, int]]:
    """Ways to share the pixel tiles and the channel tiles out among the cores."""
    grids = {(1, 1)}
    for ways in _core_counts(cores):
        grids.add((min(counts[0], ways), min(counts[1], cores // ways)))
        grids.add((min(counts[0], cores // ways), min(counts[1], ways)))
    return sorted(grids)


def _cycles_a_tile(job: Job, tile: Sequence[int], target: Target) -> float:
    largest = max(job.shapes, key=math.prod)
    return work(job.calls[job.shapes.index(largest)], target, [*map(min, tile, largest)]).cycles


def _rough(
    tiling: Tiling,
    own: tuple[int, int],
    demands: dict[int, Demand],
    in_main: dict[int, bool],
    cycles_a_tile: float,
    npu: Npu,
) -> Price:
    """As if every tile were a full one. `own` counts a core's pixel tiles and channel tiles."""
    cores, tiles, outer = math.prod(tiling.cores), math.prod(own), int(tiling.outer == "channels")
    first = cycles_a_tile  # nothing overlaps the first tile's loads, or the last one's store
    main_bytes, loading, storing, on_the_bus = 0, 0.0, 0.0, 0.0
    for position, demand in demands.items():
        changes = demand.changes(*own)
        copies = tiles if changes[1 - outer] else own[outer] if changes[outer] else 1
        far_bytes = demand.size * cores if in_main[position] else 0
        each = npu.copy_latency + max(demand.size / npu.copy_rate, far_bytes / npu.main_rate)
        first += each
        main_bytes += copies * far_bytes
        on_the_bus += (copies - 1) * far_bytes / npu.main_rate
        if position == OUTPUT:
            storing += (copies - 1) * each
        else:
            loading += (copies - 1) * each
    moving, computing = max(loading, storing, on_the_bus), (tiles - 1) * cycles_a_tile
    cycles = first + (max(moving, computing) if tiling.buffers > 1 else moving + computing)
    return Price(cycles * (1 + TILE_PENALTY * tiles * cores), main_bytes)
