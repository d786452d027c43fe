"""The `expand-lookups` pass."""

from dataclasses import dataclass

import numpy as np

from npu_mlir.dialects import npu
from npu_mlir.ir.function import Function
from npu_mlir.ir.passes import Pass
from npu_mlir.ir.rewrite import rewrite
from npu_mlir.ir.types import I8, I32, Value, type_of
from npu_mlir.numerics.integer_functions import table_gap
from npu_mlir.passes.export.building import apply, cast


@dataclass(frozen=True)
class ExpandLookups(Pass):
    """Restates a table to or from int16 as gathers and int32 arithmetic, with the same results."""

    name = "expand-lookups"

    def run(self, function: Function) -> None:
        rewrite(function, _expand)


def _expand(op: npu.Lookup, b: npu.Builder) -> Value | None:
    source = type_of(op.input).dtype
    if source == op.type.dtype == I8:
        return None
    position = apply(b, "sub", cast(b, b(npu.Bitcast(op.input, source)), I32), np.iinfo(source).min)
    if source == I8:
        return b.gather(b.constant(op.table, op.element), position, 0)
    gap, entries = table_gap(len(op.table)), op.table.astype(I32)
    bits = gap + 16 - 8 * op.type.dtype.itemsize
    index = apply(b, "div", position, 1 << gap)
    part = apply(b, "sub", position, apply(b, "mul", index, 1 << gap))
    # Raised above zero, a division rounds down as the shift does.
    starts, rises = (entries[:-1] + 2**15 << gap) + (1 << bits >> 1), np.diff(entries)
    start, rise = (b.gather(b.constant(table), index, 0) for table in (starts, rises))
    line = apply(b, "div", apply(b, "add", start, apply(b, "mul", rise, part)), 1 << bits)
    stored = cast(b, apply(b, "sub", line, 2**15 << gap >> bits), op.type.dtype)
    return b(npu.Bitcast(stored, op.element))
