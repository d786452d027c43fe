"""The nested loops in which the ops of a chain take turns."""

from collections.abc import Callable
from itertools import pairwise

from npu_mlir.dialects.cmd import Affine
from npu_mlir.dialects.cmd.calls import Rows
from npu_mlir.dialects.npu.rolling import Rolling, reaches, row_count
from npu_mlir.ir.locations import error_at
from npu_mlir.ir.op import TensorOp
from npu_mlir.passes.commands.writer import CallWriter


def write_chain(
    w: CallWriter, chain: dict[TensorOp, Rolling], write_turn: Callable[[TensorOp, Rows], None]
) -> None:
    """Each period has a loop, and the ops of a longer period follow the loop of the next shorter.

    The outer loop starts early and ends late, and rows outside their tensor are skipped.
    """
    periods = sorted({rolling.period for rolling in chain.values()}, reverse=True)
    for op in chain:
        if reaches(op) is None or any(long % short for long, short in pairwise(periods)):
            raise error_at(op, "cannot work by rows as marked; run roll-rows again")
    rates = {op: periods[0] // rolling.period * rolling.rows for op, rolling in chain.items()}
    first = min(-chain[op].lead // rates[op] for op in chain)
    end = max(-((chain[op].lead - row_count(op)) // rates[op]) for op in chain)
    outside = (0,) * w.depth

    def write_level(level: int, count: int) -> None:
        with w.loop(count):
            if level + 1 < len(periods):
                write_level(level + 1, periods[level] // periods[level + 1])
            steps = [period // periods[level] for period in periods[: level + 1]]
            for op, rolling in chain.items():
                if rolling.period == periods[level]:
                    moves = (*outside, *(step * rolling.rows for step in steps))
                    write_turn(
                        op, Rows(Affine(rolling.lead + first * rates[op], moves), rolling.rows)
                    )

    write_level(0, end - first)
