"""TorchScript, which export does not take, as a module that runs its graphs in Python."""

import operator
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from types import SimpleNamespace
from typing import Any

import torch

from npu_mlir.diagnostics import CompileError
from npu_mlir.frontends.torch.naming import Visit, inside, joined

Values = dict[int, Any]

_IGNORED = ("prim::Uninitialized", "aten::warn", "prim::Print", "aten::set_grad_enabled")
_PYTHON: dict[str, Callable[..., Any]] = {
    **dict.fromkeys(_IGNORED, lambda *_: None),
    **dict.fromkeys(("prim::unchecked_cast", "prim::unchecked_unwrap_optional"), lambda x: x),
    **dict.fromkeys(("aten::Int", "aten::IntImplicit"), int),
    **dict.fromkeys(("aten::Float", "aten::FloatImplicit"), float),
    **dict.fromkeys(("aten::__getitem__", "prim::TupleIndex"), operator.getitem),
    # Attention then keeps off its fused kernels.
    **dict.fromkeys(("aten::is_grad_enabled", "prim::requires_grad"), lambda *_: True),
    "aten::Bool": bool,
    "aten::ScalarImplicit": lambda x: x.item(),
    "aten::__is__": operator.is_,
    "aten::__isnot__": operator.is_not,
    "aten::_set_item": operator.setitem,
    "aten::Delete": operator.delitem,
    "aten::len": len,
    "aten::format": str.format,
    "prim::CreateObject": SimpleNamespace,
    "prim::data": lambda x: x.detach(),
    "prim::DictConstruct": lambda *items: dict(zip(items[::2], items[1::2], strict=True)),
    "prim::ListConstruct": lambda *items: list(items),
    "prim::NumToTensor": lambda x: torch.full((), x),
    "prim::tolist": lambda x, *_: x.tolist(),
    "prim::TupleConstruct": lambda *items: items,
}
_ON_NUMBERS = {"add": "add", "sub": "sub", "mul": "mul", "div": "truediv", "neg": "neg"}
_ON_CONTAINERS = {"add_": "__iadd__"}


class Scripted(torch.nn.Module):  # type: ignore[misc]
    """It has the attributes of a script module, so that a write to one shows as in any module."""

    def __init__(self, script: Any, path: str) -> None:
        super().__init__()
        if isinstance(script, torch.jit.ScriptFunction):
            methods = {"forward": script}
        else:
            methods = {name: script._get_method(name) for name in script._method_names()}
            parameters = dict(torch._C.ParameterDict(script).items())
            for name, value in torch._C._jit_debug_module_iterators(script)["named_attributes"]:
                if isinstance(value, torch._C.ScriptModule):
                    self._modules[name] = Scripted(value, joined(path, name))
                elif name in parameters and value is not None:
                    self._parameters[name] = torch.nn.Parameter(value, requires_grad=False)
                elif torch.is_tensor(value):
                    self._buffers[name] = value
                else:
                    setattr(self, name, value)
        graphs = {name: _inlined(method.graph) for name, method in methods.items()}
        self._script = SimpleNamespace(path=path, graphs=graphs, methods=methods)
        self._constants = {
            (name, node.output().unique()): node.t("value").clone()
            for name, graph in graphs.items()
            for node in _walk(graph)
            if node.kind() == "prim::Constant" and node.output().type().kind() == "TensorType"
        }

    def forward(self, *args: Any, **kwargs: Any) -> Any:
        rest = parameters_of(self._script.methods["forward"])[len(args) :]
        for missing in (p for p in rest if p.name not in kwargs and not p.has_default_value()):
            raise CompileError(f"forward takes '{missing.name}'; give it too")
        return self._call("forward", *args, *(kwargs.get(p.name, p.default_value) for p in rest))

    def _call(self, method: str, *args: Any) -> Any:
        is_function = isinstance(self._script.methods[method], torch.jit.ScriptFunction)
        values = {key: x for (name, key), x in self._constants.items() if name == method}
        with inside(Visit(self._script.path)):
            return _run(
                self._script.graphs[method], args if is_function else [self, *args], values
            )[0]


def parameters_of(method: Any) -> list[Any]:
    return list(method.schema.arguments[0 if isinstance(method, torch.jit.ScriptFunction) else 1 :])


def _walk(block: Any) -> Iterator[Any]:
    for node in block.nodes():
        yield node
        for inner in node.blocks():
            yield from _walk(inner)


def _inlined(graph: Any) -> Any:
    """Calls of submodules are hidden from the inliner, so that their paths stay known."""
    graph = graph.copy()
    for node in list(_walk(graph)):
        if node.kind() == "prim::CallMethod" and _is_module(node.inputsAt(0)):
            call = graph.create("npu::CallModule", list(node.inputs())).s_("name", node.s("name"))
            call.insertBefore(node).output().setType(node.output().type())
            node.output().replaceAllUsesWith(call.output())
            node.destroy()
    torch._C._jit_pass_inline(graph)
    return graph


def _is_module(value: Any) -> bool:
    """Objects of other classes, such as `torch.no_grad`, are made as the graph runs."""
    return bool(value.node().kind() != "prim::CreateObject")


def _run(block: Any, arguments: Sequence[Any], values: Values) -> list[Any]:
    values.update(zip((x.unique() for x in block.inputs()), arguments, strict=True))
    for node in block.nodes():
        results = _results(node, [values[x.unique()] for x in node.inputs()], values)
        values.update(zip((x.unique() for x in node.outputs()), results, strict=False))
    return [values[x.unique()] for x in block.outputs()]


def _results(node: Any, operands: list[Any], values: Values) -> Sequence[Any]:
    match kind := node.kind():
        case "prim::Constant" if node.output().type().kind() == "TensorType":
            return [values[node.output().unique()]]
        case "prim::Constant":
            return [node.output().toIValue()]
        case "prim::If":
            return _run(list(node.blocks())[0 if operands[0] else 1], [], values)
        case "prim::Loop":
            count, goes_on, *carried = operands
            for index in range(count):
                if not goes_on:
                    break
                goes_on, *carried = _run(next(node.blocks()), [index, *carried], values)
            return carried
        case "npu::CallModule":
            return [operands[0]._call(node.s("name"), *operands[1:])]
        case "prim::GetAttr":
            return [getattr(operands[0], node.s("name"))]
        case "prim::SetAttr":
            setattr(operands[0], node.s("name"), operands[1])
            return []
        case "prim::ListUnpack" | "prim::TupleUnpack":
            return list(operands[0])
        case "prim::ConstantChunk":
            return list(operands[0].chunk(node.i("chunks"), node.i("dim")))
        case "prim::TupleSlice":
            return [operands[0][node.i("beg") : node.i("end")]]
        case "prim::Enter" | "prim::Exit" if "grad_mode" in str(node.inputsAt(0).type()):
            return [None]
        case "prim::RaiseException":
            raise RuntimeError(operands[0])
    if kind in _PYTHON:
        return [_PYTHON[kind](*operands)]
    if node.schema() == "(no schema)":
        raise CompileError(f"TorchScript's {kind} is not supported; pass the Python module")
    result = _operator(_schema(node.schema()), operands)
    return [result] if node.outputsSize() == 1 else result or []


def _operator(schema: Any, operands: list[Any]) -> Any:
    namespace, name = schema.name.split("::")
    if operands and isinstance(operands[0], list | dict) and schema.is_mutable:  # not on a copy
        return getattr(operands[0], _ON_CONTAINERS.get(name, name))(*operands[1:])
    if name in _ON_NUMBERS and "Tensor" not in str(schema):  # an item is symbolic, not a number
        return getattr(operator, _ON_NUMBERS[name])(*operands)
    named = {p.name: x for p, x in zip(schema.arguments, operands, strict=False) if p.kwarg_only}
    packet = getattr(getattr(torch.ops, namespace), name)
    overload = getattr(packet, schema.overload_name or "default")
    return overload(*operands[: len(operands) - len(named)], **named)


_schema = cache(torch._C.parse_schema)
