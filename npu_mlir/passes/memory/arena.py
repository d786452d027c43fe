"""Lays out the one block of memory that a function runs in."""

from collections import Counter
from collections.abc import Callable, Sequence

from xdsl.ir import Operation

from npu_mlir.diagnostics import CompileError
from npu_mlir.dialects.npu import placement
from npu_mlir.dialects.npu.rolling import Rolling, is_global_pool, reaches, rolling_of
from npu_mlir.ir.function import Function
from npu_mlir.ir.locations import error_at, layer_name
from npu_mlir.ir.op import TensorOp
from npu_mlir.ir.types import Value, shape_of, type_of
from npu_mlir.memory.allocator import QUICK, allocate, peak, side_by_side
from npu_mlir.memory.problem import Buffer, find_overlap, live_bytes, lower_bound
from npu_mlir.passes.memory.chains import TOTAL_BYTES, Chain
from npu_mlir.passes.memory.lifetimes import Lifetimes
from npu_mlir.targets import Target, record_target
from npu_mlir.targets.scratch import scratch_bytes


class Arena:
    """A buffer for each home and for each op's scratch, and their offsets.

    An `allocator` gives an offset for each buffer, in place of `allocate`. Their sizes are aligned.
    """

    def __init__(
        self,
        function: Function,
        target: Target,
        keep_input: bool = False,
        overlap: bool = True,
        reuse: bool = True,
        placements: int = QUICK,
        allocator: Callable[[list[Buffer]], Sequence[int]] | None = None,
    ) -> None:
        self._function, self._target = function, target
        self._lifetimes = lifetimes = Lifetimes(function, keep_input)
        self._wanted: dict[Value | Operation, Buffer] = dict(lifetimes.buffers.items())
        for op, step in lifetimes.steps.items():
            if isinstance(op, TensorOp) and rolling_of(op) and is_global_pool(op):
                self._wanted[op] = Buffer(*lifetimes.spans[op], TOTAL_BYTES * op.type.size)
            elif size := scratch_bytes(op, target):
                self._wanted[op] = Buffer(step, step + 1, size)
        buffers = [b._replace(size=self._aligned(b.size)) for b in self._wanted.values()]
        leads = self._leads(overlap and reuse)
        if allocator is not None:
            offsets = allocator(buffers)
        else:
            offsets = allocate(buffers, leads, placements) if reuse else side_by_side(buffers)
        if len(offsets) != len(buffers) or min(offsets, default=0) < 0:
            raise CompileError(f"the allocator must give {len(buffers)} offsets, none negative")
        if pair := find_overlap(buffers, offsets, leads):
            first, second = (buffers[index] for index in pair)
            raise CompileError(f"the allocator overlaps {first} and {second}, which are both live")
        self._offsets = dict(zip(self._wanted, offsets, strict=True))
        self.size, self.bound = peak(buffers, offsets), lower_bound(buffers, leads)

    def record(self) -> None:
        """Write the offsets into the IR."""
        function, lifetimes = self._function, self._lifetimes
        for op in function.walk():
            op.attributes.pop(placement.SCRATCH, None)
            op.attributes.pop(placement.STRIDES, None)
            if op in self._offsets:
                placement.write(op, placement.SCRATCH, (self._offsets[op], self._wanted[op].size))
            if op.results and all(map(lifetimes.has_memory, op.results)):
                placement.write(op, placement.OFFSETS, [self._offset(r) for r in op.results])
                strides = lifetimes.layout(op.results[0]).strides
                if not placement.is_dense(shape_of(op.results[0]), strides):
                    placement.write(op, placement.STRIDES, strides)
        placement.write(function.op, placement.ARENA, (self.size, self.bound))
        placement.write(function.op, placement.OFFSETS, [*map(self._offset, function.arguments)])
        record_target(function, self._target)

    def fullest_layers(self) -> list[str]:
        """The layers that run while the most bytes are live."""
        by_step = live_bytes(self._wanted.values(), len(self._lifetimes.steps))
        spans = self._lifetimes.spans.items()
        live = {op: by_step[start] for op, (start, _) in spans if op.operands and op.results}
        most = max(live.values(), default=0)
        return list(dict.fromkeys(layer_name(op) or op.name for op in live if live[op] == most))

    def _offset(self, value: Value) -> int:
        home, elements, _ = self._lifetimes.layout(value)
        return self._offsets[home] + elements * type_of(value).dtype.itemsize

    def _aligned(self, size: int) -> int:
        return size + -size % self._target.alignment

    def _leads(self, overlap: bool) -> dict[tuple[int, int], int]:
        lifetimes, leads = self._lifetimes, {}
        numbers = {key: number for number, key in enumerate(self._wanted)}
        for ops in Chain.marked_in(self._function.body):
            chain, (_, end) = _checked_chain(ops), lifetimes.spans[ops[0]]
            sources = [placement.viewed(value) for op in ops for value in op.operands]
            homes = {v: lifetimes.home(v) for v in sources if v.owner not in ops}
            counts = Counter(homes.values())
            dying = [
                value
                for value, home in homes.items()
                if lifetimes.buffers.get(home, (0, 0, 0))[1:] == (end, type_of(value).nbytes)
                and counts[home] == 1
            ]
            born = [op for op in ops if lifetimes.home(op.result) is op.result]
            if overlap and (best := chain.best_overlap(dying, born)):
                _, written, read, lead = best
                leads[numbers[written], numbers[homes[read]]] = self._aligned(lead)
        return leads


def _checked_chain(ops: list[TensorOp]) -> Chain:
    """A pass that ran after `roll-rows` may have spoilt its marks."""
    marks = {op: rolling_of(op) for op in ops}
    reads = {op: operands for op in ops if (operands := reaches(op)) is not None}
    last = marks[ops[-1]] or Rolling(0, 1, 0, 0)
    chain = Chain.schedule(last.chain, dict(reads), last.rows) if len(reads) == len(ops) else None
    if chain is None or chain.rolling != marks:
        raise error_at(ops[0], "its chain cannot take turns as marked; run roll-rows again")
    return chain
