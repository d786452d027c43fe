"""Keeps a stream that can be read only once in a temporary file, to be read many times."""

import tempfile
import weakref
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any

import numpy as np

from npu_mlir.diagnostics import CompileError
from npu_mlir.numerics.quantization import Array

MOST_IN_MEMORY = 1 << 25  # bytes


def kept(samples: Iterable[dict[str, Array]]) -> "list[dict[str, Array]] | Spool":
    """In memory if they are small, and otherwise in a file."""
    rest, first, size = iter(samples), [], 0
    for sample in rest:
        first.append(sample)
        if (size := size + sum(array.nbytes for array in sample.values())) > MOST_IN_MEMORY:
            return Spool(chain(first, rest))
    return first


class Spool:
    """The samples must all have the same keys, in the same order."""

    def __init__(self, samples: Iterable[dict[str, Array]]) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115 (open for as long as the spool lives)
        weakref.finalize(self, self._file.close)
        self._names: list[str] = []
        self._count = 0
        for sample in samples:
            self._append(sample)

    def __reduce__(self) -> tuple[Any, ...]:
        """The file cannot travel to another process, so the samples do."""
        return list, (list(self),)

    def __len__(self) -> int:
        return self._count

    def __iter__(self) -> Iterator[dict[str, Array]]:
        position = 0  # each reader has its own
        for _ in range(self._count):
            self._file.seek(position)
            sample = {name: np.load(self._file) for name in self._names}
            position = self._file.tell()
            yield sample

    def _append(self, sample: dict[str, Array]) -> None:
        try:
            for array in sample.values():
                np.save(self._file, array, allow_pickle=False)
            self._file.flush()
        except OSError as error:
            raise CompileError(
                f"cannot keep the samples in {tempfile.gettempdir()}: {error}; "
                "point TMPDIR at a folder with room"
            ) from error
        self._names = list(sample)
        self._count += 1
