"""Shorthands for the ops that several of these passes build."""

import math
from collections.abc import Sequence

from npu_mlir.dialects import npu
from npu_mlir.ir.types import (
    BOOL,
    F32,
    I8,
    U8,
    Element,
    Shape,
    Value,
    type_of,
)
from npu_mlir.numerics.integer_functions import COMPARISONS
from npu_mlir.numerics.quantization import Quant
from npu_mlir.passes.export.formulas import Apply

MOST_JOINED = 10  # TFLite Micro's limit
UNSIGNED, SIGNED = Quant.of(U8, 1), Quant.of(I8, 1, -128)


def cast(b: npu.Builder, value: Value, element: Element) -> Value:
    return b(npu.Convert(value, element=element))


def apply(b: npu.Builder, function: str, lhs: Value, rhs: Value | float) -> Value:
    dtype = type_of(lhs).dtype
    other = b.constant(rhs, dtype) if isinstance(rhs, int | float) else rhs
    return b(npu.Binary(lhs, other, function, element=BOOL if function in COMPARISONS else dtype))


def on_floats(b: npu.Builder) -> Apply:
    def build(function: str, /, *operands: Value | float) -> Value:
        first, *rest = (b.constant(x, F32) if isinstance(x, int | float) else x for x in operands)
        if function == "select":
            return b(npu.Select(first, *rest))
        if not rest:
            return b(npu.Unary(first, function, element=F32))
        element = BOOL if function in COMPARISONS else F32
        return b(npu.Binary(first, rest[0], function, element=element))

    return build


def joined_slices(b: npu.Builder, value: Value, indices: Sequence[int], axis: int) -> Value | None:
    """A gather, if its indices come in few enough runs."""
    runs: list[list[int]] = []
    for index in indices:
        if runs and index == runs[-1][1]:
            runs[-1][1] += 1
        else:
            runs.append([index, index + 1])
    if len(runs) > MOST_JOINED:
        return None
    return b.concat([b.slice(value, {axis: slice(*run)}) for run in runs], axis)


def around(shape: Shape, axis: int) -> Shape:
    return math.prod(shape[:axis]), shape[axis], math.prod(shape[axis + 1 :])
