"""A compile that ends at IR, of any level or of the user's own dialect."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from xdsl.dialects.builtin import ModuleOp
from xdsl.utils.exceptions import VerifyException

from npu_mlir import emitters
from npu_mlir.api.compiler import SIGNATURE, prepare
from npu_mlir.api.goal import Goal
from npu_mlir.api.levels import has_foreign_ops, is_placed
from npu_mlir.diagnostics import CompileError, note
from npu_mlir.files import StrPath, job, write_files
from npu_mlir.ir.function import Function
from npu_mlir.ir.passes import Pass
from npu_mlir.ir.verifier import verify
from npu_mlir.passes.pipeline.pipelines import Compile
from npu_mlir.passes.quantize.calibration_table import add_wide_layers
from npu_mlir.targets import TargetLike


@job()
def compile_ir(
    source: Any, target: TargetLike | None = None, *, stop_after: str = "placed", **options: Any
) -> ModuleOp:
    """The IR that `compile` with these options has at a level, or after a pass.

    The levels are imported, simplified, quantized, lowered, placed, cmd and, with a back end,
    instructions. The IR may hold ops of any dialect.
    """
    module, pipeline, goal = prepare(source, target, stop_after=stop_after or "placed", **options)
    if stop_after == "imported":
        if unused := sorted(options.keys() - SIGNATURE) + ["target"] * (target is not None):
            note(f"{', '.join(unused)}: no effect at the level 'imported'")
        return module
    return stop(module, pipeline, goal)


def stop(module: ModuleOp, pipeline: Compile, goal: Goal) -> ModuleOp:
    """The rest of `compile_ir`, after `prepare`."""
    if is_placed(function := Function.main(module)):
        return _run(module, pipeline.steps_from_placed(function))
    if goal:
        from npu_mlir.api.mixed_precision import start_for_goal

        return _run(*start_for_goal(module, pipeline, goal))
    if not (pipeline.checks_itself and pipeline.reaches("layer_precision")):
        return _run(module, pipeline.steps())
    from npu_mlir.api.self_check import wide_layers, with_layers
    from npu_mlir.data import Replay

    pipeline = replace(pipeline, calibration=Replay(pipeline.calibration))
    raised = wide_layers(module, pipeline)
    _run(module, with_layers(pipeline, raised).steps())
    if raised and pipeline.calibration_table:
        add_wide_layers(pipeline.calibration_table, raised)
    return module


@job()
def emit(module: ModuleOp, kind: str, path: StrPath) -> list[Path]:
    """Write IR with one of our emitters, or a plugin's, and list the files."""
    if not isinstance(module, ModuleOp):
        raise CompileError(
            f"cannot emit a {type(module).__name__}; give IR from compile_ir, or use Model.emit"
        )
    write_files(files := emitters.contents(kind, module, Path(path)))
    return list(files)


def _run(module: ModuleOp, steps: Sequence[Pass]) -> ModuleOp:
    for stage in (stage for step in steps for stage in step.expand()):
        stage.run_on_module(module)
    if not has_foreign_ops(module):
        verify(module)
        return module
    try:  # another dialect may have types and a structure that our verifier would refuse
        module.verify()
    except VerifyException as error:
        raise CompileError(f"the passes leave invalid IR: {error}") from None
    return module
