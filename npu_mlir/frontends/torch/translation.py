"""An exported program as ONNX, by PyTorch's own translation of each operator."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import onnx
import onnx_ir
import torch
from onnx_ir.passes.common import InlinePass
from torch.onnx._internal.exporter import _core, _registration
from torch.onnx._internal.exporter._torchlib.ops.hop import call_op

from npu_mlir.frontends.torch.graph import FUNCTIONS
from npu_mlir.frontends.torch.grids import keep_grids
from npu_mlir.frontends.torch.naming import name_graph
from npu_mlir.frontends.torch.reductions import spell_out_axes

_OPSET = 18
_DECOMPOSED = (
    "log_sigmoid",
    "logaddexp",
    "logaddexp2",
    "native_batch_norm",
    "_native_batch_norm_legit",
    "_native_batch_norm_legit.no_stats",
    "_native_batch_norm_legit_functional",
)
"""Operators whose translation is wrong for some operands, and whose decomposition is not."""


def translate(program: Any, inputs: Sequence[str], outputs: Sequence[str]) -> onnx.ModelProto:
    spell_out_axes(program.graph)
    program.graph_module.recompile()
    model = _core.exported_program_to_ir(program, registry=_registry())
    for node in model.graph:  # inlining passes these on
        marks = node.meta["node"].meta.get("custom", {}) if "node" in node.meta else {}
        node.metadata_props.clear()
        node.metadata_props.update({key: str(mark) for key, mark in marks.items()})
    InlinePass()(model)
    _remove_dead(model.graph)
    layers = _layers(model.graph)
    keep_grids(model.graph, layers)
    name_graph(model.graph, [n for n in layers if n.op_type != "Identity"], inputs, outputs)
    return onnx_ir.serde.serialize_model(model)


@cache
def _registry() -> Any:
    """`torch.onnx.export` builds this anew for each model, which takes most of its time."""
    registry = _registration.ONNXRegistry.from_torchlib(_OPSET)
    for name in _DECOMPOSED:
        registry.functions.pop(f"aten::{name}", None)
    for name in FUNCTIONS:
        registry.register_op(getattr(torch.ops.aten, name).default, _function(name))
    registry.register_op(torch.ops.prims.view_of.default, _function("Identity"))
    return registry


def _function(kind: str) -> Callable[[Any], Any]:
    return lambda x: call_op(kind, x)[0]


def _remove_dead(graph: Any) -> None:
    for node in reversed(graph):
        if not any(value.uses() or value.is_graph_output() for value in node.outputs):
            graph.remove(node, safe=True)


def _layers(graph: Any) -> list[Any]:
    """The nodes that compute something from the inputs."""
    varying = set(graph.inputs)
    for node in graph:
        if not varying.isdisjoint(node.inputs):
            varying.update(node.outputs)
    return [node for node in graph if node.outputs[0] in varying]
