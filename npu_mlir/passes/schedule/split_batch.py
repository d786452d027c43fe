"""The `split-batch` pass."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

from xdsl.dialects.builtin import UNKNOWN_LOC
from xdsl.ir import Operation
from xdsl.rewriter import Rewriter

from npu_mlir.dialects import npu
from npu_mlir.dialects.npu import placement
from npu_mlir.dialects.npu.rolling import ROLLING
from npu_mlir.ir.fields import ResultField
from npu_mlir.ir.function import Function
from npu_mlir.ir.locations import remark
from npu_mlir.ir.op import TensorOp
from npu_mlir.ir.passes import Pass
from npu_mlir.ir.types import Value, shape_of, type_of
from npu_mlir.memory.problem import Buffer, live_bytes
from npu_mlir.targets import Npu, target_of


@dataclass(frozen=True)
class SplitBatch(Pass):
    """Runs layers on a part of the batch at a time, if their tensors then fit the shared memory.

    The cores share out each part's images. The loop reads its weights again for every part, so it
    ends where the tensors have become small, and is made only if it saves traffic.
    """

    name = "split-batch"

    def run(self, function: Function) -> None:
        if (chip := target_of(function).npu) is None or not chip.shared_bytes:
            return
        ops = [op for op in function.body.ops if not isinstance(op, npu.Constant)]
        for batch, run in [(key, list(run)) for key, run in groupby(ops, batch_of)]:
            layers = [op for op in run if isinstance(op, TensorOp)]
            if batch > 1 and (plan := _plan(layers, batch, chip)):
                placement.forget(function.op, ROLLING, placement.SHARES)
                _split(layers[: plan[0]], batch, plan[1])


def batch_of(op: Operation) -> int:
    """The length of the first axis if the op treats its entries apart, and otherwise 0."""
    if not isinstance(op, TensorOp) or op.type.rank < 2 or not op.type.size:
        return 0
    if isinstance(op, npu.View):
        return op.type.shape[0] * (shape_of(op.input)[:1] == op.type.shape[:1])
    own = batched_operands(op)
    others = [value for index, value in enumerate(op.operands) if index not in own]
    if not own or not {op.operands[index] for index in own}.isdisjoint(others):
        return 0
    is_fixed = all(isinstance(placement.viewed(value).owner, npu.Constant) for value in others)
    return op.type.shape[0] * (is_fixed and not (op.moves_data and others))


def batched_operands(op: TensorOp) -> set[int]:
    """The indices of the operands that have the batch."""
    if isinstance(op, npu.View):
        return {0}
    return {index for index, axes in enumerate(op.kept_axes()) if 0 in axes}


def with_batch(op: TensorOp, operands: Sequence[Value], batch: int) -> TensorOp:
    """A copy of the op, on operands with another batch."""
    has_shape = isinstance(op.fields.get("shape"), ResultField)
    return op.with_operands(operands, **{"shape": (batch, *op.type.shape[1:])} if has_shape else {})


def _plan(ops: Sequence[TensorOp], batch: int, chip: Npu) -> tuple[int, int] | None:
    """How many of the ops the loop takes, and how many parts it makes."""
    steps: dict[Operation, int] = {op: step for step, op in enumerate(ops)}
    ends = [
        max([steps.get(use.operation, len(ops)) for use in op.result.uses], default=0) for op in ops
    ]
    inner = {
        op: Buffer(steps[op], end + 1, op.type.nbytes)
        for op, end in zip(ops, ends, strict=True)
        if steps[op] < end < len(ops) and not isinstance(op, npu.View)
    }
    live = live_bytes(inner.values(), len(ops))
    if not (crowded := [step for step, size in enumerate(live) if size > chip.shared_bytes]):
        return None
    counts = [parts for parts in range(2, batch + 1) if batch % parts == 0]
    parts = next((n for n in counts if live.max() <= n * chip.shared_bytes), batch)
    launch = chip.layer_overhead_us * chip.clock_mhz * chip.main_rate

    def extra_traffic(count: int) -> float:
        leaving = sum(
            op.type.nbytes for op, end in zip(ops[:count], ends, strict=False) if end >= count
        )
        weights = sum(
            type_of(v).nbytes
            for op in ops[:count]
            for v in op.operands
            if isinstance(v.owner, npu.Constant)
        )
        return 2 * leaving + (parts - 1) * (weights + count * launch)

    count = min(range(crowded[-1] + 1, len(ops) + 1), key=extra_traffic)
    spilt = sum(2 * min(ops[step].type.nbytes, live[step] - chip.shared_bytes) for step in crowded)
    if live.max() > parts * chip.shared_bytes or spilt <= extra_traffic(count):
        remark(ops[0], "its batch stays whole, since parts of it would move no fewer bytes")
        return None
    return count, parts


def _split(ops: Sequence[TensorOp], batch: int, parts: int) -> None:
    inside, members = {op.result for op in ops}, set[Operation](ops)
    batched = (op.operands[index] for op in ops for index in sorted(batched_operands(op)))
    sources = [value for value in dict.fromkeys(batched) if value not in inside]
    leaving = [
        op.result for op in ops if any(use.operation not in members for use in op.result.uses)
    ]
    assert ops[-1].next_op is not None
    b = npu.Builder(ops[-1].next_op, ops[-1].location)

    def part_of(shape: Sequence[int]) -> tuple[int, ...]:
        return batch // parts, *shape[1:]

    def step(_: Sequence[Value], rows: Sequence[Value]) -> list[Value]:
        new = dict(zip(sources, rows, strict=True))
        for op in ops:
            own = batched_operands(op)
            operands = [new[value] if i in own else value for i, value in enumerate(op.operands)]
            copy = with_batch(op, operands, batch // parts)
            b.location, new[op.result] = op.location, copy.result
            b.insert(copy)
        return [new[value] for value in leaving]

    b.location = UNKNOWN_LOC
    sequences = [b.reshape(value, (parts, *part_of(shape_of(value)))) for value in sources]
    for value, stack in zip(leaving, b.loop(parts, [], sequences, step), strict=True):
        b.location = value.owner.location  # type: ignore[union-attr]
        value.replace_all_uses_with(b.reshape(stack, shape_of(value)))
    for op in reversed(ops):
        Rewriter.erase_op(op)
