"""`tosa.rescale`, at which the ops of an int8 layer become one kernel again."""

import math

import numpy as np
from xdsl.ir import Block

from npu_mlir.diagnostics import CompileError
from npu_mlir.dialects import npu, tf
from npu_mlir.dialects.npu.compute import alignment_field
from npu_mlir.frontends.tosa.call import Call, operator, quantized, retyped, scale_of, steps
from npu_mlir.frontends.tosa.deferred import EVERY_INT8, Combined, Deferred, Rescale, Sums, Widened
from npu_mlir.frontends.tosa.integers import long, looked_up, saturated, scaled
from npu_mlir.ir.types import I8, I32, Value, shape_of, type_of
from npu_mlir.numerics import fixed_point as fixed
from npu_mlir.numerics.fixed_point import Alignment, Factor
from npu_mlir.numerics.functions import BINARY
from npu_mlir.numerics.integer_functions import binary
from npu_mlir.numerics.quantization import Array

_MODES = ("SINGLE_ROUND", "INEXACT_ROUND", "DOUBLE_ROUND")
_LONGEST_LEFT_SHIFT = {"squared_difference": 7, "add": 22, "sub": 22, "max": 22, "min": 22}


def widened(b: tf.Builder, source: Value, zero_point: int, gain: float, table: Array) -> Widened:
    def build() -> Value:
        plain = retyped(b, source, I8)
        if gain != 1 or not np.array_equal(table, EVERY_INT8 - zero_point):
            return looked_up(b, table, plain)
        return b.with_constant(tf.Sub, b(tf.Cast(plain, I32)), zero_point)

    return Widened(shape_of(source), build, source, zero_point, gain, table)


@operator(5, "rescale")
def _rescale(call: Call) -> Value | Deferred:
    b, source = call.b, call.operands[0]
    takes_unsigned, gives_unsigned = (call.field(f"{end}put_unsigned") for end in ("in", "out"))
    by, zero = _numbers(call, gives_unsigned), call.zero_point(3)
    is_uniform = by.multiplier.size == 1
    if not isinstance(source, Deferred) and type_of(source).dtype == I8 and is_uniform:
        levels, zero = (EVERY_INT8 & 255, zero & 255) if takes_unsigned else (EVERY_INT8, zero)
        source, zero = widened(b, source, 0 if takes_unsigned else zero, 1, levels - zero), 0
    if isinstance(source, Widened) and is_uniform and not zero:
        table, gain = by.apply(source.table), source.gain * by.factor.item()
        if call.dtype == I32:
            return widened(b, source.source, source.zero_point, gain, fixed.saturate(table))
        if call.dtype == I8:
            stored = np.clip(table, *((0, 255) if gives_unsigned else (-128, 127))).astype(I8)
            return _requantized(b, source, gain, stored, 0 if gives_unsigned else by.zero_point)
    if call.dtype == I8 and not gives_unsigned and not zero:
        if isinstance(source, Sums) and by.rounds_as_kernels and (fused := source.fuse(by)):
            return fused
        if isinstance(source, Combined) and is_uniform and (fused := _binary(b, source, by)):
            return fused
    x, zero = long(b, call.plain(0)), call.zero_point(3)
    if takes_unsigned:
        span = 1 << 8 * type_of(call.plain(0)).dtype.itemsize
        x, zero = b.with_constant(tf.FloorMod, x, span), zero % span
    result = scaled(b, b.with_constant(tf.Sub, x, zero), by)
    if gives_unsigned:
        return b(tf.Cast(b.clamp(result, 0, 2 * np.iinfo(call.dtype).max + 1), call.dtype))
    return saturated(b, result, call.dtype)


def _numbers(call: Call, gives_unsigned: bool) -> Rescale:
    multiplier, shift = (np.array(call.ints(i, "factor"), np.int64) for i in (1, 2))
    source = call.operands[0]
    shape = source.shape if isinstance(source, Deferred) else shape_of(source)
    count = shape[-1] if call.field("per_channel") else 1
    if not len(multiplier) == len(shift) == count:
        raise CompileError(f"needs {count} multipliers and shifts; correct them, or per_channel")
    if multiplier.min() < 0 or shift.min() < 2 or shift.max() > 62:
        raise CompileError("takes multipliers from 0, and shifts from 2 to 62; correct them")
    if count == 1:
        multiplier, shift = multiplier.reshape(()), shift.reshape(())
    is_double = call.choice("rounding_mode", _MODES) == "DOUBLE_ROUND"
    zero = (
        call.zero_point(4) % (1 << 8 * call.dtype.itemsize)
        if gives_unsigned
        else call.zero_point(4)
    )
    return Rescale(multiplier, shift, call.field("scale32") and is_double, zero)


def _requantized(b: tf.Builder, x: Widened, gain: float, table: Array, zero_point: int) -> Value:
    """A table, unless the kernel's own rescale gives the same."""
    source, factor = quantized(b, x.source, x.zero_point), Factor.of(gain)
    output = steps(scale_of(source) / (gain or 1), zero_point)
    ours = np.clip(fixed.rescale(EVERY_INT8 - x.zero_point, *factor) + zero_point, -128, 127)
    if np.array_equal(ours, table):
        return b(npu.Convert(source, () if gain == 1 else factor, element=output))
    return b(npu.Lookup(source, table, output))


def _binary(b: tf.Builder, x: Combined, by: Rescale) -> Value | None:
    """The kernel, if it gives the same result for every pair of bytes."""
    lhs, rhs, factor = x.lhs, x.rhs, by.factor.item()
    if not lhs.gain * rhs.gain * factor:
        return None
    if x.function == "mul":
        alignment = Alignment(output=Factor.of(lhs.gain * rhs.gain * factor))
        scales = [scale_of(lhs.source), scale_of(rhs.source)]
        output = math.prod(scales) / (lhs.gain * rhs.gain * factor)
    else:
        bits = max(math.ceil(math.log2(max(lhs.gain, rhs.gain))) + 1, 0)
        if bits > _LONGEST_LEFT_SHIFT[x.function]:
            return None
        gains = (Factor.of(math.ldexp(side.gain, -bits)) for side in (lhs, rhs))
        alignment = Alignment(bits, next(gains), next(gains), Factor.of(factor))
        kept = rhs if rhs.source.owner is _last_conv(b) else lhs
        unit = scale_of(kept.source) / kept.gain
        scales = [unit * lhs.gain, unit * rhs.gain]
        output = unit ** (2 if x.function == "squared_difference" else 1) / factor
    theirs = by.apply(BINARY[x.function](lhs.table[:, None], rhs.table))
    pairs = EVERY_INT8[:, None] - lhs.zero_point, EVERY_INT8 - rhs.zero_point
    ours = binary(x.function, *pairs, alignment) + by.zero_point
    if not np.array_equal(np.clip(ours, -128, 127), np.clip(theirs, -128, 127)):
        return None
    # An add is fused only into a convolution right before it, so the other operand is cast earlier.
    conv = _last_conv(b)
    ahead = tf.Builder(conv, b.location) if conv else b
    first, second = (
        retyped(b if side.source.owner is conv else ahead, side.source, steps(s, side.zero_point))
        for side, s in zip((lhs, rhs), scales, strict=True)
    )
    element = steps(output, by.zero_point)
    return b(npu.Binary(first, second, x.function, alignment_field(alignment), element=element))


def _last_conv(b: tf.Builder) -> npu.Conv | None:
    op = b.place.last_op if isinstance(b.place, Block) else b.place.prev_op
    while isinstance(op, tf.Const):
        op = op.prev_op
    return op if isinstance(op, npu.Conv) else None
