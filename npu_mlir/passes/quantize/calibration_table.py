"""The calibration table: a line for each tensor, under the name of the layer that yields it."""

import json
import re
from collections.abc import Mapping
from pathlib import Path

from npu_mlir.diagnostics import CompileError
from npu_mlir.files import StrPath, read_bytes, read_text, write_later
from npu_mlir.numerics.ranges import Range

VERSION = 1

_HEADER = re.compile(r"#\s*npu-mlir calibration table, version (\d+)", re.IGNORECASE)
_WIDE = re.compile(r'^\s*#\s*stays wide:\s*("(?:[^"\\]|\\.)*")\s+(\w+)', re.MULTILINE)
_ROW = re.compile(r'("(?:[^"\\]|\\.)*"|\S+)\s+([^#]*)(?:#.*)?')


def format_table(ranges: Mapping[str, Range]) -> str:
    names = {name: json.dumps(name, ensure_ascii=False) for name in ranges}
    width = max(map(len, names.values()), default=0)
    lines = [
        f"# npu-mlir calibration table, version {VERSION}",
        "# int8 covers low to high. least and most are the extremes that were seen.",
        "# layer".ljust(width) + "".join(f" {column:>14}" for column in Range._fields),
    ]
    for name, numbers in ranges.items():
        lines.append(names[name].ljust(width) + "".join(f" {number!r:>14}" for number in numbers))
    return "\n".join(lines) + "\n"


def read_table(path: StrPath) -> dict[str, Range]:
    ranges = {}
    for number, line in enumerate(map(str.strip, read_text(path).split("\n")), 1):
        if (header := _HEADER.match(line)) and int(header[1]) > VERSION:
            raise CompileError(f"{path}: format version {header[1]} is too new; upgrade npu-mlir")
        if not line or line.startswith("#"):
            continue
        try:
            if (row := _ROW.fullmatch(line)) is None:
                raise ValueError("the numbers are missing")
            name = json.loads(row[1]) if row[1].startswith('"') else row[1]
            if name in ranges:
                raise ValueError(f"'{name}' has a line already")
            ranges[name] = Range.from_numbers([float(word) for word in row[2].split()])
        except ValueError as error:
            raise CompileError(f'{path}:{number}: {error}; write "layer" low high') from None
    if not ranges:
        raise CompileError(f"{path}: holds no ranges; give calibration data to write it again")
    return ranges


def add_wide_layers(path: StrPath, layers: Mapping[str, str]) -> None:
    """Ranges alone would not tell a later compile of these. To other readers they are comments."""
    quoted = {json.dumps(name, ensure_ascii=False): precision for name, precision in layers.items()}
    lines = "".join(f"# stays wide: {name} {precision}\n" for name, precision in quoted.items())
    write_later(Path(path), read_bytes(path) + lines.encode())


def read_wide_layers(path: StrPath) -> dict[str, str]:
    try:
        return {json.loads(name): bits for name, bits in _WIDE.findall(read_text(path))}
    except ValueError as error:
        raise CompileError(f'{path}: {error}; write # stays wide: "layer" fp32') from None
