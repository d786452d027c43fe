"""The tilings of a group of layers, which is cut into bands of the last one's rows."""

from collections.abc import Iterator, Sequence

from npu_mlir.dialects.cmd import loads_weights
from npu_mlir.dialects.npu.schedule import Tiling
from npu_mlir.passes.schedule.job import Job, slot_bytes
from npu_mlir.passes.schedule.rehearsal import Needs, places_of, rehearse
from npu_mlir.passes.schedule.search import Outcome, lengths, needs_of
from npu_mlir.passes.schedule.tiles import Misfit, Slot, Stager, Tile, slot_sizes, tiles_of
from npu_mlir.targets import Target


def search_group(jobs: Sequence[Job], target: Target, cores: int, weight: float) -> list[Outcome]:
    """None at all if the layers cannot share a tile loop, or their weights outgrow local memory."""
    assert target.npu is not None
    if not all(job.can_be_cut and len(job.calls) == len(jobs[-1].calls) for job in jobs):
        return []
    outcomes = []
    try:
        for tiling in dict.fromkeys(_tallest_that_fit(jobs, target, cores, weight)):
            tiles = tiles_of(jobs, tiling)
            needs = _needs_of_tiles(tiles, tiling.buffers, target.alignment)
            if needs.size <= target.npu.local_bytes:
                outcomes.append(Outcome(tiling, rehearse(tiles, tiling.buffers, target), needs))
    except Misfit:
        return []
    return outcomes


def local_needs(jobs: tuple[Job, ...], tiling: Tiling, alignment: int) -> Needs:
    """Those of a launch, of one layer or of several."""
    if not tiling.tile:
        return Needs()
    if len(jobs) > 1:
        return _needs_of_tiles(tiles_of(jobs, tiling), tiling.buffers, alignment)
    demands, counts = jobs[0].demands(tiling.tile), jobs[0].tile_counts(tiling.tile)
    return needs_of(jobs[0], demands, slot_bytes(demands, counts, tiling, alignment))


def _needs_of_tiles(cores: Sequence[Sequence[Tile]], buffers: int, alignment: int) -> Needs:
    sizes, places = slot_sizes(cores, alignment), places_of(cores, buffers)
    slots = {slot: size * places.get(slot, 1) for slot, size in sizes.items()}
    weights = [(slots[slot], sizes[slot]) for slot in _weight_slots(cores[0][0])]
    return Needs(sum(slots.values()), *map(sum, zip(*weights, strict=True)))


def _weight_slots(tile: Tile) -> set[Slot]:
    return {call.output.buffer for call in tile.calls if loads_weights(call)}


def _tallest_that_fit(
    jobs: Sequence[Job], target: Target, cores: int, weight: float
) -> Iterator[Tiling]:
    """Tall bands compute the fewest rows twice. One core loads the weights only once."""
    assert target.npu is not None
    (height, width, channels), batch = jobs[-1].shape, len(jobs[-1].calls)
    wanted = [(cores, 1), (cores, 2), *[(1, 2)] * (weight < 0.5)]
    for rows in lengths(height, 1, cores, fine=True):
        bands = batch * -(-height // rows)
        middle = [range(start, min(start + rows, height)) for start in range(0, height, rows)[:2]]
        stager, box = (
            Stager(jobs, 0),
            (middle[-1 if bands > 2 * batch else 0], range(width), range(channels)),
        )
        tiles = [[Tile(None, stager.calls(0, box))]]
        sizes = slot_sizes(tiles, target.alignment)
        fixed = sum(sizes[slot] for slot in _weight_slots(tiles[0][0]))
        handed_on = sum(size for slot, size in sizes.items() if slot.is_inner(len(jobs)))
        if fixed > (room := target.npu.local_bytes):
            return
        if bands == 1 and sum(sizes.values()) <= room:
            yield Tiling((rows, width, channels))
        for ways, buffers in list(wanted):
            size = fixed + handed_on + buffers * (sum(sizes.values()) - fixed - handed_on)
            if size <= room and bands >= min(ways * buffers, batch * height):
                wanted.remove((ways, buffers))
                yield Tiling((rows, width, channels), (min(ways, bands), 1), buffers, "channels")
        if not wanted:
            return
