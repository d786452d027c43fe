"""The `round-by-floats` pass."""

from dataclasses import dataclass

import numpy as np

from npu_mlir.dialects import npu
from npu_mlir.ir.function import Function
from npu_mlir.ir.passes import Pass
from npu_mlir.ir.rewrite import rewrite
from npu_mlir.ir.types import Value


@dataclass(frozen=True)
class RoundByFloats(Pass):
    """Makes integer convolutions rescale by a float32 multiplier, and round half to even."""

    name = "round-by-floats"
    changes_numbers = True

    def run(self, function: Function) -> None:
        rewrite(function, _merge_shift)


def _merge_shift(op: npu.Conv, b: npu.Builder) -> Value | None:
    if op.multiplier is None or op.shift is None:
        return None
    real = np.ldexp(op.multiplier.astype(np.float64), op.shift.astype(np.int32) - 31)
    return b(op.with_(multiplier=real.astype(np.float32), shift=None))
