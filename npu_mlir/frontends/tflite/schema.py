"""Reads a TFLite flatbuffer into plain records, so that damage shows in one place."""

import math
import re
import struct
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import tflite

from npu_mlir.diagnostics import CompileError
from npu_mlir.files import read_bytes
from npu_mlir.ir.limits import check_folded
from npu_mlir.ir.types import BOOL, F16, F32, I8, I16, I32, I64, U8, Element, Shape
from npu_mlir.numerics.quantization import Array, Quant

_DTYPES = {"INT4": I8} | {str(t).upper(): t for t in (F32, F16, BOOL, U8, I8, I16, I32, I64)}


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


@dataclass(frozen=True)
class Operator:
    """Tensors go by name, "" if absent. Options bear the schema's names, and default to zero."""

    kind: str
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]
    options: Mapping[str, Any]


@dataclass(frozen=True)
class Subgraph:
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
        model = tflite.Model.GetRootAs(content, 0)
        return [_subgraph(content, model, i) for i in range(model.SubgraphsLength() or 1)]
    except (struct.error, LookupError, ValueError, TypeError, AttributeError) as error:
        raise CompileError(f"{path}: the file is cut short or damaged; export it again") from error


def _subgraph(content: bytes, model: Any, index: int) -> Subgraph:
    graph = model.Subgraphs(index)
    tensors: dict[str, Tensor] = {}
    for position, tensor in enumerate(_tables(graph, "Tensors")):
        name = _text(tensor.Name())
        while not name or name in tensors:
            name = f"{name or 'tensor'}_{position}"
        tensors[name] = _tensor(name, tensor, _buffer(content, model.Buffers(tensor.Buffer())))
    names = dict(enumerate(tensors)) | {-1: ""}

    def named(table: Any, field: str) -> tuple[str, ...]:
        return tuple(names[i] for i in _vector(table, field))

    kinds = [_kind(code) for code in _tables(model, "OperatorCodes")]
    operators = [
        Operator(kinds[op.OpcodeIndex()], named(op, "Inputs"), named(op, "Outputs"), _options(op))
        for op in _tables(graph, "Operators")
    ]
    aliases = {
        _text(entry.Name()): names[entry.TensorIndex()]
        for signature in _tables(model, "SignatureDefs")
        if signature.SubgraphIndex() == index
        for entry in _tables(signature, "Inputs") + _tables(signature, "Outputs")
    }
    return Subgraph(tensors, operators, named(graph, "Inputs"), named(graph, "Outputs"), aliases)


def _kind(code: Any) -> str:
    kind = enum_name("BuiltinOperator", code.BuiltinCode())
    return f"custom op '{_text(code.CustomCode())}'" if kind == "CUSTOM" else kind


def _buffer(content: bytes, buffer: Any) -> Array:
    if buffer.Offset() > 1:  # large models keep their weights after the flatbuffer
        return np.frombuffer(content, U8, buffer.Size(), buffer.Offset())
    return np.asarray(buffer.DataAsNumpy() if buffer.DataLength() else [], U8)


def _tensor(name: str, tensor: Any, stored: Array) -> Tensor:
    type_name, shape = enum_name("TensorType", tensor.Type()), tuple(_vector(tensor, "Shape"))
    free_axes = tuple(i for i, n in enumerate(_vector(tensor, "ShapeSignature")) if n < 0)
    if (dtype := _DTYPES.get(type_name)) is None:
        return Tensor(name, type_name, None, shape, free_axes, None, False)
    if type_name == "INT4":
        stored = (np.stack([stored << 4, stored], 1).view(I8) >> 4).ravel()[: math.prod(shape)]
    data = None
    if stored.size and (sparsity := tensor.Sparsity()):
        data = _densify(stored.view(dtype), shape, sparsity)
    elif stored.size or 0 in shape:
        data = stored.view(dtype).reshape(shape)
    element = _element(dtype, tensor.Quantization(), shape)
    return Tensor(name, type_name, element, shape, free_axes, data, tensor.IsVariable())


def _element(dtype: np.dtype[Any], quantization: Any, shape: Shape) -> Element:
    scales = np.array(_vector(quantization, "Scale") if quantization else [])
    if dtype.kind not in "iu" or not scales.any():
        return dtype
    zero_points = _vector(quantization, "ZeroPoint")[: len(scales)] or [0]
    # Old converters gave a bias the channel axis of its filter.
    axis = quantization.QuantizedDimension() if len(shape) > 1 else 0
    return Quant.of(dtype, np.where(scales == 0, np.finfo(F32).tiny, scales), zero_points, axis)


def _densify(values: Array, shape: Shape, sparsity: Any) -> Array:
    """Walk the levels of a sparse tensor, each dense or compressed, keeping every coordinate."""
    check_folded(*shape)
    coordinates = np.zeros((1, 0), I64)
    levels = _tables(sparsity, "DimMetadata")
    for level in levels:
        if enum_name("DimensionType", level.Format()) == "DENSE":
            check_folded(len(coordinates), level.DenseSize())
            counts = np.full(len(coordinates), level.DenseSize())
            indices = np.tile(np.arange(level.DenseSize()), len(coordinates))
        else:
            segments, indices = (
                np.array(_vector(_union(level, field, "SparseIndexVector"), "Values"), I64)
                for field in ("ArraySegments", "ArrayIndices")
            )
            counts = np.diff(segments)
        coordinates = np.column_stack([np.repeat(coordinates, counts, 0), indices])
    order = _vector(sparsity, "TraversalOrder")
    position = list(coordinates.T[np.argsort(order)])
    for block, axis in enumerate(_vector(sparsity, "BlockMap"), len(shape)):
        position[axis] = position[axis] * levels[order.index(block)].DenseSize() + position[block]
    dense = np.zeros(shape, values.dtype)
    dense[tuple(position[: len(shape)])] = values
    return dense


def _options(op: Any) -> Mapping[str, Any]:
    options: dict[str, Any] = defaultdict(int)
    table = _union(op, "BuiltinOptions", "BuiltinOptions")
    table = table or _union(op, "BuiltinOptions2", "BuiltinOptions2")
    for field in vars(type(table)) if table else ():
        if not re.search("^_|^GetRootAs|^Init$|(Identifier|AsNumpy|Length|IsNone)$", field):
            is_vector = hasattr(table, f"{field}Length")
            value = _vector(table, field) if is_vector else getattr(table, field)()
            options[re.sub("(?<!^)(?=[A-Z])", "_", field).lower()] = value
    return options


def _union(owner: Any, field: str, enum: str) -> Any:
    """The table in a union field, or None if it is empty or newer than our schema."""
    kind = getattr(tflite, enum_name(enum, getattr(owner, f"{field}Type")()), None)
    if kind is None or (stored := getattr(owner, field)()) is None:
        return None
    table = kind()
    table.Init(stored.Bytes, stored.Pos)
    return table


def _tables(owner: Any, field: str) -> list[Any]:
    return [getattr(owner, field)(i) for i in range(getattr(owner, f"{field}Length")())]


def _vector(owner: Any, field: str) -> list[Any]:
    is_empty = not getattr(owner, f"{field}Length")()
    return [] if is_empty else list(getattr(owner, f"{field}AsNumpy")().tolist())


def _text(stored: bytes | None) -> str:
    return (stored or b"").decode(errors="replace")


@cache
def enum_name(enum: str, number: int) -> str:
    names = {value: name for name, value in vars(getattr(tflite, enum)).items() if name[0] != "_"}
    return str(names.get(number, f"{enum} {number}"))
