"""The .cvimodel file: a header, a FlatBuffer that describes the model, and then its sections."""

import hashlib
import struct
from collections.abc import Mapping
from typing import Any

import flatbuffers
from flatbuffers import number_types
from flatbuffers.table import Table

MAGIC = b"CviModel"
DTYPES = ("float32", "int32", "uint32", "bf16", "int16", "uint16", "int8", "uint8")
WEIGHTS, COMMANDS = 0, 1  # kinds of section
ON_TPU, ON_CPU = 0, 1  # kinds of routine
# An address has its base register in its top bits. Those from 3 up belong to inputs and outputs.
BASE_SHIFT, SHARED_BASE, WEIGHTS_BASE, PRIVATE_BASE, END_BASES = 40, 0, 1, 2, range(3, 8)
ON_THE_HEAP = -1  # the address of a tensor that only the CPU touches

_VERSION = (1, 4, 0)
_HEADER = struct.Struct("<8sI2B16s16s2x")  # magic, size, version, MD5 of the rest, chip
# Each table's fields, by their slots. `-` is a slot that we neither write nor read.
_SCHEMA = {
    "Model": "version:Version name:str time:str - - weights:[Weight] programs:[Program] "
    "sections:[Section] chip:str compiler:str",
    "Program": "batch:Uint32 neurons:Uint32 inputs:[str] outputs:[str] tensors:[Tensor] "
    "routines:[Routine] shared:Uint32 private:Uint32",
    "Tensor": "id:Uint32 name:str address:Int64 dtype:Uint8 shape:Shape - quant:Quant - - - "
    "pixels:str aligned:Bool size:Uint32",
    "Shape": "lengths:[Int64]",
    "Weight": "name:str",
    "Quant": "kind:Uint8 - - zero_point:Float32 gain:Float32",
    "Routine": "kind:Uint8 inputs:[str] outputs:[str] tpu:Tpu cpu:Cpu",
    "Tpu": "section:str",
    "Cpu": "function:str arguments:bytes",
    "Section": "kind:Uint8 name:str size:Uint32 offset:Uint32 encrypted:Bool packed:Bool",
    "Arguments": "all:[Argument]",
    "Argument": "float:Float bool:Flag int:Int str:Text",
    "Float": "key:str value:Float32",
    "Flag": "key:str value:Bool",
    "Int": "key:str value:Int32",
    "Text": "key:str value:str",
}

Record = dict[str, Any]


def write(model: Record, sections: Mapping[str, tuple[int, bytes]]) -> bytes:
    """`sections` has a kind and the content for each name."""
    table, payload = [], b""
    for name, (kind, content) in sections.items():
        table.append({"kind": kind, "name": name, "size": len(content), "offset": len(payload)})
        payload += content
    body = _pack("Model", model | {"version": _VERSION, "sections": table})
    digest = hashlib.md5(body + payload, usedforsecurity=False).digest()
    return (
        _HEADER.pack(MAGIC, len(body), *_VERSION[:2], digest, model["chip"].encode())
        + body
        + payload
    )


def read(content: bytes) -> tuple[Record, bytes]:
    """The model, and the bytes that its sections lie in. A damaged file raises ValueError."""
    if len(content) < _HEADER.size or not content.startswith(MAGIC):
        raise ValueError("it does not start as a .cvimodel file does")
    (_, size, _, _, digest, chip), rest = _HEADER.unpack_from(content), content[_HEADER.size :]
    if digest != hashlib.md5(rest, usedforsecurity=False).digest():
        raise ValueError("its checksum is wrong")
    return _unpack("Model", rest[:size]) | {"chip": chip.rstrip(b"\0").decode()}, rest[size:]


def pack_arguments(arguments: Mapping[str, float | str]) -> bytes:
    items = [{type(v).__name__: {"key": key, "value": v}} for key, v in arguments.items()]
    return _pack("Arguments", {"all": items})


def unpack_arguments(content: bytes) -> Record:
    """Lists of numbers are left out."""
    items = _unpack("Arguments", content)["all"] if content else ()
    return {pair["key"]: pair["value"] for item in items for pair in item.values() if pair}


def _slots(table: str) -> list[tuple[int, str, str]]:
    words = (word.partition(":") for word in _SCHEMA[table].split())
    return [(slot, name, kind) for slot, (name, _, kind) in enumerate(words) if kind]


def _flags(kind: str) -> Any:
    """Those of a number, or else None."""
    return getattr(number_types, f"{kind}Flags", None)


def _pack(table: str, record: Record) -> bytes:
    builder = flatbuffers.Builder()
    builder.Finish(_build(builder, table, record))
    return bytes(builder.Output())


def _build(b: Any, kind: str, value: Any) -> Any:
    """A number or a version as it is, and for anything else its place."""
    if kind in ("str", "bytes"):
        return b.CreateString(value) if kind == "str" else b.CreateByteVector(value)
    if kind.startswith("["):
        items, flags = [_build(b, kind[1:-1], item) for item in value], _flags(kind[1:-1])
        b.StartVector(size := flags.bytewidth if flags else 4, len(items), size)
        for item in reversed(items):
            b.Prepend(flags, item) if flags else b.PrependUOffsetTRelative(item)
        return b.EndVector()
    if kind not in _SCHEMA:
        return value
    built = [
        (slot, k, _build(b, k, value[name])) for slot, name, k in _slots(kind) if name in value
    ]
    b.StartObject(len(_SCHEMA[kind].split()))
    for slot, own, item in built:
        if own == "Version":
            for number in reversed(item):
                b.PrependUint8(number)
            b.Slot(slot)
        elif flags := _flags(own):
            b.PrependSlot(flags, slot, item, 0)
        else:
            b.PrependUOffsetTRelativeSlot(slot, item, 0)
    return b.EndObject()


def _unpack(table: str, content: bytes) -> Record:
    try:
        record: Record = _read(Table(content, 0), table, 0)
    except (struct.error, TypeError, IndexError):
        raise ValueError("its description is cut short") from None
    return record


def _read(buffer: Any, kind: str, at: int) -> Any:
    if flags := _flags(kind):
        return buffer.Get(flags, at)
    if kind in ("str", "bytes"):
        return buffer.String(at).decode() if kind == "str" else buffer.String(at)
    if kind.startswith("["):
        size = flags.bytewidth if (flags := _flags(kind[1:-1])) else 4
        items = range(buffer.Vector(at), buffer.Vector(at) + size * buffer.VectorLen(at), size)
        return [_read(buffer, kind[1:-1], item) for item in items]
    if kind not in _SCHEMA:
        return None
    table, record = Table(buffer.Bytes, buffer.Indirect(at)), {}
    for slot, name, own in _slots(kind):
        absent: Any = 0 if _flags(own) else [] if own.startswith("[") else None
        offset = table.Offset(4 + 2 * slot)
        record[name] = _read(buffer, own, table.Pos + offset) if offset else absent
    return record
