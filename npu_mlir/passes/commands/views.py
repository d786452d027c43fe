"""Strided views of memory, and their reduction to the three axes that a kernel walks."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

from npu_mlir.dialects.cmd import Access, Affine, tensors
from npu_mlir.dialects.npu.placement import dense_strides
from npu_mlir.ir.types import Shape, Type
from npu_mlir.runtime import parameters

# Below this, a kernel spends more on starting a run of channels than on computing it.
SHORT_RUN = 8


@dataclass(frozen=True)
class View:
    """A tensor in a buffer. Strides count elements. With a `ring`, only so many rows exist."""

    buffer: Any
    offset: Affine
    type: Type
    strides: Shape
    ring: int = 0

    @classmethod
    def dense(cls, buffer: Any, type: Type, offset: Affine = Affine()) -> Self:  # noqa: B008
        return cls(buffer, offset, type, dense_strides(type.shape))

    @property
    def shape(self) -> Shape:
        return self.type.shape

    def reshaped(self, shape: Shape) -> Self:
        """Only for a dense view."""
        return self.dense(self.buffer, self.type.reshaped(shape), self.offset)

    def around(self, axis: int) -> Self:
        """A dense view, with the axes before and after one merged."""
        before, after = math.prod(self.shape[:axis]), math.prod(self.shape[axis + 1 :])
        return self.reshaped((before, self.shape[axis], after))

    def with_axes(self, shape: Sequence[int], strides: Sequence[int]) -> Self:
        return replace(self, type=self.type.reshaped(tuple(shape)), strides=tuple(strides))

    def transposed(self, perm: Sequence[int]) -> Self:
        return self.with_axes([self.shape[i] for i in perm], [self.strides[i] for i in perm])

    def broadcast(self, shape: Shape) -> Self:
        own = [0 if n == 1 else s for n, s in zip(self.shape, self.strides, strict=True)]
        return self.with_axes(shape, [0] * (len(shape) - len(own)) + own)

    def sliced(self, axis: int, indices: range) -> Self:
        shape, strides = list(self.shape), list(self.strides)
        skipped = indices.start * strides[axis] * self.type.dtype.itemsize
        shape[axis], strides[axis] = len(indices), strides[axis] * indices.step
        return replace(self, offset=self.offset.plus(skipped)).with_axes(shape, strides)

    def row(self, depth: int | None) -> Self:
        """The first row, which the loop at `depth`, if there is one, moves along the first axis."""
        pitch = self.strides[0] * self.type.dtype.itemsize
        offset = self.offset if depth is None else self.offset.within(depth, pitch)
        return replace(self, offset=offset).with_axes(self.shape[1:], self.strides[1:])

    @property
    def table(self) -> Access:
        """A dense view as plain bytes."""
        return Access(self.buffer, tensors.table(self.type.nbytes), self.offset)

    @property
    def access(self) -> Access:
        """How a kernel is told of a view with three axes."""
        kind, quant = parameters.TYPES.index(self.type.dtype), self.type.quant
        fields = (*self.shape, *self.strides, self.ring, quant.zero_point if quant else 0)
        return Access(self.buffer, parameters.Tensor(kind, *map(int, fields)), self.offset)


def coalesce(views: Sequence[View], whole_axes: int = 0) -> list[View]:
    """Merge the axes that are contiguous in every view, leaving at least three.

    The last `whole_axes` may differ between the views and stay as they are. With none, the views
    have one shape and any order of its axes will do.
    """
    free = views[0].type.rank - whole_axes
    axes: list[tuple[int, list[int]]] = []
    for axis, length in enumerate(views[0].shape[:free]):
        strides = [view.strides[axis] for view in views]
        if axes and axes[-1][1] == [stride * length for stride in strides]:
            axes[-1] = (axes[-1][0] * length, strides)
        elif length > 1:
            axes.append((length, strides))
    if not whole_axes and axes and axes[-1][0] < SHORT_RUN:
        long_axes = [index for index, (length, _) in enumerate(axes) if length >= 4 * SHORT_RUN]
        axes.append(axes.pop(long_axes[-1] if long_axes else -1))
    axes = [(1, [0] * len(views))] * (3 - whole_axes - len(axes)) + axes
    return [
        view.with_axes(
            [*(length for length, _ in axes), *view.shape[free:]],
            [*(strides[index] for _, strides in axes), *view.strides[free:]],
        )
        for index, view in enumerate(views)
    ]


def coalesce_rows(views: Sequence[View]) -> list[View]:
    """Images of one shape, with each row as one pixel if that is contiguous in all of them."""
    batch, height, width, channels = views[0].shape
    if any(view.strides[2] != view.strides[3] * channels for view in views):
        return list(views)
    shape = (batch, height, 1, width * channels)
    return [view.with_axes(shape, (*view.strides[:2], 0, view.strides[3])) for view in views]
