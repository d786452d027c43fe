"""The `broadcast-prelu` pass."""

from dataclasses import dataclass

from npu_mlir.dialects import npu
from npu_mlir.ir.function import Function
from npu_mlir.ir.passes import Pass
from npu_mlir.ir.rewrite import rewrite
from npu_mlir.ir.types import Value, shape_of


@dataclass(frozen=True)
class BroadcastPrelu(Pass):
    """Broadcasts a PReLU's input ahead of it, since other formats broadcast only its slope."""

    name = "broadcast-prelu"

    def run(self, function: Function) -> None:
        rewrite(function, _broadcast)


def _broadcast(op: npu.Binary, b: npu.Builder) -> Value | None:
    if op.function != "prelu" or shape_of(op.lhs) == op.type.shape:
        return None
    return b(op.with_(lhs=b.broadcast(op.lhs, op.type.shape)))
