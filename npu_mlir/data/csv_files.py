"""Makes samples of a table's lines: one from each, or one from each window of them."""

import math
import re
from pathlib import Path

import numpy as np

from npu_mlir.data.batches import Feed, Rows
from npu_mlir.data.checks import Shape, squeezed
from npu_mlir.data.csv_tables import Table, read_table
from npu_mlir.diagnostics import CompileError, listing
from npu_mlir.numerics.quantization import Array

_NO_FEATURE = re.compile(
    r"(|unnamed: 0|index|id|t|(date|time|timestamp)([\W_].*)?|label|class|target)", re.IGNORECASE
)


def open_csv(path: Path, feed: Feed) -> Rows:
    table = read_table(path)
    columns = _feature_columns(table, feed)
    values, shape = table.numbers(columns), squeezed(feed.unit)
    if table.skipped:
        names = listing([table.title(column) for column in columns])
        feed.note(
            "header", f"{path}: input '{feed.name}' gets {names}, from line {min(table.lines)} on"
        )
    if len(columns) != math.prod(shape):
        values = _windows(values, math.prod(shape) // len(columns), path, feed)
        if len(columns) not in _widths(shape):
            values = values.swapaxes(1, 2)
    return feed.rows(values.reshape(-1, *feed.unit), str(path))


def _feature_columns(table: Table, feed: Feed) -> list[int]:
    """Those of numbers, but for an index, a time or a label."""
    shape, every = squeezed(feed.unit), range(table.width)
    numeric = [column for column in every if table.is_numeric(column)]
    columns = [c for c in numeric if not (table.header and _NO_FEATURE.fullmatch(table.header[c]))]
    others = listing([table.title(c) for c in every if c not in columns and any(table.cells(c))])
    widths = _widths(shape) | ({shape[0]} if len(shape) == 2 else set())
    if len(columns) not in widths:
        raise CompileError(
            f"{table.path}: has {len(columns)} columns of numbers"
            + (f" besides {others}" if others else "")
            + f", but input '{feed.name}' is {list(feed.shape)} and takes "
            f"{' or '.join(map(str, sorted(widths)))} on a line; a column that the header calls "
            "time, index or label is left out, so rename or remove columns"
        )
    if others:
        feed.note("columns", f"{table.path}: left out {others}, as text, a time, index or label")
    return columns


def _widths(shape: Shape) -> set[int]:
    """The lengths of line that fill the shape in its own order."""
    widths = {math.prod(shape[axis:]) for axis in range(len(shape))}
    return widths if len(shape) > 1 else widths | {1}


def _windows(values: Array, length: int, path: Path, feed: Feed) -> Array:
    if len(values) < length:
        raise CompileError(
            f"{path}: has {len(values)} lines of numbers, but input '{feed.name}' takes {length} "
            "at a time; give a longer recording"
        )
    feed.note("windows", f"{path}: input '{feed.name}' gets windows of {length} lines")
    starts = np.arange(0, len(values), length)
    if len(values) % length:
        feed.note("overlap", f"{path}: a last window that is not full overlaps the one before")
        starts[-1] = len(values) - length
    return np.stack([values[start : start + length] for start in starts])
