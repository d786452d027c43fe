"""Spelling names and data in C."""

import json
import math
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np

from npu_mlir.numerics.quantization import Array
from npu_mlir.runtime.parameters import fields

_TYPES = {"float32": "float", "float16": "uint16_t", "bool": "uint8_t"}
_BYTES = {value: str(value) for value in range(-128, 256)}


def type_name(dtype: np.dtype[Any]) -> str:
    return _TYPES.get(dtype.name, f"{dtype.name}_t")


def identifiers(names: Iterable[str]) -> list[str]:
    """The tail of an identifier for each name. They differ even in upper case.

    A character beyond ASCII is spelled by its code, as in `u0436`.
    """
    taken: dict[str, str] = {}
    for name in names:
        composed = unicodedata.normalize("NFC", name)  # macOS decomposes file names
        spelled = "".join(c if c.isascii() else f"u{ord(c):04x}" for c in composed)
        stem = re.sub(r"[^0-9A-Za-z]+", "_", spelled).strip("_") or "x"
        candidate, count = stem, 1
        while candidate.upper() in taken:
            count += 1
            candidate = f"{stem}_{count}"
        taken[candidate.upper()] = candidate
    return list(taken.values())


def prefix(name: str) -> str:
    """The start of a model's symbols, clear of those of the kernels."""
    (own,) = identifiers([name])
    return f"model_{own}" if own[0].isdigit() or own.lower().split("_")[0] == "npu" else own


def string(name: str) -> str:
    """A user's name as a literal, in UTF-8."""
    encoded = name.encode(errors="backslashreplace")
    escaped = re.sub(rb"[^\w .,:;/-]", lambda byte: b"\\%03o" % byte[0][0], encoded)
    return f'"{escaped.decode()}"'


def quoted(name: str) -> str:
    """A user's name as it can stand in a comment."""
    return re.sub(r"(?<=\*)(?=/)|(?<=/)(?=\*)|(?<=\?)(?=\?)", " ", json.dumps(name))


def real(value: float) -> str:
    if math.isnan(value):
        return "(NPU_INFINITY - NPU_INFINITY)"
    if abs(value) > 3.4028235e38:
        return "-NPU_INFINITY" if value < 0 else "NPU_INFINITY"
    return f"{np.float32(value)!s}f"


def initializer(value: Any) -> str:
    """Kernel parameters, by field name, leaving out the zeros."""
    if not isinstance(value, tuple):
        return real(value) if isinstance(value, float) else _integer(value)
    spelled = ((name, initializer(field)) for name, field in fields(value))
    given = [f".{name} = {text}" for name, text in spelled if text not in ("0", "0.0f", "{0}")]
    return "{" + (", ".join(given) or "0") + "}"


def array(name: str, values: Array) -> Iterator[str]:
    """Its lines, spelled one at a time: as Python's strings, weights take 30 times their size."""
    flat = values.reshape(-1) if values.size else np.zeros(1, values.dtype)
    yield f"static const {type_name(flat.dtype)} {name}[{flat.size}] = {{"
    spell: Callable[[Any], str]
    if flat.dtype == np.float32:
        spell, per_line = real, 6
    elif flat.itemsize == 1:
        spell, per_line = _BYTES.__getitem__, 24
    else:
        spell, per_line = _integer, 8
    stored = flat.view(np.uint16) if flat.dtype == np.float16 else flat
    for start in range(0, stored.size, per_line):
        yield f"    {','.join(map(spell, stored[start : start + per_line].tolist()))},"
    yield "};"


def _integer(value: int) -> str:
    return {-(1 << 31): "INT32_MIN", -(1 << 63): "INT64_MIN"}.get(value) or str(value)
