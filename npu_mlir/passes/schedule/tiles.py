"""Cuts the calls of a layer, or of a group of layers, into tiles that work in local memory."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import product
from typing import NamedTuple, TypeVar

from npu_mlir.dialects.cmd import Access, Affine, Engine, kernels, tensors
from npu_mlir.dialects.cmd.calls import Call, Rows
from npu_mlir.dialects.cmd.kernels import OUTPUT, ROWS, Box
from npu_mlir.dialects.npu.schedule import Tiling
from npu_mlir.passes.schedule.job import Job
from npu_mlir.runtime import parameters as p

T = TypeVar("T")
_COPY = p.Map()


class Misfit(Exception):
    """Why some calls cannot be cut as a tiling says."""


class Slot(NamedTuple):
    """Stands in for the local buffer of one operand of one layer."""

    layer: int
    position: int
    memory: str = "local"

    def is_inner(self, layers: int) -> bool:
        """Whether it holds what one layer of a group hands to another."""
        return self.position == OUTPUT and self.layer < layers - 1


class Tile(NamedTuple):
    """Its loads, computations and store. `outer` stays the same throughout an inner loop."""

    outer: object
    calls: list[Call]


def tiles_of(jobs: Sequence[Job], tiling: Tiling) -> list[list[Tile]]:
    """Those of each core, in order. The tiling is that of the last layer."""
    _require_fit(jobs, tiling)
    cores = []
    for core, share in enumerate(filter(None, shares(jobs[-1], tiling))):
        stager, is_inner = Stager(jobs, core), tiling.outer == "channels"
        cut = stager.calls if tiling.tile else stager.in_place
        cores.append([Tile(box[2] if is_inner else (i, *box[:2]), cut(i, box)) for i, box in share])
    return cores


def slot_sizes(cores: Sequence[Sequence[Tile]], alignment: int) -> dict[Slot, int]:
    sizes = Counter[Slot]()
    for call in (call for tiles in cores for tile in tiles for call in tile.calls):
        for buffer, tensor, _, _ in call.accesses() if call.engine.kind != "store" else ():
            if type(buffer) is Slot:
                sizes[buffer] = max(sizes[buffer], tensors.nbytes(tensor))
    return {slot: size + -size % alignment for slot, size in sizes.items()}


def shares(job: Job, tiling: Tiling) -> Iterator[list[tuple[int, Box]]]:
    """The calls and boxes of each core. Without a tile shape, the cores share out the rows.

    Neighbours stay on one core, so a batch that the cores divide is shared out in whole images.
    """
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
            (index, (rows, columns, range(first, min(first + depth, job.shapes[index][2]))))
            for (index, rows, columns), first in ordered
            if first < job.shapes[index][2]
        ]


def _cut(length: int, step: int) -> list[range]:
    return [range(start, min(start + step, length)) for start in range(0, length, step)]


def _deal(items: Sequence[T], ways: int) -> list[Sequence[T]]:
    ways = min(ways, len(items))
    return [items[len(items) * i // ways : len(items) * (i + 1) // ways] for i in range(ways)]


def _require_fit(jobs: Sequence[Job], tiling: Tiling) -> None:
    """The marks may have been written by hand."""
    last, tile = jobs[-1], tiling.tile
    if len(jobs) > 1 and (not tile or any(len(job.calls) != len(last.calls) for job in jobs)):
        raise Misfit("cannot share a tile loop with the layers before it")
    if tile and not all(job.can_be_cut for job in jobs):
        raise Misfit("cannot be cut into tiles")
    if tile and tile[2] < last.shape[2] and tile[2] % last.channel_step:
        raise Misfit(
            f"has tiles of {tile[2]} channels, which is no multiple of {last.channel_step}"
        )


class Stager:
    """One core's calls for tile after tile. It remembers what its slots hold."""

    def __init__(self, jobs: Sequence[Job], core: int) -> None:
        self._jobs, self._core = jobs, Affine(core)
        self._load, self._store = Engine("load", self._core), Engine("store", self._core)
        self._producers = {job.calls[0].output.buffer: i for i, job in enumerate(jobs[:-1])}
        self._held: dict[Slot, tuple[Access, Access]] = {}  # a part, and the same in its slot

    def in_place(self, index: int, box: Box) -> list[Call]:
        call, rows = self._jobs[0].calls[index], box[ROWS]
        part = (
            Rows(Affine(rows.start), len(rows)) if len(rows) < call.output.tensor.height else None
        )
        return [call._replace(rows=part, engine=Engine(call.engine.kind, self._core))]

    def calls(self, index: int, box: Box) -> list[Call]:
        boxes, parts = self._needs(index, box)
        found: list[Call] = []
        for layer in sorted(parts):
            call, near = self._jobs[layer].calls[index], {}
            for position, part in parts[layer].items():
                slot, source = Slot(layer, position), self._producers.get(part.buffer)
                if source is not None:
                    near[position] = _handed_on(part, source, parts[source][OUTPUT])
                    continue
                if (held := self._held.get(slot)) is None or held[0] != part:
                    held = self._held[slot] = part, Access(slot, _staged(part.tensor).seen)
                    if position != OUTPUT and tensors.nbytes(part.tensor):
                        far, dense = _ends(part, slot)
                        found.append(Call("copy", _COPY, dense, (far,), self._load, call.layer))
                near[position] = held[1]
            engine = Engine(call.engine.kind, self._core)
            found.append(kernels.cut(call, boxes[layer], near)._replace(engine=engine))
        far, dense = _ends(parts[layer][OUTPUT], Slot(layer, OUTPUT))
        return [*found, Call("copy", _COPY, far, (dense,), self._store, call.layer)]

    def _needs(self, index: int, box: Box) -> tuple[dict[int, Box], dict[int, dict[int, Access]]]:
        """Each layer's box, and its operands' parts. A producer computes whole rows."""
        boxes, parts = {len(self._jobs) - 1: box}, {}
        for layer in reversed(range(len(self._jobs))):
            if layer not in boxes:
                raise Misfit("reads nothing of a layer in its group")
            parts[layer] = self._jobs[layer].parts(index, boxes[layer])
            for position, part in parts[layer].items():
                if position != OUTPUT and (source := self._producers.get(part.buffer)) is not None:
                    whole = self._jobs[source].calls[index].output
                    rows = _rows_under(part, whole)
                    old = boxes.get(source, (rows,))[ROWS]
                    rows = range(min(rows.start, old.start), max(rows.stop, old.stop))
                    boxes[source] = rows, range(whole.tensor.width), range(whole.tensor.channels)
        return boxes, parts


def _rows_under(part: Access, whole: Access) -> range:
    """The rows of a dense result that hold a reader's part, however that reader sees it."""
    tensor, (low, high) = whole.tensor, tensors.extent(part.tensor)
    pitch = tensor.width * tensor.channels * tensors.itemsize(tensor)
    start = part.offset.start - whole.offset.start if high else 0
    rows = range((start + low) // pitch, max(-(-(start + high) // pitch), 1))
    is_dense = tensors.extent(tensor) == (0, pitch * tensor.height) and _is_row_major(tensor)
    if not is_dense or rows.start < 0 or rows.stop > tensor.height or part.offset.steps:
        raise Misfit("reads a layer of its group other than by rows")
    return rows


def _is_row_major(tensor: p.Tensor) -> bool:
    axes = zip(tensors.shape(tensor), tensors.strides(tensor), strict=True)
    moving = [stride for length, stride in axes if length > 1]
    return moving == sorted(moving, reverse=True)


def _handed_on(part: Access, layer: int, computed: Access) -> Access:
    offset = part.offset.start - computed.offset.start if tensors.nbytes(part.tensor) else 0
    return Access(Slot(layer, OUTPUT), part.tensor, Affine(offset))


class _Staged(NamedTuple):
    """A part as its kernel sees it in a slot, and the two ends of its copy."""

    seen: p.Tensor
    far: p.Tensor
    near: p.Tensor


@lru_cache(4096)
def _staged(tensor: p.Tensor) -> _Staged:
    _, columns, channels = lengths = tensors.stored_shape(tensor)
    dense = (columns * channels, channels, 1)
    # A broadcast axis keeps its stride of zero.
    strides = [own and new for own, new in zip(tensors.strides(tensor), dense, strict=True)]
    far = p.Tensor(tensor.type, *lengths, *tensors.strides(tensor))
    return _Staged(tensors.with_strides(tensor, strides), far, tensors.with_strides(far, strides))


def _ends(part: Access, slot: Slot) -> tuple[Access, Access]:
    _, far, near = _staged(part.tensor)
    return Access(part.buffer, far, part.offset, part.place), Access(slot, near)
