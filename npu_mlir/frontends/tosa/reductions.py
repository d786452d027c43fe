"""tosa's pools and reductions."""

from collections.abc import Callable

import numpy as np

from npu_mlir.dialects import npu, tf
from npu_mlir.frontends.tosa.call import Call, operator, quantized, scale_of, steps
from npu_mlir.frontends.tosa.deferred import EVERY_INT8, Deferred, Rescale, Sums, Widened
from npu_mlir.frontends.tosa.elementwise import unless_nan
from npu_mlir.frontends.tosa.integers import long, saturated, scaled
from npu_mlir.ir.types import F32, I8, I16, I32, Value, shape_of, type_of
from npu_mlir.numerics.tosa import reciprocal_scale
from npu_mlir.numerics.window import Window, sum_pool

_KINDS: dict[str, type[tf.Reduction]] = {
    "reduce_all": tf.Min,
    "reduce_any": tf.Max,
    "reduce_max": tf.Max,
    "reduce_min": tf.Min,
    "reduce_product": tf.Prod,
}


def _extreme(call: Call, pick: Callable[[Value], Value], worst: float) -> Value:
    """Where NaN is ignored, it comes out only if nothing else is there."""
    b, x = call.b, call.plain(0)
    if not call.ignores_nan():
        return pick(x)
    marks = b(tf.SelectV2(b(tf.Equal(x, x)), b.constant(0.0), b.constant(worst)))
    has_number = b.with_constant(tf.Equal, pick(marks), 0)
    return b(tf.SelectV2(has_number, pick(unless_nan(b, x, b.constant(worst))), b.constant(np.nan)))


@operator(1, *_KINDS)
def _reduce(call: Call) -> Value:
    b, kind, axes = call.b, _KINDS[call.name], (call.field("axis"),)
    if call.dtype == I8 and kind.selects and not call.ignores_nan():
        x = quantized(b, call.held(0))
        return b(
            npu.Reduce(x, axes, "max" if kind is tf.Max else "min", element=type_of(x).element)
        )
    return _extreme(call, lambda x: b(kind(x, axes)), np.inf if kind is tf.Min else -np.inf)


@operator(1, "reduce_sum")
def _sum(call: Call) -> Value | Deferred:
    b, x, axis = call.b, call.operands[0], call.field("axis")
    if not isinstance(x, Widened) or not np.array_equal(x.table, EVERY_INT8 - x.zero_point):
        return b(tf.Sum(call.plain(0), (axis,)))

    def fuse(by: Rescale) -> Value | None:
        if by.multiplier.size > 1:
            return None
        source = quantized(b, x.source, x.zero_point)
        output = steps(scale_of(source) / (by.factor.item() or 1), by.zero_point)
        factor = by.multiplier.item(), 31 - by.shift.item()
        return b(npu.Reduce(source, (axis,), "sum", factor, element=output))

    shape = tuple(1 if i == axis else length for i, length in enumerate(x.shape))
    return Sums(shape, lambda: b(tf.Sum(x.value, (axis,))), fuse)


@operator(1, "argmax")
def _argmax(call: Call) -> Value:
    b, x, axes = call.b, call.plain(0), (call.field("axis"),)
    x = unless_nan(b, x, b.constant(-np.inf)) if call.ignores_nan() else x
    return b.squeeze(b(tf.ArgMax(x, axes, call.dtype)), axes)


def _window(call: Call) -> dict[str, tuple[int, ...]]:
    fields = {"ksize": "kernel", "strides": "stride", "padding": "pad"}
    return {ours: tuple(call.field(theirs)) for ours, theirs in fields.items()} | {
        "dilations": (1, 1)
    }


@operator(1, "max_pool2d")
def _max_pool(call: Call) -> Value:
    b, window = call.b, _window(call)
    if call.dtype == I8 and not call.ignores_nan():
        x = quantized(b, call.held(0))
        return b(npu.Pool(x, "max", **window, element=type_of(x).element))
    if call.dtype == I16:  # which floats hold exactly
        return b(tf.Cast(b(tf.MaxPool(b(tf.Cast(call.plain(0), F32)), **window)), I16))
    return _extreme(call, lambda x: b(tf.MaxPool(x, **window)), -np.inf)


@operator(3, "avg_pool2d")
def _average_pool(call: Call) -> Value:
    b, window, zeros = call.b, _window(call), (call.zero_point(1), call.zero_point(2))
    if call.dtype == F32:
        return b(tf.AvgPool(call.plain(0), **window))
    # The kernel takes ties away from a stored zero. An odd count has none.
    has_ties = any(window["padding"]) or np.prod(window["ksize"]) % 2 == 0
    if call.dtype == I8 and (zeros == (0, 0) or (zeros[0] == zeros[1] and not has_ties)):
        x = quantized(b, call.held(0))
        return b(npu.Pool(x, "mean", **window, element=type_of(x).element))
    sums = b.with_constant(tf.Sub, b(tf.Cast(call.plain(0), I32)), zeros[0])
    frame = Window(window["ksize"], window["strides"], (1, 1), window["padding"])
    _, counts = sum_pool(np.ones((1, *shape_of(sums)[1:3], 1)), frame)
    top, bottom, left, right = frame.padding
    sums = b.pad(sums, (0, top, left, 0), (0, bottom, right, 0))
    for axis, (size, stride) in enumerate(zip(frame.kernel, frame.strides, strict=True), 1):
        starts = np.arange(0, shape_of(sums)[axis] - size + 1, stride)
        sums = b.reduce(tf.Sum, b.gather(sums, starts[:, None] + np.arange(size), axis), [axis + 1])
    by = Rescale(*reciprocal_scale(np.asarray(counts, np.int64)), False, zeros[1])
    return saturated(b, scaled(b, long(b, sums), by), call.dtype)
