"""What a file of MLIR text holds, as plain records."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from npu_mlir.diagnostics import CompileError
from npu_mlir.ir.limits import check_folded, check_shape
from npu_mlir.ir.types import BOOL, F16, F32, I8, I16, I32, I64, U8
from npu_mlir.numerics.quantization import Array

_STORED: dict[str, np.dtype[Any]] = {"f32": F32, "f16": F16, "i1": BOOL, "ui8": U8, "index": I64}
_STORED |= {f"{sign}i{8 * t.itemsize}": t for t in (I8, I16, I32, I64) for sign in ("", "s")}


class TensorType(NamedTuple):
    """None is an unknown rank or length. `steps` are a quantized type's scale and zero point."""

    shape: tuple[int | None, ...] | None
    scalar: str
    steps: tuple[float, int] | None = None

    @property
    def stored(self) -> np.dtype[Any]:
        if self.scalar not in _STORED:
            raise CompileError(
                f"{self.scalar} tensors are not supported; export the model in f32 or int8"
            )
        return _STORED[self.scalar]


class Elements(NamedTuple):
    """The text inside `dense<...>`, or the name inside `dense_resource<...>`."""

    text: str
    type: TensorType
    is_resource: bool

    def array(self, resources: Mapping[str, str]) -> Array:
        if self.type.shape is None or None in self.type.shape:
            raise CompileError("a constant needs a static shape; correct its type")
        check_shape(shape := tuple(length or 0 for length in self.type.shape))
        check_folded(*shape)
        if self.is_resource and self.text not in resources:
            raise CompileError(
                f"the file lacks the resource '{self.text}'; print it again with nothing elided"
            )
        try:
            if self.is_resource:  # a blob begins with its alignment
                return self._from_bytes(_hex(resources[self.text])[4:], shape)
            if self.text.startswith('"'):
                return self._from_bytes(_hex(self.text.strip('"')), shape)
            return self._from_list(shape)
        except (ValueError, OverflowError):
            raise CompileError(
                f"its data is not {list(shape)} elements of {self.type.scalar}; "
                "correct it, or print the file again with MLIR"
            ) from None

    def _from_bytes(self, data: bytes, shape: tuple[int, ...]) -> Array:
        dtype, size = self.type.stored, int(np.prod(shape))
        flat = np.frombuffer(data, U8 if dtype == BOOL else dtype.newbyteorder("<"))
        if dtype == BOOL and size > len(flat) == -(-size // 8):  # older releases pack them
            flat = np.unpackbits(flat, count=size, bitorder="little")
        is_splat = len(flat) == 1 and not self.is_resource
        return (np.full(shape, flat[0]) if is_splat else flat.reshape(shape)).astype(dtype)

    def _from_list(self, shape: tuple[int, ...]) -> Array:
        words = self.text.replace("[", " ").replace("]", " ").split(",") if self.text else []
        flat = np.array(
            [number(word.strip(), self.type.scalar) for word in words], self.type.stored
        )
        return (
            np.full(shape, flat[0])
            if "[" not in self.text and len(flat) == 1
            else flat.reshape(shape)
        )


def _hex(text: str) -> bytes:
    if not text.startswith("0x"):
        raise ValueError(text[:2])
    return bytes.fromhex(text[2:])


def number(word: str, scalar: str) -> float:
    """A float in hex is its bits, and an integer without a sign may be written either way."""
    dtype, is_hex = _STORED.get(scalar, np.dtype("float64")), "0x" in word
    if dtype.kind == "f":
        if not is_hex:
            return float(word)
        return float(np.array(int(word, 16), f"u{dtype.itemsize}").view(dtype))
    if dtype == BOOL:
        return bool(("false", "true", "0", "1").index(word) % 2)
    whole, span = int(word, 16 if is_hex else 10), 1 << 8 * dtype.itemsize
    if not -span // 2 <= whole < span:
        raise OverflowError(word)
    return whole - span if dtype.kind == "i" and whole >= span // 2 else whole


class Alias(NamedTuple):
    """A location that may be defined further down."""

    name: str


Location = list[str | Alias]


@dataclass
class Operation:
    kind: str
    place: str
    results: Sequence[str] = ()
    operands: Sequence[str] = ()
    attributes: dict[str, Any] = field(default_factory=dict)
    types: Sequence[TensorType] = ()
    location: Location = field(default_factory=list)
    arguments: Sequence[tuple[str, TensorType]] = ()
    body: Sequence["Operation"] = ()


@dataclass
class File:
    functions: list[Operation] = field(default_factory=list)
    locations: dict[str, Location] = field(default_factory=dict)
    resources: dict[str, str] = field(default_factory=dict)

    def layer(self, location: Location) -> str:
        """The first name in a location."""
        pending, seen = location[::-1], set()
        while pending:
            if isinstance(part := pending.pop(), str):
                return part
            if part not in seen:
                seen.add(part)
                pending += self.locations.get(part.name, [])[::-1]
        return ""
