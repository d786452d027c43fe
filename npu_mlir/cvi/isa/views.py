"""Operands. In local memory, channel c lies in lane c modulo the number of lanes."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple, Self

from npu_mlir.dialects import cmd

LANE_BYTES = 32768  # and so the distance between the addresses of two lanes
VECTOR = 16  # the bytes that a lane computes at once
ITEM_SIZES = {"i8": 1, "ui8": 1, "bf16": 2}


def aligned(size: int, to: int = VECTOR) -> int:
    return size + -size % to


class View(NamedTuple):
    """A tensor (n, c, h, w) at `offset` in a buffer. Strides count bytes.

    In local memory the offset includes the first lane, and the channel stride leads to a lane's
    next channel. A wider number is several `planes` of its parts, the lowest first.
    """

    buffer: Any
    offset: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    dtype: str = "i8"
    planes: int = 1
    plane_stride: int = 0

    @classmethod
    def dense(
        cls, buffer: Any, shape: Sequence[int], dtype: str = "i8", alignment: int = 1
    ) -> Self:
        """Of channels, rows and columns, each channel starting at a multiple of `alignment`."""
        (_, h, w), size = shape, ITEM_SIZES[dtype]
        return cls(
            buffer, 0, (1, *shape), (0, aligned(h * w * size, alignment), w * size, size), dtype
        )

    @property
    def itemsize(self) -> int:
        return ITEM_SIZES[self.dtype]

    @property
    def nbytes(self) -> int:
        """What a transfer moves, repeats included."""
        return math.prod(self.shape) * self.itemsize * self.planes

    @property
    def is_local(self) -> bool:
        return cmd.memory_of(self.buffer) == "local"

    @property
    def lane(self) -> int:
        return self.offset // LANE_BYTES

    def rows(self, lanes: int) -> int:
        """The most channels that one lane holds."""
        return -(-(self.lane + self.shape[1]) // lanes)

    def extent(self, lanes: int | None = None) -> range:
        """Its bytes, from the first to the last: of the buffer, or with `lanes`, of each lane."""
        n, c, h, w = self.shape
        lengths, start = (n, self.rows(lanes) if lanes else c, h, w), self.offset
        start %= LANE_BYTES if lanes else start + 1
        span = sum(
            (length - 1) * stride for length, stride in zip(lengths, self.strides, strict=True)
        )
        return range(start, start + span + (self.planes - 1) * self.plane_stride + self.itemsize)

    def is_dense(self, alignment: int = 1) -> bool:
        usual = self.dense(None, self.shape[1:], self.dtype, alignment).strides
        axes = zip(self.shape[1:], self.strides[1:], usual[1:], strict=True)
        return all(length == 1 or stride == wanted for length, stride, wanted in axes)

    def part(self, *ranges: range | None) -> Self:
        """Some channels, rows and columns of a view in main memory. None is all of them."""
        offset, shape, strides = self.offset, list(self.shape), list(self.strides)
        for axis, indices in enumerate(ranges, 1):
            if indices is not None:
                offset += indices.start * strides[axis]
                shape[axis], strides[axis] = len(indices), strides[axis] * indices.step
        return self._replace(offset=offset, shape=tuple(shape), strides=tuple(strides))

    def plane(self, index: int, dtype: str) -> Self:
        offset = self.offset + index * self.plane_stride
        return self._replace(offset=offset, dtype=dtype, planes=1, plane_stride=0)


class Scalar(NamedTuple):
    """A constant in the place of an operand. Its type is i8, ui8, i16 or bf16."""

    value: float
    dtype: str = "i8"


def address_of(view: View) -> int | None:
    """In its memory, if its buffer has an offset yet."""
    owner = view.buffer.owner
    is_placed = isinstance(owner, cmd.Alloc) and owner.offset is not None
    return owner.offset + view.offset if is_placed else None
