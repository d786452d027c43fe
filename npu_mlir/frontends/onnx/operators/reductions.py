"""Reductions, softmax and running sums."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from npu_mlir.dialects import tf
from npu_mlir.dialects.movement import positive
from npu_mlir.frontends import composites
from npu_mlir.frontends.onnx.call import Call, Table
from npu_mlir.ir.op import require
from npu_mlir.ir.types import F32, Value, shape_of, type_of

TABLE = Table()

Step = type[tf.Unary] | None
_REDUCTIONS: dict[str, tuple[Step, type[tf.Reduction], Step]] = {
    "ReduceL1": (tf.Abs, tf.Sum, None),
    "ReduceL2": (tf.Square, tf.Sum, tf.Sqrt),
    "ReduceLogSum": (None, tf.Sum, tf.Log),
    "ReduceMax": (None, tf.Max, None),
    "ReduceMean": (None, tf.Mean, None),
    "ReduceMin": (None, tf.Min, None),
    "ReduceProd": (None, tf.Prod, None),
    "ReduceSum": (None, tf.Sum, None),
    "ReduceSumSquare": (tf.Square, tf.Sum, None),
}


def reduction(before: Step, kind: type[tf.Reduction], after: Step, call: Call) -> Value:
    b = call.b
    value = b(before(call[0])) if before else call[0]
    value = b.reduce(kind, value, _axes(call), bool(call.get("keepdims", 1)))
    return b(after(value)) if after else value


for _name, _steps in _REDUCTIONS.items():
    TABLE.add(_name, limits="constant axes", keeps_scale=_steps[1].selects)(
        partial(reduction, *_steps)
    )


@TABLE.add("ReduceLogSumExp", limits="constant axes")
def log_sum_exp(call: Call) -> Value:
    b, axes = call.b, _axes(call)
    largest = float(np.finfo(F32).max)  # an infinite peak less itself would be NaN
    peak = b.clamp(b.reduce(tf.Max, call[0], axes, keep_dims=True), -largest, largest)
    total = b.reduce(tf.Sum, b(tf.Exp(b(tf.Sub(call[0], peak)))), axes, keep_dims=True)
    result = b(tf.AddV2(b(tf.Log(total)), peak))
    return result if call.get("keepdims", 1) else b.squeeze(result, axes)


@TABLE.add("ArgMax", "ArgMin", keeps_scale=True)
def extreme_index(call: Call) -> Value:
    b, axis = call.b, positive(call.get("axis", 0), call[0])
    kind, keep = tf.ArgMax if call.kind == "ArgMax" else tf.ArgMin, bool(call.get("keepdims", 1))
    if not call.get("select_last_index", 0):
        return b.reduce(kind, call[0], [axis], keep)
    from_end = b.reduce(kind, b.slice(call[0], {axis: slice(None, None, -1)}), [axis], keep)
    return b.gather(b.constant(np.arange(shape_of(call[0])[axis])[::-1]), from_end, 0)


@TABLE.add("Softmax", "LogSoftmax")
def softmax(call: Call) -> Value:
    """Before opset 13, it spans every axis from `axis` on."""
    kind = tf.LogSoftmax if call.kind == "LogSoftmax" else tf.Softmax
    axis = positive(call.get("axis", -1 if call.opset >= 13 else 1), call[0])
    end = axis + 1 if call.opset >= 13 else type_of(call[0]).rank
    return call.b(kind(call[0], tuple(range(axis, end))))


@TABLE.add("CumSum", limits="constant axis")
def running_sum(call: Call) -> Value:
    exclusive, reverse = (bool(call.get(name, 0)) for name in ("exclusive", "reverse"))
    axis = call.known(1, "axis").item()
    return composites.cumulative_sum(call.b, call[0], axis, exclusive, reverse)


def _axes(call: Call) -> Sequence[int]:
    require(type_of(call[0]).size, f"{type_of(call[0])} is empty; pin a shape without zeros")
    everything = () if call.get("noop_with_empty_axes", 0) else range(type_of(call[0]).rank)
    return call.numbers("axes", 1) or everything
