"""The `cvi-place` pass."""

from dataclasses import dataclass

from xdsl.dialects.builtin import DenseArrayBase, i64

from npu_mlir.cvi.emitter import ALIGNMENT, ends_of
from npu_mlir.cvi.isa.views import aligned
from npu_mlir.diagnostics import CompileError
from npu_mlir.dialects import cmd
from npu_mlir.ir.function import Function
from npu_mlir.ir.passes import Pass
from npu_mlir.memory.allocator import QUICK, allocate, peak, side_by_side
from npu_mlir.memory.problem import Buffer, lower_bound


@dataclass(frozen=True)
class Place(Pass):
    """Gives an offset to each buffer that is left in main memory, if any has none.

    With `reuse`, dead buffers give up their bytes. The model's ends lie above the others, and
    `ram_limit` bounds all of them together.
    """

    name = "cvi-place"
    reuse: bool = True
    ram_limit: int | None = None

    def run(self, function: Function) -> None:
        allocs = [
            op
            for op in function.body.ops
            if isinstance(op, cmd.Alloc) and cmd.memory_of(op.result) == "main"
        ]
        if all(op.offset is not None for op in allocs):
            return
        times = {op: time for time, op in enumerate(function.walk())}
        ends = {buffer for side in ends_of(function) for buffer in side.values()}
        inner, outer = (
            [op for op in allocs if (op.result in ends) == wanted] for wanted in (False, True)
        )

        def need(op: cmd.Alloc) -> Buffer:
            uses = [times[use.operation] for use in op.result.uses] or [0]
            return Buffer(
                min(uses), max(uses) + 1, aligned(cmd.buffer_of(op.result).size, ALIGNMENT)
            )

        buffers, apart = list(map(need, inner)), list(map(need, outer))
        offsets = allocate(buffers, placements=QUICK) if self.reuse else side_by_side(buffers)
        shared, above = peak(buffers, offsets), sum(buffer.size for buffer in apart)
        if self.ram_limit is not None and shared + above > self.ram_limit:
            raise CompileError(
                f"the model needs {shared + above} bytes of RAM, over the limit of "
                f"{self.ram_limit}; its inputs and outputs take {above}; raise the limit, or try "
                "opt size"
            )
        for op, offset in zip(
            inner + outer, offsets + [shared + n for n in side_by_side(apart)], strict=True
        ):
            op.set("offset", offset)
        sizes = [shared + above, lower_bound(buffers) + above]
        function.op.attributes["npu.arena"] = DenseArrayBase.from_list(i64, sizes)
