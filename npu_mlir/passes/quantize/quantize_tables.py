"""The `quantize-tables` pass."""

from dataclasses import dataclass

import numpy as np

from npu_mlir.dialects import tf
from npu_mlir.ir.function import Function
from npu_mlir.ir.locations import names
from npu_mlir.ir.passes import Pass
from npu_mlir.ir.rewrite import erase_dead
from npu_mlir.ir.types import Value
from npu_mlir.numerics.quantization import Quant
from npu_mlir.numerics.weights import weight_type
from npu_mlir.passes.pipeline.per_layer import LayerSettings, PerLayer
from npu_mlir.passes.quantize.embeddings import embeddings


@dataclass(frozen=True)
class QuantizeTables(Pass):
    """Stores each embedding table as int8, with a scale for each entry.

    That is a constant with at least 16 numbers to an entry, which data indexes and products follow.
    One that `layer_precision` sets to fp32 stays.
    """

    name = "quantize-tables"
    changes_numbers = True
    layer_precision: PerLayer = None

    def run(self, function: Function) -> None:
        settings = LayerSettings("layer_precision", self.layer_precision)
        stored: dict[tuple[Value, int], Value] = {}
        for op, table in embeddings(function).items():
            if settings.find(names(op.location)) == "fp32":
                continue
            if (key := (op.input, op.axis)) not in stored:
                scales = weight_type(np.moveaxis(table, op.axis, -1)).scales
                element, b = Quant.of("int8", scales, 0, op.axis), tf.Builder.after(op.input)
                stored[key] = b.dequantize(b.constant(element.quantize(table), element))
            op.operands[0] = stored[key]
        erase_dead(function.walk())
