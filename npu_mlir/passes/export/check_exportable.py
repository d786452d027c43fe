"""The `check-exportable` pass."""

from dataclasses import dataclass

from npu_mlir.dialects import npu
from npu_mlir.dialects.custom import CustomOp
from npu_mlir.ir.function import Function
from npu_mlir.ir.locations import error_at
from npu_mlir.ir.passes import Pass


@dataclass(frozen=True)
class CheckExportable(Pass):
    """Refuses what no exported file can hold: custom ops, camera input, and ops not yet lowered."""

    name = "check-exportable"

    def run(self, function: Function) -> None:
        for op in function.walk():
            if isinstance(op, CustomOp):
                raise error_at(op, "a custom operator cannot be exported; emit c, or cut it off")
            if isinstance(op, npu.ReadsCamera):
                raise error_at(op, "camera input cannot be exported; compile without aipp")
            if op.dialect_name() != "npu" and op is not function.terminator:
                raise error_at(op, "is no npu op; run npu-opt --compile first")
