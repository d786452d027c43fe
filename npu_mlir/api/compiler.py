"""The one-step compile: import, then the `compile` pipeline."""

import dataclasses
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

from xdsl.dialects.builtin import ModuleOp

from npu_mlir.api.building import build
from npu_mlir.api.goal import Goal
from npu_mlir.api.importing import Inputs, import_model, is_ir
from npu_mlir.api.levels import is_placed, options_against_plan
from npu_mlir.api.model import Model
from npu_mlir.api.named_inputs import mark_named_inputs
from npu_mlir.diagnostics import CompileError, note, silenced, suggest
from npu_mlir.dialects import cmd
from npu_mlir.files import apart, job
from npu_mlir.ir.function import Function
from npu_mlir.passes.export.strip_placement import StripPlacement
from npu_mlir.passes.pipeline.options import Options
from npu_mlir.passes.pipeline.pipelines import Compile
from npu_mlir.passes.transformer.split_transformers import SplitTransformers
from npu_mlir.targets import Target, TargetLike, load_target

SIGNATURE = {"inputs", "outputs", "states", "example_inputs", "signature"}


@job()
def compile(
    source: Any,
    target: TargetLike | None = None,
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

    IR that has a memory plan, or is commands, is taken as it stands, unless options change it.
    """
    require_whole(options)
    module, pipeline, goal = prepare(
        source, target, inputs, outputs, states, example_inputs, signature, **options
    )
    return finish(module, pipeline, goal)


def finish(module: ModuleOp, pipeline: Compile, goal: Goal) -> Model:
    """The rest of `compile`, after `prepare`."""
    if is_placed(function := Function.main(module)):
        return build(module, pipeline.steps_from_placed(function))
    if pipeline.weight_limit is not None:
        from npu_mlir.api.weight_limit import compile_within

        return compile_within(module, pipeline, partial(_compile, goal=goal))
    return _compile(module, pipeline, goal)


def _compile(module: ModuleOp, pipeline: Compile, goal: Goal) -> Model:
    if goal:
        from npu_mlir.api.mixed_precision import compile_to_goal

        return compile_to_goal(module, pipeline, goal)
    if pipeline.checks_itself:
        from npu_mlir.api.self_check import compile_checked

        return compile_checked(module, pipeline)
    return build(module, pipeline.steps())


def prepare(
    source: Any,
    target: TargetLike | None = None,
    inputs: Inputs | None = None,
    outputs: Sequence[str] | None = None,
    states: Mapping[str, str] | None = None,
    example_inputs: Any = None,
    signature: str | None = None,
    *,
    keeps_plan: bool = False,
    **options: Any,
) -> tuple[ModuleOp, Compile, Goal]:
    """The arguments of `compile`, checked: the imported source and what to do with it.

    With `keeps_plan`, options are refused for which placed IR would be planned anew.
    """
    aims = [field.name for field in dataclasses.fields(Goal)]
    goal = Goal(**{name: options.pop(name) for name in aims if name in options})
    if goal.metric is not None:
        goal = dataclasses.replace(goal, metric=apart()(goal.metric))
    known = [field.name for field in dataclasses.fields(Options)]
    for name in options.keys() - known:
        raise CompileError(f"there is no option '{name}'; {suggest(name, known + aims)}")
    loaded = None if target is None else load_target(target)  # a wrong name should not wait
    pipeline = Compile(target=loaded if isinstance(target, Target) else target, **options)
    if not is_ir(source):  # which may name its target, or have passed most passes
        with silenced():
            pipeline.steps()  # nor should options that conflict wait for the import
    mark_named_inputs(source, pipeline)
    module = import_model(source, inputs, outputs, states, example_inputs, signature)
    function = Function.main(module)
    if is_placed(function) and pipeline.stop_after != "imported":
        _reopen(function, options_against_plan(function, pipeline, goal), keeps_plan)
    pipeline = pipeline.with_target_of(function)
    if pipeline.calibration is None and pipeline.calibration_table and pipeline.check_accuracy:
        from npu_mlir.api.self_check import with_tables_layers

        pipeline = with_tables_layers(pipeline)
    return module, pipeline.for_model(function), goal


def require_whole(options: Mapping[str, Any]) -> None:
    if options.get("stop_after") is not None:
        raise CompileError(
            "stop_after leaves IR, but this needs a whole model; drop it, or use npuc compile "
            "or npu_mlir.compile_ir"
        )


def _reopen(function: Function, options: Sequence[str], keeps_plan: bool) -> None:
    """Drop the plan of placed IR, for the sake of options that it would leave without effect."""
    if options and (keeps_plan or cmd.is_lowered(function)):
        raise CompileError(
            f"the IR is compiled already, so {', '.join(options)} cannot apply; "
            "give the source model instead"
        )
    if options:
        note(f"for {', '.join(options)}, the IR's memory plan and schedule are made anew")
        StripPlacement().run(function)
        SplitTransformers().run(function)
