"""Finds every reason why a model cannot be compiled, where `compile` stops at the first."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation

from npu_mlir.api.building import build, run_stage
from npu_mlir.api.compiler import finish, prepare
from npu_mlir.api.levels import is_placed
from npu_mlir.api.stopping import stop
from npu_mlir.data import Replay
from npu_mlir.diagnostics import CompileError, silenced
from npu_mlir.dialects import npu
from npu_mlir.dialects.npu import schedule
from npu_mlir.files import dry_run
from npu_mlir.frontends.importer import Problems
from npu_mlir.ir.fields import ResultElement
from npu_mlir.ir.function import Function
from npu_mlir.ir.locations import error_at
from npu_mlir.ir.op import Op, TensorOp
from npu_mlir.ir.passes import Pass
from npu_mlir.ir.rewrite import erase_dead
from npu_mlir.ir.types import Shape, Type, Value
from npu_mlir.passes.pipeline.edits import StandIn
from npu_mlir.passes.pipeline.pipelines import Compile, Lower
from npu_mlir.passes.schedule.assign_engines import casts_an_end
from npu_mlir.targets import TargetLike

# These look at one op at a time, so they can work around a hole in the graph.
_LOCAL = {
    *(stage.name for stage in Lower().expand()),
    *("check-precision", "to-fp16", "use-float-type", "assign-engines"),
}


class _Hole(Op):
    """Holds the place of a refused op. It is no `TensorOp`, so passes leave it be."""

    name = "check.hole"
    inputs: tuple[Value, ...]
    shape: Shape
    element: ResultElement

    def infer_results(self) -> Sequence[Type]:
        return [Type(self.shape, self.element)]


@dry_run()
def check(source: Any, target: TargetLike | None = None, **options: Any) -> None:
    """Raise one CompileError with all the problems, unless `compile` would succeed."""
    module, pipeline, goal = prepare(source, target, **options)
    if pipeline.stop_after:
        stop(module, pipeline, goal)
        return
    if goal or is_placed(Function.main(module)):
        finish(module, pipeline, goal)
        return
    if pipeline.checks_itself:
        pipeline = replace(pipeline, calibration=Replay(pipeline.calibration))
        try:
            finish(module.clone(), pipeline, goal)
            return
        except CompileError:  # it may be one of several
            with silenced():
                _check_stages(module, pipeline)
            raise
    _check_stages(module, pipeline)


def _check_stages(module: ModuleOp, pipeline: Compile) -> None:
    is_lowering = False
    problems: list[CompileError] = []
    for stage in pipeline.steps():
        is_lowering |= stage.name in _LOCAL
        if not is_lowering:
            run_stage(stage, module)
        elif isinstance(stage, StandIn) and stage.passes:  # the user's passes know of no holes
            if problems:
                break
            run_stage(stage, module)
        elif stage.name in _LOCAL or not problems:
            problems += _refusals(stage, Function.main(module))
    if problems:
        raise Problems(_without_echoes(problems))
    build(module, ())


def _refusals(stage: Pass, function: Function) -> Iterator[CompileError]:
    """Run a pass again and again, each time without the op that it has just refused."""
    while True:
        try:
            run_stage(stage, function.module)
            return
        except CompileError as error:
            if stage.name == "assign-engines" and (beyond := list(_beyond_the_npu(function))):
                yield from beyond
                return
            yield error
            culprit = _culprit(error, function) if stage.name in _LOCAL else None
            if culprit is None:
                return
            _cut_out(culprit)
            erase_dead(function.walk())


def _beyond_the_npu(function: Function) -> Iterator[CompileError]:
    for op in (op for op in function.walk() if isinstance(op, TensorOp)):
        if (reason := schedule.text(op, schedule.FALLBACK)) and not casts_an_end(op, function):
            yield error_at(op, f"the NPU cannot run it: {reason}; allow cpu_fallback, or change it")


def _culprit(error: CompileError, function: Function) -> TensorOp | None:
    ops = (op for op in function.walk() if isinstance(op, TensorOp) and op.operands)
    suspects = (op for op in ops if error.message.startswith(f"{op.name}:"))
    return next((op for op in suspects if op.location == error.location), None)


def _cut_out(op: TensorOp) -> None:
    assert op.parent is not None
    hole: Operation = _Hole(tuple(op.operands), op.type.shape, op.type.element)
    op.parent.insert_op_before(hole, op)
    op.result.replace_all_uses_with(hole.results[0])
    op.parent.erase_op(op)


def _without_echoes(problems: Sequence[CompileError]) -> list[CompileError]:
    """Casts are refused only because the op between them was, and go away with it."""
    distinct = list({str(problem): problem for problem in problems}.values())
    return [p for p in distinct if not p.message.startswith(f"{npu.Convert.name}:")] or distinct
