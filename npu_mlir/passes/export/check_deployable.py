"""The `check-deployable` pass."""

from dataclasses import dataclass

from npu_mlir.diagnostics import CompileError
from npu_mlir.dialects import quant, tf
from npu_mlir.ir.function import Function
from npu_mlir.ir.locations import error_at
from npu_mlir.ir.passes import Pass
from npu_mlir.ir.types import type_of


@dataclass(frozen=True)
class CheckDeployable(Pass):
    """Refuses what an Ascend deploy graph cannot hold: npu ops, loops and quantized ends."""

    name = "check-deployable"

    def run(self, function: Function) -> None:
        for op in function.walk():
            if op.name.startswith("npu."):
                raise error_at(
                    op, "a deploy graph holds no npu ops; stop before lower, without aipp"
                )
            if isinstance(op, tf.For):
                raise error_at(op, "a deploy graph holds no loops; export one step, with states")
            if isinstance(op, quant.QCast | quant.StorageCast) and op.type.is_narrow:
                raise error_at(
                    op, f"a deploy graph rounds to all of int8, and cannot hold {op.type}"
                )
        ends = zip(
            (*function.argument_names, *function.result_names),
            (*function.arguments, *function.returned),
            strict=True,
        )
        for name, value in ends:
            if type_of(value).quant and name in (*function.inputs, *function.outputs):
                raise CompileError(
                    f"a deploy graph takes and gives floats, but '{name}' is quantized"
                )
            if type_of(value).quant:
                raise CompileError(f"state '{name}' is quantized; compile without states")
