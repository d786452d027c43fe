"""The `tabulate-rescales` pass."""

from dataclasses import dataclass

import numpy as np

from npu_mlir.dialects import npu
from npu_mlir.ir.function import Function
from npu_mlir.ir.passes import Pass
from npu_mlir.ir.rewrite import rewrite
from npu_mlir.ir.types import I8, Value
from npu_mlir.passes.export.rescales import TOSA_BITS, largest_shifted


@dataclass(frozen=True)
class TabulateRescales(Pass):
    """Makes a table of each int8 rescale to a far finer scale, which others would overflow on."""

    name = "tabulate-rescales"

    def run(self, function: Function) -> None:
        rewrite(function, _tabulate)


def _tabulate(op: npu.Convert, b: npu.Builder) -> Value | None:
    if not op.source.quant or not op.source.dtype == op.type.dtype == I8:
        return None
    if largest_shifted(op) < 2**TOSA_BITS:
        return None
    table = op.evaluate(np.arange(-128, 128).astype(I8)).astype(I8)
    return b(npu.Lookup(op.input, table, op.element))
