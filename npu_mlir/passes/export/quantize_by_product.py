"""The `quantize-by-product` pass."""

import math
from dataclasses import dataclass

import numpy as np

from npu_mlir.dialects import npu
from npu_mlir.dialects.npu.compute import quant_of
from npu_mlir.ir.function import Function
from npu_mlir.ir.passes import Pass
from npu_mlir.ir.rewrite import rewrite
from npu_mlir.ir.types import (
    F32,
    I8,
    I32,
    Value,
)
from npu_mlir.numerics.quantization import Array, Quant
from npu_mlir.passes.export.building import apply, cast


@dataclass(frozen=True)
class QuantizeByProduct(Pass):
    """Quantizes to int8 without the division that TOSA lacks, and still to the same bytes.

    A product with the scale's reciprocal can miss by one step. Comparisons with the least float of
    each step put that right.
    """

    name = "quantize-by-product"

    def run(self, function: Function) -> None:
        rewrite(function, _quantize)


def _quantize(op: npu.Convert, b: npu.Builder) -> Value | None:
    output = op.type.quant
    if output is None or not op.quantizes or output.dtype != I8 or op.source.dtype != F32:
        return None
    if math.frexp(output.scale)[0] == 0.5 and not op.ties_away:  # the reciprocal is exact
        return None
    product = apply(b, "mul", op.input, 1 / output.scale)
    rough = b(npu.Bitcast(cast(b, product, Quant.of(I8, 1, output.zero_point)), I8))
    steps, edges = cast(b, rough, I32), _edges(op)
    index = apply(b, "add", steps, 128)
    # Nothing lies beyond the two ends, and no comparison with NaN holds.
    for change, function, table in (
        ("sub", "less", [np.nan, *edges]),
        ("add", "greater_equal", [*edges, np.nan]),
    ):
        is_off = apply(b, function, op.input, b.gather(b.constant(table, F32), index, 0))
        steps = apply(b, change, steps, cast(b, is_off, I32))
    stored = b(npu.Bitcast(cast(b, steps, I8), output))
    return b(npu.Convert(stored, element=output, clamp=op.clamp))


def _edges(op: npu.Convert) -> Array:
    """For each step but the lowest, the least float32 that rounds to it."""
    output, steps = quant_of(op.result), np.arange(-127, 128) - quant_of(op.result).zero_point
    halfway = ((steps - 0.5) * output.scale).astype(F32)
    # A rounded quotient moves an edge by two floats at most.
    near = (halfway.view(I32) + np.arange(-4, 5, dtype=I32)[:, None]).view(F32)
    return np.asarray(np.where(op.compute(near) >= steps, near, np.inf).min(0))
