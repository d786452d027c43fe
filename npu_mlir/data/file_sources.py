"""Opens a file, a folder or a list of paths as the data of a model's inputs."""

import os
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

from npu_mlir.data.array_files import StoredArray, open_archive
from npu_mlir.data.batches import Columns, Feed, Feeds, Rows, count_samples
from npu_mlir.data.csv_files import open_csv
from npu_mlir.data.folders import IMAGES, KINDS_READ, entries_for, kind_of, paired, sample_files
from npu_mlir.data.images import ImageFolder, open_array, open_image
from npu_mlir.data.names import by_input, sole_input
from npu_mlir.data.path_lists import LIST_SUFFIXES, read_path_list
from npu_mlir.data.raw_files import open_raw
from npu_mlir.data.wav_files import check_rates, open_wav
from npu_mlir.diagnostics import CompileError, warn
from npu_mlir.files import mark_input


def is_path(source: object) -> bool:
    return isinstance(source, str | os.PathLike)


def is_on_disk(source: Any) -> bool:
    """Whether it is a path, an `ImageFolder` or a list of paths."""
    if isinstance(source, list | tuple):
        return bool(source) and all(map(is_path, source))
    return is_path(source) or isinstance(source, ImageFolder)


def settings_of(source: Any) -> ImageFolder:
    return source if isinstance(source, ImageFolder) else ImageFolder("")


def lines_of(source: Any) -> dict[str, list[Path]]:
    """The files of a source on disk, in groups that are fed together, each under its place."""
    if isinstance(source, list | tuple):
        lines = [line for path in source for line in lines_of(path).values()]
        return {f"{line[0]} (entry {index})": line for index, line in enumerate(lines)}
    path = _path_of(source)
    if os.path.isdir(path):
        return {str(file): [file] for file in sample_files(path)}
    if not os.path.exists(path):
        raise CompileError(f"{path}: No such file or directory; check the path")
    if path.suffix.lower() in LIST_SUFFIXES:
        return read_path_list(path)
    if not kind_of(path):
        raise CompileError(
            f"{path}: expected an .npy, a folder, a .txt of paths, or else {KINDS_READ}"
        )
    return {str(path): [path]}


def entries_by_input(source: Any, names: Collection[str]) -> dict[str, Path]:
    return entries_for(_path_of(source), names) if _is_folder(source) else {}


def open_files(source: Any, feeds: Feeds) -> Columns:
    settings = settings_of(source)
    if entries := entries_by_input(source, feeds):
        columns = _open_each(entries, dict.fromkeys(entries, settings), feeds)
    else:
        columns = _open_lines(lines_of(source), feeds, settings)
    _warn_if_idle(settings, [rows for column in columns.values() for rows in column])
    return columns


def open_files_by_input(sources: Mapping[str, Any], feeds: Feeds) -> Columns:
    settings = {name: settings_of(source) for name, source in sources.items()}
    columns = _open_each(sources, settings, feeds)
    for name, column in columns.items():
        _warn_if_idle(settings[name], column)
    return columns


def _path_of(source: Any) -> Path:
    return Path(source.path if isinstance(source, ImageFolder) else source)


def _open_each(
    sources: Mapping[str, Any], settings: Mapping[str, ImageFolder], feeds: Feeds
) -> Columns:
    lines = {name: lines_of(source) for name, source in sources.items()}
    folders = [name for name, source in sources.items() if _is_folder(source)]
    files = paired({name: [file for (file,) in lines[name].values()] for name in folders})
    lines |= {name: {str(file): [file] for file in paths} for name, paths in files.items()}
    return {
        name: _open_lines(own, {name: feeds[name]}, settings[name])[name]
        for name, own in lines.items()
    }


def _is_folder(source: Any) -> bool:
    return not isinstance(source, list | tuple) and os.path.isdir(_path_of(source))


def _open_lines(lines: Mapping[str, list[Path]], feeds: Feeds, settings: ImageFolder) -> Columns:
    mark_input(*(file for files in lines.values() for file in files))
    for files in zip(*lines.values(), strict=False):
        check_rates([file for file in files if file.suffix.lower() == ".wav"])
    opened = [_open_line(where, files, feeds, settings) for where, files in lines.items()]
    return {name: [line[name] for line in opened] for name in feeds}


def _open_line(
    where: str, files: list[Path], feeds: Feeds, settings: ImageFolder
) -> dict[str, Rows]:
    if len(files) == 1 and files[0].suffix.lower() == ".npz":
        arrays = open_archive(files[0])
        if len(arrays) == len(feeds) == 1:
            arrays = dict(zip(feeds, arrays.values(), strict=True))
        line = {
            name: open_array(array, str(files[0]), feeds[name], settings)
            for name, array in by_input(arrays, feeds, str(files[0])).items()
        }
    elif len(files) == 1:
        name = sole_input(feeds, where)
        line = {name: _open_file(files[0], feeds[name], settings)}
    elif len(files) == len(feeds):
        line = {
            name: _open_file(f, feeds[name], settings) for name, f in zip(feeds, files, strict=True)
        }
    else:
        raise CompileError(
            f"{where}: names {len(files)} files, but the inputs are {', '.join(feeds)}; "
            "give one file for each on a line"
        )
    count_samples({name: [rows] for name, rows in line.items()}, feeds, where)
    return line


def _open_file(path: Path, feed: Feed, settings: ImageFolder) -> Rows:
    if kind_of(path) == IMAGES:
        return open_image(path, feed, settings)
    match path.suffix.lower():
        case ".npy":
            return open_array(StoredArray(path), str(path), feed, settings)
        case ".npz":
            return _open_line(str(path), [path], {feed.name: feed}, settings)[feed.name]
        case ".wav":
            return open_wav(path, feed, settings)
        case ".csv" | ".tsv":
            return open_csv(path, feed)
    return open_raw(path, feed)


def _warn_if_idle(settings: ImageFolder, column: Sequence[Rows]) -> None:
    is_set = not settings.is_plain or settings.resize != "stretch"
    if is_set and not any(rows.is_normalized for rows in column):
        warn(
            f"{settings.path}: holds no pixels or sound, so the settings for images have no effect"
        )
