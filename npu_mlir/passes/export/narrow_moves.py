"""The `narrow-moves` pass."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

from npu_mlir.dialects import npu
from npu_mlir.ir.function import Function
from npu_mlir.ir.op import TensorOp
from npu_mlir.ir.passes import Pass
from npu_mlir.ir.rewrite import rewrite
from npu_mlir.ir.types import (
    BOOL,
    I8,
    I32,
    U8,
    Value,
)
from npu_mlir.passes.export.building import SIGNED, UNSIGNED, apply, cast
from npu_mlir.passes.export.intervals import intervals, narrowed
from npu_mlir.passes.export.tflite_types import takes

_KINDS: dict[type, str] = {
    npu.Concat: "CONCATENATION",
    npu.Gather: "GATHER",
    npu.Pad: "PAD",
    npu.Select: "SELECT_V2",
    npu.Slice: "SLICE",
    npu.Transpose: "TRANSPOSE",
}


@dataclass(frozen=True)
class NarrowMoves(Pass):
    """Moves data as int8, a byte at a time, where TFLite Micro has no kernel for its type."""

    name = "narrow-moves"

    def run(self, function: Function) -> None:
        known = intervals(function)

        def narrow_move(op: TensorOp, b: npu.Builder) -> Value | None:
            if type(op) not in _KINDS or takes(_KINDS[type(op)], narrowed(op.type).dtype):
                return None
            if op.type.dtype == BOOL:
                return cast(b, _moved(op, b, [cast(b, v, I8) for v in op.data_operands]), BOOL)
            if op.type.dtype == U8:
                return _as_signed(op, b)
            if op.type.is_plain_integer:
                return _byte_by_byte(op, b, max(map(abs, known.get(op.result, [math.inf]))))
            return None

        rewrite(function, narrow_move)


def _moved(op: TensorOp, b: npu.Builder, data: Sequence[Value]) -> Value:
    new = dict(zip(op.data_operands, data, strict=True))
    # A mask or an index may be the data too.
    kept = {npu.Select: 0, npu.Gather: 1}.get(type(op))
    return b(op.with_operands([v if i == kept else new[v] for i, v in enumerate(op.operands)]))


def _as_signed(op: TensorOp, b: npu.Builder) -> Value:
    if quant := op.type.quant:
        signed = replace(quant, dtype=I8, zero_points=(quant.zero_point - 128,))
        return cast(b, _moved(op, b, [cast(b, v, signed) for v in op.data_operands]), quant)
    data = [cast(b, b(npu.Bitcast(value, UNSIGNED)), SIGNED) for value in op.data_operands]
    return b(npu.Bitcast(cast(b, _moved(op, b, data), UNSIGNED), U8))


def _byte_by_byte(op: TensorOp, b: npu.Builder, largest: float) -> Value:
    """Moves the lowest bytes, as signed digits, and then what is above them."""
    rests, digits = [cast(b, value, I32) for value in op.data_operands], []
    for _ in range(I32.itemsize):
        lows = [cast(b, rest, I8) for rest in rests]
        digits.append(cast(b, _moved(op, b, lows), I32))
        if largest < 128:
            break
        largest = (largest + 128) / 256
        pairs = zip(rests, lows, strict=True)
        rests = [apply(b, "div", apply(b, "sub", x, cast(b, low, I32)), 256) for x, low in pairs]
    result = digits.pop()
    for digit in reversed(digits):
        result = apply(b, "add", apply(b, "mul", result, 256), digit)
    return cast(b, result, op.type.element)
