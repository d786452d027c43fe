"""The `order-ops` pass."""

from collections.abc import Sequence
from dataclasses import dataclass

from xdsl.ir import Operation

from npu_mlir.dialects import npu
from npu_mlir.dialects.npu.placement import SHARES, forget, viewed
from npu_mlir.dialects.npu.rolling import ROLLING
from npu_mlir.ir.function import Function
from npu_mlir.ir.passes import Pass
from npu_mlir.ir.types import Value, type_of
from npu_mlir.memory.ordering import Task, least_peak_order


@dataclass(frozen=True)
class OrderOps(Pass):
    """Reorders independent branches, if that lowers the most bytes that are live at once."""

    name = "order-ops"

    def run(self, function: Function) -> None:
        forget(function.op, ROLLING, SHARES)
        body, end = function.body, function.terminator
        ops = [op for op in body.ops if not isinstance(op, npu.Constant | npu.View)]
        tensors = [*function.arguments, *(result for op in ops for result in op.results)]
        numbers = {value: number for number, value in enumerate(tensors)}
        states = [function.arguments[index] for index in function.states]

        def task(op: Operation) -> Task:
            reads = [*map(viewed, _reads(op)), *(states if op is end else ())]
            known = {numbers[value] for value in reads if value in numbers}
            return Task(tuple(sorted(known)), tuple(numbers[result] for result in op.results))

        order = least_peak_order([task(op) for op in ops], [type_of(v).nbytes for v in tensors])
        if order == sorted(order):
            return
        unplaced = set(body.ops)

        def move_to_end(op: object) -> None:
            if isinstance(op, Operation) and op in unplaced:
                unplaced.remove(op)
                for value in _reads(op):  # its constants and views come along
                    move_to_end(value.owner)
                body.detach_op(op)
                body.add_op(op)

        for op in [*(ops[index] for index in order if ops[index] is not end), *body.ops]:
            if op is not end:
                move_to_end(op)
        move_to_end(end)


def _reads(op: Operation) -> Sequence[Value]:
    return [value for inner in op.walk() for value in inner.operands]
