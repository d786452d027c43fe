"""From a module and the passes to run on it, to a model."""

from collections.abc import Iterable

from xdsl.dialects.builtin import ModuleOp

from npu_mlir.api.model import Model
from npu_mlir.diagnostics import CompileError
from npu_mlir.dialects import cmd
from npu_mlir.emitters.npum import StoredModel, serialize_programs
from npu_mlir.ir.function import Function
from npu_mlir.ir.passes import Pass
from npu_mlir.ir.sharing import borrow, large_arrays
from npu_mlir.ir.verifier import verify
from npu_mlir.passes.commands.lowering import program_of
from npu_mlir.passes.pipeline.edits import StandIn
from npu_mlir.program.operands import check_operands


def build(module: ModuleOp, stages: Iterable[Pass]) -> Model:
    """Run the stages on the module itself, and open the result."""
    unlowered, placed = None, module
    were_given = cmd.is_lowered(Function.main(module))
    for stage in stages:
        if stage.name == "lower-to-npu":
            unlowered = module.clone()
        if stage.name == "bufferize" and placed is module:
            verify(placed := module.clone())
        run_stage(stage, module)
        if stage.name == "lower-to-npu" and unlowered:
            borrow([unlowered, module], large_arrays(module))  # tied weights become one too
    verify(module)
    program = program_of(Function.main(module))
    if were_given:
        check_operands(program)
    stored = StoredModel.read(serialize_programs((placed, program)), "the model")
    kept = dict.fromkeys(filter(None, (placed, unlowered, program.function.module)))
    borrow(kept, stored.arrays().values())  # so that the model holds its weights once
    return Model(stored, placed, unlowered, program)


def run_stage(stage: Pass, module: ModuleOp) -> None:
    stage.run(function := Function.main(module))
    if isinstance(stage, StandIn) and stage.name == "bufferize" and not cmd.is_lowered(function):
        way_out = "replace it by a pass that does, or give stop_after"
        raise CompileError(f"without bufferize nothing makes commands; {way_out}")
