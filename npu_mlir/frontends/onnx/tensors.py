"""ONNX's element types and stored tensors, including those kept in files beside the model."""

from pathlib import Path
from typing import Any

import numpy as np
from onnx import TensorProto, numpy_helper

from npu_mlir.diagnostics import CompileError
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


def read_tensor(tensor: TensorProto, folder: Path | None) -> Array:
    dtype = dtype_of(tensor.data_type)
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


def _external_bytes(tensor: TensorProto, folder: Path | None) -> bytes:
    entries = {entry.key: entry.value for entry in tensor.external_data}
    location = entries.get("location", "")
    where = f"the data of '{tensor.name}' is in '{location}'"
    if folder is None:
        raise CompileError(f"{where}; load the model from its file")
    try:
        path = (folder / location).resolve()
        if not path.is_relative_to(folder.resolve()):
            raise CompileError(f"{where}, outside the model's folder; copy it into the folder")
        if not path.is_file():
            raise CompileError(f"{where}, which is missing; put it beside the model")
        with path.open("rb") as file:
            file.seek(int(entries.get("offset", 0)))
            return file.read(min(int(entries.get("length", 0)), path.stat().st_size) or None)
    except (OSError, RuntimeError) as error:
        raise CompileError(f"{where}, which cannot be read ({error}); check the file") from None
