"""The code that the `tflite` package generates, and the parts of the schema that it trails."""

import re
from collections import defaultdict
from collections.abc import Callable
from functools import cache
from typing import Any

import flatbuffers
import numpy as np
import tflite
from flatbuffers.number_types import Int32Flags, Uint32Flags, Uint64Flags, VOffsetTFlags
from flatbuffers.table import Table

from npu_mlir.diagnostics import CompileError
from npu_mlir.numerics.quantization import Array

# How many slots each table has in the newest schema that we know. It only ever appends to them.
SLOTS = {
    "Model": 10,
    "SubGraph": 6,
    "SignatureDef": 5,
    "TensorMap": 2,
    "OperatorCode": 4,
    "Operator": 14,
    "Tensor": 11,
    "Buffer": 3,
    "ExternalBuffer": 5,
    "ExternalBufferGroup": 1,
    "QuantizationParameters": 7,
    "BlockwiseQuantization": 4,
    "SparsityParameters": 3,
    "DimensionMetadata": 6,
}
_NEWER_VALUES = {
    "BuiltinOperator": {209: "STABLEHLO_CASE"},
    "QuantizationDetails": {2: "BlockwiseQuantization", 3: "MultiAxisQuantization"},
    "TensorType": {19: "INT2", 20: "UINT4", 21: "FLOAT8_E4M3FN", 22: "FLOAT8_E5M2"},
}
_NEWER_OPTIONS = {("FullyConnectedOptions", 5): "quant_spec"}
_NO_FIELD = re.compile("^_|^GetRootAs|^Init$|(Identifier|AsNumpy|Length|IsNone)$")


class BlockwiseQuantization:
    def __init__(self, table: Table) -> None:
        self._tab = table
        self.scales, self.zero_points, self.block_size = (
            table.GetSlot(_entry(slot), 0, Int32Flags) for slot in range(3)
        )
        shape = table.Offset(_entry(3))
        self.block_shape = table.GetVectorAsNumpy(Int32Flags, shape).tolist() if shape else []


class ExternalBuffer:
    def __init__(self, table: Table) -> None:
        self._tab = table
        self.id, self.group = (table.GetSlot(_entry(slot), 0, Uint32Flags) for slot in (0, 1))
        self.offset, self.length = (table.GetSlot(_entry(slot), 0, Uint64Flags) for slot in (2, 3))
        self.packing = _text_at(table, 4)


class ExternalBufferGroup:
    def __init__(self, table: Table) -> None:
        self._tab = table
        self.name = _text_at(table, 0)


def external_buffer_groups(model: tflite.Model) -> list[ExternalBufferGroup]:
    return [known(ExternalBufferGroup(table)) for table in _tables_at(model._tab, 8)]


def external_buffers(model: tflite.Model) -> list[ExternalBuffer]:
    return [known(ExternalBuffer(table)) for table in _tables_at(model._tab, 9)]


def external_buffer(tensor: tflite.Tensor) -> int:
    return int(tensor._tab.GetSlot(_entry(10), 0, Uint32Flags))


def builtin_code(code: tflite.OperatorCode) -> int:
    """As it is stored. The package's own accessor gives the old field for any small number."""
    return int(code._tab.GetSlot(_entry(3), 0, Int32Flags))


def known(reader: Any) -> Any:
    """The reader, if its table has no field from a schema that is newer than ours."""
    kind = type(reader).__name__
    for slot in _used_slots(reader._tab, SLOTS[kind]):
        raise CompileError(
            f"a {kind} has the unknown field {slot}, so the file is damaged or of a newer schema; "
            "export it again, with an older converter"
        )
    return reader


def tables(item: Callable[[int], Any], length: int) -> list[Any]:
    return [known(item(index)) for index in range(length)]


def numbers(vector: Array | int) -> Array:
    """Generated code gives 0 for a vector that is absent."""
    return np.zeros(0, np.uint8) if isinstance(vector, int) else vector


def text(string: bytes | None) -> str:
    return (string or b"").decode(errors="replace")


def member(kind: str, table: Table) -> Any:
    """The reader of what a union holds."""
    (reader := getattr(tflite, kind)()).Init(table.Bytes, table.Pos)
    return reader


@cache
def enum_name(enum: str, number: int) -> str:
    names = {value: name for name, value in vars(getattr(tflite, enum)).items() if name[0] != "_"}
    return str((_NEWER_VALUES.get(enum, {}) | names).get(number, f"{enum} {number}"))


def read_options(kind: str, table: Table | None) -> dict[str, Any]:
    """The fields by their names in the schema. Those that are newer are just true."""
    options: dict[str, Any] = defaultdict(int)
    if table is None or kind == "NONE":
        return options
    if not hasattr(tflite, kind):
        return options | {kind: True}
    stored = member(kind, table)
    for field, name in _fields(kind).items():
        is_vector = hasattr(stored, f"{field}AsNumpy")
        value = getattr(stored, f"{field}AsNumpy" if is_vector else field)()
        options[name] = numbers(value).tolist() if is_vector else value
    for slot in _used_slots(table, _slot_count(kind)):
        options[_NEWER_OPTIONS.get((kind, slot), f"field {slot} of {kind}")] = True
    return options


@cache
def _fields(kind: str) -> dict[str, str]:
    fields = (field for field in vars(getattr(tflite, kind)) if not _NO_FIELD.search(field))
    return {field: re.sub("(?<!^)(?=[A-Z])", "_", field).lower() for field in fields}


@cache
def _slot_count(kind: str) -> int:
    getattr(tflite, f"{kind}Start")(builder := flatbuffers.Builder(0))
    return len(builder.current_vtable)


def _used_slots(table: Table, first: int) -> list[int]:
    layout = table.Pos - table.Get(Int32Flags, table.Pos)
    size = table.Get(VOffsetTFlags, layout)
    return [slot for slot in range(first, size // 2 - 2) if table.Offset(_entry(slot))]


def _entry(slot: int) -> int:
    return 4 + 2 * slot


def _text_at(table: Table, slot: int) -> str:
    return text(table.String(table.Pos + at)) if (at := table.Offset(_entry(slot))) else ""


def _tables_at(table: Table, slot: int) -> list[Table]:
    if not (at := table.Offset(_entry(slot))):
        return []
    places = (table.Vector(at) + 4 * index for index in range(table.VectorLen(at)))
    return [Table(table.Bytes, table.Indirect(place)) for place in places]
