"""The `check-schedule` pass."""

from dataclasses import dataclass

from npu_mlir.codegen.program import generate
from npu_mlir.diagnostics import CompileError
from npu_mlir.ir.function import Function
from npu_mlir.ir.passes import Pass
from npu_mlir.targets import target_of


@dataclass(frozen=True)
class CheckSchedule(Pass):
    """Refuses a scheduled function whose commands could race, deadlock or leave their buffers."""

    name = "check-schedule"

    def run(self, function: Function) -> None:
        from npu_mlir.codegen.checker import check_program

        if (target := target_of(function)).npu is None:
            raise CompileError(f"{self.name}: target '{target.name}' has no NPU; name one that has")
        check_program(generate(function), target.npu)
