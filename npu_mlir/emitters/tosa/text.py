"""Prints a graph of TOSA operators as upstream MLIR's `tosa` dialect.

Ops are in the generic form, which has stayed the same while their own syntax has changed.
"""

import re
from collections.abc import Iterator
from typing import Any

import numpy as np

from npu_mlir.emitters.export.writer import Node, Tensor
from npu_mlir.emitters.tosa.writer import TosaWriter
from npu_mlir.ir.function import NAME, NEXT
from npu_mlir.ir.types import BOOL, I64, U8, format_float
from npu_mlir.numerics.quantization import Array

_LONGEST_LIST = 16
_COUNTER = re.compile(r"#[0-9]+$")  # by which a layer's several tensors are told apart
_ENUMS = {"mode": "resize_mode", "nan_mode": "nan_mode", "rounding_mode": "rounding_mode"}
_ACCUMULATORS = {"INT32": "i32", "FP32": "f32"}


def print_graph(graph: TosaWriter, states: dict[int, int]) -> bytes:
    return "\n".join(_Printer(graph).lines(states)).encode()


class _Printer:
    def __init__(self, graph: TosaWriter) -> None:
        self._graph = graph
        self._names = {tensor: f"%arg{index}" for index, tensor in enumerate(graph.inputs)}

    def lines(self, states: dict[int, int]) -> Iterator[str]:
        graph, names = self._graph, self._names
        arguments = ", ".join(
            f"{names[tensor]}: {self._end(tensor, states.get(index))}"
            for index, tensor in enumerate(graph.inputs)
        )
        yield "module {"
        yield f"  func.func @main({arguments}) -> ({', '.join(map(self._end, graph.outputs))}) {{"
        for node in graph.nodes:
            for tensor in node.inputs:
                if tensor not in names:
                    yield f"    {self._define(tensor)} = {self._constant(tensor)}"
            yield f"    {self._define(node.output)} = {self._operator(node)}"
        returned, types = (
            ", ".join(map(f, graph.outputs)) for f in (names.__getitem__, self._type)
        )
        yield from (f"    return {returned} : {types}", "  }", "}", "")

    def _define(self, tensor: Tensor) -> str:
        return self._names.setdefault(tensor, f"%{len(self._names) - len(self._graph.inputs)}")

    def _end(self, tensor: Tensor, fed_by: int | None = None) -> str:
        """TOSA's types have neither a sign nor a scale, so attributes keep them."""
        marks = [f"{NAME} = {_string(tensor.name)}"]
        if fed_by is not None:
            marks.append(f"{NEXT} = {fed_by} : i64")
        if quant := tensor.type.quant:
            marks.append(f"npu.scale = {_number(np.float32(quant.scale))} : f32")
            marks.append(f"npu.zero_point = {quant.zero_point} : i64")
        if tensor.type.dtype == U8:
            marks.append("npu.unsigned")
        return f"{self._type(tensor)} {{{', '.join(marks)}}}"

    def _type(self, tensor: Tensor) -> str:
        if tensor.type.dtype == I64:  # only shapes take 64 bits
            return f"!tosa.shape<{tensor.type.size}>"
        scalar = "bf16" if tensor in self._graph.bfloats else _scalar(tensor.type.dtype)
        return f"tensor<{''.join(f'{length}x' for length in tensor.type.shape)}{scalar}>"

    def _constant(self, tensor: Tensor) -> str:
        assert tensor.data is not None
        kind, held = "const", (type := self._type(tensor))
        if tensor.type.dtype == I64:
            kind, held = "const_shape", f"tensor<{tensor.type.size}xindex>"
        return (
            f'"tosa.{kind}"() <{{values = dense<{_dense(tensor.data)}> : {held}}}> : () -> {type}'
        )

    def _operator(self, node: Node) -> str:
        operands = ", ".join(self._names[tensor] for tensor in node.inputs)
        fields = ", ".join(f"{key} = {_field(key, value)}" for key, value in node.options.items())
        signature = f"({', '.join(map(self._type, node.inputs))}) -> {self._type(node.output)}"
        properties = f" <{{{fields}}}>" if fields else ""
        call = f'"tosa.{node.kind.lower()}"({operands}){properties}'
        is_named = not node.layer.startswith("npu.")  # or else it goes by its op
        location = f" loc({_string(_COUNTER.sub('', node.layer))})" if is_named else ""
        return f"{call} : {signature}{location}"


def _field(key: str, value: Any) -> str:
    if key in _ENUMS:
        return f"#tosa.{_ENUMS[key]}<{value}>"
    if key == "acc_type":
        return _ACCUMULATORS[value]
    if key == "axis":
        return f"{value} : i32"
    if isinstance(value, list | tuple):
        return f"array<{'i32' if key == 'perms' else 'i64'}: {', '.join(map(str, value))}>"
    if isinstance(value, bool):
        return str(value).lower()
    return f"{_number(value)} : {_scalar(value.dtype)}"


def _scalar(dtype: np.dtype[Any]) -> str:
    return "i1" if dtype == BOOL else f"{'f' if dtype.kind == 'f' else 'i'}{8 * dtype.itemsize}"


def _dense(data: Array) -> str:
    """Releases of MLIR differ in how they pack booleans, so those are always listed."""
    data = data.view("int8") if data.dtype == U8 else data
    if data.size > _LONGEST_LIST and data.dtype != BOOL:
        return f'"0x{data.astype(data.dtype.newbyteorder("<")).tobytes().hex().upper()}"'
    return _listed(data) if data.size > 1 else "".join(map(_number, data.flat))


def _listed(data: Array) -> str:
    return f"[{', '.join(map(_listed, data))}]" if data.ndim else _number(data[()])


def _number(value: Any) -> str:
    """MLIR writes a float that is not finite as its bits."""
    if value.dtype.kind != "f":
        return str(value).lower()
    return format_float(value) if np.isfinite(value) else f"0x{value.view(f'u{value.itemsize}'):X}"


def _string(text: str) -> str:
    spelled = (chr(c) if 32 <= c < 127 and c not in b'"\\' else f"\\{c:02X}" for c in text.encode())
    return f'"{"".join(spelled)}"'
