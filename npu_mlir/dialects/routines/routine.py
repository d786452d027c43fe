"""What the routines share."""

from npu_mlir.ir.op import TensorOp, require
from npu_mlir.ir.types import F32, Shape, Value, type_of


class Routine(TensorOp):
    """Runs on the CPU. Unless it only moves data, its floats stay float32 in every precision."""

    @property
    def scratch_bytes(self) -> int:
        return 0


def float_shape(value: Value, rank: int, role: str) -> Shape:
    type = type_of(value)
    fits = type.dtype == F32 and type.rank == rank and type.size
    require(fits, f"{role} must be float32 with {rank} axes, none empty, not {type}")
    return type.shape
