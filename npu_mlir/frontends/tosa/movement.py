"""tosa ops that move data, and resizes."""

import math
from itertools import product
from typing import get_args

import numpy as np

from npu_mlir.diagnostics import CompileError
from npu_mlir.dialects import tf
from npu_mlir.frontends.tosa.call import Call, operator, retyped
from npu_mlir.frontends.tosa.deferred import Deferred, Rescale, Sums, Widened
from npu_mlir.frontends.tosa.rescale import widened
from npu_mlir.ir.limits import check_shape
from npu_mlir.ir.types import F32, Value, shape_of, type_of
from npu_mlir.numerics.quantization import Array
from npu_mlir.numerics.resampling import Coordinates, Sampler, as_matrix
from npu_mlir.numerics.tosa import Stepping


@operator(2, "reshape")
def _reshape(call: Call) -> Value | Deferred:
    b, x, shape = call.b, call.operands[0], tuple(call.ints(1, "shape"))
    if isinstance(x, Widened):
        return widened(b, b.reshape(x.source, shape), x.zero_point, x.gain, x.table)
    if not isinstance(x, Sums) or math.prod(shape) != math.prod(x.shape) or -1 in shape:
        return b.reshape(call.held(0), shape)

    def fuse(by: Rescale) -> Value | None:
        keeps_channels = by.multiplier.size == 1 or shape[-1] == x.shape[-1]
        return b.reshape(fused, shape) if keeps_channels and (fused := x.fuse(by)) else None

    return Sums(shape, lambda: b.reshape(x.value, shape), fuse)


@operator(1, "transpose")
def _transpose(call: Call) -> Value:
    return call.b.transpose(call.held(0), call.field("perms"))


@operator(3, "slice")
def _slice(call: Call) -> Value:
    x, starts, sizes = call.held(0), call.ints(1, "start"), call.ints(2, "size")
    triples = zip(starts, sizes, shape_of(x), strict=True)
    shape = tuple(length - start if size == -1 else size for start, size, length in triples)
    return call.b(tf.StridedSlice(x, tuple(starts), (1,) * len(starts), shape))


@operator(1, "reverse")
def _reverse(call: Call) -> Value:
    return call.b.slice(call.held(0), {call.field("axis"): slice(None, None, -1)})


@operator(2, "tile")
def _tile(call: Call) -> Value:
    x, multiples = call.held(0), call.ints(1, "multiples")
    pairs = list(zip(multiples, shape_of(x), strict=True))
    if all(1 in pair for pair in pairs):
        return call.b.broadcast(x, list(map(math.prod, pairs)))
    return call.b.tile(x, multiples)


@operator(3, "pad")
def _pad(call: Call) -> Value:
    x, widths, stored = call.held(0), call.ints(1, "padding"), call.known(2, "value").reshape(())
    value = quant.dequantize(stored) if (quant := type_of(x).quant) else stored
    return call.b.pad(x, widths[::2], widths[1::2], value.item())


@operator(None, "concat")
def _concat(call: Call) -> Value:
    parts = [call.held(index) for index in range(len(call.operands))]
    element = type_of(parts[0]).element
    return call.b.concat([retyped(call.b, part, element) for part in parts], call.field("axis"))


@operator(2, "gather")
def _gather(call: Call) -> Value:
    """Each batch has its own indices, unless they are a row that was tiled."""
    b, x, indices = call.b, call.held(0), call.plain(1)
    (batch, length, channels), (_, count) = shape_of(x), shape_of(indices)
    if isinstance(tiled := indices.owner, tf.BroadcastTo) and tiled.source.shape == (1, count):
        return b.gather(x, b.reshape(tiled.input, (count,)), 1)
    if isinstance(known := indices.owner, tf.Const) and (known.value == known.value[0]).all():
        return b.gather(x, known.value[0], 1)
    rows = b.with_constant(tf.AddV2, indices, length * np.arange(batch)[:, None])
    return b.gather(b.reshape(x, (batch * length, channels)), rows, 0)


@operator(4, "resize")
def _resize(call: Call) -> Value:
    """An integer result is not divided by the numerators."""
    b, x, scale = call.b, call.held(0), call.ints(1, "scale")
    is_nearest = call.choice("mode", ("NEAREST_NEIGHBOR", "BILINEAR")) != "BILINEAR"
    if min(scale) <= 0:
        raise CompileError(f"its scale {scale} must be positive; correct it")
    tables = []
    for axis, length in enumerate(shape_of(x)[1:3]):
        step = Stepping(scale[2 * axis], scale[2 * axis + 1], call.ints(2, "offset")[axis])
        check_shape([size := step.size(length, call.ints(3, "border")[axis])])
        indices, weights = step.taps(length, size, is_nearest)
        tables.append((indices, weights / step.numerator if call.dtype == F32 else weights))
    if call.dtype == F32 and (resized := _named_resize(b, x, tables, is_nearest)):
        return resized
    x = x if is_nearest else b(tf.Cast(call.plain(0), call.dtype))
    for axis, (indices, weights) in enumerate(tables, 1):
        parts = [b.gather(x, picks, axis) for picks in indices.T]
        spread = weights.T.reshape(len(parts), -1, *[1] * (3 - axis))
        weighed = (b.with_constant(tf.Mul, *pair) for pair in zip(parts, spread, strict=True))
        x = parts[0] if is_nearest else b(tf.AddV2(*weighed))
    return x


def _named_resize(
    b: tf.Builder, x: Value, tables: list[tuple[Array, Array]], is_nearest: bool
) -> Value | None:
    """A `tf.Resize` with the same weights, which is one kernel."""
    lengths, size = shape_of(x)[1:3], tuple(len(indices) for indices, _ in tables)
    matrices = [as_matrix(*taps, length) for taps, length in zip(tables, lengths, strict=True)]
    for coordinates, rounding in product(get_args(Coordinates), ("floor", "round_prefer_ceil")):
        rule = Sampler("nearest" if is_nearest else "linear", coordinates, rounding)
        ours = (as_matrix(*rule.taps(*matrix.T.shape), len(matrix.T)) for matrix in matrices)
        if all(np.abs(a - z).max() < 1e-6 for a, z in zip(ours, matrices, strict=True)):
            return b(tf.Resize(x, size, rule.method, rule.coordinates, rule.rounding))
    return None
