"""The `expand-functions` pass."""

from dataclasses import dataclass
from typing import Any

from npu_mlir.dialects import npu, tf
from npu_mlir.ir.function import Function
from npu_mlir.ir.passes import Pass
from npu_mlir.ir.rewrite import rewrite
from npu_mlir.ir.types import F32, Value
from npu_mlir.passes.export.building import cast, on_floats
from npu_mlir.passes.export.formulas import FORMULAS

_BY_FUNCTION: dict[str, Any] = {"select": tf.SelectV2} | {
    kind.function: kind for kind in tf.DIALECT.operations if issubclass(kind, tf.Unary | tf.Binary)
}


@dataclass(frozen=True)
class ExpandFunctions(Pass):
    """Restates erfc, expm1 and log1p, which ONNX lacks, on tf ops and on npu ops."""

    name = "expand-functions"

    def run(self, function: Function) -> None:
        rewrite(function, _expand_npu, _expand_tf)


def _expand_npu(op: npu.Unary, b: npu.Builder) -> Value | None:
    if op.function not in FORMULAS:
        return None
    result = FORMULAS[op.function](on_floats(b), cast(b, op.input, F32))
    return b(npu.Convert(result, element=op.element, clamp=op.clamp))


def _expand_tf(op: tf.Unary, b: tf.Builder) -> Value | None:
    def apply(function: str, /, *operands: Value | float) -> Value:
        values = (b.constant(x, F32) if isinstance(x, int | float) else x for x in operands)
        return b(_BY_FUNCTION[function](*values))

    return FORMULAS[op.function](apply, op.input) if op.function in FORMULAS else None
