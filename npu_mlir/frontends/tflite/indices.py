"""Operators that find indices in data, write at them, or choose among boxes."""

from collections.abc import Sequence

from npu_mlir.dialects import tf
from npu_mlir.frontends import detection, extents, indexing
from npu_mlir.frontends.counts import is_counted
from npu_mlir.frontends.padding import true_positions
from npu_mlir.frontends.tflite.call import Call, Converter, quant_of
from npu_mlir.ir.op import require
from npu_mlir.ir.types import F32, Value, shape_of


def _top_k(call: Call) -> Sequence[Value]:
    best = indexing.top_k(call.b, call[0], call.extents(1)[0])
    values, indices = (extents.limited(call.b, part, call[1], -1) for part in best)
    return values, call.b(tf.Cast(indices, call.scope.tensors[call.node.outputs[1]].element))


def _segments(call: Call) -> Value:
    name = call.node.kind.removeprefix("UNSORTED_SEGMENT_").lower()
    reduced = indexing.reduce_segments(call.b, call[0], call[1], call.extents(2)[0], name)
    return extents.limited(call.b, reduced, call[2])


def _scatter(call: Call) -> Value:
    sums = indexing.sum_at_points(call.b, call.extents(2), call[0], call[1])
    return extents.shaped(call.b, sums, call[2])


def _non_max_suppression(call: Call) -> Sequence[Value]:
    """Unlike TensorFlow's, it drops a box at the very limit, and does so with soft scores too."""
    b, is_soft = call.b, call.node.kind.endswith("V5")
    overlap = b.constant(detection.just_below(call.array(3).item()))
    sigma = call.array(5).item() if is_soft else 0
    rule = detection.Rule(overlap, call[4], call.extents(2)[0], sigma)
    indices, scores, count = detection.of_one_class(b, call[0], call[1], rule)
    if is_counted(call[2]):
        indices, scores = (extents.limited(b, part, call[2]) for part in (indices, scores))
        count = b(tf.Minimum(count, call[2]))
    return (indices, scores, count) if is_soft else (indices, count)


def _detection_postprocess(call: Call) -> Sequence[Value]:
    """Decodes SSD's boxes against their anchors, which are (y, x, height, width)."""
    b, options = call.b, call.options
    require(shape_of(call[0])[0] == 1, "a batch is not supported; pin the batch size to 1")
    scales = [options[f"{part}_scale"] for part in "yxhw"]
    steps = b.with_constant(tf.RealDiv, b.slice(call[0], {2: slice(4)}), scales)
    (moves, growth), (centres, sizes) = b.split(steps, [2, 2], -1), b.split(call[2], [2, 2], -1)
    centres = b(tf.AddV2(b(tf.Mul(moves, sizes)), centres))
    boxes = detection.corners(b, centres, b(tf.Mul(b(tf.Exp(growth)), sizes)))
    scores = b.slice(call[1], {2: slice(-options["num_classes"], None)})
    limits = options["nms_iou_threshold"], detection.just_below(options["nms_score_threshold"])
    total, labels = options["max_detections"], options["max_classes_per_detection"]
    rule = detection.Rule(b.constant(limits[0]), b.constant(limits[1]), total)
    each = options.get("detections_per_class", 100)
    if options.get("use_regular_nms"):
        rule, boxes = rule._replace(most=min(each, total)), b.expand_dims(boxes, [1])
        *parts, count = detection.best_of_all_classes(b, boxes, b.swap_last(scores), rule, total)
        widths = (0, total * (labels - 1), 0)
        parts = [b.pad(v, [0] * len(shape_of(v)), widths[: len(shape_of(v))]) for v in parts]
    else:
        best = call.rounded(b.reduce(tf.Max, scores, [2]), quant_of(call[1]))
        *parts, count = detection.best_by_top_class(b, boxes, scores, best, rule, labels)
    return [*parts, b(tf.Cast(count, F32))]


INDICES: dict[str, Converter] = {
    **{f"UNSORTED_SEGMENT_{name.upper()}": _segments for name in indexing.SEGMENT_REDUCTIONS},
    "NON_MAX_SUPPRESSION_V4": _non_max_suppression,
    "NON_MAX_SUPPRESSION_V5": _non_max_suppression,
    "SCATTER_ND": _scatter,
    "TOPK_V2": _top_k,
    "WHERE": lambda call: true_positions(call.b, call[0]),
    "custom op 'TFLite_Detection_PostProcess'": _detection_postprocess,
}
