"""Brings operands to where, and into the layout in which, an instruction needs them."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from typing import Any, ClassVar, NamedTuple

from npu_mlir.cvi.isa.instructions import (
    ALIGNED,
    CHANNELS_WITH_COLUMNS,
    FROM_PIXELS,
    STRIDED,
    TRANSPOSE,
    Instruction,
)
from npu_mlir.cvi.isa.rules import has_layout
from npu_mlir.cvi.isa.views import LANE_BYTES, VECTOR, View, aligned

SHORT = 1 << 16  # the bound of a transfer's lengths, and of its row strides


@dataclass(eq=False)
class Slot:
    """Stands for a buffer of local memory until it has an address."""

    size: int
    hint: str
    memory: ClassVar[str] = "local"


class Spot(NamedTuple):
    """A view whose channels in local memory may be every `step`th, which no instruction can say."""

    view: View
    step: int = 1


class Run(NamedTuple):
    """An axis of a transfer, with its stride in the source and in the destination."""

    length: int
    strides: tuple[int, int]


class Stager:
    """Collects `instructions`, each of them of the `layer` that is set at the time."""

    def __init__(self, lanes: int) -> None:
        self.lanes, self.instructions = lanes, list[Instruction]()
        self.layer: Any = None

    def emit(self, instruction: Instruction) -> None:
        self.instructions.append(instruction._replace(layer=self.layer))

    def slot(self, like: View, hint: str, layout: int = ALIGNED) -> View:
        view = View.dense(
            None, like.shape[1:], like.dtype, VECTOR if layout in (ALIGNED, STRIDED) else 1
        )
        size = view.rows(self.lanes) * view.strides[1]
        slot = Slot(aligned(size * like.planes), hint)
        return view._replace(buffer=slot, planes=like.planes, plane_stride=size * (like.planes > 1))

    def suits(self, spot: Spot, layout: int, starts_at_vectors: bool) -> bool:
        view = spot.view
        is_in_lanes = view.is_local and view.lane == 0 and (spot.step == 1 or view.shape[1] == 1)
        return (
            is_in_lanes
            and has_layout(view, layout)
            and not (starts_at_vectors and view.offset % VECTOR)
        )

    def fetch(self, spot: Spot, layout: int, hint: str) -> View:
        """A copy in a new slot. Where strides are free, what repeats is held once."""
        view = spot.view
        if layout != STRIDED:
            self.transfer(spot, Spot(copy := self.slot(view, hint, layout)))
            return copy
        repeats = [not stride for stride in (view.strides[1] * spot.step, *view.strides[2:])]
        least = self.lanes, 1, 1
        shape = [
            min(n, few) if once else n
            for n, few, once in zip(view.shape[1:], least, repeats, strict=True)
        ]
        fewer = view._replace(shape=(1, *shape))
        self.transfer(Spot(fewer, spot.step), Spot(copy := self.slot(fewer, hint)))
        strides = (
            stride * (own == n)
            for stride, own, n in zip(copy.strides, copy.shape, view.shape, strict=True)
        )
        return copy._replace(shape=view.shape, strides=tuple(strides))

    def transfer(self, source: Spot, destination: Spot) -> None:
        (first, _), (second, _) = spots = source, destination
        if source == destination:
            return
        is_plain = all(spot.step == 1 or spot.view.shape[1] == 1 for spot in spots)
        if (
            is_plain
            and first.is_local
            and second.is_local
            and (first.lane, first.dtype) == (second.lane, second.dtype)
        ):
            self.emit(Instruction.of("copy", *map(_planes_as_batch, (second, first))))
        elif not first.is_local and _repeats_pixels(first):
            self.transfer(Spot(self.fetch(source, STRIDED, "in")), destination)
        elif gapped := [spot for spot in spots if spot.view.is_local and _has_gaps(spot.view)]:
            self._through_slot(source, destination, gapped[0])
        elif is_plain:
            self._dma(first, second, Run(first.planes, (first.plane_stride, second.plane_stride)))
        else:  # channels a number of lanes apart lie in one lane on both sides
            for lane in range(min(first.shape[1], self.lanes)):
                count = len(range(lane, first.shape[1], self.lanes))
                read, written = (
                    s.view.strides[1] * (s.step if s.view.is_local else self.lanes) for s in spots
                )
                origin, end = (self._channel(spot, lane) for spot in spots)
                self._dma(origin, end, Run(count, (read, written)))

    def _through_slot(self, source: Spot, destination: Spot, gapped: Spot) -> None:
        """Only the TIU takes columns that are not adjacent, and it stays within a lane."""
        if gapped.step != 1 and gapped.view.shape[1] > 1:
            for channel in range(gapped.view.shape[1]):
                self.transfer(
                    *(Spot(self._channel(spot, channel)) for spot in (source, destination))
                )
            return
        slot = self.slot(gapped.view, "staged")._replace(offset=gapped.view.lane * LANE_BYTES)
        slot.buffer.size = aligned(slot.extent(self.lanes).stop)
        self.transfer(source, Spot(slot))
        self.transfer(Spot(slot), destination)

    def _channel(self, spot: Spot, index: int) -> View:
        view = spot.view
        if not view.is_local:
            return view.part(range(index, index + 1))
        row, lane = divmod(view.lane + index * spot.step, self.lanes)
        offset = lane * LANE_BYTES + view.offset % LANE_BYTES + row * view.strides[1]
        return view._replace(offset=offset, shape=(1, 1, *view.shape[2:]))

    def _dma(self, source: View, destination: View, outer: Run) -> None:
        source, destination = (
            view._replace(planes=1, plane_stride=0) for view in (source, destination)
        )
        name = (("transfer", "load"), ("store", "move"))[source.is_local][destination.is_local]
        if outer.length == 1 and (transposed := _transposed(name, source, destination)):
            self.emit(transposed)
            return
        strides = zip(source.strides[2:], destination.strides[2:], strict=True)
        runs = map(Run, source.shape[2:], strides)
        sizes = source.itemsize, destination.itemsize
        for starts, (batch, rows, columns) in _commands([outer, *runs], sizes):
            views = (
                view._replace(
                    offset=view.offset + starts[side],
                    shape=(batch.length, view.shape[1], rows.length, columns.length),
                    strides=(batch.strides[side], view.strides[1], rows.strides[side], sizes[side]),
                )
                for side, view in ((1, destination), (0, source))
            )
            self.emit(Instruction.of(name, *views))


def _commands(
    runs: list[Run], sizes: tuple[int, int]
) -> Iterator[tuple[list[int], tuple[Run, Run, Run]]]:
    """Each command's offsets and axes. Its columns must be adjacent, and may then be one wide."""
    runs = [run for run in runs if run.length > 1]
    if len(runs) > 1 and runs[-2].strides == tuple(runs[-1].length * n for n in runs[-1].strides):
        merged = Run(runs[-2].length * runs[-1].length, runs[-1].strides)
        runs[-2:] = [merged] if merged.length * max(sizes) < SHORT else runs[-2:]
    columns = runs.pop() if runs and runs[-1].strides == sizes else Run(1, sizes)
    fits = runs and max(runs[-1].strides) < SHORT
    rows = runs.pop() if fits else Run(1, (columns.length * sizes[0], columns.length * sizes[1]))
    batch = runs.pop() if runs else Run(1, (0, 0))
    for position in product(*(range(run.length) for run in runs)):
        starts = [
            sum(n * run.strides[side] for n, run in zip(position, runs, strict=True))
            for side in (0, 1)
        ]
        yield starts, (batch, rows, columns)


def _transposed(name: str, source: View, destination: View) -> Instruction | None:
    """The two transfers that turn pixels into channels or back, in whole bursts."""
    pixels, planes = (source, destination) if name == "load" else (destination, source)
    _, channels, rows, columns = pixels.shape
    is_packed = (
        pixels.strides[1] == 1
        and channels > 1
        and columns > 1
        and pixels.itemsize == planes.itemsize == 1
    )
    if not is_packed or planes.lane or max(pixels.strides[2:]) >= SHORT:
        return None
    if name == "load" and channels in FROM_PIXELS and pixels.strides[3] == channels:
        is_whole = rows == 1 or pixels.strides[2] == columns * channels
        if is_whole and planes.is_dense(VECTOR) and not planes.offset % VECTOR:
            pixels = pixels._replace(strides=(0, 1, columns * channels, channels))
            return Instruction.of(
                name, planes, pixels, function=TRANSPOSE, transpose=FROM_PIXELS[channels]
            )
    if name == "store":
        _, across, down, along = pixels.strides
        swapped = pixels._replace(
            shape=(1, columns, rows, channels), strides=(0, along, down, across)
        )
        return Instruction.of(
            name, swapped, planes, function=TRANSPOSE, transpose=CHANNELS_WITH_COLUMNS
        )
    return None


def _planes_as_batch(view: View) -> View:
    shape, strides = (view.planes, *view.shape[1:]), (view.plane_stride, *view.strides[1:])
    return view._replace(shape=shape, strides=strides, planes=1, plane_stride=0)


def _has_gaps(view: View) -> bool:
    return view.shape[3] > 1 and view.strides[3] != view.itemsize


def _repeats_pixels(view: View) -> bool:
    return any(
        n > 1 and not stride for n, stride in zip(view.shape[2:], view.strides[2:], strict=True)
    )
