"""Views of a dense array by an offset and strides, which stand for slices and transposes."""

from typing import NamedTuple, Self

import numpy as np
from numpy.lib.stride_tricks import as_strided

from npu_mlir.numerics.quantization import Array

Shape = tuple[int, ...]


class Cut(NamedTuple):
    """A view as a reshape to `shape`, then `slices`, then a transpose by `order`."""

    shape: Shape
    slices: dict[int, slice]
    order: Shape


class Strided(NamedTuple):
    """The offset and the strides count elements."""

    shape: Shape
    offset: int
    strides: Shape

    @classmethod
    def of(cls, places: Array, size: int) -> Self | None:
        """The view that takes these places of an array of that size, if it has a `cut`."""
        offset, units = int(places.flat[0]), np.eye(places.ndim, dtype=int)
        steps = (int(places[tuple(unit % places.shape)]) - offset for unit in units)
        view = cls(places.shape, offset, tuple(steps))
        fits = view.cut(size) and np.array_equal(view.take(np.arange(size)), places)
        return view if fits else None

    @property
    def unrepeated(self) -> Shape:
        """The shape, with length one where the view repeats an element."""
        return tuple(n if step else 1 for n, step in zip(self.shape, self.strides, strict=True))

    def cut(self, size: int) -> Cut | None:
        """None unless each stride divides the next longer one, and the view stays inside."""
        lengths = self.unrepeated
        if min(*self.strides, self.offset, *(n - 1 for n in self.shape)) < 0 or self.offset >= size:
            return None
        axes = sorted((a for a, n in enumerate(lengths) if n > 1), key=lambda a: -self.strides[a])
        shape, slices, outer = list[int](), dict[int, slice](), size
        for step, length in [*((self.strides[a], lengths[a]) for a in axes), (1, 1)]:
            start = self.offset % outer // step
            if outer % step or start + length > outer // step:
                return None
            slices[len(shape)] = slice(start, start + length)
            shape.append(outer // step)
            outer = step
        return Cut(tuple(shape), slices, (*map(axes.index, sorted(axes)), len(axes)))

    def take(self, array: Array) -> Array:
        """Only for a view that has a `cut`."""
        flat = np.ascontiguousarray(array).reshape(-1)[self.offset :]
        strides = [step * flat.itemsize for step in self.strides]
        return as_strided(flat, self.shape, strides, writeable=False)
