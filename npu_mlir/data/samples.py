"""Turns every kind of sample source into one checked, repeatable stream."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from npu_mlir.data.batches import (
    Columns,
    Feed,
    Feeds,
    Inputs,
    Rows,
    Sample,
    count_loose_rows,
    count_samples,
    feeds_for,
    regrouped,
)
from npu_mlir.data.checks import as_array
from npu_mlir.data.file_sources import (
    is_on_disk,
    is_path,
    open_files,
    open_files_by_input,
)
from npu_mlir.data.images import ImageFolder, open_array
from npu_mlir.data.items import Stream, called, is_one_item, parts_of
from npu_mlir.data.names import by_input, sole_input
from npu_mlir.data.spool import Spool
from npu_mlir.diagnostics import CompileError

__all__ = ["Replay", "Sample", "Samples", "is_at_hand", "open_samples"]


@dataclass(frozen=True)
class Samples:
    """Dicts of arrays in the inputs' shapes and dtypes. Every reading gives the same ones.

    `loose_rows` counts what a source at hand held, if that was gathered into batches.
    """

    _read: Callable[[], Iterator[Sample]]
    _count: int
    is_shuffled: bool = False
    loose_rows: int | None = None

    def __iter__(self) -> Iterator[Sample]:
        return self._read()

    def __len__(self) -> int:
        return self._count


class Replay:
    """A source that is opened only once, however many passes read it."""

    def __init__(self, source: Any) -> None:
        self._source = source
        self._name = str(source) if is_path(source) or isinstance(source, Replay) else "samples"

    def __str__(self) -> str:
        """The path, for a printed pipeline."""
        return self._name

    def open(self, inputs: Inputs) -> Samples:
        samples = self._source = open_samples(self._source, inputs)
        return samples


def open_samples(source: Any, inputs: Inputs, regroup: bool = True) -> Samples:
    """Open any source of docs/calibration-data.md for inputs of the given shapes and dtypes.

    Shapes are checked at once, and values as they are read. Without `regroup`, arrays must come
    in the inputs' own batch size.
    """
    if isinstance(source, Replay):
        return source.open(inputs)
    source, feeds = called(source), feeds_for(inputs, regroup)
    if isinstance(source, Samples) and _is_for(source, feeds):
        return source
    path = source.path if isinstance(source, ImageFolder) else source
    origin = str(path) if is_path(path) else "the data"
    if is_at_hand(source):
        columns = _columns(source, feeds, origin)
        samples = Samples(
            lambda: regrouped([columns], feeds),
            count_samples(columns, feeds, origin),
            loose_rows=count_loose_rows(columns, feeds),
        )
        way_out = "give at least one sample"
    else:
        stream = source if isinstance(source, Stream) else Stream(source)
        if is_on_disk(stream.first):  # as from `Path.glob`
            return open_samples(list(stream), inputs, regroup)
        spool = Spool(regrouped(_opened_items(stream, feeds, origin), feeds))
        samples = Samples(spool.__iter__, len(spool), stream.is_shuffled)
        way_out = "a generator or reader that has been read stays empty, so make a new one"
    if next(iter(samples), None) is None:
        raise CompileError(f"{origin} is empty; {way_out}")
    return samples


def is_at_hand(source: Any) -> bool:
    """Whether it can be read again. Even a loader that can start again may not repeat itself."""
    is_in_memory = isinstance(source, Mapping | list | tuple) or hasattr(source, "__array__")
    return is_in_memory or is_on_disk(source)


def _is_for(samples: Samples, feeds: Feeds) -> bool:
    held = {name: (array.shape, array.dtype) for name, array in next(iter(samples), {}).items()}
    return held == {name: (feed.shape, feed.dtype) for name, feed in feeds.items()}


def _columns(source: Any, feeds: Feeds, origin: str) -> Columns:
    if is_on_disk(source):
        return open_files(source, feeds)
    if isinstance(source, list | tuple) and is_one_item(source, feeds):
        source = parts_of(source, feeds, origin)
    if isinstance(source, list | tuple):
        items = list(_opened_items(source, feeds, origin))
        return {name: [rows for item in items for rows in item[name]] for name in feeds}
    is_named = isinstance(source, Mapping)
    stacks = by_input(source, feeds, origin) if is_named else {sole_input(feeds, origin): source}
    on_disk = open_files_by_input({n: s for n, s in stacks.items() if is_on_disk(s)}, feeds)
    return {
        name: on_disk[name] if name in on_disk else _stack(stack, feeds[name], origin)
        for name, stack in stacks.items()
    }


def _stack(stack: Any, feed: Feed, origin: str) -> list[Rows]:
    if isinstance(stack, list | tuple):
        return [_rows(part, feed, f"item {i} of {origin}") for i, part in enumerate(stack)]
    return [_rows(stack, feed, origin)]


def _rows(values: Any, feed: Feed, where: str) -> Rows:
    array = as_array(values, f"input '{feed.name}' in {where}")
    return open_array(array, where, feed, ImageFolder(""))


def _opened_items(items: Iterable[Any], feeds: Feeds, origin: str) -> Iterator[Columns]:
    for index, item in enumerate(items):
        where = f"item {index} of {origin}"
        parts = parts_of(item, feeds, where)
        columns = {name: [_rows(part, feeds[name], where)] for name, part in parts.items()}
        count_samples(columns, feeds, where)
        yield columns
