"""Which ops run as one: those of a chain take turns, and those of a group share a tile loop."""

from collections.abc import Iterator
from itertools import groupby

from xdsl.ir import Block, Operation

from npu_mlir.dialects.npu import placement, schedule
from npu_mlir.dialects.npu.rolling import rolling_of
from npu_mlir.dialects.npu.structure import Constant, View
from npu_mlir.ir.types import Value


def units_of(block: Block) -> list[list[Operation]]:
    """The ops that do something, in order: each chain and group together, and all others alone."""
    ops = [op for op in list(block.ops)[:-1] if not isinstance(op, Constant | View)]
    return [list(run) for _, run in groupby(ops, lambda op: _unit_of(op) or op)]


def is_fused_away(value: Value) -> bool:
    """Whether only its own group reads a result, which then never leaves local memory."""
    if not isinstance(op := value.owner, Operation) or not (group := _group_of(op)):
        return False
    return value.first_use is not None and all(_group_of(by) == group for by in readers_of(value))


def readers_of(value: Value) -> Iterator[Operation]:
    """Through any views."""
    for use in value.uses:
        if isinstance(use.operation, View):
            yield from readers_of(use.operation.result)
        else:
            yield use.operation


def _group_of(op: Operation) -> tuple[int, ...] | None:
    group = placement.read(op, schedule.GROUP)
    return group if group and schedule.engine_of(op) != "host" else None


def _unit_of(op: Operation) -> object:
    return ("chain", rolling.chain) if (rolling := rolling_of(op)) else _group_of(op)
