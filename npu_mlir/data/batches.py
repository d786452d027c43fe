"""Regroups data of any batch size into the batches that a model's inputs take."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from npu_mlir.data.array_files import StoredArray
from npu_mlir.data.checks import Shape, cast, shape_advice, squeezed
from npu_mlir.diagnostics import CompileError, note
from npu_mlir.numerics.quantization import Array

Inputs = Mapping[str, tuple[Shape, DTypeLike]]
Sample = dict[str, Array]


@dataclass(frozen=True)
class Rows:
    """What one array or file holds for an input. `read` gives it in blocks of whole rows.

    It `is_loose` unless it came in the input's own batches.
    """

    count: int
    read: Callable[[], Iterable[Array]]
    is_loose: bool
    is_normalized: bool = False


@dataclass(frozen=True)
class Feed:
    """An input, whose value is `batch` rows. Only if it `is_batched` may rows be regrouped."""

    name: str
    shape: Shape
    dtype: np.dtype[Any]
    is_batched: bool
    _noted: set[str] = field(default_factory=set)

    @property
    def batch(self) -> int:
        return self.shape[0] if self.shape and self.shape[0] else 1

    @property
    def row(self) -> Shape:
        return self.shape[1:] if self.shape[:1] == (self.batch,) else self.shape

    @property
    def unit(self) -> Shape:
        """The least that a file has to hold."""
        return self.row if self.is_batched else self.shape

    def note(self, topic: str, message: str) -> None:
        """Once, however many files or items give cause."""
        if topic not in self._noted:
            self._noted.add(topic)
            note(message)

    def count_rows(self, shape: Shape) -> int | None:
        """In an array of that shape: a row, a batch, or a stack of either. None if it is not."""
        if (leading := self._leading_axes(shape)) is None:
            return None
        count, inner = math.prod(leading), squeezed(leading[1:])
        if not inner:
            fits = self.is_batched or self.batch in (1, count)
        else:  # where rows have few axes, a wrong length would pass for another batch size
            is_plain = len(self.row) >= (1 if self.batch == 1 else 3)
            fits = inner == (self.batch,) or (len(inner) == 1 and self.is_batched and is_plain)
        return count if fits else None

    def _leading_axes(self, shape: Shape) -> Shape | None:
        if (split := len(shape) - len(self.row)) >= 0 and shape[split:] == self.row:
            return shape[:split]
        if squeezed(shape) == squeezed(self.row):
            return ()
        has_colours = split == 0 and self.row[0] == 1 and shape[0] in (3, 4)
        return shape[:1] if squeezed(shape[1:]) == squeezed(self.row) and not has_colours else None

    def rows(
        self,
        array: Array | StoredArray,
        where: str,
        prepare: Callable[[Array], Array] | None = None,
    ) -> Rows:
        """The shape is checked at once, and the values as they are read."""
        subject = f"input '{self.name}' in"
        if array.dtype.kind not in "biuf":
            raise CompileError(
                f"{subject} {where} holds {array.dtype.name}, not numbers; give a numeric array"
            )
        if (count := self.count_rows(array.shape)) is None:
            raise CompileError(
                f"{subject} {where} has shape {list(array.shape)}, but the input is "
                f"{list(self.shape)}; {shape_advice(array.shape, self.unit)}"
            )
        is_stack = count > self.batch
        step = count // len(array) if is_stack else count
        if step != self.batch and count:
            self.note(
                "regrouped",
                f"{where} is {list(array.shape)} and input '{self.name}' is {list(self.shape)}, "
                f"so the data is regrouped, in its order, into batches of {self.batch}",
            )

        def block(values: Array, place: str) -> Array:
            values = prepare(values.reshape(step, *self.row)) if prepare else values
            return cast(values, self.dtype, f"{subject} {place}").reshape(step, *self.row)

        def read() -> Iterator[Array]:
            if is_stack:
                yield from (block(part, f"sample {i} of {where}") for i, part in enumerate(array))
            elif count:
                yield block(array.read() if isinstance(array, StoredArray) else array, where)

        return Rows(count, read, step != self.batch, prepare is not None)


Feeds = Mapping[str, Feed]
Columns = Mapping[str, Sequence[Rows]]
"""The data of each input, in order."""


def feeds_for(inputs: Inputs, regroup: bool) -> Feeds:
    """A first axis is a batch if it is 1, or if all the inputs share it and have more axes."""
    shapes = [tuple(shape) for shape, _ in inputs.values()]
    is_shared = len({shape[:1] for shape in shapes}) == 1 and max(map(len, shapes)) > 1
    return {
        name: Feed(name, shape, np.dtype(dtype), regroup and (is_shared or shape[:1] == (1,)))
        for (name, (_, dtype)), shape in zip(inputs.items(), shapes, strict=True)
    }


def count_samples(columns: Columns, feeds: Feeds, where: str) -> int:
    counts = {name: sum(rows.count for rows in column) for name, column in columns.items()}
    shares = {Fraction(count, feeds[name].batch) for name, count in counts.items()}
    if len(shares) > 1:
        given = {n: c if feeds[n].is_batched else c // feeds[n].batch for n, c in counts.items()}
        listed = ", ".join(f"{count} for '{name}'" for name, count in given.items())
        raise CompileError(f"{where} has unequal numbers of samples, {listed}; give each as many")
    return math.ceil(max(shares, default=0))


def count_loose_rows(columns: Columns, feeds: Feeds) -> int | None:
    """The rows given, where several of them had to be gathered into each batch."""
    for name, column in columns.items():
        if feeds[name].batch > 1 and any(rows.is_loose for rows in column):
            return sum(rows.count for rows in column)
    return None


def regrouped(groups: Iterable[Columns], feeds: Feeds) -> Iterator[Sample]:
    """Each group must have equally many samples for all the inputs."""
    waiting: dict[str, list[Array]] = {name: [] for name in feeds}
    for columns in groups:
        streams = [_batches(columns[name], feed, waiting[name]) for name, feed in feeds.items()]
        yield from (dict(zip(feeds, row, strict=True)) for row in zip(*streams, strict=True))
    if any(waiting.values()):
        yield {name: _filled(waiting[name], feed) for name, feed in feeds.items()}


def _batches(column: Iterable[Rows], feed: Feed, waiting: list[Array]) -> Iterator[Array]:
    """Rows that do not fill a batch are copied to `waiting`: a loader may reuse its buffer."""
    for block in (block for rows in column for block in rows.read()):
        rows = np.concatenate([*waiting, block]) if waiting else block
        whole = len(rows) - len(rows) % feed.batch
        waiting[:] = [rows[whole:].copy()] if whole < len(rows) else []
        for start in range(0, whole, feed.batch):
            yield rows[start : start + feed.batch].reshape(feed.shape)


def _filled(waiting: list[Array], feed: Feed) -> Array:
    (rows,) = waiting
    feed.note(
        "filled",
        f"the last batch of input '{feed.name}' has {len(rows)} of its {feed.batch} samples, "
        "which are repeated to fill it",
    )
    return np.resize(rows, feed.shape)
