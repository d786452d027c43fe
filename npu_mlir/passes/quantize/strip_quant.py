"""The `strip-quant` pass."""

from dataclasses import dataclass

import numpy as np

from npu_mlir.dialects import quant, tf
from npu_mlir.ir.function import Function
from npu_mlir.ir.passes import Pass
from npu_mlir.ir.rewrite import rewrite
from npu_mlir.ir.types import Value


@dataclass(frozen=True)
class StripQuant(Pass):
    """Makes a quantized model compute in floats. Its inputs and outputs keep their types.

    Each rounding leaves its clamp behind, since converters drop a ReLU that the range implies.
    """

    name = "strip-quant"
    changes_numbers = True

    def run(self, function: Function) -> None:
        rewrite(function, _strip)


def _strip(op: quant.DCast, b: tf.Builder) -> Value | None:
    if (known := quant.real_constant(op.result)) is not None:
        return b.constant(known)
    if not isinstance(rounding := op.input.owner, quant.QCast) or op.quant.axis is not None:
        return None
    return b.clamp(rounding.input, *op.quant.dequantize(np.array(op.quant.limits)).tolist())
