"""The `pack-int4` pass."""

from dataclasses import dataclass

from npu_mlir.diagnostics import warn
from npu_mlir.dialects import npu
from npu_mlir.ir.function import Function
from npu_mlir.ir.op import constant_value
from npu_mlir.ir.passes import Pass
from npu_mlir.ir.rewrite import rewrite
from npu_mlir.ir.types import Value
from npu_mlir.numerics import int4


@dataclass(frozen=True)
class PackInt4(Pass):
    """Stores int8 npu weights in four bits, where that changes none of them and saves bytes.

    They must lie from -8 to 7, or do so once each 32 input channels are divided by a whole number.
    With `required`, it warns if no layer's do.
    """

    name = "pack-int4"
    required: bool = True

    def run(self, function: Function) -> None:
        rewrite(function, _pack)
        if self.required and not any(isinstance(op, npu.Int4Conv) for op in function.walk()):
            warn("weight_bits has no effect on the integer layers: none has weights of four bits")


def _pack(op: npu.Conv, b: npu.Builder) -> Value | None:
    weights = constant_value(op.weights)
    if weights is None or type(op) is not npu.Conv or not op.on_integers or op.weight_zero_point:
        return None
    if (found := int4.factorize(weights)) is None:
        return None
    packed, factors = int4.pack(found[0]), found[1]
    if packed.nbytes + (0 if factors is None else factors.nbytes) >= weights.nbytes:
        return None
    fields = op.field_values()
    fields["weights"] = b.constant(packed, op.weight_type.element)
    return b(npu.Int4Conv(**fields, depth=weights.shape[3], factors=factors))
