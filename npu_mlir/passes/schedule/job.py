"""The calls of one op, and what a tiling of them needs of a core's local buffer."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from npu_mlir.dialects.cmd import Access, kernels, memory_of, tensors
from npu_mlir.dialects.cmd.calls import Call
from npu_mlir.dialects.cmd.kernels import CHANNELS, COLUMNS, ROWS, Box, Operand
from npu_mlir.dialects.npu.schedule import Tiling


class Demand(NamedTuple):
    """The bytes of one operand in a tile, and the tile loops that change them."""

    size: int
    with_pixels: bool
    with_channels: bool

    def changes(self, pixel_tiles: int, channel_tiles: int) -> tuple[bool, bool]:
        return self.with_pixels and pixel_tiles > 1, self.with_channels and channel_tiles > 1


@dataclass(frozen=True)
class Job:
    """An op has several calls if it has a batch, or joins several tensors."""

    calls: tuple[Call, ...]

    @cached_property
    def operands(self) -> list[list[Operand]]:
        return [kernels.operands(call) for call in self.calls]

    @cached_property
    def shapes(self) -> list[tuple[int, int, int]]:
        return [tensors.shape(call.output.tensor) for call in self.calls]

    @cached_property
    def shape(self) -> tuple[int, ...]:
        """The tile that holds any one call whole."""
        return tuple(map(max, zip(*self.shapes, strict=True)))

    @cached_property
    def channel_step(self) -> int:
        return math.lcm(*(kernels.channel_step(self.calls[i]) for i in self._unlike_calls))

    @cached_property
    def can_be_cut(self) -> bool:
        return all(kernels.can_be_cut(self.calls[i]) for i in self._unlike_calls)

    @cached_property
    def constants(self) -> set[int]:
        """The positions that hold weights."""
        operands = (operand for each in self.operands for operand in each)
        return {x.position for x in operands if memory_of(x.access.buffer) == "weights"}

    def parts(self, index: int, box: Box) -> dict[int, Access]:
        """By position, what a call touches for a box. Many tiles share a part, so each is kept."""
        found = {}
        for operand in self.operands[index]:
            followed = [box[axis.follows] for axis in operand.axes if axis.follows is not None]
            key = index, operand.position, *followed
            if (part := self._parts.get(key)) is None:
                part = self._parts[key] = operand.part(box)
            found[operand.position] = part
        return found

    def tile_counts(self, tile: Sequence[int]) -> tuple[int, int]:
        """The tiles over the pixels of all calls, and those over the channels."""
        pixels = sum(
            -(-rows // tile[0]) * -(-columns // tile[1]) for rows, columns, _ in self.shapes
        )
        return pixels, -(-self.shape[CHANNELS] // tile[CHANNELS])

    def demands(self, tile: Sequence[int]) -> dict[int, Demand]:
        """By the operand's position."""
        is_split = [part < whole for part, whole in zip(tile, self.shape, strict=True)]
        found: dict[int, Demand] = {}
        for index in self._unlike_calls:
            for operand in self.operands[index]:
                moves = [is_split[a] and operand.follows(a) for a in (ROWS, COLUMNS, CHANNELS)]
                old = found.get(operand.position, Demand(0, False, False))
                found[operand.position] = Demand(
                    max(old.size, operand.largest_part(tile)),
                    old.with_pixels or any(moves[:2]) or operand.position in self._moving,
                    old.with_channels or moves[CHANNELS],
                )
        return found

    @cached_property
    def _parts(self) -> dict[object, Access]:
        return {}

    @cached_property
    def _unlike_calls(self) -> list[int]:
        forms = ((call.parameters, *(at.tensor for at in call.accesses())) for call in self.calls)
        return list({form: index for index, form in enumerate(forms)}.values())

    @cached_property
    def _moving(self) -> set[int]:
        """The positions whose operand differs from call to call."""
        seen = defaultdict(set)
        for operand in (operand for each in self.operands for operand in each):
            seen[operand.position].add(operand)
        return {position for position, each in seen.items() if len(each) > 1}


def tiles_a_core(counts: tuple[int, int], cores: Sequence[int]) -> tuple[int, int]:
    return -(-counts[0] // cores[0]), -(-counts[1] // cores[1])


def slot_bytes(
    demands: dict[int, Demand], counts: tuple[int, int], tiling: Tiling, alignment: int
) -> dict[int, int]:
    """By the operand's position. What never changes needs no second place."""
    own = tiles_a_core(counts, tiling.cores) if tiling.buffers > 1 else (1, 1)
    return {
        position: (demand.size + -demand.size % alignment)
        * (tiling.buffers if any(demand.changes(*own)) else 1)
        for position, demand in demands.items()
    }
