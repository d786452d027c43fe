"""The `split-residuals` pass."""

from dataclasses import dataclass

from npu_mlir.dialects import npu
from npu_mlir.ir.function import Function
from npu_mlir.ir.locations import named, names
from npu_mlir.ir.passes import Pass
from npu_mlir.ir.rewrite import rewrite
from npu_mlir.ir.types import Value


@dataclass(frozen=True)
class SplitResiduals(Pass):
    """Takes a fused residual add out of its convolution again. Each gets its own layer name."""

    name = "split-residuals"

    def run(self, function: Function) -> None:
        rewrite(function, _split)


def _split(op: npu.Conv, b: npu.Builder) -> Value | None:
    if op.residual is None:
        return None
    layers, product = names(op.location), op.product_type if op.type.quant else op.element
    fusion = ("residual", "product_bits", "product_scale", "product_zero_point", "alignment")
    unset = {name: op.fields[name].default for name in fusion}
    b.location = named(layers[0]) if layers else op.location
    conv = b(op.with_(**unset, element=product, clamp=()))
    b.location = named(layers[-1]) if layers else op.location
    return b(npu.Binary(conv, op.residual, "add", op.alignment, element=op.element, clamp=op.clamp))
