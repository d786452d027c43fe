"""Finds the files of samples under a folder, and puts them in order."""

import re
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path

from npu_mlir.diagnostics import CompileError, listing, note

IMAGES, RAW = "images", ".bin files"
# Of several kinds in a folder the first holds the samples, and the others labels or the like.
_SUFFIXES = {
    IMAGES: ".bmp .gif .jfif .jpeg .jpg .pgm .png .ppm .tif .tiff .webp",
    ".wav files": ".wav",
    ".npy files": ".npy",
    ".npz files": ".npz",
    RAW: ".bin .raw",
    ".csv files": ".csv .tsv",
}
_KINDS = {suffix: kind for kind, suffixes in _SUFFIXES.items() for suffix in suffixes.split()}
_ARRAYS = {".npy files", ".npz files", RAW}
KINDS_READ = ", ".join(_SUFFIXES)


def kind_of(path: Path) -> str | None:
    return _KINDS.get(path.suffix.lower())


def sample_files(folder: Path) -> list[Path]:
    """Images are in order of name. Other files count on, so that 9.npy precedes 10.npy."""
    files = list(_walk(folder, {}))
    groups = {kind: [path for path in files if kind_of(path) == kind] for kind in _SUFFIXES}
    counts = {kind: len(group) for kind, group in groups.items() if group}
    if not counts:
        raise CompileError(f"{folder}: holds no {KINDS_READ}; check the path")
    kind = next(iter(counts))
    if max(counts.values()) > counts[kind] or (kind in _ARRAYS and len(_ARRAYS & {*counts}) > 1):
        held = " and ".join(f"{count} {kind}" for kind, count in counts.items())
        raise CompileError(f"{folder}: holds {held}; keep one kind, or list the files in a .txt")
    if strays := [path.name for path in files if kind_of(path) != kind]:
        note(f"{folder}: read the {kind}, and skipped {len(strays)} other, such as {strays[0]}")
    return groups[kind] if kind == IMAGES else sorted(groups[kind], key=_counting)


def entries_for(folder: Path, names: Collection[str]) -> dict[str, Path]:
    """The subfolder or file that bears each input's name, if all have one."""
    entries = [path for path in _entries(folder) if path.is_dir() or kind_of(path)]
    found = {}
    for name in names:
        named = [p for p in entries if _plain(p.name if p.is_dir() else p.stem) == _plain(name)]
        if len(named) != 1 or (len(names) == 1 and _may_be_one_of_many(named[0])):
            return {}
        found[name] = named[0]
    if unused := [path.name for path in entries if path not in found.values()]:
        note(f"{folder}: the model has no input for {listing(unused)}, so that is left out")
    return found


def _may_be_one_of_many(entry: Path) -> bool:
    """A file may be one sample, and a folder of images one class."""
    return not entry.is_dir() or IMAGES in map(kind_of, entry.rglob("*"))


def paired(files: Mapping[str, list[Path]]) -> Mapping[str, list[Path]]:
    """Each input's files, so ordered that those of one name meet."""
    stems = [[path.stem for path in paths] for paths in files.values() if len(paths) > 1]
    if all(own == stems[0] for own in stems):
        return files
    shared = set.intersection(*map(set, stems))
    for name, paths in files.items():
        if shared and len(paths) > 1 and (odd := [p for p in paths if p.stem not in shared]):
            raise CompileError(
                f"{odd[0]}: is for input '{name}', but another input has no file of that name; "
                "add one, or pair the files on the lines of a .txt"
            )
    return {name: sorted(paths, key=_counting) for name, paths in files.items()}


def _walk(folder: Path, seen: dict[Path, Path]) -> Iterator[Path]:
    """Links are followed, but to no folder twice, and not up the tree."""
    seen[folder.resolve()] = folder
    for path in _entries(folder):
        if not path.exists():
            raise CompileError(f"{path}: this link leads nowhere; mend or remove it")
        if not path.is_dir():
            yield path
        elif (real := path.resolve()) in seen:
            note(f"{path}: is the same folder as {seen[real]}, which is read once")
        elif any(real in known.parents for known in (next(iter(seen)), folder.resolve())):
            note(f"{path}: links to a folder above itself, and is not followed")
        else:
            yield from _walk(path, seen)


def _entries(folder: Path) -> list[Path]:
    """Hidden files and folders, which file managers leave behind, are passed over."""
    try:
        return sorted(path for path in folder.iterdir() if not path.name.startswith("."))
    except OSError as error:
        raise CompileError(f"{folder}: {error.strerror}; check the path") from error


def _counting(path: Path) -> list[list[str | int]]:
    pieces = (re.split(r"(\d+)", part) for part in path.parts)
    return [[int(text) if i % 2 else text for i, text in enumerate(part)] for part in pieces]


def _plain(name: str) -> str:
    """A file's name cannot hold all the characters of an input's."""
    return re.sub(r"\W", "_", name.removesuffix(":0"))
