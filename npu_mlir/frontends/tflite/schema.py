"""Reads a TFLite flatbuffer into plain records, so that damage shows in one place."""

import math
import struct
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace as Slots
from typing import Any, NamedTuple

import numpy as np

from npu_mlir.diagnostics import CompileError
from npu_mlir.files import read_bytes
from npu_mlir.frontends.tflite.flatbuffer import Table
from npu_mlir.frontends.tflite.generated import enum_name, read_options
from npu_mlir.ir.limits import check_folded
from npu_mlir.ir.types import BOOL, F16, F32, I8, I16, I32, I64, U8, Element, Shape
from npu_mlir.numerics.quantization import Array, Quant

_DTYPES = {"INT4": I8} | {str(t).upper(): t for t in (F32, F16, BOOL, U8, I8, I16, I32, I64)}
_INDEX_TYPES = {1: "<i4", 2: "<u2", 3: "u1"}  # of the union SparseIndexVector

# The slots of the fields that we read. The schema only ever appends to them.
_MODEL = Slots(operator_codes=1, subgraphs=2, buffers=4, signature_defs=7)
_SUBGRAPH = Slots(tensors=0, inputs=1, outputs=2, operators=3)
_SIGNATURE = Slots(inputs=0, outputs=1, subgraph_index=4)
_TENSOR_MAP = Slots(name=0, tensor_index=1)
_CODE = Slots(deprecated_builtin_code=0, custom_code=1, builtin_code=3)
_OPERATOR = Slots(opcode_index=0, inputs=1, outputs=2, options=4, options_2=12)
_BUFFER = Slots(data=0, offset=1, size=2)
_TENSOR = Slots(
    shape=0, type=1, buffer=2, name=3, quantization=4, is_variable=5, sparsity=6, shape_signature=7
)
_QUANTIZATION = Slots(scale=2, zero_point=3, quantized_dimension=6)
_SPARSITY = Slots(traversal_order=0, block_map=1, dim_metadata=2)
_LEVEL = Slots(format=0, dense_size=1, array_segments=3, array_indices=5)


@dataclass(frozen=True)
class Tensor:
    """Names are unique in a subgraph. `element` is None for a type that we cannot hold."""

    name: str
    type_name: str
    element: Element | None
    shape: Shape
    free_axes: tuple[int, ...]
    data: Array | None
    is_variable: bool

    @property
    def quant(self) -> Quant | None:
        return self.element if isinstance(self.element, Quant) else None


class Operator(NamedTuple):
    """Tensors go by name, "" if absent. Options bear the schema's names, and default to zero."""

    kind: str
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]
    options: Mapping[str, Any]


class Subgraph(NamedTuple):
    """`aliases` maps the keys of the subgraph's signature to its tensors."""

    tensors: Mapping[str, Tensor]
    operators: Sequence[Operator]
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]
    aliases: Mapping[str, str]


def read_model(path: Path) -> list[Subgraph]:
    content = read_bytes(path)
    if content[4:8] != b"TFL3":
        raise CompileError(f"{path}: not a TFLite file; write one with the TFLite converter")
    try:
        model = Table.root(content)
        first, *others = model.tables(_MODEL.subgraphs)
        buffers = model.tables(_MODEL.buffers)
        return [_subgraph(model, buffers, *pair) for pair in enumerate([first, *others])]
    except (struct.error, LookupError, ValueError, TypeError, OverflowError) as error:
        raise CompileError(f"{path}: the file is cut short or damaged; export it again") from error


def _subgraph(model: Table, buffers: Sequence[Table], index: int, graph: Table) -> Subgraph:
    tensors: dict[str, Tensor] = {}
    for position, tensor in enumerate(graph.tables(_SUBGRAPH.tensors)):
        name = tensor.text(_TENSOR.name)
        while not name or name in tensors:
            name = f"{name or 'tensor'}_{position}"
        tensors[name] = _tensor(name, tensor, _bytes(buffers[tensor.scalar(_TENSOR.buffer, "I")]))
    names = dict(enumerate(tensors)) | {-1: ""}

    def ends(table: Table, slots: Slots) -> list[tuple[str, ...]]:
        return [tuple(names[i] for i in table.ints(slot)) for slot in (slots.inputs, slots.outputs)]

    kinds, operators = [_kind(code) for code in model.tables(_MODEL.operator_codes)], []
    for op in graph.tables(_SUBGRAPH.operators):
        kind, (inputs, outputs) = kinds[op.scalar(_OPERATOR.opcode_index, "I")], ends(op, _OPERATOR)
        operators.append(Operator(kind, inputs, outputs, _options(op)))
    aliases = {
        entry.text(_TENSOR_MAP.name): names[entry.scalar(_TENSOR_MAP.tensor_index, "I")]
        for signature in model.tables(_MODEL.signature_defs)
        if signature.scalar(_SIGNATURE.subgraph_index, "I") == index
        for entry in signature.tables(_SIGNATURE.inputs) + signature.tables(_SIGNATURE.outputs)
    }
    inputs, outputs = ends(graph, _SUBGRAPH)
    return Subgraph(tensors, operators, inputs, outputs, aliases)


def _kind(code: Table) -> str:
    """A number that fits a byte may stand in the old field alone."""
    if (number := code.scalar(_CODE.builtin_code, "i")) < 127:
        number = code.scalar(_CODE.deprecated_builtin_code, "b")
    kind = enum_name("BuiltinOperator", number)
    return f"custom op '{code.text(_CODE.custom_code)}'" if kind == "CUSTOM" else kind


def _options(op: Table) -> Mapping[str, Any]:
    """The slot before a union says which of its members it holds."""
    enum, slot = "BuiltinOptions", _OPERATOR.options
    if not op.scalar(slot - 1, "B"):
        enum, slot = "BuiltinOptions2", _OPERATOR.options_2
    member = op.scalar(slot - 1, "B")
    return read_options(enum_name(enum, member), op.table(slot) if member else None)


def _bytes(buffer: Table) -> Array:
    """Large models keep their weights after the flatbuffer."""
    if (offset := buffer.scalar(_BUFFER.offset, "Q")) > 1:
        return np.frombuffer(buffer.content, U8, buffer.scalar(_BUFFER.size, "Q"), offset)
    return buffer.array(_BUFFER.data, U8)


def _tensor(name: str, tensor: Table, stored: Array) -> Tensor:
    type_name = enum_name("TensorType", tensor.scalar(_TENSOR.type, "b"))
    shape = tuple(tensor.ints(_TENSOR.shape))
    free_axes = tuple(i for i, n in enumerate(tensor.ints(_TENSOR.shape_signature)) if n < 0)
    if (dtype := _DTYPES.get(type_name)) is None:
        return Tensor(name, type_name, None, shape, free_axes, None, False)
    if type_name == "INT4":
        stored = (np.stack([stored << 4, stored], 1).view(I8) >> 4).ravel()[: math.prod(shape)]
    data = None
    if stored.size and (sparsity := tensor.table(_TENSOR.sparsity)):
        data = _densify(stored.view(dtype), shape, sparsity)
    elif stored.size or 0 in shape:
        data = stored.view(dtype).reshape(shape)
    quantization = tensor.table(_TENSOR.quantization)
    element = _element(dtype, quantization, shape) if quantization else dtype
    is_variable = bool(tensor.scalar(_TENSOR.is_variable, "B"))
    return Tensor(name, type_name, element, shape, free_axes, data, is_variable)


def _element(dtype: np.dtype[Any], quantization: Table, shape: Shape) -> Element:
    scales = quantization.array(_QUANTIZATION.scale, "<f4")
    if dtype.kind not in "iu" or not scales.any():
        return dtype
    zero_points = quantization.array(_QUANTIZATION.zero_point, "<i8")[: len(scales)]
    # Old converters gave a bias the channel axis of its filter.
    axis = quantization.scalar(_QUANTIZATION.quantized_dimension, "i") if len(shape) > 1 else 0
    scales = np.where(scales == 0, np.finfo(F32).tiny, scales)
    return Quant.of(dtype, scales, zero_points if zero_points.size else 0, axis)


def _densify(values: Array, shape: Shape, sparsity: Table) -> Array:
    """Walk the levels of a sparse tensor, each dense or compressed, keeping every coordinate."""
    check_folded(*shape)
    coordinates = np.zeros((1, 0), I64)
    levels = sparsity.tables(_SPARSITY.dim_metadata)
    sizes = [level.scalar(_LEVEL.dense_size, "i") for level in levels]
    for level, size in zip(levels, sizes, strict=True):
        if enum_name("DimensionType", level.scalar(_LEVEL.format, "b")) == "DENSE":
            check_folded(len(coordinates), size)
            counts = np.full(len(coordinates), size)
            indices = np.tile(np.arange(size), len(coordinates))
        else:
            counts = np.diff(_sparse_indices(level, _LEVEL.array_segments))
            indices = _sparse_indices(level, _LEVEL.array_indices)
        coordinates = np.column_stack([np.repeat(coordinates, counts, 0), indices])
    order = sparsity.ints(_SPARSITY.traversal_order)
    position = list(coordinates.T[np.argsort(order)])
    for block, axis in enumerate(sparsity.ints(_SPARSITY.block_map), len(shape)):
        position[axis] = position[axis] * sizes[order.index(block)] + position[block]
    dense = np.zeros(shape, values.dtype)
    dense[tuple(position[: len(shape)])] = values
    return dense


def _sparse_indices(level: Table, slot: int) -> Array:
    if (vector := level.table(slot)) is None:
        raise ValueError("a compressed level has no indices")
    return vector.array(0, _INDEX_TYPES[level.scalar(slot - 1, "B")]).astype(I64)
