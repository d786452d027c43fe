"""From a module and the passes to run on it, to a model."""

from collections.abc import Iterable

from xdsl.dialects.builtin import ModuleOp

from npu_mlir.api.model import Model
from npu_mlir.emitters.npum import StoredModel, serialize_programs
from npu_mlir.ir.function import Function
from npu_mlir.ir.passes import Pass
from npu_mlir.ir.verifier import verify
from npu_mlir.passes.commands.lowering import program_of


def build(module: ModuleOp, stages: Iterable[Pass]) -> Model:
    """Run the stages on the module itself, and open the result."""
    unlowered, placed = None, module
    for stage in stages:
        if stage.name == "lower-to-npu":
            unlowered = module.clone()
        if stage.name == "bufferize" and placed is module:
            verify(placed := module.clone())
        stage.run(Function.main(module))
    verify(module)
    program = program_of(Function.main(module))
    stored = StoredModel.read(serialize_programs((placed, program)), "the model")
    return Model(stored, placed, unlowered, program)
