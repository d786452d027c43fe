"""The `hoist-loads` pass."""

from dataclasses import dataclass
from itertools import pairwise, takewhile

from xdsl.ir import Operation

from npu_mlir.dialects import cmd
from npu_mlir.ir.function import Function
from npu_mlir.ir.locations import remark
from npu_mlir.ir.passes import Pass
from npu_mlir.ir.types import Value
from npu_mlir.targets import target_of


@dataclass(frozen=True)
class HoistLoads(Pass):
    """Moves the loads of weights that open a `prefetch` launch to the end of the launch before.

    They then run while that one computes its last tile, and while the host starts the next.
    """

    name = "hoist-loads"

    def run(self, function: Function) -> None:
        launches, npu = cmd.launches_in(function), target_of(function).npu
        for earlier, launch in pairwise(launches):
            if launch.prefetch and earlier.parent is launch.parent and npu:
                _hoist(launch, earlier, npu.local_bytes)
        for launch in launches:
            launch.set("prefetch", False)


def _hoist(launch: cmd.Launch, earlier: cmd.Launch, room: int) -> None:
    ops = (op for op in launch.body.ops if not isinstance(op, cmd.Alloc))
    loads = list(takewhile(_only_loads_weights, ops))
    if _local_bytes([earlier, *loads]) > room:
        remark(launch, "its weights are not prefetched, since local memory is full")
        return
    needed = {value.owner for op in loads for inner in op.walk() for value in inner.operands}
    between, following = [], earlier.next_op
    while following is not None and following is not launch:
        between.append(following)
        following = following.next_op
    for op in (*between, *launch.body.ops):
        if (op in needed or isinstance(op, cmd.Layer)) and op.parent:  # layers keep their order
            cmd.Builder(earlier).insert(op.parent.detach_op(op))
    earlier.body.add_ops(map(launch.body.detach_op, loads))


def _only_loads_weights(op: Operation) -> bool:
    if isinstance(op, cmd.For):
        return all(map(_only_loads_weights, op.body.ops))
    return isinstance(op, cmd.Copy) and cmd.loads_weights(op.call)


def _local_bytes(ops: list[Operation]) -> int:
    commands = (command for op in ops for command in cmd.commands_in(op))
    used: set[Value] = {access.buffer for op in commands for access in op.call.accesses()}
    return sum(buffer.nbytes for buffer in map(cmd.buffer_of, used) if buffer.memory == "local")
