"""The one-step compile: import, then the `compile` pipeline."""

import dataclasses
import os
from collections.abc import Mapping, Sequence
from numbers import Integral
from pathlib import Path
from typing import Any

import numpy as np
from xdsl.dialects.builtin import ModuleOp

from npu_mlir.api.building import build
from npu_mlir.api.goal import Goal
from npu_mlir.api.model import Model
from npu_mlir.diagnostics import CompileError, silenced, suggest
from npu_mlir.dialects.registry import IR_SUFFIXES, read_module
from npu_mlir.frontends import load_graph
from npu_mlir.frontends.importer import Signature, import_graph
from npu_mlir.ir.function import Function
from npu_mlir.ir.types import Shape
from npu_mlir.passes.pipeline.options import Options
from npu_mlir.passes.pipeline.pipelines import Compile
from npu_mlir.targets import load_target

Inputs = Mapping[str, Sequence[int] | None] | Sequence[str]


def compile(
    source: Any,
    target: str | os.PathLike[str] = "host",
    *,
    inputs: Inputs | None = None,
    outputs: Sequence[str] | None = None,
    states: Mapping[str, str] | None = None,
    example_inputs: Any = None,
    **options: Any,
) -> Model:
    """Compile a model file, IR, a `Graph` or a torch module. `Options` lists further options.

    `inputs` pins shapes, and naming an inner tensor there cuts the graph. `outputs` chooses and
    orders the results. `states` maps an input to the output that feeds it on the next run. A torch
    module is traced on `example_inputs`, or else on the shapes in `inputs`.

    With `target_sqnr`, in dB, or `metric`, a function of the model, and `target_metric`, as few
    layers as reach that goal are raised in precision. `Model.raised` names them.
    """
    module, pipeline, goal = prepare(
        source, target, inputs, outputs, states, example_inputs, **options
    )
    if not goal:
        return build(module, pipeline.expand())
    from npu_mlir.api.mixed_precision import compile_to_goal

    return compile_to_goal(module, pipeline, goal)


def prepare(
    source: Any,
    target: str | os.PathLike[str] = "host",
    inputs: Inputs | None = None,
    outputs: Sequence[str] | None = None,
    states: Mapping[str, str] | None = None,
    example_inputs: Any = None,
    **options: Any,
) -> tuple[ModuleOp, Compile, Goal]:
    """The arguments of `compile`, checked: the imported source and what to do with it."""
    aims = [field.name for field in dataclasses.fields(Goal)]
    goal = Goal(**{name: options.pop(name) for name in aims if name in options})
    known = [field.name for field in dataclasses.fields(Options)]
    for name in options.keys() - known:
        raise CompileError(f"there is no option '{name}'; {suggest(name, known + aims)}")
    load_target(target)  # a wrong name should not wait for the calibration
    pipeline = Compile(target=os.fspath(target), **options)
    with silenced():
        pipeline.expand()  # nor options that conflict for the import
    module = import_model(source, inputs, outputs, states, example_inputs)
    return module, pipeline.for_model(Function.main(module)), goal


def import_model(
    source: Any,
    inputs: Inputs | None = None,
    outputs: Sequence[str] | None = None,
    states: Mapping[str, str] | None = None,
    example_inputs: Any = None,
) -> ModuleOp:
    """The source as tf and quant IR, before any pass."""
    names = [outputs] if isinstance(outputs, str) else list(outputs or ())
    signature = Signature(_shapes(inputs), names, dict(states or {}))
    if type(source).__module__.startswith("torch") or hasattr(source, "state_dict"):
        from npu_mlir.frontends.torch import load_module

        shapes = signature.inputs.items()
        blanks = {name: np.zeros(shape, np.float32) for name, shape in shapes if shape}
        examples = blanks if example_inputs is None else example_inputs
        return import_graph(load_module(source, examples), signature)
    if example_inputs is not None:
        raise CompileError("example_inputs is for torch modules; pin shapes with inputs")
    if not isinstance(source, str | os.PathLike | ModuleOp):
        from npu_mlir.frontends.graph import Graph

        if isinstance(source, Graph):
            return import_graph(source.to_source(), signature)
        raise CompileError(
            f"cannot compile a {type(source).__name__}; give a path, a Graph or a torch module"
        )
    if not isinstance(source, ModuleOp) and Path(source).suffix.lower() not in IR_SUFFIXES:
        return import_graph(load_graph(Path(source)), signature)
    if signature.inputs or signature.outputs or signature.states:
        raise CompileError("IR has its ends already; drop inputs, outputs and states")
    return source.clone() if isinstance(source, ModuleOp) else read_module(source)


def _shapes(inputs: Inputs | None) -> dict[str, Shape | None]:
    if not isinstance(inputs, Mapping):
        return dict.fromkeys([inputs] if isinstance(inputs, str) else inputs or ())
    for name, shape in inputs.items():
        is_shape = isinstance(shape, Sequence) and all(
            isinstance(n, Integral) and int(n) > 0 for n in shape
        )
        if shape is not None and not is_shape:
            raise CompileError(
                f"input '{name}': {shape!r} is no shape; list positive whole numbers"
            )
    return {
        name: None if shape is None else tuple(map(int, shape)) for name, shape in inputs.items()
    }
