"""Index arithmetic: how the elements that a call visits lie among the axes of an image.

Offsets and strides count elements in a buffer's declared order, which is that of its tensor's type.
"""

import math
from collections.abc import Iterator, Sequence
from itertools import product
from typing import NamedTuple, Self

from npu_mlir.ir.types import Value

CHANNELS, ROWS, COLUMNS = AXES = range(3)
Tags = Sequence[int | None]
"""For each axis of a walk, the axis of an image along which it runs."""


class Frame(NamedTuple):
    """A buffer as an image: its channels, rows and columns, in any order of nesting."""

    shape: tuple[int, ...]
    strides: tuple[int, ...]

    @classmethod
    def of_pixels(cls, size: int, width: int, channels: int) -> Self:
        """For NHWC. The images of a batch lie one below the other."""
        return cls((channels, size // (width * channels), width), (1, width * channels, channels))

    def position(self, offset: int) -> list[int]:
        return [offset // stride % length for length, stride in zip(*self, strict=True)]

    def axis_of(self, stride: int) -> int | None:
        """That along which a step of this size moves."""
        inner = [axis for axis in AXES if self.shape[axis] > 1 and self.strides[axis] <= stride]
        return max(inner, key=self.strides.__getitem__, default=None)


class Strided(NamedTuple):
    buffer: Value
    offset: int
    strides: tuple[int, ...]


class Walk(NamedTuple):
    """Operands that are visited in step. The result is the last."""

    shape: tuple[int, ...]
    operands: tuple[Strided, ...]

    def with_axes(self, axes: Sequence[int | None]) -> "Walk":
        """None is a new axis of length one."""

        def picked(numbers: Sequence[int], unit: int) -> tuple[int, ...]:
            return tuple(unit if axis is None else numbers[axis] for axis in axes)

        operands = (at._replace(strides=picked(at.strides, 0)) for at in self.operands)
        return Walk(picked(self.shape, 1), tuple(operands))

    def squeezed(self) -> "Walk":
        return self.with_axes([axis for axis, length in enumerate(self.shape) if length > 1])

    def split(self, axis: int, inner: int) -> "Walk":
        shape = (*self.shape[:axis], self.shape[axis] // inner, inner, *self.shape[axis + 1 :])
        operands = (
            at._replace(strides=(*at.strides[:axis], at.strides[axis] * inner, *at.strides[axis:]))
            for at in self.operands
        )
        return Walk(shape, tuple(operands))

    def within(self, index: int, frame: Frame) -> "Walk | None":
        """With its axes split so that each runs along one of an operand's frame, if they can."""
        walk = self
        for boundary in sorted(s for n, s in zip(*frame, strict=True) if n > 1):
            at = walk.operands[index]
            for axis in reversed(range(len(walk.shape))):
                length, stride = walk.shape[axis], at.strides[axis]
                if 0 < stride < boundary <= at.offset % boundary + (length - 1) * stride:
                    if boundary % stride or length % (boundary // stride):
                        return None
                    walk = walk.split(axis, boundary // stride)
        at, last = walk.operands[index], frame.position(walk.operands[index].offset)
        for length, stride, tag in zip(
            walk.shape, at.strides, walk.tags(index, frame), strict=True
        ):
            if tag is not None:
                if stride % frame.strides[tag]:
                    return None
                last[tag] += (length - 1) * stride // frame.strides[tag]
        return walk if all(last[axis] < frame.shape[axis] for axis in AXES) else None

    def tags(self, index: int, frame: Frame) -> Tags:
        pairs = zip(self.shape, self.operands[index].strides, strict=True)
        return [frame.axis_of(stride) if length > 1 else None for length, stride in pairs]

    def longest(self, tags: Tags) -> list[int | None]:
        """For each axis of an image, the longest of the walk's that runs along it."""
        along = ([axis for axis, tag in enumerate(tags) if tag == wanted] for wanted in AXES)
        return [max(axes, key=self.shape.__getitem__, default=None) for axes in along]

    def piece_count(self, kept: Sequence[int | None]) -> int:
        return math.prod(length for axis, length in enumerate(self.shape) if axis not in kept)

    def pieces(self, kept: Sequence[int | None]) -> Iterator["Walk"]:
        """A walk over the `kept` axes for each position along the others."""
        counts = [1 if axis in kept else length for axis, length in enumerate(self.shape)]
        for position in product(*map(range, counts)):
            moved = (
                at._replace(offset=at.offset + sum(map(int.__mul__, position, at.strides)))
                for at in self.operands
            )
            yield Walk(self.shape, tuple(moved)).with_axes(kept)

    def frame_for(self, index: int, tags: Tags, size: int) -> Frame | None:
        """The frame of an operand's buffer in which the axes would have these tags."""
        strides: dict[int, int] = {}
        for tag, stride in zip(tags, self.operands[index].strides, strict=True):
            if tag is not None and stride:
                strides[tag] = min(strides.get(tag, stride), stride)
        order = sorted(strides, key=strides.__getitem__)
        if (missing := [axis for axis in AXES if axis not in order]) and 1 not in strides.values():
            order.insert(0, missing[0])
        starts = [1, *map(strides.__getitem__, order[1:])]
        shape, own = [1, 1, 1], [size, size, size]
        for axis, start, end in zip(order, starts, [*starts[1:], size], strict=True):
            shape[axis], own[axis] = end // start, start
        frame = Frame(tuple(shape), tuple(own))
        return frame if math.prod(shape) == size and self.within(index, frame) else None


def lane_factor(length: int, lanes: int) -> int:
    """The divisor of a length that leaves the fewest lanes idle, and of those the least."""
    divisors = (n for n in range(1, min(length, 8 * lanes) + 1) if length % n == 0)
    return max(divisors, key=lambda n: (n / (n + -n % lanes), -n))
