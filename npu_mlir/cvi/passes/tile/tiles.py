"""The instructions of one group, tile by tile, on slots that have no addresses yet."""

from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

from npu_mlir.cvi.isa.instructions import Instruction, Operand
from npu_mlir.cvi.isa.rules import layouts, starts_at_vectors
from npu_mlir.cvi.isa.views import LANE_BYTES, View
from npu_mlir.cvi.passes.tile.estimate import Group
from npu_mlir.cvi.passes.tile.images import Access, Box, Image, Ref, Step
from npu_mlir.cvi.passes.tile.needs import Needs
from npu_mlir.cvi.passes.tile.staging import Spot, Stager

_HINTS = {"result": "out", "temporary": "temporary", "input": "in", "constant": "weights"}


class _Held(NamedTuple):
    """A box of an image in local memory."""

    view: View
    box: Box


def instructions_of(steps: Sequence[Step], group: Group, lanes: int) -> list[Instruction]:
    tiles, previous = [], dict[Image, Box]()
    for position in product(*map(range, group.grid)):
        tiles.append(needs := Needs(group.grid, position, lanes, dict(previous)))
        for index in reversed(group.steps):
            if box := needs.visit(step := steps[index], group.steps.stop):
                needs.read(step, index, step.inputs(step.cut(box)[1]))
        previous |= {image: box for image, box in needs.boxes.items() if image in needs.held}
    writer = _Writer(steps, group, lanes)
    for number, needs in enumerate(tiles):
        writer.write(needs, tiles[number + 1 :])
    return writer.stager.instructions


class _Writer:
    def __init__(self, steps: Sequence[Step], group: Group, lanes: int) -> None:
        self._steps, self._group, self.stager = steps, group, Stager(lanes)
        self._held: dict[Image, _Held] = {}
        self._halos: dict[Image, View] = {}
        # Staged operands: the constants that stay for all tiles, and those of one step.
        self._kept: dict[tuple[Ref, int], View] = {}
        self._fetched: dict[tuple[Ref, int], View] = {}
        self._changing: list[Image] = []

    def write(self, needs: Needs, later: Sequence[Needs]) -> None:
        self._needs, self._later, self._held = needs, later, {}
        for index, rows in zip(self._group.steps, self._group.chunks, strict=True):
            if self._steps[index].image in needs.boxes:
                self._step(index, rows * self.stager.lanes)

    def _step(self, index: int, chunk: int) -> None:
        step, needs = self._steps[index], self._needs
        self.stager.layer = step.op.instruction.layer
        image = step.image
        fresh = needs.fresh.get(step.image)
        for source in step.inputs(step.cut(fresh)[1]) if fresh else ():
            if source in needs.held and source not in self._held:
                self._load(source)
        if spent := needs.overwritten_by(step, index):
            slot, box = self._held[spent]
            self._held[image] = _Held(slot._replace(dtype=image.frame.dtype), box)
        elif image in needs.held:
            self._open(image)
        self._fetched, (channels, *pixels) = {}, fresh or needs.boxes[image]
        for start in range(0, len(channels), chunk):
            own = channels[start : start + chunk]
            if fresh:
                self._chunk(step, (own, *pixels), index in self._group.kept)
            if image in self._held and (owed := needs.owed.get(image)):
                self._store(
                    image,
                    (range(max(own.start, owed[0].start), min(own.stop, owed[0].stop)), *owed[1:]),
                )
        self._keep_halo(image)

    def _chunk(self, step: Step, box: Box, keeps: bool) -> None:
        accesses, touched = step.cut(box)
        self._changing = [step.image, *(image for image in touched if image.role == "temporary")]
        for temporary in self._changing[1:]:
            self._hold(temporary, touched[temporary])
        for access in accesses:
            self._run(access, keeps)

    def _load(self, image: Image) -> None:
        self._open(image)
        if fresh := self._needs.split(image)[1]:
            self.stager.transfer(Spot((ref := Ref.of(image, fresh)).at_home), self._spot(ref))
        self._keep_halo(image)

    def _store(self, image: Image, box: Box) -> None:
        if all(box):
            self.stager.transfer(self._spot(ref := Ref.of(image, box)), Spot(ref.at_home))

    def _open(self, image: Image) -> None:
        """A new slot, which starts with the halo."""
        self._hold(image, self._needs.boxes[image])
        if halo := self._needs.split(image)[0]:
            self.stager.transfer(Spot(self._halos.pop(image)), self._spot(Ref.of(image, halo)))

    def _keep_halo(self, image: Image) -> None:
        wanting = (tile for tile in self._later if image in tile.boxes and image in tile.held)
        if image in self._held and (tile := next(wanting, None)) and (halo := tile.split(image)[0]):
            rows = self._spot(Ref.of(image, halo))
            self._halos[image] = self.stager.slot(rows.view, "halo")
            self.stager.transfer(rows, Spot(self._halos[image]))

    def _hold(self, image: Image, box: Box) -> None:
        like = image.frame._replace(shape=(1, *map(len, box)))
        self._held[image] = _Held(self.stager.slot(like, _HINTS[image.role]), box)

    def _spot(self, ref: Ref) -> Spot:
        if ref.image not in self._held:
            return Spot(ref.at_home)
        (slot, box), (channels, *pixels) = self._held[ref.image], ref.axes
        row, lane = divmod(channels.start - box[0].start, self.stager.lanes)
        offset = (
            lane * LANE_BYTES + row * slot.strides[1] + ref.plane * slot.plane_stride + ref.byte
        )
        offset += sum(
            (axis.start - own.start) * pitch
            for axis, own, pitch in zip(pixels, box[1:], slot.strides[2:], strict=True)
        )
        strides = (axis.step * pitch for axis, pitch in zip(pixels, slot.strides[2:], strict=True))
        shape = 1, *(axis.length for axis in ref.axes)
        planes = ref.planes, slot.plane_stride * (ref.planes > 1)
        return Spot(
            View(slot.buffer, offset, shape, (*slot.strides[:2], *strides), ref.dtype, *planes),
            channels.step,
        )

    def _run(self, access: Access, keeps: bool) -> None:
        instruction, stager, result = access.instruction, self.stager, self._spot(access.result)
        if instruction.name == "copy":
            source = access.refs[0]
            assert isinstance(source, Ref)
            stager.transfer(self._spot(source), result)
            return
        (own, *others), is_strict = layouts(instruction), starts_at_vectors(instruction)
        inputs: list[Operand] = [
            self._operand(x, layout, is_strict, keeps) if isinstance(x, Ref) else x
            for x, layout in zip(access.refs[:-1], others, strict=False)
        ]
        written = result.view
        if not stager.suits(result, own, is_strict):
            written = stager.slot(written, "staged")
            if instruction.accumulates:
                stager.transfer(result, Spot(written))
        tile = instruction._replace(result=written, inputs=tuple(inputs))
        stager.emit(tile.over(*access.reaches) if access.reaches else tile)
        if written is not result.view:
            stager.transfer(Spot(written), result)

    def _operand(self, ref: Ref, layout: int, is_strict: bool, keeps: bool) -> View:
        if self.stager.suits(spot := self._spot(ref), layout, is_strict):
            return spot.view
        is_constant, key = ref.image.role == "constant", (ref, layout)
        known = self._kept if keeps and is_constant else self._fetched
        if key not in known or ref.image in self._changing:
            known[key] = self.stager.fetch(spot, layout, "weights" if is_constant else "staged")
        return known[key]
