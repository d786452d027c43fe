"""Reads .bin files: an input's values as they lie in memory, with no header."""

import math
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from npu_mlir.data.array_files import reading
from npu_mlir.data.batches import Feed, Rows
from npu_mlir.data.checks import cast
from npu_mlir.diagnostics import CompileError
from npu_mlir.numerics.quantization import Array

_VALUES_JUDGED = 4096


def open_raw(path: Path, feed: Feed) -> Rows:
    if problem := raw_misfit(path, feed):
        raise CompileError(f"{path}: {problem}; save it as {feed.dtype}, or as an .npy")
    size = _unit_bytes(feed)
    count = path.stat().st_size // size
    feed.note(
        "raw",
        f"{path}: a raw file states no type or layout, so it is read as {count} x "
        f"{list(feed.unit)} in {feed.dtype} for input '{feed.name}'",
    )

    def read() -> Iterator[Array]:
        for index in range(count):
            values = _values(path, feed, math.prod(feed.unit), index * size)
            yield cast(values, feed.dtype, f"sample {index} of {path}").reshape(-1, *feed.row)

    return Rows(count if feed.is_batched else count * feed.batch, read, feed.is_batched)


def raw_misfit(path: Path, feed: Feed) -> str | None:
    """Why the file cannot be in the input's type. Its size alone would let other types pass."""
    with reading(path):
        size = path.stat().st_size
    if not size or size % _unit_bytes(feed):
        return (
            f"holds {size} bytes, but a sample of input '{feed.name}', {list(feed.unit)} in "
            f"{feed.dtype}, has {_unit_bytes(feed)}"
        )
    if feed.dtype == np.float32:
        values = _values(path, feed, _VALUES_JUDGED, 0)
        if _is_wild(values) or (size % (2 * _unit_bytes(feed)) == 0 and _is_float64(values)):
            return f"read as float32 for input '{feed.name}', it seems to be of another type"
    return None


def _is_wild(values: Array) -> bool:
    """The bits of other types make exponents of every size. The least float is a usual mask."""
    with np.errstate(invalid="ignore"):
        sizes = np.abs(values[(values != 0) & (values != np.finfo(np.float32).min)])
        return bool(np.count_nonzero(~((sizes > 1e-20) & (sizes < 1e20))) > len(sizes) / 8)


def _is_float64(values: Array) -> bool:
    """Widening a float32 or an integer leaves 29 zeros in the low word."""
    low, high = values.view("<u4")[0::2], values[1::2]
    return bool(np.count_nonzero(high) >= 8 and not (low << 3).any())


def _unit_bytes(feed: Feed) -> int:
    return math.prod(feed.unit) * feed.dtype.itemsize


def _values(path: Path, feed: Feed, count: int, offset: int) -> Array:
    with reading(path):
        return np.fromfile(path, feed.dtype.newbyteorder("<"), count, offset=offset)
