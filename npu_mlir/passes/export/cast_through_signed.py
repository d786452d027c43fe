"""The `cast-through-signed` pass."""

from dataclasses import dataclass

from npu_mlir.dialects import npu
from npu_mlir.ir.function import Function
from npu_mlir.ir.passes import Pass
from npu_mlir.ir.rewrite import rewrite
from npu_mlir.ir.types import I8, I32, U8, Value
from npu_mlir.passes.export.building import SIGNED, UNSIGNED, apply, cast


@dataclass(frozen=True)
class CastThroughSigned(Pass):
    """Casts plain uint8 by a change of zero point, the only way of TFLite Micro and TOSA."""

    name = "cast-through-signed"

    def run(self, function: Function) -> None:
        rewrite(function, _through_signed)


def _through_signed(op: npu.Convert, b: npu.Builder) -> Value | None:
    if op.source.quant or op.type.quant or op.source.is_float or op.type.is_float or op.clamp:
        return None
    if op.source.dtype == U8:
        signed = b(npu.Bitcast(cast(b, b(npu.Bitcast(op.input, UNSIGNED)), SIGNED), I8))
        return cast(b, apply(b, "add", cast(b, signed, I32), 128), op.element)
    if op.type.dtype == U8:
        signed = cast(b, apply(b, "sub", cast(b, op.input, I32), 128), I8)
        return b(npu.Bitcast(cast(b, b(npu.Bitcast(signed, SIGNED)), UNSIGNED), U8))
    return None
