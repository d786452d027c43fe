"""From an instruction to the fields of its descriptor, and back."""

from collections.abc import Callable, Mapping
from typing import Any

from npu_mlir.cvi.isa import bf16
from npu_mlir.cvi.isa.descriptors import DESCRIPTORS
from npu_mlir.cvi.isa.instructions import (
    ALIGNED,
    ELEMENTWISE,
    FILL,
    KINDS,
    PACKED,
    RECORD,
    STRIDED,
    Instruction,
    Operand,
    from_pixels,
)
from npu_mlir.cvi.isa.views import VECTOR, Scalar, View, aligned

Fields = dict[str, int]
Locate = Callable[[View], tuple[int, int]]
"""A view's base register, which local memory ignores, and its address."""
Find = Callable[[int | None, int], tuple[Any, int]]
"""The buffer and the offset for a base register, or None for local memory, and an address."""

_NAMES = {(kind.engine, kind.code): name for name, kind in KINDS.items()}
_LOCAL_SIDES = {"load": "r", "store": "a", "transfer": "", "move": "ra"}
# They change nothing in the simulator, but the vendor's files have them so.
_FLOAT_QUIRKS = {
    "conv": {"arithmetic": 0},
    "depthwise": {"b_signed": 1, "c_signed": 1},
    "add": {"a_plane_stride": 0},
    "sub": {"r_signed": 1, "a_plane_stride": 0, "b_plane_stride": 0},
}
_FORMATS = {"i8": 1, "ui8": 1, "bf16": 2}


def fields_of(instruction: Instruction, lanes: int, locate: Locate) -> Fields:
    """All that may differ from the table's defaults, but for its number."""
    implied = _tiu_fields if instruction.engine == "tiu" else _tdma_fields
    return implied(instruction, lanes, locate) | dict(instruction.fields)


def instruction_of(
    engine: str, fields: Fields, lanes: int, find: Find, locate: Locate
) -> Instruction:
    """It lists each field that `fields_of` would otherwise give another value."""
    code = (fields["task"], fields["subtask"]) if engine == "tiu" else (fields["direction"],)
    if (name := _NAMES.get((engine, code))) is None:
        raise ValueError(f"the TIU has no task {code[0]} with a subtask {code[-1]}")
    operands = _tiu_operands if engine == "tiu" else _tdma_operands
    result, *inputs = operands(name, fields, lanes, find)
    assert isinstance(result, View)
    bare = Instruction(name, result, tuple(inputs))
    implied = DESCRIPTORS[engine].defaults | fields_of(bare, lanes, locate)
    return bare._replace(
        fields=tuple(item for item in fields.items() if item[1] != implied[item[0]])
    )


def _tiu_fields(instruction: Instruction, lanes: int, locate: Locate) -> Fields:
    name, result, inputs, (_, (task, subtask), modes) = *instruction[:3], instruction.kind
    is_float = result.dtype == "bf16"
    fields = {"task": task, "subtask": subtask, "operands": len(inputs), "bf16": int(is_float)}
    if task == ELEMENTWISE and name != "lookup":  # even a constant needs the shape and the mode
        for key in "abc":
            fields |= _shape(key, result.shape) | {f"{key}_mode": STRIDED}
    for key, operand, mode in zip("rabc", (result, *inputs), modes, strict=False):
        if isinstance(operand, View):
            fields |= _view_fields(key, operand, mode, lanes) | {
                f"{key}_address": locate(operand)[1]
            }
        else:
            fields |= _scalar_fields(key, operand)
    if name == "conv":
        depth, (rows, columns) = instruction.depth, instruction.kernel
        fields |= {"a_c": depth, "c_mode": RECORD} | _shape(
            "b", (depth, result.shape[1], rows, columns)
        )
    elif instruction.slides:
        fields |= dict(zip(("b_h", "b_w"), instruction.kernel, strict=True))
        fields |= {"b_c": result.shape[1]} if name == "depthwise" else {}
    if instruction.slides and len(inputs) == 3:
        fields |= {} if is_float else {"per_channel": 1, "c_w": 1, "c_plane_stride": 0}
    if is_float:  # even partial sums, in two planes
        fields["r_8bit"] = 1
    if name in ("lookup", "copy"):
        sign = int(is_float and name == "lookup")
        fields |= {f"{key}_signed": sign for key in "rab"[: 1 + len(inputs)]} | {"arithmetic": 0}
        fields |= {"c_8bit": sign}
    elif name not in ("conv", "depthwise", "matmul", "max", "min"):
        fields["arithmetic"] = fields["r_signed"]
    if name == "mac":
        fields |= {"accumulate": 1, "lshift": 0, "r_plane_stride": result.plane_stride}
    return fields | (_FLOAT_QUIRKS.get(name, {}) if is_float else {})


def _shape(key: str, shape: tuple[int, ...]) -> Fields:
    return {f"{key}_{axis}": length for axis, length in zip("nchw", shape, strict=True)}


def _view_fields(key: str, view: View, mode: int, lanes: int) -> Fields:
    fields = _shape(key, view.shape) | {
        f"{key}_mode": mode,
        f"{key}_signed": int(view.dtype == "i8"),
        f"{key}_8bit": int(view.planes != 2),
    }
    if view.planes > 1:
        fields[f"{key}_plane_stride"] = view.plane_stride
    if mode == STRIDED:
        strides = _batch_stride(view, lanes), *view.strides[1:]
        fields |= {f"{key}_{axis}_stride": n for axis, n in zip("nchw", strides, strict=True)}
    return fields


def _batch_stride(view: View, lanes: int | None) -> int:
    """One image has no use for it, but gets what a second one would."""
    if view.shape[0] > 1 or view.strides[0]:
        return view.strides[0]
    return aligned(view.rows(lanes) * view.strides[1]) if lanes else view.shape[1] * view.strides[1]


def _scalar_fields(key: str, scalar: Scalar) -> Fields:
    value, dtype = scalar
    bits = (
        int(bf16.bits(value))
        if dtype == "bf16"
        else int(value) & (0xFFFF if dtype == "i16" else 0xFF)
    )
    return {
        f"{key}_const": 1,
        f"{key}_address": bits,
        f"{key}_signed": int(dtype in ("i8", "i16")),
        f"{key}_8bit": int(dtype != "i16"),
    }


def _tdma_fields(instruction: Instruction, lanes: int, locate: Locate) -> Fields:
    views = dict(zip("ra", (instruction.result, *instruction.inputs), strict=False))
    fields = {"direction": instruction.kind.code[0], "signed": 0}
    for key, view in views.items():
        if isinstance(view, Scalar):
            constant = _scalar_fields(key, view)[f"{key}_address"]
            return fields | {"function": FILL, "constant": constant}
        (base, address), (high, low) = locate(view), divmod(view.strides[1], 1 << 16)
        fields |= _shape(key, view.shape) | {
            f"{key}_base": base,
            f"{key}_address": address,
            f"{key}_format": _FORMATS[view.dtype],
            f"{key}_n_stride": _batch_stride(view, lanes if view.is_local else None),
            f"{key}_c_stride": low,
            f"{key}_c_stride_high": high,
            f"{key}_h_stride": view.strides[2],
            "signed": fields["signed"] | (view.dtype == "i8"),
        }
        fields["n"] = fields.pop(f"{key}_n")
    return fields


def _tiu_operands(name: str, fields: Fields, lanes: int, find: Find) -> list[Operand]:
    count = fields["operands"]
    count += count == 2 and fields["per_channel"] and KINDS[name].modes[-1] == RECORD
    return [_tiu_operand(name, key, fields, lanes, find) for key in "rabc"[: 1 + count]]


def _tiu_operand(name: str, key: str, fields: Fields, lanes: int, find: Find) -> Operand:
    own = {field[2:]: value for field, value in fields.items() if field.startswith(f"{key}_")}
    dtype = "bf16" if fields["bf16"] else "i8" if own["signed"] else "ui8"
    if own.get("const"):
        return _scalar(own["address"], dtype if own["8bit"] or fields["bf16"] else "i16")
    n, c, h, w = (own[axis] for axis in "nchw")
    mode, planes = own["mode"], 1 if own["8bit"] else 2
    if key == "r" and (fields["partial"] or name == "mac"):
        planes = (4 if fields["partial"] else 2) >> fields["bf16"]
    if mode == PACKED and name == "conv":
        n, w = 1, w * n
    elif (name, key) == ("matmul", "b"):  # its field has the width of a's last channel
        w = fields["r_w"]
    elif mode == RECORD:
        n, w = 1, (9 if fields["operands"] == 3 else 5) if fields["per_channel"] else w
    view = View.dense(None, (c, h, w), dtype, VECTOR if mode == ALIGNED else 1)
    buffer, offset = find(None, own["address"])
    view = view._replace(buffer=buffer, offset=offset, planes=planes)
    view = view._replace(plane_stride=own["plane_stride"] * (planes > 1))
    given = [own[f"{axis}_stride"] for axis in "nchw"]
    strides = given if mode == STRIDED else (_batch_stride(view, lanes), *view.strides[1:])
    return _with_batch(view._replace(strides=tuple(strides)), n, lanes)


def _with_batch(view: View, n: int, lanes: int | None) -> View:
    single = view._replace(strides=(0, *view.strides[1:]))
    is_implied = n == 1 and _batch_stride(single, lanes) == view.strides[0]
    return single if is_implied else view._replace(shape=(n, *view.shape[1:]))


def _scalar(bits: int, dtype: str) -> Scalar:
    if dtype == "bf16":
        return Scalar(float(bf16.values(bits)), dtype)
    half = {"i8": 1 << 7, "i16": 1 << 15}.get(dtype, 0)
    return Scalar((bits + half) % (2 * half or 256) - half, dtype)


def _tdma_operands(name: str, fields: Mapping[str, int], lanes: int, find: Find) -> list[Operand]:
    """Plain copies and matrices keep their sizes in other fields than tensors do."""

    def view(key: str) -> View:
        own = {field[2:]: value for field, value in fields.items() if field.startswith(f"{key}_")}
        is_local = key in _LOCAL_SIDES[name]
        dtype = "bf16" if own["format"] == 2 else "i8" if fields["signed"] else "ui8"
        buffer, offset = find(None if is_local else own["base"], own["address"])
        n, shape = fields["n"], (own["c"], own["h"], own["w"])
        if fields["plain"]:
            return View.dense(buffer, (1, 1, fields["a_n_stride"]), "ui8")._replace(offset=offset)
        if fields["matrix"] and not is_local:
            n = 1
        dense = View.dense(buffer, shape, dtype)
        strides = own["n_stride"], own["c_stride"] + (own["c_stride_high"] << 16), own["h_stride"]
        dense = dense._replace(offset=offset, strides=(*strides, dense.itemsize))
        if key == "a" and from_pixels(name, fields):
            dense = dense._replace(strides=(own["n_stride"], 1, own["w"] * own["c"], own["c"]))
        return _with_batch(dense, n, lanes if is_local else None)

    result = view("r")
    return [
        result,
        _scalar(fields["constant"], result.dtype) if fields["function"] == FILL else view("a"),
    ]
