"""From a module and the passes to run on it, to a model."""

from collections.abc import Iterable

from xdsl.dialects.builtin import ModuleOp

from npu_mlir.api.model import Model
from npu_mlir.emitters.npum import StoredModel, serialize
from npu_mlir.ir.function import Function
from npu_mlir.ir.passes import Pass
from npu_mlir.ir.verifier import verify


def build(module: ModuleOp, stages: Iterable[Pass]) -> Model:
    """Run the stages on the module itself, and open the result."""
    unlowered = None
    for stage in stages:
        if stage.name == "lower-to-npu":
            unlowered = module.clone()
        stage.run(Function.main(module))
    verify(module)
    return Model(StoredModel.read(serialize(module), "the model"), module, unlowered)
