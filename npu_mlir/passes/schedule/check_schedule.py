"""The `check-schedule` pass."""

from dataclasses import dataclass

from npu_mlir.ir.function import Function
from npu_mlir.ir.passes import Pass
from npu_mlir.passes.commands.lowering import program_of


@dataclass(frozen=True)
class CheckSchedule(Pass):
    """Refuses commands that could race, deadlock, leave their buffers or read overwritten bytes.

    Of placed npu ops it checks the commands that they lower to. Every compile and every emit of
    commands makes the same check.
    """

    name = "check-schedule"

    def run(self, function: Function) -> None:
        program_of(function)
