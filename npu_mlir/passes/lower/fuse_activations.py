"""The `fuse-activations` pass."""

from dataclasses import dataclass

from npu_mlir.dialects import movement, npu
from npu_mlir.ir.function import Function
from npu_mlir.ir.locations import remark
from npu_mlir.ir.op import sole_user
from npu_mlir.ir.passes import Pass
from npu_mlir.ir.rewrite import rewrite
from npu_mlir.ir.types import Value


@dataclass(frozen=True)
class FuseActivations(Pass):
    """Folds ReLU, ReLU6 and other clamps into the npu op before them, if nothing else reads it."""

    name = "fuse-activations"

    def run(self, function: Function) -> None:
        rewrite(function, _fuse_clamp)


def _fuse_clamp(op: npu.Convert, b: npu.Builder) -> Value | None:
    if not op.only_clamps:
        return None
    moves: list[movement.Movement] = []
    value = op.input
    while sole_user(value) and isinstance(move := value.owner, movement.Movement):
        if isinstance(move, movement.Pad):
            return None
        moves.append(move)
        value = move.input
    producer = value.owner
    if not (sole_user(value) and isinstance(producer, npu.Compute) and producer.takes_clamp):
        cause = "its operand has other readers" if not sole_user(value) else "no op computes it"
        remark(op, f"the clamp stays an op of its own: {cause}")
        return None
    low, high = op.bounds
    b.absorb(producer)
    value = b(producer.with_(clamp=tuple(min(max(x, low), high) for x in producer.bounds)))
    for move in reversed(moves):
        b.location = move.location
        value = b(move.with_(input=value))
    return value
