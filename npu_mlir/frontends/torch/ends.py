"""The inputs and outputs of `forward`, which may be nested, as flat tensors with names."""

import inspect
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields, is_dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch.utils._pytree import tree_leaves, tree_map_only, tree_unflatten

from npu_mlir.diagnostics import CompileError
from npu_mlir.frontends.torch import Shapes
from npu_mlir.frontends.torch.script import parameters_of
from npu_mlir.ir.limits import check_shape


@dataclass(frozen=True)
class Arguments:
    """What `forward` is called with, under the names of the model's inputs.

    `numbers` are the examples that were Python's own numbers before they became tensors.
    """

    values: dict[str, Any]
    keywords: frozenset[str] = frozenset()
    numbers: dict[str, float] = field(default_factory=dict)

    @cached_property
    def tensors(self) -> dict[str, Any]:
        named = (leaf for name, value in self.values.items() for leaf in leaves(name, value))
        return {name: leaf for name, leaf in named if isinstance(leaf, torch.Tensor)}

    def holding(self, tensors: Sequence[Any]) -> "Arguments":
        others = dict(zip(map(id, self.tensors.values()), tensors, strict=True))
        values = tree_map_only(torch.Tensor, lambda tensor: others[id(tensor)], self.values)
        return replace(self, values=values)

    def pass_to(self, module: Any) -> Any:
        positional = [value for name, value in self.values.items() if name not in self.keywords]
        return module(*positional, **{name: self.values[name] for name in self.keywords})


def leaves(name: str, value: Any) -> Iterator[tuple[str, Any]]:
    """Each part of a nested value, with a name such as `state[h][0]`."""
    if isinstance(value, Mapping | list | tuple):
        for key in sorted(value, key=str) if isinstance(value, Mapping) else range(len(value)):
            yield from leaves(f"{name}[{key}]", value[key])
    else:
        yield name, value


def arguments_of(module: Any, examples: Any, shapes: Shapes) -> Arguments:
    declared = _declared(module)
    if examples is None and declared and shapes.keys() <= declared.tensors.keys():
        blanks = [_blank(shapes.get(n) or x.shape, x.dtype) for n, x in declared.tensors.items()]
        arguments = declared.holding(blanks)
    else:
        if examples is None:
            examples = {name: _blank(shape) for name, shape in shapes.items() if shape}
        arguments = _given(module, examples, declared)
    for name, tensor in arguments.tensors.items():
        if (shape := shapes.get(name)) and shape != tensor.shape:
            raise CompileError(
                f"input '{name}' is {list(shape)} in inputs, but its example is "
                f"{list(tensor.shape)}; give one of them"
            )
    return _as_exported(arguments, declared) if declared else arguments


def outputs_of(results: Any) -> dict[str, Any]:
    if isinstance(results, Mapping) and all(map(torch.is_tensor, results.values())):
        return {str(key): tensor for key, tensor in results.items()}
    if not (tensors := list(_results(results))):
        raise CompileError("forward returns no tensor; return one")
    if len(tensors) == 1:
        return {"output": tensors[0]}
    return {f"output{index}": tensor for index, tensor in enumerate(tensors)}


def _results(value: Any) -> Iterator[Any]:
    if is_dataclass(value):
        value = [getattr(value, member.name) for member in fields(value)]
    if isinstance(value, Mapping | list | tuple):
        for part in value.values() if isinstance(value, Mapping) else value:
            yield from _results(part)
    elif isinstance(value, torch.Tensor):
        yield value
    elif isinstance(value, int | float | torch.SymInt | torch.SymFloat | torch.SymBool):
        yield torch.full((), value)
    elif value is not None:
        raise CompileError(f"forward returns a {type(value).__name__}; return tensors")


def _given(module: Any, examples: Any, declared: Arguments | None) -> Arguments:
    if isinstance(examples, Mapping | Sequence) and not examples:
        raise CompileError("a PyTorch module has no shapes of its own; give them with inputs")
    parameters = list(declared.values) if declared else _parameters(module)
    if not isinstance(examples, Mapping):
        listed = examples if isinstance(examples, Sequence) else [examples]
        names = [*parameters, *(f"input{i}" for i in range(len(parameters), len(listed)))]
        examples = dict(zip(names, listed, strict=False))
    keywords: list[str] = []
    if examples.keys() <= set(parameters):
        examples = {name: examples[name] for name in parameters if name in examples}
        keywords = [name for index, name in enumerate(examples) if name != parameters[index]]
    values = {name: _example(name, value) for name, value in examples.items()}
    numbers = {name: value for name, value in examples.items() if type(value) in (bool, int, float)}
    return Arguments(values, frozenset(keywords), numbers)


def _parameters(module: Any) -> list[str]:
    forward = getattr(getattr(module, "_orig_mod", module), "forward", module)
    if hasattr(forward, "schema"):
        return [parameter.name for parameter in parameters_of(forward)]
    listed = inspect.signature(forward).parameters.values()
    return [p.name for p in listed if p.kind <= p.POSITIONAL_OR_KEYWORD]


def _example(name: str, value: Any) -> Any:
    if isinstance(value, Mapping):
        return {key: _example(f"{name}[{key}]", part) for key, part in value.items()}
    if isinstance(value, list | tuple) and any(map(torch.is_tensor, tree_leaves(value))):
        parts = [_example(f"{name}[{index}]", part) for index, part in enumerate(value)]
        return getattr(value, "_make", type(value))(parts)
    if value is None:
        return None
    try:
        tensor = value.detach() if torch.is_tensor(value) else torch.tensor(np.array(value))
    except (TypeError, ValueError):
        raise CompileError(
            f"example input {name} is a {type(value).__name__}; give a tensor or an array"
        ) from None
    tensor = tensor.cpu().clone(memory_format=torch.contiguous_format)
    return tensor.float() if tensor.is_floating_point() else tensor


def _blank(shape: Sequence[Any], dtype: Any = torch.float32) -> Any:
    """A dynamic length is the one that the program was exported with."""
    lengths = [n.node.hint if isinstance(n, torch.SymInt) else n for n in shape]
    check_shape(lengths)
    return torch.zeros(lengths, dtype=torch.float32 if dtype.is_floating_point else dtype)


def _declared(module: Any) -> Arguments | None:
    """The arguments that an exported program was captured with, as tensors without data."""
    if not isinstance(module, torch.fx.GraphModule):
        declared = getattr(module, "declared", None)
        return declared if isinstance(declared, Arguments) else None
    if (structure := getattr(module, "_in_spec", None)) is None:
        return None
    placeholders = module.graph.find_nodes(op="placeholder")
    positional, named = tree_unflatten([n.meta.get("val") for n in placeholders], structure)
    return Arguments(dict(zip(_parameters(module), positional, strict=False)) | named)


def _as_exported(given: Arguments, declared: Arguments) -> Arguments:
    """A program holds only for the constant arguments and the static lengths that it saw."""
    fixed = {name: value for name, value in declared.values.items() if not _has_tensor(value)}
    for name in fixed.keys() & given.tensors.keys():
        if given.tensors[name].tolist() != _example(name, fixed[name]).tolist():
            raise CompileError(f"the program was exported for {name}={fixed[name]}; export again")
    given = Arguments({name: value for name, value in given.values.items() if name not in fixed})
    if len(given.tensors) != len(declared.tensors):
        raise CompileError(f"the program takes {', '.join(declared.tensors)}; give each, or none")
    for (name, tensor), seen in zip(given.tensors.items(), declared.tensors.values(), strict=True):
        free = getattr(seen, "dynamic_axes", ())
        static = [
            n if isinstance(n, int) and i not in free else "?" for i, n in enumerate(seen.shape)
        ]
        pairs = zip(static, tensor.shape, strict=False)
        if len(static) != tensor.ndim or any(n not in ("?", length) for n, length in pairs):
            raise CompileError(
                f"input '{name}' is {list(tensor.shape)}, but the program was exported for "
                f"{static}; export it again for that shape, or with dynamic_shapes"
            )
    rest = iter(given.values.items())
    return Arguments(dict((n, fixed[n]) if n in fixed else next(rest) for n in declared.values))


def _has_tensor(value: Any) -> bool:
    return any(map(torch.is_tensor, tree_leaves(value)))
