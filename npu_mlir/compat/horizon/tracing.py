"""A PyTorch module as IR, with its inputs named as the vendor names them."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from xdsl.dialects.builtin import ModuleOp

from npu_mlir import api
from npu_mlir.diagnostics import CompileError
from npu_mlir.dialects import quant
from npu_mlir.numerics.quantization import Array


class TraceError(CompileError, RuntimeError):
    """The vendor's calls raise RuntimeError for a module that cannot be traced."""


@dataclass(frozen=True)
class Traced:
    module: ModuleOp
    examples: dict[str, Array]

    @property
    def is_quantized(self) -> bool:
        return any(isinstance(op, quant.QCast) for op in self.module.walk())


def trace(module: Any, example_inputs: Any) -> Traced:
    arguments = example_inputs if isinstance(example_inputs, tuple) else (example_inputs,)
    tensors = dict(
        leaf for i, argument in enumerate(arguments) for leaf in _leaves(f"arg{i}", argument)
    )
    if list(tensors) != [f"arg{index}" for index in range(len(arguments))]:
        module = _flattened(module, arguments)
    try:
        imported = api.import_model(module, example_inputs=tensors)
    except CompileError as error:
        if error.__cause__ is None:  # it was traced, but has layers that we cannot take
            raise
        raise TraceError(str(error)) from error
    return Traced(
        imported, {name: tensor.detach().cpu().numpy() for name, tensor in tensors.items()}
    )


def _leaves(name: str, value: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(value, Mapping | list | tuple):
        for key in sorted(value) if isinstance(value, Mapping) else range(len(value)):
            yield from _leaves(f"{name}[{key}]", value[key])
    elif hasattr(value, "detach"):
        yield name, value
    else:
        raise TraceError(f"example input {name} is a {type(value).__name__}; give a torch.Tensor")


def _flattened(module: Any, arguments: tuple[Any, ...]) -> Any:
    """A module that takes the tensors one by one, and nests them as the examples are."""
    import torch

    def nested(like: Any, tensors: Iterator[Any]) -> Any:
        if isinstance(like, Mapping):
            return {key: nested(like[key], tensors) for key in sorted(like)}
        if isinstance(like, list | tuple):
            return (list if isinstance(like, list) else tuple)(nested(x, tensors) for x in like)
        return next(tensors)

    def forward(self: Any, *tensors: Any) -> Any:
        return self.module(*nested(arguments, iter(tensors)))

    wrapper = type(type(module).__name__, (torch.nn.Module,), {"forward": forward})()
    wrapper.module = module
    return wrapper
