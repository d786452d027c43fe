"""Parses a table of numbers as loggers, pandas and spreadsheets save it."""

import csv
import io
import re
from collections import Counter
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np

from npu_mlir.diagnostics import CompileError
from npu_mlir.files import read_bytes
from npu_mlir.numerics.quantization import Array

_NUMBER = re.compile(r"[-+]?((\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?|nan|inf)", re.IGNORECASE)
_FORMATTED = re.compile(r"[-+]?(\d{1,3}([\s',.]\d{3})+([.,]\d+)?|[\d.,]+\s?%)")
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")
_SUMMARY = re.compile(r"(grand |sub)?(total|sum|average|mean)s?:?", re.IGNORECASE)
_LINES_SNIFFED = 50

_Lines = dict[int, list[str]]
"""Cells by line number."""


@dataclass(frozen=True)
class Table:
    """`lines` have equally many cells, and a `header` has a name for each."""

    path: Path
    header: list[str]
    lines: _Lines
    skipped: int

    def title(self, column: int) -> str:
        name = self.header[column] if self.header else ""
        return f"'{name}'" if name else f"column {column + 1}"

    def cells(self, column: int) -> list[str]:
        return [cells[column] for cells in self.lines.values()]

    @property
    def width(self) -> int:
        return len(next(iter(self.lines.values())))

    def is_numeric(self, column: int) -> bool:
        return any(_NUMBER.fullmatch(c) or _FORMATTED.fullmatch(c) for c in self.cells(column))

    def numbers(self, columns: list[int]) -> Array:
        cells = [(line, i, row[i]) for line, row in self.lines.items() for i in columns]
        for line, column, text in cells:
            if not _NUMBER.fullmatch(text) or text[-1].isalpha():
                raise CompileError(
                    f"{self.path}:{line}: {self.title(column)} is '{text}', not a finite number; "
                    "write a plain number, with no unit or grouping, or remove the line"
                )
        if commas := [(line, text) for line, _, text in cells if "," in text]:
            has_points = any("." in text for *_, text in cells)
            if has_points or all(_GROUPED.fullmatch(text) for _, text in commas):
                raise CompileError(
                    f"{self.path}:{commas[0][0]}: the comma in '{commas[0][1]}' may mark decimals "
                    "or thousands; save the numbers with decimal points and no grouping"
                )
        values = [float(text.replace(",", ".")) for *_, text in cells]
        return np.reshape(values, (len(self.lines), len(columns)))


def read_table(path: Path) -> Table:
    # Only the numbers matter, and they are the same in every 8-bit encoding.
    text = read_bytes(path).decode("utf-8-sig", errors="replace")
    if "\0" in text:
        raise CompileError(f"{path}: not UTF-8 text; save it as CSV in UTF-8")
    try:
        delimiter = max("\t;,| ", key=lambda d: _count(_split(text, d, _LINES_SNIFFED)))
        lines = _split(text, delimiter)
    except csv.Error as error:
        raise CompileError(f"{path}: not a CSV file ({error}); save it again") from error
    start = _first_data_line(lines, path)
    above = [cells for number, cells in lines.items() if number < start]
    body = {number: cells for number, cells in lines.items() if number >= start}
    width = max(map(len, body.values()))
    header = max(
        above, key=lambda cells: min(len(cells), width), default=[]
    )  # not a title or units
    if 0 < len(header) < width and delimiter != " ":
        _check_header(header, body, path)
    header = header[1:] if header[:1] == ["#"] and len(header) > width else header  # np.savetxt's
    for number, cells in body.items():
        if any(map(_SUMMARY.fullmatch, cells[:1])):
            raise CompileError(f"{path}:{number}: '{cells[0]}' is not a sample; remove the line")
        cells += [""] * (width - len(cells))
    return Table(path, header if len(header) >= width else [], body, len(above))


def _split(text: str, delimiter: str, limit: int | None = None) -> _Lines:
    """The lines that hold anything, without the empty cells at their ends."""
    reader = csv.reader(io.StringIO(text, None), delimiter=delimiter, skipinitialspace=True)
    rows = ([cell.strip().replace("\N{MINUS SIGN}", "-") for cell in row] for row in reader)
    lines = {}
    for cells in islice(filter(any, rows), limit):
        while not cells[-1]:
            cells.pop()
        lines[reader.line_num] = cells
    return lines


def _count(lines: _Lines) -> int:
    return sum(map(_numbers_in, lines.values()))


def _numbers_in(cells: list[str]) -> int:
    return sum(_NUMBER.fullmatch(cell) is not None for cell in cells)


def _first_data_line(lines: _Lines, path: Path) -> int:
    """It follows the last line of words above the bulk of the numbers."""
    counts = {number: _numbers_in(cells) for number, cells in lines.items()}
    if _has_numbered_columns(list(lines.values())):
        counts[min(lines)] = 0
    if not (usual := Counter(filter(None, reversed(counts.values()))).most_common(1)):
        raise CompileError(f"{path}: holds no numbers; give a line for each sample or time step")
    bulk = next(number for number, count in counts.items() if count == usual[0][0])
    return 1 + max((n for n, count in counts.items() if n < bulk and not count), default=0)


def _has_numbered_columns(rows: list[list[str]]) -> bool:
    """Columns without names are 0, 1, 2 to pandas. Above whole numbers, that may be data."""
    if len(rows) < 2:
        return False
    names = rows[0][1:] if (has_index := not rows[0][0]) else rows[0]
    is_counting = names == [str(index) for index in range(len(names))]
    return is_counting and (has_index or all("." in cell for cell in rows[1]))


def _check_header(header: list[str], body: _Lines, path: Path) -> None:
    number, cells = max(body.items(), key=lambda line: len(line[1]))
    # A lone title may head anything, but whole numbers may be the halves of 1,5.
    if len(header) > 1 or (len(cells) == 2 and all(c.lstrip("+-").isdecimal() for c in cells)):
        raise CompileError(
            f"{path}:{number}: has {len(cells)} cells, but the header has {len(header)}; "
            "name every column, and write decimals with a point"
        )
