"""A resize's tables as matrices, and the rule that a format could name them by."""

import numpy as np

from npu_mlir.dialects import npu
from npu_mlir.ir.types import shape_of
from npu_mlir.numerics.quantization import Array
from npu_mlir.numerics.resampling import Sampler, as_matrix

_SAMPLERS = [
    sampler
    for coordinates in ("half_pixel", "asymmetric", "align_corners")
    for sampler in (
        Sampler("nearest", coordinates, "round_prefer_ceil"),
        Sampler("nearest", coordinates, "floor"),
        Sampler("linear", coordinates),
        Sampler("cubic", coordinates),
    )
]


def resize_matrices(op: npu.Resize) -> list[Array]:
    """For rows and for columns, the weight of each input in each output."""
    lengths = shape_of(op.input)[1:3]
    return [as_matrix(*taps, length) for taps, length in zip(op.tables, lengths, strict=True)]


def resize_sampler(op: npu.Resize) -> Sampler | None:
    """The rule whose weights these are, but for their rounding."""
    matrices = [matrix / matrix.sum(1, keepdims=True) for matrix in resize_matrices(op)]
    for sampler in _SAMPLERS:
        theirs = (as_matrix(*sampler.taps(*m.shape[::-1]), m.shape[1]) for m in matrices)
        if all(np.abs(a - b).max() < 2e-3 for a, b in zip(matrices, theirs, strict=True)):
            return sampler
    return None
