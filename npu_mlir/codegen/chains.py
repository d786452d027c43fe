"""The nested loops in which the ops of a chain take turns."""

from npu_mlir.codegen.calls import write_calls, write_running_totals
from npu_mlir.codegen.writer import CommandWriter, Turn
from npu_mlir.dialects import npu
from npu_mlir.dialects.npu.rolling import Rolling, is_global_pool, row_count
from npu_mlir.ir.op import TensorOp


def write_chain(w: CommandWriter, chain: dict[TensorOp, Rolling]) -> None:
    """Each period has a loop, and the ops of a longer period follow the loop of the next shorter.

    The outer loop starts early and ends late, and rows outside their tensor are skipped.
    """
    periods = sorted({rolling.period for rolling in chain.values()}, reverse=True)
    rates = {op: periods[0] // rolling.period * rolling.rows for op, rolling in chain.items()}
    first = min(-chain[op].lead // rates[op] for op in chain)
    end = max(-((chain[op].lead - row_count(op)) // rates[op]) for op in chain)
    outside = (0,) * w.depth

    def write_level(level: int, count: int) -> None:
        with w.repeat(count):
            if level + 1 < len(periods):
                write_level(level + 1, periods[level] // periods[level + 1])
            steps = [period // periods[level] for period in periods[: level + 1]]
            for op, rolling in chain.items():
                if rolling.period == periods[level]:
                    row = rolling.lead + first * rates[op]
                    moves = (*outside, *(step * rolling.rows for step in steps))
                    _write_turn(w, op, Turn(range(row, row + rolling.rows), moves, row_count(op)))

    write_level(0, end - first)


def _write_turn(w: CommandWriter, op: TensorOp, turn: Turn) -> None:
    w.op, w.turn = op, turn
    if isinstance(op, npu.Pool | npu.Reduce) and is_global_pool(op):
        write_running_totals(op, w)
    else:
        write_calls(op, w)
    w.turn = None
