"""Reductions over all axes, which PyTorch's translation to ONNX refuses or misshapes."""

from typing import Any

import torch


def spell_out_axes(graph: Any) -> None:
    """Give each reduction in an exported graph a `dim`."""
    for node in list(graph.nodes):
        if not isinstance(node.target, torch._ops.OpOverload):
            continue
        parameters = {p.name: p for p in node.target._schema.arguments}
        given = dict(zip(parameters, node.args, strict=False)) | node.kwargs
        if not {"dim", "keepdim"} <= parameters.keys() or given.get("dim") not in (None, []):
            continue
        if "List" in str(parameters["dim"].type):
            # Unlike the others, `any` and `all` take an empty list for no axes.
            if given.get("dim") is None or node.target._opname not in ("any", "all"):
                _set(node, "dim", list(range(node.args[0].meta["val"].ndim)))
        elif given.get("keepdim") and node.target._opname in ("argmax", "argmin"):
            _reshape_result(node)


def _set(node: Any, name: str, value: Any) -> None:
    index = [p.name for p in node.target._schema.arguments].index(name)
    if index < len(node.args):
        node.update_arg(index, value)
    else:
        node.update_kwarg(name, value)


def _reshape_result(node: Any) -> None:
    """These take one axis at most."""
    with node.graph.inserting_before(node):
        flat = node.graph.call_function(node.target, node.args[:1])
    flat.meta = node.meta | {"val": node.meta["val"].reshape(())}
    node.target, node.kwargs = torch.ops.aten.reshape.default, {}
    node.args = flat, list(node.meta["val"].shape)
