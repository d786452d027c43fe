"""ONNX's element types and stored tensors, including those kept in files beside the model."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from onnx import SparseTensorProto, TensorProto, helper, numpy_helper

from npu_mlir.diagnostics import CompileError
from npu_mlir.frontends.external import read_external
from npu_mlir.ir.limits import check_folded, check_shape
from npu_mlir.ir.types import BOOL, F32, I8, I16, I32, I64, U8
from npu_mlir.numerics.frozen import frozen
from npu_mlir.numerics.quantization import Array

_FLOATS = (TensorProto.FLOAT, TensorProto.FLOAT16, TensorProto.BFLOAT16, TensorProto.DOUBLE)
_DTYPES: dict[int, np.dtype[Any]] = {
    **dict.fromkeys(_FLOATS, F32),
    TensorProto.BOOL: BOOL,
    TensorProto.UINT8: U8,
    TensorProto.INT8: I8,
    TensorProto.INT16: I16,
    TensorProto.INT32: I32,
    TensorProto.INT64: I64,
}
NIBBLES: dict[int, np.dtype[Any]] = {TensorProto.INT4: I8, TensorProto.UINT4: U8}
"""Stored tensors of 4 bits are read into whole bytes."""
HELD = "npu-mlir.held"
"""The key of external data that is in `Storage.held`."""


class Storage(NamedTuple):
    """The data that a model's proto lacks: in its folder, or set aside as its file was read."""

    folder: Path | None = None
    held: Sequence[Array] = ()


def type_name(code: int) -> str:
    known = code in TensorProto.DataType.values()
    return TensorProto.DataType.Name(code).lower() if known else f"type {code}"


def dtype_of(code: int) -> np.dtype[Any]:
    """Floats of every width are computed as float32."""
    if code not in _DTYPES:
        raise CompileError(
            f"{type_name(code)} tensors are not supported; export with float32, int8 or int32"
        )
    return _DTYPES[code]


def read_tensor(tensor: TensorProto | SparseTensorProto, storage: Storage) -> Array:
    if isinstance(tensor, SparseTensorProto):
        return _densify(tensor, storage)
    if tensor.HasField("segment"):
        raise CompileError(
            f"'{tensor.name}' is stored in segments, which is not supported; export it whole"
        )
    dtype = NIBBLES[code] if (code := tensor.data_type) in NIBBLES else dtype_of(code)
    try:
        with np.errstate(over="ignore"):
            return frozen(_values(tensor, storage), dtype)
    except (ValueError, OverflowError, IndexError):
        raise CompileError(
            f"the data of '{tensor.name}' does not fit its shape {list(tensor.dims)};"
            " export the model again"
        ) from None


def _values(tensor: TensorProto, storage: Storage) -> Array:
    if tensor.data_location != TensorProto.EXTERNAL:
        return numpy_helper.to_array(tensor)
    content, code = _external_bytes(tensor, storage), tensor.data_type
    if code in _DTYPES:
        return content.view(helper.tensor_dtype_to_np_dtype(code)).reshape(tensor.dims)
    packed = TensorProto(dims=tensor.dims, data_type=code, raw_data=content.tobytes())
    return numpy_helper.to_array(packed)


def _densify(tensor: SparseTensorProto, storage: Storage) -> Array:
    """Each value has its coordinates, or its position in the flattened tensor."""
    values, indices = read_tensor(tensor.values, storage), read_tensor(tensor.indices, storage)
    check_shape(shape := tuple(tensor.dims))
    check_folded(*shape)
    try:
        dense = np.zeros(shape, values.dtype)
        coordinates = np.unravel_index(indices, shape) if indices.ndim == 1 else tuple(indices.T)
        dense.flat[np.ravel_multi_index(coordinates, shape)] = values.reshape(len(indices))
    except (ValueError, TypeError):
        raise CompileError(
            f"the sparse data of '{tensor.values.name}' does not fit its shape {list(shape)};"
            " export the model again"
        ) from None
    return dense


def _external_bytes(tensor: TensorProto, storage: Storage) -> Array:
    entries = {entry.key: entry.value for entry in tensor.external_data}
    if HELD in entries:
        return storage.held[int(entries[HELD])]
    offset, length = (int(entries.get(key, 0)) for key in ("offset", "length"))
    location = entries.get("location", "")
    return read_external(tensor.name, storage.folder, location, offset, length or None)
