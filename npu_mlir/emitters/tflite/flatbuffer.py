"""Writes a graph of TFLite operators as a flatbuffer."""

from collections.abc import Iterable
from typing import Any

import flatbuffers
import numpy as np
import tflite
from numpy.typing import ArrayLike, DTypeLike

from npu_mlir.emitters.export.writer import Node, Tensor, Writer
from npu_mlir.emitters.tflite.operators import version
from npu_mlir.emitters.tflite.plan import ALIGNMENT, plan_arena
from npu_mlir.ir.types import F32, I32, I64

_OPTIONS = {
    "ADD": "AddOptions",
    "ARG_MAX": "ArgMaxOptions",
    "ARG_MIN": "ArgMinOptions",
    "BATCH_MATMUL": "BatchMatMulOptions",
    "CONCATENATION": "ConcatenationOptions",
    "CONV_2D": "Conv2DOptions",
    "DEPTHWISE_CONV_2D": "DepthwiseConv2DOptions",
    "DIV": "DivOptions",
    "FULLY_CONNECTED": "FullyConnectedOptions",
    "GATHER": "GatherOptions",
    "LEAKY_RELU": "LeakyReluOptions",
    "MUL": "MulOptions",
    "RESIZE_BILINEAR": "ResizeBilinearOptions",
    "RESIZE_NEAREST_NEIGHBOR": "ResizeNearestNeighborOptions",
    "SOFTMAX": "SoftmaxOptions",
    "STRIDED_SLICE": "StridedSliceOptions",
    "SUB": "SubOptions",
    **dict.fromkeys(("AVERAGE_POOL_2D", "MAX_POOL_2D"), "Pool2DOptions"),
    **dict.fromkeys(("MEAN", "REDUCE_MAX", "REDUCE_MIN", "SUM"), "ReducerOptions"),
}
_SCHEMA_VERSION = 3
_PLAN_VERSION = 0
_LEFT_TO_THE_RUNTIME = -1


def serialize(graph: Writer, planned: bool) -> bytes:
    return _File(graph).content(planned)


class _File:
    def __init__(self, graph: Writer) -> None:
        self._graph, self._b = graph, flatbuffers.Builder()
        self._indices = {tensor: index for index, tensor in enumerate(graph.tensors)}
        self._versions: dict[str, int] = {}
        for node in graph.nodes:
            self._versions[node.kind] = max(self._versions.get(node.kind, 1), version(node))
        self._kinds = list(self._versions)
        self._buffers = {b"": 0}

    def content(self, planned: bool) -> bytes:
        b, graph = self._b, self._graph
        subgraph = self._table(
            "SubGraph",
            tensors=self._tables(map(self._tensor, self._indices)),
            operators=self._tables(map(self._operator, graph.nodes)),
            inputs=self._references(graph.inputs),
            outputs=self._references(graph.outputs),
            name=b.CreateString("main"),
        )
        model = self._table(
            "Model",
            version=_SCHEMA_VERSION,
            description=b.CreateString("npu-mlir"),
            operator_codes=self._tables(map(self._code, self._kinds)),
            subgraphs=self._tables([subgraph]),
            metadata=self._tables([self._plan()] if planned else []),
            buffers=self._tables(map(self._buffer, self._buffers)),
        )
        b.Finish(model, b"TFL3")
        return bytes(b.Output())

    def _plan(self) -> int:
        places = plan_arena(self._graph)
        offsets = [places.get(tensor, _LEFT_TO_THE_RUNTIME) for tensor in self._indices]
        words = np.array([_PLAN_VERSION, 1, len(offsets), *offsets], I32)
        name = self._b.CreateString("OfflineMemoryAllocation")
        return self._table("Metadata", name=name, buffer=self._stored(words.tobytes()))

    def _tensor(self, tensor: Tensor) -> int:
        type = "INT4" if tensor.is_int4 else tensor.type.dtype.name.upper()
        fields = {
            "name": self._b.CreateString(tensor.name),
            "shape": self._vector(tensor.type.shape, I32),
            "type": getattr(tflite.TensorType, type),
            "buffer": self._stored(tensor.content),
        }
        if quant := tensor.type.quant:
            fields["quantization"] = self._table(
                "QuantizationParameters",
                scale=self._vector(quant.scales, F32),
                zero_point=self._vector(quant.zero_points, I64),
                quantized_dimension=quant.axis or 0,
            )
        return self._table("Tensor", **fields)

    def _operator(self, node: Node) -> int:
        fields = {
            "inputs": self._references(node.inputs),
            "outputs": self._references([node.output]),
        }
        if table := _OPTIONS.get(node.kind):
            fields["builtin_options"] = self._table(table, **node.options)
            fields["builtin_options_type"] = getattr(tflite.BuiltinOptions, table)
        return self._table("Operator", opcode_index=self._kinds.index(node.kind), **fields)

    def _code(self, kind: str) -> int:
        code = getattr(tflite.BuiltinOperator, kind)
        old = min(code, tflite.BuiltinOperator.PLACEHOLDER_FOR_GREATER_OP_CODES)
        return self._table(
            "OperatorCode",
            builtin_code=code,
            deprecated_builtin_code=old,
            version=self._versions[kind],
        )

    def _stored(self, data: bytes) -> int:
        return self._buffers.setdefault(data, len(self._buffers))

    def _buffer(self, data: bytes) -> int:
        if not data:
            return self._table("Buffer")
        self._b.Prep(ALIGNMENT, len(data))
        return self._table("Buffer", data=self._b.CreateByteVector(data))

    def _table(self, table: str, /, **fields: Any) -> int:
        getattr(tflite, f"{table}Start")(self._b)
        for field, value in fields.items():
            getattr(tflite, f"{table}Add{field.title().replace('_', '')}")(self._b, value)
        return int(self._b.EndObject())

    def _tables(self, tables: Iterable[int]) -> int:
        offsets = list(tables)
        self._b.StartVector(4, len(offsets), 4)
        for offset in reversed(offsets):
            self._b.PrependUOffsetTRelative(offset)
        return int(self._b.EndVector())

    def _references(self, tensors: Iterable[Tensor]) -> int:
        return self._vector([self._indices[tensor] for tensor in tensors], I32)

    def _vector(self, values: ArrayLike, dtype: DTypeLike) -> int:
        return int(self._b.CreateNumpyVector(np.asarray(values, dtype)))
