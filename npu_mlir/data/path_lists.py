"""Reads a text file of paths, such as RKNN's dataset.txt and TPU-MLIR's data lists."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from npu_mlir.data.folders import KINDS_READ, kind_of
from npu_mlir.diagnostics import CompileError, note
from npu_mlir.files import read_text

LIST_SUFFIXES = (".txt", ".list", ".lst", "")

_SEPARATOR = re.compile(r"[\s,;]+")
_LABEL = re.compile(r"[-+.\d\s,;]+|[^./\\]+")


def read_path_list(path: Path) -> dict[str, list[Path]]:
    """The files on each line, under the line's place."""
    lines, labels = {}, []
    for number, line in enumerate(read_text(path).split("\n"), 1):
        if (text := line.strip().strip(",;")) and (text[0] != "#" or _find(text, path, "")):
            where = f"{path}:{number}"
            lines[where], label = _split(text, path, where)
            labels += [f"'{label}' on line {number}"] if label else []
    if labels:
        note(f"{path}: what follows the paths, such as {labels[0]}, is left out as a label")
    return lines


def _split(line: str, source: Path, where: str) -> tuple[list[Path], str]:
    """A space or a comma may be part of a name, so the files that exist decide where names end."""
    readings = list(_readings(line, source, where))
    whole = [files for files, rest in readings if not rest]
    if len(whole) > 1:
        raise CompileError(f"{where}: '{line}' names files in two ways; put each path in quotes")
    files, rest = min(readings, key=lambda reading: len(reading[1]))
    if rest and not (files and (rest[0] == "#" or _LABEL.fullmatch(rest))):
        is_numbers = re.fullmatch(r"[-+.eE\d\s,;]+", rest)
        raise CompileError(
            f"{where}: there is no file '{rest}' beside the list or in the working folder; "
            + ("a table of numbers must be named .csv" if is_numbers else "check the path")
        )
    for file in files:
        if not kind_of(file):
            raise CompileError(f"{where}: cannot read {file}; list {KINDS_READ}")
    return files, rest


def _readings(text: str, source: Path, where: str) -> Iterator[tuple[list[Path], str]]:
    """Each way to take files off the front of the text, with what is then left."""
    yield [], text
    cuts = [match.span() for match in _SEPARATOR.finditer(text)] + [(len(text), len(text))]
    for end, start in cuts:
        if file := _find(text[:end], source, where):
            for files, rest in _readings(text[start:], source, where):
                yield [file, *files], rest


def _find(name: str, source: Path, where: str) -> Path | None:
    if quoted := re.fullmatch(r"([\"'])(.*)\1", name):
        name = quoted[2]
    for spelling in dict.fromkeys([name, name.replace("\\", "/")]):
        own = Path(os.path.expanduser(spelling))
        found = [path for path in (source.parent / own, own) if os.path.isfile(path)]
        if found and not found[0].samefile(found[-1]):
            raise CompileError(
                f"{where}: '{name}' is both beside the list and in the working folder; "
                "write its full path, or work from the list's folder"
            )
        if found:
            return found[0]
    return None
