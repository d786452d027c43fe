"""The forms of non-maximum suppression, and the post-processing of SSD."""

from typing import NamedTuple

import numpy as np

from npu_mlir.dialects import tf
from npu_mlir.frontends.indexing import below_all, gather_batches, top_k
from npu_mlir.frontends.padding import count_true
from npu_mlir.ir.types import F32, I32, Value, shape_of, type_of


class Rule(NamedTuple):
    """The fields of `tf.NonMaxSuppression`."""

    overlap: Value
    threshold: Value
    most: int
    sigma: float = 0.0
    cuts: bool = True

    def apply(
        self, b: tf.Builder, boxes: Value, scores: Value, final_scores: bool = False
    ) -> Value:
        *outer, count = shape_of(scores)
        element, most = F32 if final_scores else I32, max(min(self.most, count), 0)
        if not most or not type_of(scores).size:
            return b.constant(np.empty((*outer, most)), element)
        limits = b.reshape(self.overlap, ()), b.reshape(self.threshold, ())
        return b(tf.NonMaxSuppression(boxes, scores, *limits, most, self.sigma, self.cuts, element))


class Detections(NamedTuple):
    """For each image, the best first. Beyond the number `found`, all are zero."""

    boxes: Value
    classes: Value
    scores: Value
    found: Value


def just_below(limit: float) -> float:
    """What is at least the limit is over this, even where subnormal numbers count as zero."""
    return float(np.nextafter(F32.type(limit), -np.inf) if limit else -np.finfo(F32).tiny)


def of_one_class(b: tf.Builder, boxes: Value, scores: Value, rule: Rule) -> list[Value]:
    """The indices and the scores, filled up with zeros to `rule.most`, and their count."""
    boxes, scores = b.with_rank(boxes, 3), b.with_rank(scores, 3)
    indices = b.reshape(rule.apply(b, boxes, scores), [-1])
    exists = b.with_constant(tf.GreaterEqual, indices, 0)
    if rule.sigma:
        final = b.reshape(rule.apply(b, boxes, scores, final_scores=True), [-1])
    else:
        final = _or_zero(b, exists, b.gather(b.reshape(scores, [-1]), indices, 0))
    spare = [max(rule.most, 0) - type_of(indices).size]
    return [*(b.pad(v, [0], spare) for v in (b.clamp(indices, 0), final)), count_true(b, exists)]


def best_of_all_classes(
    b: tf.Builder, boxes: Value, scores: Value, rule: Rule, total: int
) -> Detections:
    """`boxes` is (images, 1 or classes, boxes, 4), and `scores` (images, classes, boxes)."""
    (images, groups, count, _), classes = shape_of(boxes), shape_of(scores)[1]
    grouped = b.reshape(scores, (images * groups, -1, count))
    chosen = b.reshape(
        rule.apply(b, b.reshape(boxes, (-1, count, 4)), grouped), (images, classes, -1)
    )
    exists, each = b.with_constant(tf.GreaterEqual, chosen, 0), shape_of(chosen)[2]
    kept = gather_batches(b, scores, chosen, 2, 2)
    ranked = b(tf.SelectV2(exists, kept, below_all(b, kept, [1, 2])))
    best, order = top_k(b, b.reshape(ranked, (images, -1)), min(total, classes * each))
    indices = gather_batches(b, b.reshape(chosen, (images, -1)), order, 1, 1)
    labels = b.with_constant(tf.FloorDiv, order, each)
    rows = b(tf.AddV2(indices, b.with_constant(tf.Mul, labels, count))) if groups > 1 else indices
    found = gather_batches(b, b.reshape(boxes, (images, -1, 4)), rows, 1, 1)
    return _detections(b, indices, [found, b(tf.Cast(labels, F32)), best], total)


def best_by_top_class(
    b: tf.Builder, boxes: Value, scores: Value, best: Value, rule: Rule, labels: int
) -> Detections:
    """Boxes compete by their `best` scores, and each winner is listed with its top `labels`."""
    chosen = b.reshape(rule.apply(b, boxes, b.expand_dims(best, [1])), (1, -1))
    top, classes = top_k(
        b, gather_batches(b, scores, chosen, 1, 1), min(labels, shape_of(scores)[2])
    )
    found = b.expand_dims(gather_batches(b, boxes, chosen, 1, 1), [2])
    parts = [b.broadcast(found, (*shape_of(top), 4)), b(tf.Cast(classes, F32)), top]
    spare = (0, 0, labels - shape_of(top)[2], 0)
    parts = [b.pad(v, [0] * type_of(v).rank, spare[: type_of(v).rank]) for v in parts]
    *tensors, count = _detections(b, chosen, parts, rule.most)
    listed = (b.reshape(v, (1, -1, *shape_of(v)[3:])) for v in tensors)
    return Detections._make([*listed, count])


def corners(b: tf.Builder, centres: Value, sizes: Value) -> Value:
    half = b.with_constant(tf.Mul, sizes, 0.5)
    return b.concat([b(tf.Sub(centres, half)), b(tf.AddV2(centres, half))], -1)


def _detections(b: tf.Builder, indices: Value, parts: list[Value], total: int) -> Detections:
    exists, filled = b.with_constant(tf.GreaterEqual, indices, 0), []
    for part in parts:
        inner = [0] * (type_of(part).rank - 2)
        kept = _or_zero(b, b.expand_dims(exists, range(2, 2 + len(inner))), part)
        filled.append(b.pad(kept, [0, 0, *inner], [0, total - shape_of(part)[1], *inner]))
    return Detections._make([*filled, count_true(b, exists)])


def _or_zero(b: tf.Builder, exists: Value, value: Value) -> Value:
    return b(tf.SelectV2(exists, value, b.constant(0.0)))
