"""The time and the local memory of a group, from its first two tiles."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from npu_mlir.cvi.isa.cycles import tiu_cycles, transfer_cycles
from npu_mlir.cvi.isa.rules import LONGEST_AXIS, LONGEST_SIDE
from npu_mlir.cvi.isa.views import VECTOR, aligned
from npu_mlir.cvi.passes.tile.images import Box, Image, Step
from npu_mlir.cvi.passes.tile.needs import Grid, Needs
from npu_mlir.numerics.quantization import Array
from npu_mlir.targets import Npu

LONGEST_GROUP = 256
COMMAND_CYCLES = 40  # to fetch and start one
# A chunk need be no larger than this, and leaves room to load the next layer's weights.
CHUNK_BYTES = 4096
_TOO_MUCH = 1 << 30


class Group(NamedTuple):
    """Each step computes `chunks` rows of lanes at once. `kept` steps load constants only once."""

    steps: range
    grid: Grid
    chunks: tuple[int, ...] = ()
    kept: frozenset[int] = frozenset()


class Work(NamedTuple):
    """Of a step for one box. Bytes are those of a lane, and a chunk here is one row of lanes."""

    inputs: dict[Image, Box]
    cycles: float = 0
    chunk_bytes: int = 0
    streamed_bytes: int = 0  # the constants that a chunk holds at once
    constant_bytes: int = 0
    constant_cycles: float = 0

    def larger(self, other: "Work") -> "Work":
        return Work._make([{}, *map(max, self[1:], other[1:])])


class Costs:
    """Of steps on a chip. It remembers them, since many groups ask alike."""

    def __init__(self, steps: Sequence[Step], chip: Npu) -> None:
        self.steps, self.chip, self.lanes = steps, chip, chip.matrix_channels
        self._works: dict[tuple[int, Box], Work] = {}
        self._rates = {
            id(x.instruction): tiu_cycles(x.instruction) for s in steps for x in s.accesses
        }
        self._element_cycles: dict[Image, float] = {}
        self.cuts = np.zeros(len(steps) + 1, np.int64)  # the bytes alive before each step
        for index, step in enumerate(steps):
            last = max(step.image.readers, default=len(steps))
            self.cuts[index + 1 : last + 1] += step.image.frame.nbytes

    def size(self, image: Image, box: Box | None, channels: int | None = None) -> int:
        """In each lane."""
        if box is None:
            return 0
        rows, frame = -(-(channels or len(box[0])) // self.lanes), image.frame
        return rows * aligned(len(box[1]) * len(box[2]) * frame.itemsize) * frame.planes

    def moving(self, image: Image, box: Box | None) -> float:
        """The cycles to load or store a box."""
        if image not in self._element_cycles:
            self._element_cycles[image] = transfer_cycles(image.frame, self.chip) / math.prod(
                image.frame.shape
            )
        start = self.chip.copy_latency + COMMAND_CYCLES
        return 0 if box is None else math.prod(map(len, box)) * self._element_cycles[image] + start

    def work(self, index: int, box: Box | None) -> Work:
        if box is None:
            return Work({})
        if (known := self._works.get((index, box))) is None:
            known = self._works[index, box] = self._measure(self.steps[index], box)
        return known

    def _measure(self, step: Step, box: Box) -> Work:
        (accesses, needs), cycles = step.cut(box), 0.0
        for access in accesses:
            (start, each), result = self._rates[id(access.instruction)], access.result
            lengths = tuple(range(axis.length) for axis in result.axes)
            cycles += (
                start
                + COMMAND_CYCLES
                + each * self.size(result.image, lengths) / result.image.frame.planes / VECTOR
            )
        temporaries, constants = (
            {x: own for x, own in needs.items() if x.role == role}
            for role in ("temporary", "constant")
        )
        chunk = (
            sum(self.size(x, own, 1) for x, own in temporaries.items())
            + self.size(step.image, box, 1) * step.only_copies
        )
        boxes = (own for x, own in needs.items() if x not in constants)
        is_legal = all(
            len(c) <= LONGEST_AXIS and max(len(h), len(w)) <= LONGEST_SIDE for c, h, w in boxes
        )
        return Work(
            step.inputs(needs),
            cycles / self.chip.matrix_efficiency,
            chunk if is_legal else _TOO_MUCH,
            sum(sorted(self.size(x, own, 1) for x, own in constants.items())[-2:]),
            sum(self.size(x, own) for x, own in constants.items()),
            sum(self.moving(x, own) for x, own in constants.items()),
        )


class Estimate:
    """A group that grows from its last step backward. Its arrays count from that step too.

    The first tile runs ahead in the early steps, and the second stands for all the others.
    """

    def __init__(self, costs: Costs, end: int, grid: Grid, capacity: int) -> None:
        self.start, self.grid, self.barrier = end, grid, -1
        self._costs, self._end, self._capacity, self._tiles = costs, end, capacity, math.prod(grid)
        self._needs = [first := Needs(grid, (0, 0, 0), costs.lanes, {})]
        self._needs += [Needs(grid, (0, 1, 0), costs.lanes, first.boxes)] * (grid[1] > 1)
        self._works: list[Work] = []
        self._live, self._least = np.zeros((2, LONGEST_GROUP), np.int64)
        self._first_readers: dict[Image, int] = {}  # of the inputs that the group loads
        self._overwritten: dict[Image, Box] = {}
        self._halos = self._constant_bytes = 0
        self._computing = self._storing = self._constants = 0.0

    def extend(self) -> bool:
        """False if the step before cannot join."""
        if (index := self.start - 1) <= self.barrier:
            return False
        costs, step, works, rows = self._costs, self._costs.steps[index], [], []
        for needs in self._needs:
            works.append(costs.work(index, box := needs.visit(step, self._end)))
            rows.append(len(box[1]) if box else 0)
            needs.read(step, index, works[-1].inputs)
        first, image = self._needs[0], step.image
        self._first_readers.pop(image, None)
        self._first_readers |= dict.fromkeys((x for work in works for x in work.inputs), index)
        if halo := self._hold(self._live, image, index):  # it is copied out, and in again
            self._halos += halo
            self._computing += 4 * (halo / VECTOR + COMMAND_CYCLES) * self._tiles
        if all(spent := [needs.overwritten_by(step, index) for needs in self._needs]) and spent[0]:
            self._overwritten[spent[0]] = first.boxes[spent[0]]
        # The first tile takes rows from the last.
        rest = min((image.frame.shape[2] - rows[0]) / (rows[-1] or 1), self.grid[1] - 1)
        self._computing += (works[0].cycles + rest * works[-1].cycles) * self._tiles / self.grid[1]
        self._storing += costs.moving(image, first.owed.get(image))
        self._works.append(work := works[0].larger(works[-1]))
        self._least[self._end - 1 - index] = work.chunk_bytes + work.streamed_bytes
        self._constants += work.constant_cycles
        self._constant_bytes += work.constant_bytes
        self.start, self.barrier = index, max(self.barrier, step.barrier)
        return True

    def _hold(self, live: Array, image: Image, index: int) -> int:
        """Count an image's slot from this step on, and give the size of its halo."""
        first, last, size = self._needs[0], self._needs[-1], self._costs.size
        if image not in first.held and image not in last.held:
            return 0
        end = max(needs.last_readers.get(image, index) for needs in self._needs)
        end -= image in self._overwritten and self._overwritten[image] == first.boxes[image]
        live[self._end - 1 - end : self._end - index] += max(
            size(image, x.boxes.get(image)) for x in self._needs
        )
        return size(image, last.split(image)[0]) if image in last.boxes else 0

    def _profile(self) -> Array:
        """The bytes that images take at each step."""
        live = self._live[: len(self._works)].copy()
        halos = [self._hold(live, image, index) for image, index in self._first_readers.items()]
        return live + self._halos + sum(halos)

    def cost(self, traffic_weight: float) -> float | None:
        """In cycles, or None if it does not fit."""
        costs, tiles, last = self._costs, self._tiles, self._needs[-1]
        room = self._capacity - int((self._profile() + self._least[: len(self._works)]).max())
        if room < 0:
            return None
        loads = (costs.moving(x, last.split(x)[1]) for x in self._first_readers if x in last.boxes)
        tensors, kept = self._storing + sum(loads), min(room / (self._constant_bytes or 1), 1)
        moving = tensors * tiles + self._constants * (kept * self.grid[0] + (1 - kept) * tiles)
        # The first load and the last store hide behind nothing, nor do many without room to spare.
        is_tight = room - kept * self._constant_bytes < self._capacity / 8
        exposed = tensors * (tiles / 2 + 0.5 if is_tight else 1)
        return max(self._computing + exposed, moving) + traffic_weight * moving

    def group(self) -> Group:
        """What room is left keeps the smallest constants, and widens the chunks."""
        live, works, kept, spent = self._profile(), self._works, set(), 0
        room = self._capacity - int((live + self._least[: len(works)]).max())
        room += works[0].streamed_bytes * (len(works) == 1)
        for place, work in sorted(enumerate(works), key=lambda pair: pair[1].constant_bytes):
            if self._tiles > self.grid[0] and spent + work.constant_bytes <= room:
                spent += work.constant_bytes
                kept.add(place)
        chunks = []
        for place, work in enumerate(works):
            free = self._capacity - int(live[place]) - spent
            streamed = work.streamed_bytes * (place not in kept)
            fitting = (
                free // max(work.chunk_bytes + 2 * streamed, 1),
                CHUNK_BYTES // max(work.chunk_bytes, streamed, 1),
            )
            chunks.append(max(min(fitting), 1))
        steps = range(self.start, self._end)
        return Group(
            steps,
            self.grid,
            tuple(chunks[::-1]),
            frozenset(self._end - 1 - place for place in kept),
        )
