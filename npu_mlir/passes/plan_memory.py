"""The `plan-memory` pass."""

from dataclasses import dataclass

from xdsl.ir import Operation

from npu_mlir.diagnostics import CompileError
from npu_mlir.dialects.npu import placement
from npu_mlir.ir.function import Function
from npu_mlir.ir.locations import error_at
from npu_mlir.ir.passes import Pass
from npu_mlir.ir.types import Value
from npu_mlir.memory.allocator import allocate, peak, side_by_side
from npu_mlir.memory.problem import Buffer, find_overlap, lower_bound
from npu_mlir.passes.lifetimes import Lifetimes
from npu_mlir.targets import load_target
from npu_mlir.targets.scratch import scratch_bytes

LARGEST_ARENA = (1 << 31) - 1


@dataclass(frozen=True)
class PlanMemory(Pass):
    """Gives every tensor an offset in one arena. With `reuse`, dead tensors give up their bytes.

    A state or a loop's carried value is updated where it lies, or else by a copy that is inserted.
    """

    name = "plan-memory"
    target: str = "host"
    reuse: bool = True
    ram_limit: int | None = None

    def run(self, function: Function) -> None:
        for op in function.walk():
            if op.dialect_name() != "npu" and op is not function.terminator:
                raise error_at(op, "is not an npu op; run lower-to-npu first")
        target, lifetimes = load_target(self.target), Lifetimes(function)
        wanted: dict[Value | Operation, Buffer] = dict(lifetimes.buffers.items())
        for op, step in lifetimes.steps.items():
            if size := scratch_bytes(op, target):
                wanted[op] = Buffer(step, step + 1, size)
        buffers = [b._replace(size=b.size + -b.size % target.alignment) for b in wanted.values()]
        offsets = allocate(buffers) if self.reuse else side_by_side(buffers)
        assert find_overlap(buffers, offsets) is None, "the allocator overlapped two live buffers"
        limit = min(self.ram_limit or LARGEST_ARENA, LARGEST_ARENA)
        if (size := peak(buffers, offsets)) > limit:
            raise CompileError(
                f"the model needs {size} bytes of RAM, over the limit of {limit}; quantize it, "
                "or use smaller inputs"
            )

        found = dict(zip(wanted, offsets, strict=True))
        for op in function.walk():
            op.attributes.pop(placement.SCRATCH, None)
            if op in found:
                placement.write(op, placement.SCRATCH, (found[op], wanted[op].size))
            if op.results and all(map(lifetimes.has_memory, op.results)):
                placement.write(
                    op, placement.OFFSETS, [found[lifetimes.home(r)] for r in op.results]
                )
        placement.write(function.op, placement.ARENA, (size, lower_bound(buffers)))
        placement.write(function.op, placement.OFFSETS, [found[a] for a in function.arguments])
        target.record(function)
