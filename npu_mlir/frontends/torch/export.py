"""The steps from a module to a source graph, and what is said when one fails."""

import io
import logging
import traceback
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch
from torch.fx.experimental.symbolic_shapes import GuardOnDataDependentSymNode
from torch.fx.traceback import preserve_node_meta
from torch.onnx._internal.exporter import _flags
from torch.random import fork_rng

from npu_mlir.diagnostics import CompileError, note
from npu_mlir.frontends.importer import SourceGraph
from npu_mlir.frontends.torch import CaptureError, Shapes
from npu_mlir.frontends.torch.ends import Arguments, arguments_of
from npu_mlir.frontends.torch.graph import TorchGraph
from npu_mlir.frontends.torch.modes import Capture
from npu_mlir.frontends.torch.modules import private_copy
from npu_mlir.frontends.torch.states import Step, rehearse
from npu_mlir.frontends.torch.translation import translate

_LIBRARIES = (Path(torch.__file__).parent, Path(__file__).parents[2])
_DATA_DEPENDENT = (
    "Python needs a number that depends on data, which a graph would freeze; "
    "keep it a tensor, and choose with torch.where"
)


def export(source: Any, examples: Any, shapes: Shapes) -> SourceGraph:
    with _quietly(), torch.inference_mode(False), torch.no_grad(), fork_rng(devices=[]):
        module = source.module() if isinstance(source, torch.export.ExportedProgram) else source
        if not isinstance(module, torch.nn.Module | torch.jit.ScriptFunction):
            raise CompileError(f"cannot compile a {type(source).__name__}; give a torch.nn.Module")
        arguments = arguments_of(module, examples, shapes)
        try:
            return _graph(source, module, arguments)
        except CaptureError:
            if not arguments.numbers:
                raise
        graph = _graph(
            source, module, replace(arguments, values=arguments.values | arguments.numbers)
        )
    fixed = ", ".join(f"{name}={value}" for name, value in arguments.numbers.items())
    note(f"forward needs Python's own numbers, so the model is compiled for {fixed}")
    return graph


def _graph(source: Any, module: Any, arguments: Arguments) -> SourceGraph:
    with _explained(source, arguments, "check the example inputs, or replace that layer"):
        program, outputs, states = _capture(module, arguments)
    following = [f"{name}/next" for name in states]
    with _explained(source, arguments, "replace that operator"):
        model = translate(program, [*arguments.tensors, *states], [*outputs, *following])
    return TorchGraph(model, dict(zip(states, following, strict=True)))


@_flags.set_onnx_exporting_flag  # type: ignore[untyped-decorator]  # models choose simpler paths
def _capture(module: Any, arguments: Arguments) -> tuple[Any, list[str], list[str]]:
    """The program, and the names of its outputs and of its states."""
    with torch.compiler.set_stance("force_eager"):
        plan = rehearse(module, arguments)
        step = Step(private_copy(module), arguments, plan.states, plan.rewritten)

        # Export does not see the user's module, whose weights therefore stay real tensors.
        class Function(torch.nn.Module):  # type: ignore[misc]
            def forward(self, inputs: list[Any], states: dict[str, Any]) -> list[Any]:
                with preserve_node_meta():
                    outputs, following = step(inputs, states, Capture(plan.reads))
                return [*outputs.values(), *following.values()]

        examples = list(arguments.tensors.values()), step.zero_states()
        program = torch.export.export(Function(), examples, strict=False)
    return program, plan.outputs, list(examples[1])


@contextmanager
def _quietly() -> Iterator[None]:
    """The exporter warns of its own insides, and prints the graph when it fails."""
    level = logging.root.manager.disable
    logging.disable()
    try:
        with warnings.catch_warnings(action="ignore"), redirect_stderr(io.StringIO()):
            yield
    finally:
        logging.disable(level)


@contextmanager
def _explained(source: Any, arguments: Arguments, way_out: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # the module is the user's code, and may raise anything
        cause: BaseException = error
        while cause.__cause__:
            cause = cause.__cause__
        frames = traceback.extract_tb(error.__traceback__)
        own = [f for f in frames[1:] if not any(map(Path(f.filename).is_relative_to, _LIBRARIES))]
        files = [f"{f.filename}:{f.lineno}: " for f in own if not f.filename.startswith("<eval")]
        reason = str(cause).strip().partition("\n")[0].rstrip(".") or type(cause).__name__
        if isinstance(cause, GuardOnDataDependentSymNode):
            reason = _DATA_DEPENDENT
        elif not isinstance(cause, CompileError):
            reason = f"{reason}; {way_out}"
        shapes = ", ".join(f"{name}={list(x.shape)}" for name, x in arguments.tensors.items())
        raise CaptureError(
            f"cannot export {type(source).__name__} for {shapes}: {''.join(files[-1:])}{reason}"
        ) from error
