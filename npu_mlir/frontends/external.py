"""Weights that a model keeps in other files, which must lie within its folder."""

import errno
import os
from pathlib import Path
from typing import BinaryIO

import numpy as np

from npu_mlir.diagnostics import CompileError
from npu_mlir.files import mark_input
from npu_mlir.numerics.frozen import made
from npu_mlir.numerics.quantization import Array


def mark_external(folder: Path | None, location: str) -> None:
    """The file is part of the model, whether or not the wanted layers read it."""
    if folder is not None and os.path.isfile(folder / location):
        mark_input(folder / location)


def read_array(file: BinaryIO, length: int) -> Array:
    """The next bytes, read straight into frozen memory."""

    def read(array: Array) -> None:
        if file.readinto(array.data) != length:  # type: ignore[attr-defined]
            raise OSError(errno.EIO, "it shrank while it was read")

    return made([length], np.uint8, read)


def read_external(
    tensor: str, folder: Path | None, location: str, offset: int, length: int | None
) -> Array:
    """Without a `length`, the data goes on to the end of the file."""
    where = f"the external data of '{tensor}' is in '{location}'"
    if folder is None:
        raise CompileError(f"{where}; load the model from its file")
    try:
        path = (folder / location).resolve()
        if not path.is_relative_to(folder.resolve()):
            raise CompileError(f"{where}, outside the model's folder; copy it into the folder")
        if not path.is_file():
            raise CompileError(f"{where}, which is missing; put it beside the model")
        if not 0 <= offset <= offset + (length or 0) <= (size := path.stat().st_size):
            raise CompileError(f"{where}, which is too short; copy it again")
        with path.open("rb") as file:
            file.seek(offset)
            return read_array(file, size - offset if length is None else length)
    except (OSError, RuntimeError, ValueError) as error:
        raise CompileError(f"{where}, which cannot be read ({error}); check the file") from None
