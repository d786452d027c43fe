"""Reads .npy and .npz files a sample at a time, so that they may be larger than memory."""

import math
import tokenize
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy

from npu_mlir.data.checks import Shape
from npu_mlir.diagnostics import CompileError
from npu_mlir.files import mark_input
from npu_mlir.numerics.quantization import Array

_DAMAGE = (
    ValueError,
    TypeError,
    EOFError,
    SyntaxError,
    RuntimeError,
    tokenize.TokenError,
    zipfile.BadZipFile,
    zlib.error,
)


class StoredArray:
    """An array on disk: an .npy file, or one member of an .npz."""

    def __init__(self, path: Path, member: zipfile.ZipInfo | None = None) -> None:
        mark_input(path)
        self._path, self._member = path, member
        with self._open() as stream:
            self.shape, self._is_fortran, self.dtype = _read_header(stream)
            if self.dtype.hasobject:
                raise CompileError(f"{path}: holds pickled objects; save plain numeric arrays")
            room = (member.file_size if member else path.stat().st_size) - stream.tell()
            if min(self.shape, default=0) < 0 or math.prod(self.shape) * self.dtype.itemsize > room:
                raise EOFError(f"it is too short for the shape {list(self.shape)}")

    def __len__(self) -> int:
        return self.shape[0]

    def __iter__(self) -> Iterator[Array]:
        if self._is_fortran:  # its rows are interleaved on disk
            yield from self.read()
            return
        with self._open() as stream:
            _read_header(stream)
            for _ in range(len(self)):
                yield self._read(stream, self.shape[1:])

    def read(self) -> Array:
        with self._open() as stream:
            _read_header(stream)
            return self._read(stream, self.shape)

    def _read(self, stream: IO[bytes], shape: Shape) -> Array:
        size = math.prod(shape) * self.dtype.itemsize
        if len(content := stream.read(size)) < size:
            raise EOFError("it is cut short")
        order: Any = "F" if self._is_fortran else "C"
        return np.frombuffer(content, self.dtype).reshape(shape, order=order)

    @contextmanager
    def _open(self) -> Iterator[IO[bytes]]:
        with reading(self._path), ExitStack() as stack:
            if self._member is None:
                yield stack.enter_context(self._path.open("rb"))
            else:
                archive = stack.enter_context(zipfile.ZipFile(self._path))
                yield stack.enter_context(archive.open(self._member))


def open_archive(path: Path) -> dict[str, StoredArray]:
    with reading(path), zipfile.ZipFile(path) as archive:
        members = [member for member in archive.infolist() if member.filename.endswith(".npy")]
    return {m.filename.removesuffix(".npy"): StoredArray(path, m) for m in members}


def _read_header(stream: IO[bytes]) -> tuple[Shape, bool, np.dtype[Any]]:
    is_old = npy.read_magic(stream) == (1, 0)
    return npy.read_array_header_1_0(stream) if is_old else npy.read_array_header_2_0(stream)


@contextmanager
def reading(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise CompileError(f"{path}: {error.strerror or error}; check the path") from error
    except _DAMAGE as error:
        raise CompileError(
            f"{path}: not a whole {path.suffix} file ({error}); save it again with numpy"
        ) from error
