"""PyTorch modules, by way of PyTorch's own ONNX export."""

import copy
import inspect
import tempfile
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NoReturn

import numpy as np

from npu_mlir.diagnostics import CompileError, warn
from npu_mlir.frontends import load_graph
from npu_mlir.frontends.importer import SourceGraph

_OPSET = 18


def load(path: Path) -> NoReturn:
    """Every PyTorch file is a pickle, and even TorchScript runs the file's code as it loads."""
    raise CompileError(
        f"{path}: loading a PyTorch file runs code from it, so it is not opened; load it yourself "
        "and pass the module to npu_mlir.compile, or export it with torch.onnx.export"
    )


def load_module(module: Any, example_inputs: Any) -> SourceGraph:
    """Trace a copy of an `nn.Module` or a `ScriptModule` in eval mode.

    The examples are an array or a tensor, a sequence of them, or a mapping from names to them.
    Inputs take those names, or else the names of the parameters of `forward`. Outputs are
    `output`, or `output0`, `output1` and so on, or the keys of the dict that `forward` returns.
    """
    import torch

    examples = _examples(module, example_inputs)
    arguments = tuple(map(_tensor, examples.values()))
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        path = Path(folder, "module.onnx")
        try:
            with torch.no_grad(), torch.random.fork_rng(devices=[]):
                results = _private_copy(module)(*(argument.clone() for argument in arguments))
                torch.onnx.export(
                    _private_copy(module),
                    arguments,
                    str(path),
                    input_names=list(examples),
                    output_names=_output_names(results),
                    opset_version=_OPSET,
                    dynamo=False,
                )
        except Exception as error:  # the module is the user's code, and may raise anything
            shapes = ", ".join(
                f"{n}={list(x.shape)}" for n, x in zip(examples, arguments, strict=True)
            )
            reason = str(error).strip().partition("\n")[0]
            raise CompileError(
                f"PyTorch cannot export {type(module).__name__} for {shapes}: {reason}; "
                "check the example inputs, or replace that layer"
            ) from error
        graph = load_graph(path)
    for trace in (w for w in caught if issubclass(w.category, torch.jit.TracerWarning)):
        if "Python boolean" in str(trace.message) and "/torch/" not in trace.filename:
            warn(f"{trace.filename}:{trace.lineno}: only the branch that the example takes is kept")
    return graph


def _examples(module: Any, given: Any) -> dict[str, Any]:
    """The examples by name, in the order in which `forward` takes them."""
    if given is None or (isinstance(given, Mapping | Sequence) and not given):
        raise CompileError("a PyTorch module has no shapes of its own; give them with inputs")
    if schema := getattr(module.forward, "schema", None):
        parameters = [argument.name for argument in schema.arguments[1:]]
    else:
        listed = inspect.signature(module.forward).parameters.values()
        parameters = [p.name for p in listed if p.kind <= p.POSITIONAL_OR_KEYWORD]
    if not isinstance(given, Mapping):
        values = given if isinstance(given, Sequence) else [given]
        names = [*parameters, *(f"input{i}" for i in range(len(parameters), len(values)))]
        return dict(zip(names, values, strict=False))
    if not given.keys() <= set(parameters):
        return dict(given)
    if skipped := [name for name in parameters[: len(given)] if name not in given]:
        raise CompileError(f"forward takes '{skipped[0]}' before the other inputs; give it too")
    return {name: given[name] for name in parameters[: len(given)]}


def _tensor(example: Any) -> Any:
    import torch

    is_tensor = isinstance(example, torch.Tensor)
    tensor = example.detach().cpu().clone() if is_tensor else torch.tensor(np.array(example))
    return tensor.float() if tensor.is_floating_point() else tensor


def _private_copy(module: Any) -> Any:
    """`deepcopy` refuses computed tensors, such as weight norm's, so it is handed their values."""
    import torch

    attributes = (value for part in module.modules() for value in vars(part).values())
    computed = {id(x): x.detach().clone() for x in attributes if isinstance(x, torch.Tensor)}
    return copy.deepcopy(module, computed).cpu().float().eval()


def _output_names(results: Any) -> list[str]:
    if isinstance(results, Mapping) and all(hasattr(x, "shape") for x in results.values()):
        return list(map(str, results))
    total = _count(results)
    return ["output"] if total == 1 else [f"output{index}" for index in range(total)]


def _count(results: Any) -> int:
    if isinstance(results, Mapping):
        return sum(map(_count, results.values()))
    return sum(map(_count, results)) if isinstance(results, Sequence) else int(results is not None)
