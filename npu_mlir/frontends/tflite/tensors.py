"""A file's tensors, with their data unpacked: from bits, blocks, sparse levels or other files."""

import math
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import tflite

from npu_mlir.diagnostics import CompileError
from npu_mlir.frontends.external import mark_external, read_external
from npu_mlir.frontends.tflite import generated
from npu_mlir.frontends.tflite.generated import enum_name, known, member, numbers, tables
from npu_mlir.ir.limits import check_folded
from npu_mlir.ir.types import BOOL, F16, F32, I8, I16, I32, I64, U8, U32, U64, Element, Shape
from npu_mlir.numerics.quantization import Array, Quant

_PACKED_BITS = {"INT4": 4, "INT2": 2}
_DTYPES = {str(dtype).upper(): dtype for dtype in (F32, F16, BOOL, U8, I8, I16, I32, I64, U32, U64)}
_DTYPES |= dict.fromkeys(_PACKED_BITS, I8) | {"COMPLEX64": F32}
_FLOAT_MODEL = "compile the float model, or quantize it by tensor or by channel"


@dataclass(frozen=True)
class Tensor:
    """Names are unique in a subgraph. A `refusal` counts only if the tensor is needed."""

    name: str
    type_name: str
    element: Element
    shape: Shape
    data: Array | None = None
    free_axes: tuple[int, ...] = ()
    has_rank: bool = True
    is_variable: bool = False
    refusal: str = ""

    @property
    def quant(self) -> Quant | None:
        return self.element if isinstance(self.element, Quant) else None

    @property
    def is_complex(self) -> bool:
        return self.type_name == "COMPLEX64"


class TensorReader:
    def __init__(self, model: tflite.Model, content: bytes, folder: Path) -> None:
        self._content, self._folder, self.has_blocks = content, folder, False
        self._buffers = tables(model.Buffers, model.BuffersLength())
        self._groups = generated.external_buffer_groups(model)
        for group in self._groups:
            mark_external(folder, group.name)
        self._external = {buffer.id: buffer for buffer in generated.external_buffers(model)}

    def read(self, name: str, tensor: tflite.Tensor, siblings: list[tflite.Tensor]) -> Tensor:
        shape, lengths = _shape(tensor), numbers(tensor.ShapeSignatureAsNumpy())
        record = Tensor(
            name,
            enum_name("TensorType", tensor.Type()),
            F32,
            shape,
            free_axes=tuple(np.flatnonzero(lengths < 0).tolist()),
            has_rank=bool(shape or tensor.HasRank()),
            is_variable=tensor.IsVariable(),
        )
        try:
            dtype, data = _dtype(name, tensor), self._data(name, tensor)
            if (quantization := tensor.Quantization()) is None:
                return replace(record, element=dtype, data=data)
            details = enum_name("QuantizationDetails", known(quantization).DetailsType())
            if details == "NONE":
                return replace(record, element=_element(dtype, quantization, shape), data=data)
            if details != "BlockwiseQuantization" or data is None:
                raise CompileError(
                    f"'{name}' has {details}, which is not supported; {_FLOAT_MODEL}"
                )
            blocks = known(generated.BlockwiseQuantization(quantization.Details()))
            return replace(record, data=self._unblocked(name, data, blocks, siblings))
        except CompileError as error:
            return replace(record, refusal=str(error))

    def _data(self, name: str, tensor: tflite.Tensor) -> Array | None:
        shape, stored = _shape(tensor), self._bytes(name, tensor)
        values, sparsity = stored.view(_dtype(name, tensor)), tensor.Sparsity()
        if bits := _PACKED_BITS.get(kind := enum_name("TensorType", tensor.Type())):
            if not stored.size:
                raise CompileError(f"'{name}' holds {kind}, as only weights may; use int8")
            fields = np.stack([stored << shift for shift in range(8 - bits, -1, -bits)], 1)
            values = (fields.view(I8) >> (8 - bits)).ravel()[: math.prod(shape)]
        if sparsity is not None:
            return _densify(values, shape, known(sparsity))
        return values.reshape(shape) if stored.size or 0 in shape else None

    def _bytes(self, name: str, tensor: tflite.Tensor) -> Array:
        if number := generated.external_buffer(tensor):
            part = self._external[number]
            if part.packing not in ("", "unpacked"):
                raise CompileError(
                    f"the external data of '{name}' has the packing '{part.packing}', "
                    "which is not supported; export the model with plain weights"
                )
            file = self._groups[part.group].name
            return read_external(name, self._folder, file, part.offset, part.length)
        buffer = self._buffers[tensor.Buffer()]
        if buffer.Offset() > 1:  # large models keep their weights after the flatbuffer
            return np.frombuffer(self._content, U8, buffer.Size(), buffer.Offset())
        return numbers(buffer.DataAsNumpy())

    def _unblocked(
        self,
        name: str,
        steps: Array,
        blocks: generated.BlockwiseQuantization,
        siblings: list[tflite.Tensor],
    ) -> Array:
        """The real values of weights with a scale for each block of the last axis."""
        # The kernels take no zero points, and writers leave their index at -1 or at 0.
        zeros = self._data(name, siblings[blocks.zero_points]) if blocks.zero_points > 0 else 0
        if zeros is None or np.any(zeros):
            raise CompileError(
                f"'{name}' has blockwise zero points, which is not supported; "
                "quantize it symmetrically"
            )
        *outer, length = steps.shape
        scales, size = self._data(name, siblings[blocks.scales]), blocks.block_size
        in_rows = size > 0 and not length % size and blocks.block_shape in ([], [1, size])
        if scales is None or not in_rows or (scales.ndim > 1 and scales.shape[0] != outer[0]):
            raise CompileError(
                f"'{name}' has blockwise scales across its rows, which is not supported; "
                f"{_FLOAT_MODEL}"
            )
        self.has_blocks = True
        scales = scales.astype(F32).reshape(*outer, length // size)
        with np.errstate(over="ignore", invalid="ignore"):
            return np.asarray(steps.astype(F32) * np.repeat(scales, size, -1))


def _shape(tensor: tflite.Tensor) -> Shape:
    parts = [2] * (enum_name("TensorType", tensor.Type()) == "COMPLEX64")
    return (*numbers(tensor.ShapeAsNumpy()).tolist(), *parts)


def _dtype(name: str, tensor: tflite.Tensor) -> np.dtype[Any]:
    if (kind := enum_name("TensorType", tensor.Type())) not in _DTYPES:
        raise CompileError(
            f"'{name}' holds {kind}, which is not supported; "
            "use float32, or cut the graph around it with inputs and outputs"
        )
    return _DTYPES[kind]


def _element(
    dtype: np.dtype[Any], quantization: tflite.QuantizationParameters, shape: Shape
) -> Element:
    scales = numbers(quantization.ScaleAsNumpy())
    if dtype.kind not in "iu" or not scales.any():
        return dtype
    zero_points = numbers(quantization.ZeroPointAsNumpy())[: len(scales)]
    # Old converters gave a bias the channel axis of its filter.
    axis = quantization.QuantizedDimension() if len(shape) > 1 else 0
    scales = np.where(scales == 0, np.finfo(F32).tiny, scales)
    return Quant.of(dtype, scales, zero_points if zero_points.size else 0, axis)


def _densify(values: Array, shape: Shape, sparsity: tflite.SparsityParameters) -> Array:
    """Walk the levels of a sparse tensor, each dense or compressed, keeping every coordinate."""
    check_folded(*shape)
    coordinates = np.zeros((1, 0), I64)
    levels = tables(sparsity.DimMetadata, sparsity.DimMetadataLength())
    sizes = [level.DenseSize() for level in levels]
    for level, size in zip(levels, sizes, strict=True):
        if {"DENSE": True, "SPARSE_CSR": False}[enum_name("DimensionType", level.Format())]:
            check_folded(len(coordinates), size)
            counts = np.full(len(coordinates), size)
            indices = np.tile(np.arange(size), len(coordinates))
        else:
            counts = np.diff(_indices(level.ArraySegmentsType(), level.ArraySegments()))
            indices = _indices(level.ArrayIndicesType(), level.ArrayIndices())
            check_folded(counts.sum())
        coordinates = np.column_stack([np.repeat(coordinates, counts, 0), indices])
    order = numbers(sparsity.TraversalOrderAsNumpy()).tolist()
    position = list(coordinates.T[np.argsort(order)])
    for block, axis in enumerate(numbers(sparsity.BlockMapAsNumpy()).tolist(), len(shape)):
        position[axis] = position[axis] * sizes[order.index(block)] + position[block]
    dense = np.zeros(shape, values.dtype)
    dense[tuple(position[: len(shape)])] = values
    return dense


def _indices(kind: int, table: Any) -> Array:
    return numbers(member(enum_name("SparseIndexVector", kind), table).ValuesAsNumpy()).astype(I64)
