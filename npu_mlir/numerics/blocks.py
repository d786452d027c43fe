"""Cuts large arrays into blocks, so that numpy's temporaries stay small."""

import math
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

BLOCK = 1 << 18  # elements
_COLUMNS = 64  # BLAS and numpy then treat each column as they would in the whole


def blocks(shape: Sequence[int]) -> Iterator[tuple[Any, ...]]:
    """Indices that cover an array in row-major order."""
    if math.prod(shape) <= BLOCK:
        yield (...,)
        return
    axis = next(a for a in range(len(shape)) if math.prod(shape[a + 1 :]) <= BLOCK)
    for outer in np.ndindex(*shape[:axis]):
        for rows in row_blocks(shape[axis], math.prod(shape[axis + 1 :])):
            yield (*outer, rows)


def row_blocks(rows: int, length: int, size: int = BLOCK) -> list[slice]:
    """Whole rows of this length, in blocks of about `size` elements."""
    step = max(size // max(length, 1), 1)
    return [slice(start, start + step) for start in range(0, rows, step)]


def column_blocks(shape: Sequence[int], size: int = BLOCK) -> list[slice]:
    """Along the last axis. Sums over the other axes have the very bits that the whole would."""
    *outer, columns = shape
    step = max(size // max(math.prod(outer), 1) // _COLUMNS, 1) * _COLUMNS
    edges = [0, *range(step, columns - _COLUMNS + 1, step), columns]
    return [slice(*pair) for pair in pairwise(edges)]


def by_columns(function: Callable[..., NDArray[Any]], *operands: NDArray[Any]) -> NDArray[Any]:
    """A function that gives a value for each index of the first operand's last axis."""
    shape = operands[0].shape
    if math.prod(shape) <= BLOCK:
        return function(*operands)
    whole = [np.broadcast_to(operand, shape) for operand in operands]
    parts = [function(*(array[..., part] for array in whole)) for part in column_blocks(shape)]
    return np.concatenate(parts, -1)


def mapped(
    function: Callable[..., NDArray[Any]], dtype: DTypeLike, array: NDArray[Any], *others: Any
) -> NDArray[Any]:
    """An elementwise function of an array, and of others that broadcast to its shape."""
    if array.size <= BLOCK:
        return function(array, *others)
    return fill(np.empty_like(array, dtype), function, array, *others)


def fill(result: NDArray[Any], function: Callable[..., Any], *operands: Any) -> NDArray[Any]:
    """With an elementwise function of operands that broadcast to the result's shape."""
    if result.size <= BLOCK:
        result[...] = function(*operands)
        return result
    whole = [np.broadcast_to(operand, result.shape) for operand in operands]
    for index in blocks(result.shape):
        result[index] = function(*(array[index] for array in whole))
    return result
