"""A private copy of any source, as a plain module that tells its layers' paths as it runs."""

import copy
from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch.ao.nn.intrinsic import qat
from torch.utils._pytree import tree_leaves

from npu_mlir.diagnostics import CompileError
from npu_mlir.frontends.torch.naming import Visit, inside, joined
from npu_mlir.frontends.torch.script import Scripted

_WITH_RELU = (qat.ConvBnReLU1d, qat.ConvBnReLU2d)
_TRAINED_WITH_NORM = (qat.ConvBn1d, qat.ConvBn2d, qat.LinearBn1d)


def private_copy(source: Any) -> Any:
    if isinstance(source, torch.jit.ScriptFunction):
        return Scripted(source, "")
    # `deepcopy` refuses computed tensors, such as weight norm's, so it is handed their values.
    attributes = tree_leaves([list(vars(part).values()) for part in source.modules()])
    computed = {id(x): x.detach().clone() for x in attributes if torch.is_tensor(x) and x.grad_fn}
    module = _plain(copy.deepcopy(source, computed).cpu().float(), "").eval()
    for path, part in module.named_modules():
        _freeze_observer(part, path)
        if isinstance(part, _TRAINED_WITH_NORM):
            part.forward = partial(_with_folded_norm, part)
        if not isinstance(part, Scripted):
            part.forward = _visiting(part.forward, lambda path=path: Visit(path))  # type: ignore[misc]
    return module


def _plain(module: Any, path: str) -> Any:
    if isinstance(module, torch.jit.ScriptModule):
        return Scripted(module._c, path)
    if isinstance(module, torch._dynamo.OptimizedModule):
        return _plain(module._orig_mod, path)
    if isinstance(module, torch.fx.GraphModule):
        _open_graph(module, path)
    for name, child in module._modules.items():
        if child is not None:
            module._modules[name] = _plain(child, joined(path, name))
    return module


def _open_graph(module: Any, path: str) -> None:
    """An exported module has no layers left, but each of its nodes recalls the one that made it."""
    for method in ("train", "eval"):  # which only raise
        vars(module).pop(method, None)
    visits: dict[str, Visit] = {}
    for node in module.graph.nodes:
        if node.op == "call_function" and (stack := node.meta.get("nn_module_stack")):
            key, (inner, _) = list(stack.items())[-1]
            visit = visits.setdefault(key, Visit(joined(path, inner)))
            node.target = _visiting(node.target, lambda visit=visit: visit)  # type: ignore[misc]
    module.recompile()


def _visiting(function: Callable[..., Any], visit: Callable[[], Visit]) -> Callable[..., Any]:
    def layer(*args: Any, **kwargs: Any) -> Any:
        with inside(visit()):
            return function(*args, **kwargs)

    return layer


def _with_folded_norm(layer: Any, x: Any) -> Any:
    """Training scales the weights by the norm, unscales the product and normalizes it after all."""
    norm = layer.bn
    factor = norm.weight / (norm.running_var + norm.eps).sqrt()
    bias = norm.bias + factor * ((0 if layer.bias is None else layer.bias) - norm.running_mean)
    weights = layer.weight_fake_quant(
        layer.weight * factor.view(-1, *[1] * (layer.weight.ndim - 1))
    )
    y = getattr(layer, "_conv_forward", torch.nn.functional.linear)(x, weights, bias)
    return y.relu() if isinstance(layer, _WITH_RELU) else y


def _freeze_observer(module: Any, path: str) -> None:
    """The scales are those that training or calibration left, whatever the examples are."""
    if not hasattr(module, "fake_quant_enabled"):
        if hasattr(module, "calculate_qparams") and hasattr(module, "with_args"):
            module.forward = lambda x: x
        return
    for switch in ("observer_enabled", "static_enabled"):
        if hasattr(module, switch):
            setattr(module, switch, torch.zeros_like(getattr(module, switch)))
    seen = getattr(getattr(module, "activation_post_process", None), "min_val", torch.zeros(1))
    if module.fake_quant_enabled and seen.isinf().all() and (module.scale == 1).all():
        raise CompileError("has no scale yet; train the module, or run data through it", layer=path)
