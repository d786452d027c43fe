"""Reads the loaders, readers and generators of other frameworks, and takes their items apart."""

import inspect
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain, islice
from typing import Any

import numpy as np

from npu_mlir.data.batches import Feeds
from npu_mlir.data.checks import as_array
from npu_mlir.data.names import by_input, sole_input
from npu_mlir.diagnostics import CompileError
from npu_mlir.files import apart

_TF_INFINITE_CARDINALITY = -1


class Stream:
    """Items that can be read once. The first is at hand beforehand."""

    def __init__(self, source: Any) -> None:
        self.is_shuffled = "Random" in type(getattr(source, "sampler", None)).__name__
        self._rest = _apart_from_the_job(_iterate(source))
        self.first = list(islice(self._rest, 1))

    def __iter__(self) -> Iterator[Any]:
        return chain(self.first, self._rest)


def called(source: Any) -> Any:
    """What a `representative_dataset` function, or TFLite's wrapper of one, returns."""
    source = getattr(source, "input_gen", source)
    if not callable(source) or isinstance(source, Iterable):
        return source
    try:
        inspect.signature(source).bind()
    except TypeError as error:
        raise CompileError(
            f"the function that gives the samples cannot be called ({error}); give what it returns"
        ) from None
    with apart():
        return source()


def _apart_from_the_job(items: Iterator[Any]) -> Iterator[Any]:
    """The user's code may itself compile and save models."""
    while True:
        with apart():
            taken = list(islice(items, 1))
        if not taken:
            return
        yield from taken


def _iterate(source: Any) -> Iterator[Any]:
    if hasattr(source, "cardinality") and source.cardinality() == _TF_INFINITE_CARDINALITY:
        raise CompileError("the dataset repeats for ever; give a part of it, as in .take(100)")
    if hasattr(source, "get_next"):  # ONNX Runtime's CalibrationDataReader
        if hasattr(source, "rewind"):
            source.rewind()
        return source if isinstance(source, Iterator) else iter(source.get_next, None)
    is_indexed = hasattr(source, "__len__") and hasattr(source, "__getitem__")
    # A torch Dataset has no iterator, and that of a Keras image generator never ends.
    if is_indexed and (hasattr(source, "__next__") or not hasattr(source, "__iter__")):
        return (source[index] for index in range(len(source)))
    if isinstance(source, Iterable):
        return iter(source)
    raise CompileError(
        f"samples cannot come from {type(source).__name__}; "
        "give arrays, a loader or other iterable, or the path of a file or folder"
    )


def parts_of(item: Any, feeds: Feeds, where: str) -> dict[str, Any]:
    """The value for each input, from an array, a dict, or a list in the order of the inputs."""
    if isinstance(item, Mapping):
        return by_input(item, feeds, where)
    if not isinstance(item, list | tuple) or not item or _is_one_array(item, feeds):
        return {sole_input(feeds, where): item}
    if len(item) == 2 and isinstance(item[0], str) and isinstance(item[1], Mapping):
        return by_input(item[1], feeds, where)  # TFLite's (signature, inputs)
    is_nested = isinstance(item[0], Mapping) or _holds_arrays(item[0])
    taken, names = 1 if is_nested else len(feeds), ", ".join(feeds)
    if len(item) < taken:
        raise CompileError(
            f"{where} has data for {len(item)} of the inputs {names}; give an array for each"
        )
    if taken == 1 and len(item) > 2 and len({_shape(part) for part in item}) == 1:
        raise CompileError(
            f"{where} has {len(item)} parts of one shape for the input {names}; "
            "stack them if they are a batch, or else give only the input"
        )
    feed = next(iter(feeds.values()))
    if len(item) > taken:
        feed.note(
            "labels",
            f"{where} has {len(item)} parts; all but the first {taken} are taken for labels, "
            "and left out",
        )
    if is_nested:
        return parts_of(item[0], feeds, where)
    if taken > 1:
        feed.note("order", f"the parts of each item go to the inputs {names}, in that order")
    return dict(zip(feeds, item, strict=False))


def is_one_item(source: list[Any] | tuple[Any, ...], feeds: Feeds) -> bool:
    """Whether it is whole sets, such as `(x_train, y_train)`, and not a sequence of items."""
    if len(feeds) != 1:
        return any(map(_shape, source))
    if len(source) != 2 or not (data := _shape(source[0])):
        return False
    (feed,) = feeds.values()
    labels = _shape(source[1]) or as_array(source[1], "item 1 of the data").shape
    signs = (feed.count_rows(data) or 0) > feed.batch, feed.count_rows(labels) is None
    # A list is more likely to be two batches, or to hold a bad sample.
    return data[:1] == labels[:1] and (any(signs) if isinstance(source, tuple) else all(signs))


def _is_one_array(item: list[Any] | tuple[Any, ...], feeds: Feeds) -> bool:
    """Whether the item spells the value of a model's only input, as numbers or as rows."""
    if len(feeds) != 1:
        return False
    if not _holds_arrays(item):
        return np.isscalar(item[0]) == np.isscalar(item[-1]) and not _holds_arrays(item[0])
    (feed,) = feeds.values()
    stacked = {(len(item), *_shape(part)) for part in item}
    return len(item) > 1 and stacked in ({feed.shape}, {feed.row})


def _holds_arrays(item: Any) -> bool:
    return isinstance(item, list | tuple) and any(
        isinstance(part, Mapping) or _shape(part) for part in item
    )


def _shape(part: Any) -> tuple[int, ...]:
    return tuple(getattr(part, "shape", ()))
