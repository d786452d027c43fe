"""Spelling names and data in C."""

import json
import math
import re
from collections.abc import Iterable
from typing import Any

import numpy as np

from npu_mlir.numerics.quantization import Array
from npu_mlir.runtime.parameters import fields

_TYPES = {"float32": "float", "float16": "uint16_t", "bool": "uint8_t"}


def type_name(dtype: np.dtype[Any]) -> str:
    return _TYPES.get(dtype.name, f"{dtype.name}_t")


def identifiers(names: Iterable[str]) -> list[str]:
    """The tail of an identifier for each name. They differ even in upper case."""
    taken: dict[str, str] = {}
    for name in names:
        stem = re.sub(r"[^0-9A-Za-z]+", "_", name).strip("_") or "x"
        candidate, count = stem, 1
        while candidate.upper() in taken:
            count += 1
            candidate = f"{stem}_{count}"
        taken[candidate.upper()] = candidate
    return list(taken.values())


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


def array(name: str, values: Array, per_line: int = 24) -> str:
    flat = values.reshape(-1) if values.size else np.zeros(1, values.dtype)
    if flat.dtype == np.float32:
        items, per_line = [real(value) for value in flat.tolist()], 6
    elif flat.itemsize == 1:
        spellings = np.arange(256, dtype=np.uint8).view("i1" if flat.dtype == "i1" else "u1")
        items = spellings.astype(str).astype(object)[flat.view(np.uint8)].tolist()
    else:
        whole = flat.view(np.uint16) if flat.dtype == np.float16 else flat
        items, per_line = [_integer(value) for value in whole.tolist()], 8
    lines = (",".join(items[i : i + per_line]) for i in range(0, len(items), per_line))
    body = ",\n    ".join(lines)
    return f"static const {type_name(flat.dtype)} {name}[{flat.size}] = {{\n    {body}\n}};"


def _integer(value: int) -> str:
    return {-(1 << 31): "INT32_MIN", -(1 << 63): "INT64_MIN"}.get(value) or str(value)
