"""The `unpack-weights` pass."""

from dataclasses import dataclass
from typing import Any, Literal

from npu_mlir.diagnostics import listing, note
from npu_mlir.dialects import npu
from npu_mlir.ir.function import Function
from npu_mlir.ir.locations import layer_name
from npu_mlir.ir.op import constant_value
from npu_mlir.ir.passes import Pass
from npu_mlir.ir.rewrite import rewrite
from npu_mlir.ir.types import Value

_REASONS = {
    "TFLite": 'since int8 TFLite has no scales by blocks; compile with weight_scales="channel"',
    "TOSA": "with the same results; tflite and onnx keep four bits",
}


@dataclass(frozen=True)
class UnpackWeights(Pass):
    """Gives each sparse or compressed convolution its weights in full.

    4-bit weights stay where `format` has a type for them, and a note lists the others.
    """

    name = "unpack-weights"
    format: Literal["TFLite", "TOSA", "ONNX"] | None = None

    def run(self, function: Function) -> None:
        narrow = [op for op in function.walk() if isinstance(op, npu.Int4Conv)]
        kept = {op for op in narrow if self._keeps(op)}
        widened = list(dict.fromkeys(layer_name(op) for op in narrow if op not in kept))
        if widened and self.format:
            note(f"the 4-bit weights of {listing(widened)} become int8, {_REASONS[self.format]}")

        def unpack(op: npu.Conv, b: npu.Builder) -> Value | None:
            return None if op in kept else _unpack(op, b)

        rewrite(function, unpack)

    def _keeps(self, op: npu.Int4Conv) -> bool:
        return self.format == "ONNX" or (self.format == "TFLite" and op.factors is None)


def _unpack(op: npu.Conv, b: npu.Builder) -> Value | None:
    if not op.is_packed or (stored := constant_value(op.weights)) is None:
        return None
    kind = npu.Depthwise if isinstance(op, npu.Depthwise) else npu.Conv
    fields: dict[str, Any] = {name: getattr(op, name) for name in kind.fields}
    fields["weights"] = b.constant(op.unpacked(stored), op.weight_type.element)
    if not op.on_integers:  # the unpacked weights include it
        fields["multiplier"] = None
    return b(kind(**fields))
