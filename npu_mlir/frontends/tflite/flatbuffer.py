"""Reads the tables of a flatbuffer, several times as quickly as generated accessors do."""

import struct
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from npu_mlir.numerics.quantization import Array


class Table(NamedTuple):
    """A field is known by its slot: its place in the schema, where a union takes two.

    An absent field reads as zero or as empty. Damage raises struct.error or ValueError.
    """

    content: bytes
    position: int

    @staticmethod
    def root(content: bytes) -> "Table":
        return Table(content, _number(content, "<I", 0))

    def scalar(self, slot: int, format: str) -> Any:
        return _number(self.content, f"<{format}", at) if (at := self._find(slot)) else 0

    def table(self, slot: int) -> "Table | None":
        return Table(self.content, at) if (at := self._follow(slot)) else None

    def array(self, slot: int, dtype: DTypeLike) -> Array:
        if not (at := self._follow(slot)):
            return np.zeros(0, dtype)
        return np.frombuffer(self.content, dtype, _number(self.content, "<I", at), at + 4)

    def ints(self, slot: int) -> list[int]:
        return list(self.array(slot, "<i4").tolist())

    def text(self, slot: int) -> str:
        return self.array(slot, "u1").tobytes().decode(errors="replace")

    def tables(self, slot: int) -> list["Table"]:
        offsets = enumerate(self.array(slot, "<u4").tolist(), 1)
        start = self._follow(slot)
        return [Table(self.content, start + 4 * index + offset) for index, offset in offsets]

    def _follow(self, slot: int) -> int:
        return at + _number(self.content, "<I", at) if (at := self._find(slot)) else 0

    def _find(self, slot: int) -> int:
        content, position = self
        layout, entry = position - _number(content, "<i", position), 4 + 2 * slot
        if layout < 0:
            raise ValueError("a table's layout lies before the file")
        offset = entry < _number(content, "<H", layout) and _number(content, "<H", layout + entry)
        return position + offset if offset else 0


def _number(content: bytes, format: str, at: int) -> int:
    number: int = struct.unpack_from(format, content, at)[0]
    return number
