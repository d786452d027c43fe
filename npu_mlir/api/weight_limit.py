"""Holds a compile to its `weight_limit`, of which `choose-weights` has only an estimate."""

from collections.abc import Callable
from dataclasses import replace

from xdsl.dialects.builtin import ModuleOp

from npu_mlir.api.model import Model
from npu_mlir.data import Replay
from npu_mlir.diagnostics import CompileError, note
from npu_mlir.passes.pipeline.pipelines import Compile

MOST_ROUNDS = 4


def compile_within(
    module: ModuleOp, options: Compile, compile: Callable[[ModuleOp, Compile], Model]
) -> Model:
    """Tables and layers that stay wide may add bytes, so a model that is over is made again."""
    limit = aim = options.weight_limit or 0
    if options.calibration is not None:  # or else the pipeline says that it needs some
        options = replace(options, calibration=Replay(options.calibration))
    for round in range(1, MOST_ROUNDS + 1):
        model = compile(module.clone(), replace(options, weight_limit=aim))
        if (size := model.memory.weights) <= limit:
            return model
        if aim == 1:
            break
        note(f"{size:,} B of weights are over weight_limit, so the layers are chosen again")
        aim = max(aim - (size - limit) * 4**round, 1) if round < MOST_ROUNDS - 1 else 1
    raise CompileError(
        f"weight_limit is {limit:,} B, but with every layer at its smallest the weights take "
        f"{size:,} B; raise it"
    )
