"""A PyTorch module as IR, with its inputs named as the vendor names them."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from xdsl.dialects.builtin import ModuleOp

from npu_mlir import api
from npu_mlir.diagnostics import CompileError
from npu_mlir.dialects import quant
from npu_mlir.frontends.torch import CaptureError
from npu_mlir.ir.function import Function
from npu_mlir.numerics.quantization import Array


class TraceError(CompileError, RuntimeError):
    """What those of the vendor's calls that have no status raise for a failed trace."""


@dataclass(frozen=True)
class Traced:
    module: ModuleOp
    examples: dict[str, Array]

    @property
    def is_quantized(self) -> bool:
        return any(isinstance(op, quant.QCast) for op in self.module.walk())


def trace(module: Any, example_inputs: Any) -> Traced:
    arguments = example_inputs if isinstance(example_inputs, tuple) else (example_inputs,)
    named = {f"arg{index}": argument for index, argument in enumerate(arguments)}
    tensors = dict(leaf for name, argument in named.items() for leaf in _leaves(name, argument))
    try:
        imported = api.import_model(module, example_inputs=named)
    except CaptureError as error:
        raise TraceError(str(error)) from error
    function = Function.main(imported)
    return Traced(imported, {name: tensors[name].numpy(force=True) for name in function.inputs})


def _leaves(name: str, value: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(value, Mapping | list | tuple):
        for key in sorted(value) if isinstance(value, Mapping) else range(len(value)):
            yield from _leaves(f"{name}[{key}]", value[key])
    elif hasattr(value, "detach"):
        yield name, value
    else:
        raise TraceError(f"example input {name} is a {type(value).__name__}; give a torch.Tensor")
