"""TensorFlow's protocol buffers as plain Python and numpy values."""

import math
from operator import attrgetter
from pathlib import Path
from typing import Any

import numpy as np
from google.protobuf import message, text_format
from tensorboard.compat.proto import types_pb2

from npu_mlir.diagnostics import CompileError
from npu_mlir.files import read_bytes
from npu_mlir.ir.limits import check_folded, check_shape
from npu_mlir.ir.types import F32
from npu_mlir.numerics.quantization import Array

# For each type: how `tensor_content` stores it, and the field that lists its values otherwise.
_STORAGE = {
    "float": ("<f4", "float_val"),
    "double": ("<f8", "double_val"),
    "half": ("<u2", "half_val"),
    "bfloat16": ("<u2", "half_val"),
    "bool": ("?", "bool_val"),
    "uint8": ("u1", "int_val"),
    "int8": ("i1", "int_val"),
    "int16": ("<i2", "int_val"),
    "int32": ("<i4", "int_val"),
    "int64": ("<i8", "int64_val"),
}
OTHER_FLOATS = ("double", "half", "bfloat16")


def parse(path: Path, proto: Any, graph_field: str) -> Any:
    """Fill `proto` from a file in the binary or the text format, whatever its suffix."""
    if not attrgetter(graph_field)(_parse(path, proto)):
        raise CompileError(f"{path}: holds no TensorFlow graph; export the model again")
    return proto


def _parse(path: Path, proto: Any) -> Any:
    content = read_bytes(path)
    try:
        proto.ParseFromString(content)
        if proto.ListFields():
            return proto
    except message.DecodeError:
        proto.Clear()
    try:
        return text_format.Parse(content.decode("utf-8-sig"), proto)
    except (UnicodeDecodeError, text_format.ParseError, RecursionError) as error:
        where = f" (line {error.GetLine()})" if isinstance(error, text_format.ParseError) else ""
        raise CompileError(
            f"{path}: not a TensorFlow {proto.DESCRIPTOR.name}, or a damaged one{where}; "
            "export it again"
        ) from None


def type_name(number: int) -> str:
    known = number in types_pb2.DataType.values()
    name = types_pb2.DataType.Name(number) if known else f"type {number}"
    return str(name).removeprefix("DT_").removesuffix("_REF").lower()


def dtype(name: str) -> np.dtype[Any]:
    """Floats of every width are computed in float32."""
    if name not in _STORAGE:
        raise CompileError(
            f"{name} tensors are not supported; cut the graph after them with inputs"
        )
    return F32 if name == "float" or name in OTHER_FLOATS else np.dtype(name)


def attribute(proto: Any) -> Any:
    """Types become their names. Tensors stay as they are, since many are never needed."""
    if (kind := proto.WhichOneof("value")) != "list":
        return _item(kind, getattr(proto, kind)) if kind else None
    return [_item(field.name, item) for field, items in proto.list.ListFields() for item in items]


def _item(kind: str, item: Any) -> Any:
    match kind:
        case "s":
            return item.decode(errors="replace")
        case "type":
            return type_name(item)
        case "func":
            return item.name
        case "placeholder":
            raise CompileError(f"a function is a template over '{item}'; freeze the graph")
        case "shape" if item.unknown_rank:
            return None
        case "shape":
            return tuple(axis.size if axis.size >= 0 else None for axis in item.dim)
    return item


def complex_pairs(tensor: Any) -> Array:
    """The values of a complex TensorProto, with a last axis of two floats."""
    real, is_double = type(tensor)(), type_name(tensor.dtype) == "complex128"
    real.dtype = types_pb2.DT_DOUBLE if is_double else types_pb2.DT_FLOAT
    real.tensor_content = tensor.tensor_content
    real.tensor_shape.CopyFrom(tensor.tensor_shape)
    if real.tensor_content:
        real.tensor_shape.dim.add(size=2)
        return array(real)
    parts, listed = [], tensor.dcomplex_val if is_double else tensor.scomplex_val
    for index in range(2):
        (real.double_val if is_double else real.float_val)[:] = listed[index::2]
        parts.append(array(real))
    return np.stack(parts, -1)


def array(tensor: Any) -> Array:
    """The values of a TensorProto. If it lists too few, its last value repeats."""
    name = type_name(tensor.dtype)
    element, (stored, field) = dtype(name), _STORAGE[name]
    shape = tuple(axis.size for axis in tensor.tensor_shape.dim)
    size = math.prod(shape)
    if min(shape, default=0) < 0:
        raise CompileError(f"a constant cannot have shape {list(shape)}; export the model again")
    check_shape(shape)
    if content := tensor.tensor_content:
        values = np.frombuffer(content, stored, len(content) // np.dtype(stored).itemsize)
    else:
        values = np.array(getattr(tensor, field)[:] or [0]).astype(stored)[:size]
        check_folded(size - len(values))
        values = np.pad(values, (0, size - len(values)), "edge") if size else values
    if len(values) != size:
        raise CompileError(
            f"{len(values)} values do not fill {list(shape)}; export the model again"
        )
    if name == "half":
        values = values.view("<f2")
    elif name == "bfloat16":
        values = (values.astype("<u4") << 16).view("<f4")
    return values.astype(element, copy=False).reshape(shape)
