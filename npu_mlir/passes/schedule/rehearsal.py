"""What a tiling costs by the timing model, played from plain tiles before any IR is built."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from npu_mlir.dialects.cmd.calls import DMA_ENGINES, Call
from npu_mlir.passes.schedule.tiles import Slot, Tile
from npu_mlir.program.costs import Cost, cost_of
from npu_mlir.program.timing import Task, play
from npu_mlir.targets import Npu, Target


class Price(NamedTuple):
    cycles: float
    main_bytes: float

    def score(self, weight: float, npu: Npu) -> tuple[float, ...]:
        """A `weight` of 1 counts only latency, and 0 only the time that main memory is busy."""
        return weight * self.cycles + (1 - weight) * self.main_bytes / npu.main_rate, *self


class Needs(NamedTuple):
    """Bytes of each core's local memory: in all, for weights, and for the first tile's weights."""

    size: int = 0
    weights: int = 0
    first_weights: int = 0

    def hidden(self, beside: int, cores: Sequence[int], npu: Npu) -> float:
        """The cycles that prefetching would save after a launch that takes so many local bytes."""
        loading = self.first_weights * max(math.prod(cores) / npu.main_rate, 1 / npu.copy_rate)
        fits = beside + self.weights <= npu.local_bytes
        return min(loading, npu.layer_overhead_us * npu.clock_mhz) * fits


def total(prices: Iterable[Price]) -> Price:
    return Price(*map(sum, zip(Price(0, 0), *prices, strict=True)))


def rehearse(cores: Sequence[Sequence[Tile]], buffers: int, target: Target) -> Price:
    """One launch. A call waits for its slots to be filled, and for its place to be free."""
    assert target.npu is not None
    tasks: list[Task] = []
    costs: dict[object, Cost] = {}
    for tiles in cores:
        calls = [call for tile in tiles for call in tile.calls]
        places, readers = _places(calls, buffers), defaultdict[object, list[int]](list)
        turns, writers = Counter[Slot](), dict[Slot, int]()
        for call in calls:
            after = []
            for slot in (at.buffer for at in call.inputs if at and at.buffer in writers):
                after.append(writers[slot])
                readers[slot, turns[slot]].append(len(tasks))
            if type(slot := call.output.buffer) is Slot:
                turns[slot], writers[slot] = turns[slot] + 1, len(tasks)
                after += readers.pop((slot, turns[slot] - places.get(slot, 1)), ())
            form = call[:2], call.rows, *[at[:2] for at in call.accesses()]
            cost = costs.get(form) or costs.setdefault(form, cost_of(call, target))
            tasks.append(Task(call.engine.at(()), cost, tuple(after)))
    cycles = max(end for _, end in play(tasks))
    overhead = target.npu.layer_overhead_us * target.npu.clock_mhz
    return Price(overhead + cycles, sum(task.cost.traffic.main for task in tasks))


def places_of(cores: Sequence[Sequence[Tile]], buffers: int) -> dict[Slot, int]:
    """The slots that `double-buffer` gives more places."""
    each = (_places([call for tile in tiles for call in tile.calls], buffers) for tiles in cores)
    return {slot: count for places in each for slot, count in places.items()}


def _places(calls: Sequence[Call], buffers: int) -> dict[Slot, int]:
    copies = (call for call in calls if call.engine.kind in DMA_ENGINES)
    slots = Counter(at.buffer for call in copies for at in call.accesses())
    return {slot: buffers for slot, count in slots.items() if count > 1 and type(slot) is Slot}
