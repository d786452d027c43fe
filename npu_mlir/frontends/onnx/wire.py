"""Reads an ONNX file with its large tensors set aside, where protobuf would copy each twice."""

import os
from pathlib import Path
from typing import Any, BinaryIO

from google.protobuf.message import DecodeError
from onnx import ModelProto, TensorProto

from npu_mlir.frontends.external import read_array
from npu_mlir.frontends.onnx.tensors import HELD, Storage
from npu_mlir.numerics.frozen import LARGE
from npu_mlir.numerics.quantization import Array

_VARINT, _DELIMITED = 0, 2
_FIXED_BYTES = {1: 8, 5: 4}
_MOST_DEPTH = 100  # as in protobuf
_DATA = (TensorProto.RAW_DATA_FIELD_NUMBER, TensorProto.FLOAT_DATA_FIELD_NUMBER)


def read_model(path: Path) -> tuple[ModelProto, Storage]:
    held: list[Array] = []
    with path.open("rb") as file:
        size = os.fstat(file.fileno()).st_size
        content = file.read() if size < LARGE else _message(file, size, ModelProto.DESCRIPTOR, held)
    return ModelProto.FromString(content), Storage(path.parent, held)


def _message(file: BinaryIO, end: int, kind: Any, held: list[Array], depth: int = 0) -> bytes:
    """The bytes of the message that ends there, less the data that has gone to `held`."""
    parts: list[bytes] = []
    data: list[tuple[int, int, Array]] = []
    while file.tell() < end:
        number, wire = divmod(tag := _read_varint(file), 8)
        if wire != _DELIMITED:
            is_varint, size = wire == _VARINT, _FIXED_BYTES.get(wire, 0)
            parts += _varint(tag), _varint(_read_varint(file)) if is_varint else file.read(size)
            continue
        length, field = _read_varint(file), kind.fields_by_number.get(number)
        if length > end - file.tell() or depth > _MOST_DEPTH:
            raise DecodeError
        if length >= LARGE and kind is TensorProto.DESCRIPTOR and number in _DATA:
            data.append((len(parts), number, read_array(file, length)))
            parts.append(b"")
        elif length >= LARGE and field and field.message_type:
            inner = _message(file, file.tell() + length, field.message_type, held, depth + 1)
            parts.append(_delimited(number, inner))
        else:
            parts.append(_delimited(number, file.read(length)))
    if file.tell() != end:
        raise DecodeError
    if len(data) == 1 and _may_hold(tensor := TensorProto.FromString(b"".join(parts)), data[0][1]):
        tensor.data_location = TensorProto.EXTERNAL
        tensor.external_data.add(key=HELD, value=str(len(held)))
        held.append(data[0][2])
        return bytes(tensor.SerializeToString())
    for place, number, array in data:
        parts[place] = _delimited(number, array.tobytes())
    return b"".join(parts)


def _may_hold(rest: TensorProto, field: int) -> bool:
    """Shape inference may read a vector. Packed floats have the bytes that raw ones would."""
    is_raw = field == TensorProto.RAW_DATA_FIELD_NUMBER or rest.data_type == TensorProto.FLOAT
    has_more = rest.HasField("raw_data") or rest.float_data or rest.data_location
    return is_raw and not has_more and len(rest.dims) > 1


def _read_varint(file: BinaryIO) -> int:
    value = 0
    for shift in range(0, 70, 7):
        if not (byte := file.read(1)):
            break
        value |= (byte[0] & 127) << shift
        if byte[0] < 128:
            return value
    raise DecodeError


def _varint(value: int) -> bytes:
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + _varint(value >> 7)


def _delimited(number: int, content: bytes) -> bytes:
    return _varint(number << 3 | _DELIMITED) + _varint(len(content)) + content
