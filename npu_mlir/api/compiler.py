"""The one-step compile: import, then the `compile` pipeline."""

import dataclasses
import os
from collections.abc import Mapping, Sequence
from typing import Any

from xdsl.dialects.builtin import ModuleOp

from npu_mlir.api.building import build
from npu_mlir.api.goal import Goal
from npu_mlir.api.importing import Inputs, import_model
from npu_mlir.api.model import Model
from npu_mlir.api.named_inputs import mark_named_inputs
from npu_mlir.diagnostics import CompileError, silenced, suggest
from npu_mlir.files import apart, job
from npu_mlir.ir.function import Function
from npu_mlir.passes.pipeline.options import Options
from npu_mlir.passes.pipeline.pipelines import Compile
from npu_mlir.targets import load_target


@job()
def compile(
    source: Any,
    target: str | os.PathLike[str] = "host",
    *,
    inputs: Inputs | None = None,
    outputs: Sequence[str] | None = None,
    states: Mapping[str, str] | None = None,
    example_inputs: Any = None,
    signature: str | None = None,
    **options: Any,
) -> Model:
    """Compile a model file, IR, a `Graph` or a torch module. `Options` lists further options.

    `inputs` pins shapes, and naming an inner tensor there cuts the graph. `outputs` chooses and
    orders the results. `states` maps an input to the output that feeds it on the next run. A torch
    module is exported on `example_inputs`, or else on the shapes in `inputs`.
    `signature` names one of the signatures of a SavedModel or a TFLite file.

    With `target_sqnr`, in dB, or `metric`, a function of the model, and `target_metric`, as few
    layers as reach that goal are raised in precision. `Model.raised` names them.
    """
    module, pipeline, goal = prepare(
        source, target, inputs, outputs, states, example_inputs, signature, **options
    )
    return finish(module, pipeline, goal)


def finish(module: ModuleOp, pipeline: Compile, goal: Goal) -> Model:
    """The rest of `compile`, after `prepare`."""
    if goal:
        from npu_mlir.api.mixed_precision import compile_to_goal

        return compile_to_goal(module, pipeline, goal)
    if pipeline.checks_itself:
        from npu_mlir.api.self_check import compile_checked

        return compile_checked(module, pipeline)
    return build(module, pipeline.expand())


def prepare(
    source: Any,
    target: str | os.PathLike[str] = "host",
    inputs: Inputs | None = None,
    outputs: Sequence[str] | None = None,
    states: Mapping[str, str] | None = None,
    example_inputs: Any = None,
    signature: str | None = None,
    **options: Any,
) -> tuple[ModuleOp, Compile, Goal]:
    """The arguments of `compile`, checked: the imported source and what to do with it."""
    aims = [field.name for field in dataclasses.fields(Goal)]
    goal = Goal(**{name: options.pop(name) for name in aims if name in options})
    if goal.metric is not None:
        goal = dataclasses.replace(goal, metric=apart()(goal.metric))
    known = [field.name for field in dataclasses.fields(Options)]
    for name in options.keys() - known:
        raise CompileError(f"there is no option '{name}'; {suggest(name, known + aims)}")
    load_target(target)  # a wrong name should not wait for the calibration
    pipeline = Compile(target=os.fspath(target), **options)
    with silenced():
        pipeline.expand()  # nor options that conflict for the import
    mark_named_inputs(source, pipeline)
    module = import_model(source, inputs, outputs, states, example_inputs, signature)
    if pipeline.calibration is None and pipeline.calibration_table and pipeline.check_accuracy:
        from npu_mlir.api.self_check import with_tables_layers

        pipeline = with_tables_layers(pipeline)
    return module, pipeline.for_model(Function.main(module)), goal
