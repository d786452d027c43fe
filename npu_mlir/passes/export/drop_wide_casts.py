"""The `drop-wide-casts` pass."""

from dataclasses import dataclass

from npu_mlir.diagnostics import note
from npu_mlir.dialects import quant, tf
from npu_mlir.ir.function import Function
from npu_mlir.ir.passes import Pass
from npu_mlir.ir.rewrite import rewrite
from npu_mlir.ir.types import Value


@dataclass(frozen=True)
class DropWideCasts(Pass):
    """Leaves in floats each tensor that was rounded to sixteen bits, with a note."""

    name = "drop-wide-casts"
    changes_numbers = True

    def run(self, function: Function) -> None:
        if rewrite(function, _drop_wide_rounding):
            note("a deploy graph has only int8, so tensors of 16 bits are floats there")


def _drop_wide_rounding(op: quant.DCast, b: tf.Builder) -> Value | None:
    cast = op.input.owner
    return cast.input if isinstance(cast, quant.QCast) and op.quant.dtype.itemsize > 1 else None
