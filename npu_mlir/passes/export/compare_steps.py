"""The `compare-steps` pass."""

from dataclasses import dataclass

import numpy as np

from npu_mlir.dialects import npu
from npu_mlir.dialects.npu.compute import alignment_of, centred
from npu_mlir.ir.function import Function
from npu_mlir.ir.op import constant_value
from npu_mlir.ir.passes import Pass
from npu_mlir.ir.rewrite import rewrite
from npu_mlir.ir.types import I8, I32, Value, type_of
from npu_mlir.numerics import fixed_point as fixed
from npu_mlir.numerics.integer_functions import COMPARISONS
from npu_mlir.passes.export.building import apply, cast


@dataclass(frozen=True)
class CompareSteps(Pass):
    """Compares int8 with a constant, which has sixteen bits, as plain int32."""

    name = "compare-steps"

    def run(self, function: Function) -> None:
        rewrite(function, _compare_ranks)


def _compare_ranks(op: npu.Binary, b: npu.Builder) -> Value | None:
    """Among doubled steps, the constant equals one, or is the odd number between two."""
    if op.function not in COMPARISONS or not op.on_integers:
        return None
    side = int(constant_value(op.lhs) is not None)
    signal, other = op.operands[side], op.operands[1 - side]
    if (known := constant_value(other)) is None or type_of(signal).dtype != I8:
        return None
    steps, by = centred(np.arange(-128, 128), type_of(signal)), alignment_of(op.alignment)
    limits = centred(known, type_of(other))
    levels, bounds = fixed.align(steps, steps, by)[side], fixed.align(limits, limits, by)[1 - side]
    first, end = (np.searchsorted(levels, bounds, edge) - 128 for edge in ("left", "right"))
    doubled = apply(b, "mul", cast(b, b(npu.Bitcast(signal, I8)), I32), 2)
    lowest = np.where(first < end, 2 * first, 2 * first - 1)
    rank = b.constant(lowest, I32)
    if (end - first > 1).any():  # the signal's steps are so fine that several equal the constant
        highest = b.constant(np.maximum(lowest, 2 * end - 2), I32)
        rank = apply(b, "min", apply(b, "max", doubled, rank), highest)
    return apply(b, op.function, *((rank, doubled) if side else (doubled, rank)))
