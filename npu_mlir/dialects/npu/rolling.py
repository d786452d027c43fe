"""Running npu ops a few rows at a time, so that a tensor between them need never be whole."""

from typing import NamedTuple

from xdsl.ir import Operation

from npu_mlir.dialects.npu import placement
from npu_mlir.dialects.npu.camera import Aipp, AippConv, ReadsCamera
from npu_mlir.dialects.npu.reductions import Pool, Reduce
from npu_mlir.dialects.npu.structure import Copy, Stream, View
from npu_mlir.ir.op import TensorOp, constant_value
from npu_mlir.ir.types import Value, shape_of
from npu_mlir.numerics.reach import Reach
from npu_mlir.numerics.window import Window

ROLLING = "npu.rolling"


class Rolling(NamedTuple):
    """The ops of one `chain` take turns. This one computes `rows` on every `period`th turn.

    It runs `lead` rows ahead, and keeps the last `ring` rows of its result, or all if that is 0.
    """

    chain: int
    period: int
    lead: int
    ring: int
    rows: int = 1

    def mark(self, op: Operation) -> None:
        placement.write(op, ROLLING, self if self.rows > 1 else self[:-1])


def rolling_of(op: Operation) -> Rolling | None:
    numbers = placement.read(op, ROLLING)
    return Rolling(*numbers) if numbers else None


def is_global_pool(op: Operation) -> bool:
    """Such an op takes its input's rows one by one, and keeps running totals."""
    if isinstance(op, Pool):
        return op.window == Window(shape_of(op.input)[1:3], op.strides)
    if not isinstance(op, Reduce) or op.function.startswith("arg") or op.on_plain_integers:
        return False
    return op.axes == (1, 2) and op.type.rank == 4


def row_count(op: TensorOp) -> int:
    """The turns in which an op does something."""
    return shape_of(op.operands[0])[1] if is_global_pool(op) else op.type.shape[1]


def reaches(op: Operation) -> list[tuple[Value, Reach | None]] | None:
    """The rows of each operand that a row of the result reads, where None stands for all.

    The answer is None for an op that cannot work by rows.
    """
    if not isinstance(op, TensorOp) or op.type.rank != 4 or op.type.shape[0] != 1:
        return None
    if op.type.size and is_global_pool(op):
        return [(op.operands[0], Reach())]
    if isinstance(op, Stream):
        return []
    if isinstance(op, ReadsCamera):
        return _camera_reaches(op)
    if not op.type.size or isinstance(op, Copy) or (windows := op.input_windows()) is None:
        return None
    found = []
    for value, window, kept in zip(op.operands, windows, op.kept_axes(), strict=True):
        reach = window[1] if window and window[0] else None
        if reach and op.moves_data and not kept >= {0, 1}:
            return None  # its copies count rows of their own
        found.append((value, reach))
    return found


def is_streamed(value: Value) -> bool:
    """Whether an `npu.stream` reads it or a view of it, so that it has no memory."""
    readers = (use.operation for use in value.uses)
    return any(
        isinstance(op, Stream) or (isinstance(op, View) and is_streamed(op.result))
        for op in readers
    )


def frames_of(stream: Stream) -> list[TensorOp]:
    """The stream, and the ops that only convert or copy its rows. None may keep them all."""
    frames: dict[Value, TensorOp] = {stream.result: stream}
    op = stream.next_op
    while op is not None:
        if isinstance(op, TensorOp) and (op.elementwise or op.moves_data or isinstance(op, Aipp)):
            signals = {value for value in op.operands if constant_value(value) is None}
            if signals and signals <= frames.keys():
                frames[op.result] = op
        op = op.next_op
    return list(frames.values())


def _camera_reaches(op: ReadsCamera) -> list[tuple[Value, Reach | None]] | None:
    """The kernels count a ring's rows from the top of the crop, and NV12 would need two rings."""
    if op.format == "nv12" or op.kept[0] or (isinstance(op, Aipp) and op.region is not None):
        return None
    own = op.window.reaches[0] if isinstance(op, AippConv) else Reach()
    rows = own._replace(padding=own.padding + op.margins[0])
    return [(op.input, rows), *((table, None) for table in op.operands[1:])]
