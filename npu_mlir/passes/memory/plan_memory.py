"""The `plan-memory` pass."""

from dataclasses import dataclass

from npu_mlir.diagnostics import CompileError, listing
from npu_mlir.dialects import cmd
from npu_mlir.dialects.custom import CustomOp
from npu_mlir.ir.function import Function
from npu_mlir.ir.locations import error_at
from npu_mlir.ir.passes import Pass
from npu_mlir.memory.allocator import QUICK, THOROUGH
from npu_mlir.passes.memory.arena import Arena
from npu_mlir.passes.pipeline.set_target import use_target
from npu_mlir.targets import TargetLike

LARGEST_ARENA = (1 << 31) - 1


@dataclass(frozen=True)
class PlanMemory(Pass):
    """Gives every tensor an offset in one arena. With `reuse`, dead tensors give up their bytes.

    A state or a loop's carried value is updated where it lies, or else by a copy that is inserted.
    With `overlap`, the result of a chain from `roll-rows` may overwrite the dead rows of its input.
    With `thorough`, the allocator searches for longer.
    """

    name = "plan-memory"
    target: TargetLike | None = None
    reuse: bool = True
    ram_limit: int | None = None
    keep_input: bool = False
    overlap: bool = True
    thorough: bool = False

    def run(self, function: Function) -> None:
        if cmd.is_lowered(function):
            way_out = "plan it before lower-to-cmd, or run assign-addresses"
            raise error_at(function.op, f"is commands already; {way_out}")
        for op in function.walk():
            is_lowered = op.dialect_name() == "npu" or isinstance(op, CustomOp)
            if not is_lowered and op is not function.terminator:
                raise error_at(op, "is not an npu op; run lower-to-npu first")
        target, placements = use_target(function, self.target), THOROUGH if self.thorough else QUICK
        arena = Arena(function, target, self.keep_input, self.overlap, self.reuse, placements)
        if arena.size > (limit := min(self.ram_limit or LARGEST_ARENA, LARGEST_ARENA)):
            listed = listing([f"'{name}'" for name in arena.fullest_layers()])
            way_out = "raise the limit, or shrink them" if limit < LARGEST_ARENA else "shrink them"
            raise CompileError(
                f"the model needs {arena.size} bytes of RAM at the least, over the limit of "
                f"{limit}; the layers that set this are {listed}; {way_out}"
            )
        arena.record()
