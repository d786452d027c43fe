"""Plain text tables."""

from collections.abc import Iterable, Sequence

from npu_mlir.reports.formatting import printable


class Figure(str):
    """A number that is formatted already."""


def print_table(title: str, rows: Iterable[Sequence[str | int]]) -> None:
    """Text goes to the left of its column and numbers to the right. An empty table is left out."""
    rows = list(rows)
    if not rows:
        return
    cells = [
        [f"{cell:,}" if isinstance(cell, int) else printable(cell) for cell in row] for row in rows
    ]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    is_number = [isinstance(cell, int | Figure) for cell in rows[-1]]
    print(title)
    for row in cells:
        columns = zip(row, widths, is_number, strict=True)
        line = "  ".join(text.rjust(n) if right else text.ljust(n) for text, n, right in columns)
        print(f"  {line}".rstrip())
