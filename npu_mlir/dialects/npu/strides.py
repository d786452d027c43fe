"""Which kernels can follow gaps between a tensor's rows and pixels."""

from collections.abc import Sequence

from xdsl.ir import Operation

from npu_mlir.ir.op import TensorOp
from npu_mlir.ir.types import Value
from npu_mlir.numerics.reach import InputWindow


def needing_dense(value: Value) -> list[Operation]:
    """The ops that write or read a result, and take it to have no gaps."""
    writer = [value.owner] if isinstance(value.owner, Operation) else []
    found = [op for op in writer if not _windows(op)]
    for use in value.uses:
        windows = _windows(use.operation)
        found += [use.operation] * (not windows or windows[use.index] is None)
    return found


def _windows(op: Operation) -> Sequence[InputWindow | None] | None:
    return op.input_windows() if isinstance(op, TensorOp) else None
