"""The .npum container. docs/formats.md has the layout."""

import struct
import zlib
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import reduce
from itertools import accumulate
from pathlib import Path

import numpy as np

from npu_mlir.diagnostics import CompileError
from npu_mlir.files import StrPath
from npu_mlir.numerics.frozen import make_room
from npu_mlir.numerics.quantization import Array

MAGIC = b"NPUM"
VERSION = 1
ALIGNMENT = 8

_PREFIX = struct.Struct("<4sIII")  # magic, version, size, and the checksum of all that follows


@dataclass(frozen=True)
class Sections:
    weights: memoryview
    description: memoryview
    plans: Sequence[memoryview]


def is_model_file(path: StrPath) -> bool:
    """By its suffix, or else by its first bytes, since the vendors choose other names."""
    if Path(path).suffix.lower() in (".npum", ".om", ".hbm"):
        return True
    with suppress(OSError), Path(path).open("rb") as file:
        return file.seekable() and file.read(len(MAGIC)) == MAGIC
    return False


def constant_offsets(constants: Sequence[Array]) -> list[int]:
    """Where each constant lies in the weights section, and last, where that ends."""
    return [0, *accumulate(array.nbytes + -array.nbytes % ALIGNMENT for array in constants)]


def write(constants: Sequence[Array], description: bytes, plans: Sequence[bytes]) -> bytes:
    """The weights are copied once, straight to their place."""
    sizes = [constant_offsets(constants)[-1], len(description), *map(len, plans)]
    start = _PREFIX.size + 8 * len(sizes) + ALIGNMENT
    *offsets, end = accumulate((size + -size % ALIGNMENT for size in sizes), initial=start)
    if end >= 1 << 31:
        raise CompileError("the model needs more than 2 GB; quantize it or cut it with outputs")
    table = list(map(words, offsets, sizes))
    table.insert(2, words(len(plans)))
    weights = (np.ascontiguousarray(array).reshape(-1).view(np.uint8).data for array in constants)
    parts: list[bytes | memoryview] = [b"".join(table), *weights, description, *plans]
    body = [piece for part in parts for piece in (part, bytes(-len(part) % ALIGNMENT))]
    checksum = reduce(lambda value, piece: zlib.crc32(piece, value), body, 0)
    make_room(end)
    return b"".join([_PREFIX.pack(MAGIC, VERSION, end, checksum), *body])


def read(content: bytes, name: str) -> Sections:
    if not content.startswith(MAGIC) or len(content) < _PREFIX.size:
        raise CompileError(f"{name}: not a .npum file; make one with npuc compile")
    _, version, size, checksum = _PREFIX.unpack_from(content)
    if version > VERSION:
        raise CompileError(f"{name}: format version {version} is too new; upgrade npu-mlir")
    whole = memoryview(content)
    if size != len(content) or checksum != zlib.crc32(whole[_PREFIX.size :]):
        cause = "its checksum is wrong" if size == len(content) else f"it should have {size} bytes"
        raise CompileError(f"{name}: the file is damaged ({cause}); copy or compile it again")
    try:
        *table, plans = struct.unpack_from("<5I", content, _PREFIX.size)
        table += struct.unpack_from(f"<{2 * plans}I", content, _PREFIX.size + 20)
    except struct.error:
        raise CompileError(f"{name}: the file is damaged; compile it again") from None
    parts = [whole[at : at + length] for at, length in zip(table[::2], table[1::2], strict=True)]
    return Sections(parts[0], parts[1], parts[2:])


def words(*values: int) -> bytes:
    return struct.pack(f"<{len(values)}i", *values)
