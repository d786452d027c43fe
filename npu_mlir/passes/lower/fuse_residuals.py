"""The `fuse-residuals` pass."""

from dataclasses import dataclass
from typing import Any

from npu_mlir.dialects import npu
from npu_mlir.dialects.npu.compute import alignment_field, alignment_of
from npu_mlir.ir.function import Function
from npu_mlir.ir.locations import remark
from npu_mlir.ir.op import sole_user
from npu_mlir.ir.passes import Pass
from npu_mlir.ir.rewrite import rewrite
from npu_mlir.ir.types import Value, shape_of


@dataclass(frozen=True)
class FuseResiduals(Pass):
    """Moves an add into the convolution just before it, with the very same result."""

    name = "fuse-residuals"

    def run(self, function: Function) -> None:
        rewrite(function, _fuse_add)


def _fuse_add(op: npu.Binary, b: npu.Builder) -> Value | None:
    # Fusing an earlier convolution would keep its input alive for longer.
    conv = op.prev_op
    while isinstance(conv, npu.Constant):
        conv = conv.prev_op
    if op.function != "add" or op.lhs is op.rhs or shape_of(op.lhs) != shape_of(op.rhs):
        return None
    if not isinstance(conv, npu.Conv) or sole_user(conv.result) is not op:
        return None
    if conv.residual is not None or not _is_unclamped(conv):
        remark(op, "stays an op of its own: the convolution has an add or a clamp already")
        return None
    other = op.rhs if conv.result is op.lhs else op.lhs
    fields: dict[str, Any] = {"residual": other, "element": op.element, "clamp": op.clamp}
    if product := conv.type.quant:
        by = alignment_of(op.alignment)
        fields |= {
            "alignment": alignment_field(
                by if other is op.rhs else by._replace(lhs=by.rhs, rhs=by.lhs)
            ),
            "product_bits": 8 * product.dtype.itemsize,
            "product_scale": product.scale,
            "product_zero_point": product.zero_point,
        }
    b.absorb(conv)
    return b(conv.with_(**fields))


def _is_unclamped(conv: npu.Conv) -> bool:
    return conv.bounds == conv.type.quant.limits if conv.type.quant else not conv.clamp
