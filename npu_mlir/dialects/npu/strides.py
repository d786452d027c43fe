"""Which kernels can follow gaps between a tensor's rows and pixels."""

from xdsl.ir import Operation

from npu_mlir.dialects import npu
from npu_mlir.ir.op import TensorOp
from npu_mlir.ir.types import Value


def needing_dense(value: Value) -> list[Operation]:
    """The ops that write or read a result, and take it to have no gaps."""
    ops = [value.owner, *(use.operation for use in value.uses)]
    return [op for op in ops if isinstance(op, Operation) and not _takes_strides(op, value)]


def _takes_strides(op: Operation, value: Value) -> bool:
    if isinstance(op, npu.Conv):
        return value is op.result or value in op.data_operands
    if isinstance(op, npu.View | npu.Gather) or not isinstance(op, TensorOp):
        return False
    return op.elementwise or op.moves_data or isinstance(op, npu.Pool | npu.Resize)
