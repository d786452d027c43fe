"""The arithmetic with which a model normalizes its own input."""

import numpy as np
from xdsl.ir import Operation

from npu_mlir.dialects import quant, tf
from npu_mlir.ir.types import Value, shape_of
from npu_mlir.numerics.quantization import Array
from npu_mlir.passes.simplify.matching import scale_and_shift


def channel_affine(op: Operation, image: Value, axis: int) -> tuple[Array, Array] | None:
    """The factor and the offset that an op applies to each channel, if that is all it does."""
    if not isinstance(op, tf.AddV2 | tf.Sub | tf.Mul | tf.RealDiv) or not op.type.is_float:
        return None
    is_first, shape = op.lhs is image, shape_of(image)
    known = quant.real_constant(op.rhs if is_first else op.lhs)
    if known is None or op.type.shape != shape:
        return None
    lengths = (1,) * (len(shape) - known.ndim) + known.shape
    if known.size != lengths[axis]:
        return None
    values = np.broadcast_to(known.reshape(-1).astype(np.float64), shape[axis])
    found = scale_and_shift(op, values, is_first)
    return found if found and found[0].all() else None
