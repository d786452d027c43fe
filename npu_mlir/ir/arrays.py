"""Weights in the IR: one immutable attribute over a numpy array, and its three spellings.

`dense<[1.0, 2.0]>` is for small arrays. Large ones are `base64<"...">` in a pipe, and
`stored<"digest">` in a file, whose bytes lie in an archive beside it.
"""

import base64
import hashlib
import math
import zlib
from collections.abc import Mapping, MutableMapping
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from xdsl.ir import Data
from xdsl.irdl import irdl_attr_definition
from xdsl.parser import AttrParser
from xdsl.printer import Printer

from npu_mlir.ir.limits import check_folded
from npu_mlir.ir.types import Type, format_float
from npu_mlir.numerics.frozen import frozen
from npu_mlir.numerics.quantization import Array

LARGEST_DENSE = 64
HASHED = 2048


class FrozenArray:
    """A read-only, C-contiguous array that hashes quickly and compares by content."""

    def __init__(self, values: ArrayLike) -> None:
        self.view = frozen(np.asarray(values))

    @property
    def array(self) -> Array:
        return self.view

    @cached_property
    def digest(self) -> str:
        """Names the bytes, whatever their shape."""
        return hashlib.sha256(self.array.reshape(-1).view(np.uint8).data).hexdigest()[:24]

    def __hash__(self) -> int:
        return self._checksum

    @cached_property
    def _checksum(self) -> int:
        """Of all of a small array, since many may begin alike, and of a sample of a large one."""
        return zlib.crc32(self.array.reshape(-1)[:: self.array.size // HASHED | 1].tobytes())

    def __eq__(self, other: object) -> bool:
        return self is other or (
            isinstance(other, FrozenArray)
            and (self.array.shape, self.array.dtype) == (other.array.shape, other.array.dtype)
            and self.digest == other.digest
        )

    def __repr__(self) -> str:
        return f"FrozenArray({self.array.dtype}{list(self.array.shape)})"


class BorrowedArray(FrozenArray):
    """The values of `original`, in another's frozen memory. A transposed view is copied if read."""

    def __init__(self, view: Array, original: FrozenArray) -> None:
        self.view = view
        if "digest" in vars(original):
            self.digest = original.digest

    @cached_property
    def array(self) -> Array:
        return frozen(self.view)


@irdl_attr_definition
class ArrayAttribute(Data[FrozenArray]):
    name = "npu.array"

    @classmethod
    def parse_parameter(cls, parser: AttrParser) -> FrozenArray:
        with parser.in_angle_brackets():
            return parse_array(parser)[0]

    def print_parameter(self, printer: Printer) -> None:
        with printer.in_angle_brackets():
            print_array(printer, self.data)


def print_array(printer: Printer, values: FrozenArray, type: Type | None = None) -> None:
    """A printer with a `store` mapping receives the large arrays in place of the text."""
    array = values.array
    store: MutableMapping[str, Array] | None = getattr(printer, "store", None)
    if _is_readable(array):
        printer.print_string(f"dense<{_spell(array)}>")
    elif store is None:
        printer.print_string(f'base64<"{base64.b64encode(array.tobytes()).decode()}">')
    else:
        store[values.digest] = array
        printer.print_string(f'stored<"{values.digest}">')
    printer.print_string(" : ")
    printer.print_attribute((type or Type(array.shape, array.dtype)).to_attribute())


def parse_array(parser: AttrParser) -> tuple[FrozenArray, Type]:
    start = parser.pos
    form = parser.parse_keyword_in(("dense", "base64", "stored"))
    with parser.in_angle_brackets():
        payload = _parse_nested(parser) if form == "dense" else parser.parse_str_literal()
    parser.parse_punctuation(":")
    type = Type.from_attribute(parser.parse_type())
    store: Mapping[str, Array] = getattr(parser, "store", {})
    if form == "stored" and payload not in store:
        parser.raise_error(
            f"weights {payload} are missing; keep the .weights.npz file beside the IR, "
            "or name it with --weights",
            start,
        )
    try:
        if form == "dense":
            return FrozenArray(_from_literal(payload, type)), type
        if form == "base64":
            content = np.frombuffer(base64.b64decode(payload), np.uint8)
        else:
            content = frozen(store[payload]).reshape(-1).view(np.uint8)
        return FrozenArray(content.view(type.dtype).reshape(type.shape)), type
    except (ValueError, OverflowError) as error:
        parser.raise_error(f"the values do not fit {type}: {error}", start)


def parse_number(parser: AttrParser) -> int | float:
    """A number, which unlike MLIR's may be inf or nan."""
    sign = -1 if parser.parse_optional_punctuation("-") else 1
    word = parser.parse_optional_keyword_in(("inf", "nan"))
    return sign * (float(word) if word else parser.parse_number(allow_boolean=True))


def _is_readable(array: Array) -> bool:
    """Decimal text cannot tell one NaN from another."""
    if not 0 < array.size <= LARGEST_DENSE:
        return False
    if array.dtype.kind != "f":
        return True
    return np.where(np.isnan(array), array.dtype.type(math.nan), array).tobytes() == array.tobytes()


def _spell(values: Any) -> str:
    if values.dtype.kind != "f":
        return str(values.tolist()).lower()
    return f"[{', '.join(map(_spell, values))}]" if values.ndim else format_float(values[()])


def _parse_nested(parser: AttrParser) -> Any:
    items = parser.parse_optional_comma_separated_list(
        parser.Delimiter.SQUARE, lambda: _parse_nested(parser)
    )
    return parse_number(parser) if items is None else items


def _from_literal(literal: Any, type: Type) -> Array:
    """One number fills the tensor, and a flat list is read in row-major order."""
    values = np.array(literal, type.dtype)
    if not type.is_float and not np.array_equal(values, literal):
        raise ValueError("expected whole numbers")
    if values.ndim > 1 and values.shape != type.shape:
        raise ValueError(f"they have shape {list(values.shape)}")
    if values.ndim:
        return values.reshape(type.shape)
    check_folded(*type.shape)
    return np.full(type.shape, values)
