"""The `unroll-loops` pass."""

from collections.abc import Sequence
from dataclasses import dataclass

from xdsl.ir import Block

from npu_mlir.dialects import npu
from npu_mlir.ir.function import Function
from npu_mlir.ir.locations import error_at
from npu_mlir.ir.op import TensorOp
from npu_mlir.ir.passes import Pass
from npu_mlir.ir.rewrite import rewrite
from npu_mlir.ir.types import Value, shape_of, type_of


@dataclass(frozen=True)
class UnrollLoops(Pass):
    """Repeats the body of each `npu.for`, up to `limit` new ops in all. The steps share weights."""

    name = "unroll-loops"
    limit: int = 50_000

    def run(self, function: Function) -> None:
        unroller = _Unroller(self.limit)

        def unroll(loop: npu.For, b: npu.Builder) -> Sequence[Value]:
            return unroller.unroll(loop, loop.operands, b)

        rewrite(function, unroll)


class _Unroller:
    def __init__(self, limit: int) -> None:
        self._limit, self._count = limit, 0
        self._copies: dict[Value, Value] = {}

    def unroll(self, loop: npu.For, operands: Sequence[Value], b: npu.Builder) -> list[Value]:
        carried, steps = operands[: loop.carried], []
        for step in range(loop.count):
            b.location = loop.location
            rows = [
                b.reshape(b.slice(sequence, {0: slice(step, step + 1)}), shape_of(sequence)[1:])
                for sequence in operands[loop.carried :]
            ]
            yielded = self._repeat(loop.body, [*carried, *rows], b)
            carried = yielded[: loop.carried]
            steps.append(yielded[loop.carried :])
            self._count += 2 * len(rows) + sum(bool(op.operands) for op in loop.body.ops) - 1
            if self._count > self._limit:
                raise error_at(
                    loop,
                    f"its {loop.count} steps unroll into more than {self._limit} ops; "
                    "compile one step, with states",
                )
        b.location = loop.location
        stacks = (
            b.concat([b.with_rank(row, type_of(row).rank + 1) for row in rows], 0)
            for rows in zip(*steps, strict=True)
        )
        return [*carried, *stacks]

    def _repeat(self, body: Block, arguments: Sequence[Value], b: npu.Builder) -> list[Value]:
        """Copy a body's ops onto these arguments, and give what it yields."""
        copies = self._copies
        copies |= zip(body.args, arguments, strict=True)
        *ops, end = body.ops
        for op in ops:
            operands, b.location = [copies.get(value, value) for value in op.operands], op.location
            if isinstance(op, npu.For):
                copies |= zip(op.results, self.unroll(op, operands, b), strict=True)
            elif not isinstance(op, TensorOp):
                raise error_at(op, "cannot be unrolled; derive its class from TensorOp")
            elif not isinstance(op, npu.Constant):
                copies[op.result] = b(op.with_operands(operands))
            elif op.result not in copies:
                copies[op.result] = b.constant(op.value, op.element)
        return [copies.get(value, value) for value in end.operands]
