"""The `unpack-weights` pass."""

from dataclasses import dataclass
from typing import Any

from npu_mlir.dialects import npu
from npu_mlir.ir.function import Function
from npu_mlir.ir.op import constant_value
from npu_mlir.ir.passes import Pass
from npu_mlir.ir.rewrite import rewrite
from npu_mlir.ir.types import Value


@dataclass(frozen=True)
class UnpackWeights(Pass):
    """Gives each sparse or compressed convolution its weights in full."""

    name = "unpack-weights"

    def run(self, function: Function) -> None:
        rewrite(function, _unpack)


def _unpack(op: npu.Conv, b: npu.Builder) -> Value | None:
    if not op.is_packed or (stored := constant_value(op.weights)) is None:
        return None
    kind = npu.Depthwise if isinstance(op, npu.Depthwise) else npu.Conv
    fields: dict[str, Any] = {name: getattr(op, name) for name in kind.fields}
    fields["weights"] = b.constant(op.unpacked(stored), op.weight_type.element)
    if not op.on_integers:  # the unpacked weights include it
        fields["multiplier"] = None
    return b(kind(**fields))
