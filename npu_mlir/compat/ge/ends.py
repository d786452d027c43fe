"""The options that choose a model's outputs, and the types of its ends."""

import os
from pathlib import Path
from typing import Any

import numpy as np

from npu_mlir.compat.ge.settings import Settings
from npu_mlir.compat.ge.shapes import items
from npu_mlir.diagnostics import CompileError, suggest
from npu_mlir.dialects import tf
from npu_mlir.frontends import load_graph
from npu_mlir.ir.function import Function
from npu_mlir.ir.locations import named
from npu_mlir.ir.types import type_of

_FLOATS = ("FP32", "FP16")
_TYPES = (*_FLOATS, "UINT8", "INT8", "INT16", "INT32", "INT64")


def output_names(source: Any, settings: Settings) -> dict[str, str]:
    """Each of `out_nodes` with its tensor. In ONNX, `node:1` is a node's second result."""
    given = items(settings.get("out_nodes", ""))
    if not isinstance(source, str | os.PathLike):
        return {name: name.removesuffix(":0") for name in given}
    is_onnx = Path(source).suffix.lower() == ".onnx"
    nodes = load_graph(Path(source)).nodes if is_onnx and ":" in "".join(given) else ()
    tensors = {f"{n.name}:{i}": tensor for n in nodes for i, tensor in enumerate(n.outputs)}
    return {name: tensors.get(name, name) for name in given}


def set_types(function: Function, settings: Settings, outputs: dict[str, str]) -> dict[str, str]:
    """Cast the outputs that are to be integers, and give the `io_type` for the others."""
    io_type = dict.fromkeys(items(settings.get("input_fp16_nodes", "")), "fp16")
    inputs = [name.removesuffix(":0") for name in function.inputs]
    for name in io_type:
        if name.removesuffix(":0") not in inputs:
            raise CompileError(f"input_fp16_nodes: '{name}' is no input; {suggest(name, inputs)}")
    for name, kind in _output_types(function, settings, outputs).items():
        index, end = function.result_names.index(name), function.terminator
        if type_of(value := function.returned[index]).quant:
            raise CompileError(f"output_type: '{name}' is quantized, and keeps its type; drop it")
        dtype = np.dtype("float32" if kind in _FLOATS else kind.lower())
        end.operands[index] = tf.Builder(end, named(name))(tf.Cast(value, dtype))
        if kind == "FP16":
            io_type[name] = "fp16"
    function.update_type()
    return io_type


def _output_types(
    function: Function, settings: Settings, outputs: dict[str, str]
) -> dict[str, str]:
    types: dict[str, str] = {}
    for item in items(settings.get("output_type", "")):
        node, _, kind = item.rpartition(":")
        if kind not in _TYPES:
            raise CompileError(
                f"output_type {kind} is not supported; choose from {', '.join(_TYPES)}"
            )
        if node and node not in outputs:
            raise CompileError(f"output_type: '{node}' is not in out_nodes; list it there")
        types |= dict.fromkeys([outputs[node]] if node else function.outputs, kind)
    return types
