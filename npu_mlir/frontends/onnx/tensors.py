"""ONNX's element types and stored tensors, including those kept in files beside the model."""

from pathlib import Path
from typing import Any

import numpy as np
from onnx import SparseTensorProto, TensorProto, numpy_helper

from npu_mlir.diagnostics import CompileError
from npu_mlir.frontends.external import read_external
from npu_mlir.ir.limits import check_folded, check_shape
from npu_mlir.ir.types import BOOL, F32, I8, I16, I32, I64, U8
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


def read_tensor(tensor: TensorProto | SparseTensorProto, folder: Path | None) -> Array:
    if isinstance(tensor, SparseTensorProto):
        return _densify(tensor, folder)
    if tensor.HasField("segment"):
        raise CompileError(f"'{tensor.name}' is stored in segments; export it whole")
    dtype = NIBBLES[code] if (code := tensor.data_type) in NIBBLES else dtype_of(code)
    try:
        if tensor.data_location == TensorProto.EXTERNAL:
            tensor = TensorProto(
                name=tensor.name,
                dims=tensor.dims,
                data_type=tensor.data_type,
                raw_data=_external_bytes(tensor, folder),
            )
        with np.errstate(over="ignore"):
            return numpy_helper.to_array(tensor).astype(dtype, copy=False)
    except (ValueError, OverflowError):
        raise CompileError(
            f"the data of '{tensor.name}' does not fit its shape {list(tensor.dims)};"
            " export the model again"
        ) from None


def _densify(tensor: SparseTensorProto, folder: Path | None) -> Array:
    """Each value has its coordinates, or its position in the flattened tensor."""
    values, indices = read_tensor(tensor.values, folder), read_tensor(tensor.indices, folder)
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


def _external_bytes(tensor: TensorProto, folder: Path | None) -> bytes:
    entries = {entry.key: entry.value for entry in tensor.external_data}
    offset, length = (int(entries.get(key, 0)) for key in ("offset", "length"))
    return read_external(tensor.name, folder, entries.get("location", ""), offset, length or None)
