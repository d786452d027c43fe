"""The `check-precision` pass."""

from dataclasses import dataclass

from npu_mlir.dialects import npu
from npu_mlir.ir.function import Function
from npu_mlir.ir.locations import error_at, names
from npu_mlir.ir.op import TensorOp
from npu_mlir.ir.passes import Pass
from npu_mlir.ir.types import type_of
from npu_mlir.passes.pipeline.per_layer import LayerSettings, PerLayer


@dataclass(frozen=True)
class CheckPrecision(Pass):
    """Refuses npu IR with a float product or, with `integer_io`, with any float op at all.

    Layers that `layer_precision` sets to fp32 are let through.
    """

    name = "check-precision"
    integer_io: bool = False
    layer_precision: PerLayer = None

    def run(self, function: Function) -> None:
        settings = LayerSettings("layer_precision", self.layer_precision)
        for op in function.walk():
            if not isinstance(op, TensorOp) or not op.operands:
                continue
            if settings.find(names(op.location)) == "fp32":
                continue
            if isinstance(op, npu.Compute) and op.macs and not op.on_integers:
                raise error_at(
                    op,
                    "cannot be quantized without constant weights and the range of its input; "
                    "give calibration data, or use precision fp32",
                )
            if self.integer_io and any(type_of(value).is_float for value in op.operands):
                raise error_at(
                    op, "has no integer form; drop integer_io, or cut the graph before it"
                )
