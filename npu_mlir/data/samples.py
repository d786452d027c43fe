"""Turns every kind of sample source into one checked, repeatable stream."""

import os
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from npu_mlir.data.array_files import StoredArray, open_archive
from npu_mlir.data.checks import Inputs, conform, match_names, sole_input
from npu_mlir.data.images import ImageFolder, Images
from npu_mlir.data.spool import Spool
from npu_mlir.diagnostics import CompileError, note
from npu_mlir.numerics.quantization import Array

Sample = dict[str, Array]


@dataclass(frozen=True)
class Samples:
    """Dicts of arrays in the inputs' shapes and dtypes. Every reading gives the same ones."""

    _read: Callable[[], Iterator[Sample]]
    _count: int

    def __iter__(self) -> Iterator[Sample]:
        return self._read()

    def __len__(self) -> int:
        return self._count


class Replay:
    """A source that is opened only once, however many passes read it."""

    def __init__(self, source: Any) -> None:
        self._source = source
        self._name = str(source) if _is_path(source) or isinstance(source, Replay) else "samples"

    def __str__(self) -> str:
        """The path, for a printed pipeline."""
        return self._name

    def open(self, inputs: Inputs) -> Samples:
        samples = self._source = open_samples(self._source, inputs)
        return samples


def open_samples(source: Any, inputs: Inputs) -> Samples:
    """Open `source` for inputs of the given shapes and dtypes, holding one sample at a time.

    The source is an iterable of samples, an .npz, or a dict with a stack for each input. A stack
    is an array with a new leading axis, a list, an .npy, a folder of images or an `ImageFolder`;
    for a model with one input, it may stand alone. The first sample is checked at once, and the
    others as they are read.
    """
    if isinstance(source, Replay):
        return source.open(inputs)
    inputs = {name: (tuple(shape), dtype) for name, (shape, dtype) in inputs.items()}
    origin = str(source) if _is_path(source) else "the data"
    if _is_path(source) and Path(source).suffix.lower() == ".npz":
        arrays = open_archive(Path(source))
        if len(arrays) == len(inputs) == 1:
            arrays = dict(zip(inputs, arrays.values(), strict=True))
        samples = _from_stacks(arrays, inputs, origin)
    elif isinstance(source, Mapping):
        samples = _from_stacks(source, inputs, origin)
    elif _is_path(source) or isinstance(source, ImageFolder) or hasattr(source, "__array__"):
        samples = _from_stacks({sole_input(inputs, origin): source}, inputs, origin)
    elif isinstance(source, Iterable):
        samples = _from_items(source, inputs, origin)
    else:
        raise CompileError(
            f"samples cannot come from {type(source).__name__}; "
            "give arrays, an iterable of dicts, an .npz, an .npy or a folder of images"
        )
    if next(iter(samples), None) is None:
        raise CompileError(f"{origin} is empty; give at least one sample")
    return samples


def _from_stacks(given: Mapping[str, Any], inputs: Inputs, origin: str) -> Samples:
    keys = match_names(given, inputs, origin)
    _note_unused(given, keys.values(), origin)
    stacks = {name: _open_stack(given[key], name, inputs) for name, key in keys.items()}
    counts = {name: len(stack) for name, stack in stacks.items()}
    if len(set(counts.values())) > 1:
        listed = ", ".join(f"{count} for '{name}'" for name, count in counts.items())
        raise CompileError(f"{origin} has unequal numbers of samples, {listed}; give each as many")

    def read() -> Iterator[Sample]:
        rows = (dict(zip(stacks, row, strict=True)) for row in zip(*stacks.values(), strict=True))
        return _checked(rows, inputs, origin)

    return Samples(read, max(counts.values(), default=0))


def _open_stack(stack: Any, name: str, inputs: Inputs) -> Any:
    """Something with a length, whose items are one input's samples."""
    shape, dtype = inputs[name]
    if _is_path(stack):
        stack = _open_path(Path(stack))
    if isinstance(stack, ImageFolder):
        return Images(stack, name, shape, dtype)
    if isinstance(stack, Sequence):
        return stack
    if not isinstance(stack, StoredArray):
        stack = np.asarray(stack)
    if not stack.shape or shape in (stack.shape, (1, *stack.shape)):  # one sample, not a stack
        return [stack.read() if isinstance(stack, StoredArray) else stack]
    return stack


def _open_path(path: Path) -> ImageFolder | StoredArray:
    if path.is_dir():
        return ImageFolder(path)
    if not path.exists():
        raise CompileError(f"{path}: No such file or directory; check the path")
    if path.suffix.lower() != ".npy":
        raise CompileError(f"{path}: expected an .npy, a folder of images, or one .npz for all")
    return StoredArray(path)


def _from_items(items: Iterable[Any], inputs: Inputs, origin: str) -> Samples:
    if isinstance(items, Sequence | Samples):
        return Samples(lambda: _checked(items, inputs, origin), len(items))
    # Even an iterable that can start again, such as a shuffling loader, may not repeat itself.
    spool = Spool(_checked(items, inputs, origin))
    return Samples(spool.__iter__, len(spool))


def _checked(items: Iterable[Any], inputs: Inputs, origin: str) -> Iterator[Sample]:
    for index, item in enumerate(items):
        where = f"sample {index} of {origin}"
        given = item if isinstance(item, Mapping) else {sole_input(inputs, where): item}
        yield {
            name: conform(given[key], *inputs[name], f"input '{name}' in {where}")
            for name, key in match_names(given, inputs, where).items()
        }


def _note_unused(keys: Iterable[str], used: Collection[str], origin: str) -> None:
    if unused := [f"'{key}'" for key in keys if key not in used]:
        note(f"{origin}: the model has no input for {', '.join(unused)}, so that is left out")


def _is_path(source: object) -> bool:
    return isinstance(source, str | os.PathLike)
