"""The `gather-to-slices` pass."""

from dataclasses import dataclass

import numpy as np

from npu_mlir.dialects import npu
from npu_mlir.ir.function import Function
from npu_mlir.ir.op import constant_value
from npu_mlir.ir.passes import Pass
from npu_mlir.ir.rewrite import rewrite
from npu_mlir.ir.types import Value
from npu_mlir.passes.export.building import joined_slices


@dataclass(frozen=True)
class GatherToSlices(Pass):
    """Joins slices in place of a gather of up to ten constant runs. Small NPUs cannot gather."""

    name = "gather-to-slices"

    def run(self, function: Function) -> None:
        rewrite(function, _slice)


def _slice(op: npu.Gather, b: npu.Builder) -> Value | None:
    if (known := constant_value(op.indices)) is None:
        return None
    indices = known.ravel().astype(np.int64) % op.source.shape[op.axis]
    joined = joined_slices(b, op.input, indices.tolist(), op.axis)
    return joined and b.reshape(joined, op.type.shape)
