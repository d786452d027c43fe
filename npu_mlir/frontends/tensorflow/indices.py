"""Ops that find indices in data, write at them, or choose among boxes."""

import math

from npu_mlir.dialects import tf
from npu_mlir.dialects.tf.builder import Reduce
from npu_mlir.frontends import detection, extents, indexing, slicing
from npu_mlir.frontends.counts import is_counted
from npu_mlir.frontends.padding import padded, true_positions
from npu_mlir.frontends.tensorflow.call import Call, converts
from npu_mlir.ir.types import Value, shape_of

_REDUCTIONS: dict[str, Reduce] = {
    "Update": "none",
    "Add": "add",
    "Sub": "add",
    "Max": "max",
    "Min": "min",
}


@converts("TopK", "TopKV2")
def top_k(b: tf.Builder, call: Call) -> list[Value]:
    k = call.attribute("k") if call.node.kind == "TopK" else call.extents(1)[0]
    values, indices = indexing.top_k(b, call[0], k)
    if call.node.kind == "TopKV2":
        values, indices = (extents.limited(b, v, call[1], -1) for v in (values, indices))
    return [values, b(tf.Cast(indices, call.dtype("index_type", "int32")))]


@converts("Where")
def where(b: tf.Builder, call: Call) -> Value:
    return true_positions(b, call[0])


@converts("ScatterNd")
def scatter_into_zeros(b: tf.Builder, call: Call) -> Value:
    call.choice("bad_indices_policy", "", "DEFAULT", "ERROR", "IGNORE")
    return extents.shaped(b, indexing.sum_at_points(b, call.extents(2), call[0], call[1]), call[2])


@converts(*(f"TensorScatter{name}" for name in _REDUCTIONS))
def scatter(b: tf.Builder, call: Call) -> Value:
    call.choice("bad_indices_policy", "", "DEFAULT", "ERROR", "IGNORE")
    name = call.node.kind.removeprefix("TensorScatter")
    updates = b(tf.Neg(call[2])) if name == "Sub" else call[2]
    return indexing.scatter_points(b, call[0], call[1], updates, _REDUCTIONS[name])


@converts(*(f"UnsortedSegment{name.title()}" for name in indexing.SEGMENT_REDUCTIONS))
def segments(b: tf.Builder, call: Call) -> Value:
    name = call.node.kind.removeprefix("UnsortedSegment").lower()
    reduced = indexing.reduce_segments(b, call[0], call[1], call.extents(2)[0], name)
    return extents.limited(b, reduced, call[2])


@converts("XlaDynamicSlice")
def dynamic_slice(b: tf.Builder, call: Call) -> Value:
    value = call[0]
    for axis, size in enumerate(call.integers(2)):
        value = slicing.slice_from(b, value, axis, slicing.element(b, call[1], axis), size)
    return value


@converts("XlaDynamicUpdateSlice")
def dynamic_update(b: tf.Builder, call: Call) -> Value:
    return slicing.update_from(b, call[0], call[2], call[1])


@converts("NonMaxSuppression", *(f"NonMaxSuppressionV{version}" for version in range(2, 6)))
def non_max_suppression(b: tf.Builder, call: Call) -> list[Value]:
    """Each version has one more operand or result."""
    boxes, scores, _, *limits = call.tensors
    overlap = limits[0] if limits else b.constant(call.attribute("iou_threshold", 0.5))
    threshold = limits[1] if limits[1:] else b.constant(-math.inf)
    sigma = call.array(5).item() if limits[2:] else 0.0
    is_fixed = call.attribute("pad_to_max_output_size", False)
    most = call.integer(2) if is_fixed else min(call.extents(2)[0], shape_of(scores)[0])
    rule = detection.Rule(overlap, threshold, most, sigma, cuts=not sigma)
    *results, count = detection.of_one_class(b, boxes, scores, rule)
    count = b(tf.Minimum(count, call[2])) if is_counted(call[2]) else count
    kept = results[: 1 + len(limits[2:])]
    return [*(value if is_fixed else padded(b, value, count) for value in kept), count]


@converts("CombinedNonMaxSuppression")
def combined_suppression(b: tf.Builder, call: Call) -> list[Value]:
    each, total = call.integer(2), call.integer(3)
    if call.attribute("pad_per_class", False):
        total = min(total, each * shape_of(call[1])[2])
    boxes, scores = b.move_axis(call[0], 2, 1), b.swap_last(call[1])
    rule = detection.Rule(call[4], call[5], min(each, total))
    best = detection.best_of_all_classes(b, boxes, scores, rule, total)
    boxes = b.clamp(best.boxes, 0, 1) if call.attribute("clip_boxes", True) else best.boxes
    return [boxes, best.scores, best.classes, best.found]
