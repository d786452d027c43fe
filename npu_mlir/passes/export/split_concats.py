"""The `split-concats` pass."""

from dataclasses import dataclass

from npu_mlir.dialects import npu
from npu_mlir.ir.function import Function
from npu_mlir.ir.passes import Pass
from npu_mlir.ir.rewrite import rewrite
from npu_mlir.ir.types import Value
from npu_mlir.passes.export.building import MOST_JOINED


@dataclass(frozen=True)
class SplitConcats(Pass):
    """Joins more than ten tensors in stages, since TFLite Micro takes no more at once."""

    name = "split-concats"

    def run(self, function: Function) -> None:
        rewrite(function, _join_in_stages)


def _join_in_stages(op: npu.Concat, b: npu.Builder) -> Value | None:
    if len(op.inputs) <= MOST_JOINED:
        return None
    starts = range(0, len(op.inputs), MOST_JOINED)
    return b.concat([b.concat(op.inputs[i : i + MOST_JOINED], op.axis) for i in starts], op.axis)
