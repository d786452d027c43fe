"""The option `io_type`: one type for all of a model's ends, or a type for each of some."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from npu_mlir.diagnostics import CompileError, suggest
from npu_mlir.ir.function import Function
from npu_mlir.ir.types import F16, F32, I8, I16, U8, Value, type_of

IoType = str | Mapping[str, str] | None

_DTYPES: dict[str, np.dtype[Any]] = {
    "fp16": F16,
    "fp32": F32,
    "int8": I8,
    "uint8": U8,
    "int16": I16,
}
_GROUPS = ("inputs", "outputs")


def io_types(function: Function, io_type: IoType) -> dict[Value | int, np.dtype[Any]]:
    """By the inputs themselves, and by the outputs' places among the results.

    `inputs` and `outputs` stand for all of those, unless an end has that name.
    """
    fed = function.states.values()
    places = {name: index for index, name in enumerate(function.result_names) if index not in fed}
    ends: list[tuple[str, str, Value | int, Value]] = [
        *(("inputs", name, value, value) for name, value in function.inputs.items()),
        *(("outputs", name, places[name], value) for name, value in function.outputs.items()),
    ]
    stems = {name.removesuffix(":0") for _, name, *_ in ends}
    found: dict[Value | int, np.dtype[Any]] = {}
    for key, dtype in sorted(_parsed(io_type).items(), key=lambda pair: pair[0] in stems):
        fitting = [end for end in ends if _can_take(end[-1], dtype)]
        if key in stems or key not in ("", *_GROUPS):
            chosen = [place for _, name, place, _ in fitting if name.removesuffix(":0") == key]
            if not chosen:
                kind = "float" if dtype.kind == "f" else "float or quantized"
                known = suggest(key, [name for _, name, *_ in fitting])
                raise CompileError(f"io_type: '{key}' is no {kind} input or output; {known}")
        else:
            chosen = [place for group, _, place, _ in fitting if key in ("", group)]
        found |= dict.fromkeys(chosen, dtype)
    return found


def integer_bits(function: Function, io_type: IoType) -> dict[Value | int, int]:
    """Of the float ends that are to be quantized."""
    return {
        end: 8 * dtype.itemsize
        for end, dtype in io_types(function, io_type).items()
        if dtype.kind != "f"
        if type_of(function.returned[end] if isinstance(end, int) else end).is_float
    }


def byte_inputs(function: Function, io_type: IoType) -> list[Value]:
    """The float inputs that are to arrive in eight bits, so that no pass can win any more."""
    bits = integer_bits(function, io_type)
    return [value for value in function.inputs.values() if bits.get(value) == 8]


def names_bytes(io_type: IoType) -> bool:
    return any(dtype.itemsize == 1 for dtype in _parsed(io_type).values())


def _parsed(io_type: IoType) -> dict[str, np.dtype[Any]]:
    """The empty name stands for every end."""
    if io_type is None or isinstance(io_type, Mapping):
        given = dict(io_type or {})
    else:
        given = dict(pairs := [item.rpartition("=")[::2] for item in str(io_type).split(",")])
        if len(given) < len(pairs):
            raise CompileError(f"io_type '{io_type}' gives an end two types; keep one")
    for name in given.values():
        if str(name) not in _DTYPES:
            raise CompileError(f"io_type cannot be {name!r}; choose {', '.join(_DTYPES)}")
    return {str(key).removesuffix(":0"): _DTYPES[str(name)] for key, name in given.items()}


def _can_take(value: Value, dtype: np.dtype[Any]) -> bool:
    return type_of(value).is_float or (dtype.kind != "f" and type_of(value).quant is not None)
