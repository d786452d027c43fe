"""Arrays that nobody can write to, which every module and model may therefore share.

A large one has mapped pages of its own, which go back to the system with it, where `malloc` would
keep them. No file backs the pages: a user's file may change or shrink while the array lives.
"""

import gc
import math
import mmap
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from npu_mlir.numerics.blocks import blocks, fill

LARGE = 1 << 20  # bytes
_COLLECTED_EVERY = 1 << 26  # bytes
_STRIP = 32  # columns of a transposed array whose cache lines stay at hand

_uncollected = 0


class Sealed:
    """Marks a buffer that its maker has stopped writing to, and has given to nobody who would."""


class _Pages(mmap.mmap, Sealed):
    pass


def is_frozen(array: NDArray[Any]) -> bool:
    """Whether nobody can write to the memory, through this view or any that it came from."""
    source = _source(array, lambda view: not view.flags.writeable)
    return source is None or isinstance(source, bytes | Sealed)


def owner_bytes(array: NDArray[Any]) -> tuple[int, int]:
    """The identity and the size of the buffer that an array keeps alive."""
    owner: Any = _source(array, lambda view: view.base is not None)
    return id(owner), owner.nbytes if isinstance(owner, np.ndarray) else len(owner)


def _source(array: object, goes_on: Callable[[NDArray[Any]], bool]) -> object:
    while isinstance(array, np.ndarray) and goes_on(array):
        array = array.base
    return array.obj if isinstance(array, memoryview) else array


def make_room(size: int) -> None:
    """Dropped IR is cycles that hold its weights, and Python's collector counts only objects."""
    global _uncollected
    _uncollected += size
    if _uncollected >= _COLLECTED_EVERY and gc.isenabled():
        _uncollected = 0
        gc.collect()


def made(
    shape: Sequence[int], dtype: DTypeLike, write: Callable[[NDArray[Any]], object]
) -> NDArray[Any]:
    """A new array, which `write` fills and does not keep."""
    if (size := math.prod(shape) * np.dtype(dtype).itemsize) < LARGE:
        array = np.empty(shape, dtype)
    else:
        make_room(size)
        try:
            array = np.ndarray(shape, dtype, _Pages(-1, size, access=mmap.ACCESS_COPY))
        except OSError as error:
            raise MemoryError(f"no room for {size:,} bytes") from error
    write(array)
    array.flags.writeable = False
    return array


def computed(function: Callable[..., Any], dtype: DTypeLike, *operands: Any) -> NDArray[Any]:
    """An elementwise function of operands that broadcast."""
    shape = np.broadcast_shapes(*map(np.shape, operands))
    return made(shape, dtype, lambda result: fill(result, function, *operands))


def frozen(array: NDArray[Any], dtype: DTypeLike | None = None) -> NDArray[Any]:
    """The array itself if it is frozen, aligned, row-major and of that type, or else a copy."""
    is_plain = array.flags.c_contiguous and array.flags.aligned
    if is_plain and is_frozen(array) and (dtype is None or array.dtype == dtype):
        return array
    return copied(array, dtype)


def copied(array: NDArray[Any], dtype: DTypeLike | None = None) -> NDArray[Any]:
    def write(result: NDArray[Any]) -> None:
        for strip in _strips(array):
            result[strip] = array[strip]

    return made(array.shape, array.dtype if dtype is None else dtype, write)


def have_same_bits(first: NDArray[Any], second: NDArray[Any]) -> bool:
    """For arrays of one shape and type, of which the first may be transposed."""
    first, second = (array.view(f"u{array.itemsize}") for array in (first, second))
    parts = _strips(first) if _is_transposed(first) else blocks(first.shape)
    return all(np.array_equal(first[part], second[part]) for part in parts)


def _is_transposed(array: NDArray[Any]) -> bool:
    return array.nbytes >= LARGE and array.ndim > 1 and array.strides[-1] > _STRIP * array.itemsize


def _strips(array: NDArray[Any]) -> Iterator[tuple[Any, ...]]:
    if _is_transposed(array):
        yield from ((..., slice(at, at + _STRIP)) for at in range(0, array.shape[-1], _STRIP))
    else:
        yield (...,)
