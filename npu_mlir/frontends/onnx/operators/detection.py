"""Operators on boxes."""

import numpy as np

from npu_mlir.dialects import tf
from npu_mlir.frontends import detection
from npu_mlir.frontends.onnx.call import Call, Table
from npu_mlir.frontends.padding import true_positions
from npu_mlir.ir.types import I32, I64, Value, type_of

TABLE = Table()


@TABLE.add("NonMaxSuppression", limits="constant maximum; padded")
def non_max_suppression(call: Call) -> Value:
    """Each row is an image, a class and a box."""
    b, boxes, (most,) = call.b, call[0], call.numbers("max_output_boxes_per_class", 2) or [0]
    if call.get("center_point_box", 0):
        boxes = detection.corners(b, *b.split(boxes, [2, 2], -1))
    limits = call.optional(3) or b.constant(0.0), call.optional(4) or b.constant(-np.inf)
    chosen = detection.Rule(*limits, most).apply(b, boxes, call[1])
    if not type_of(chosen).size:
        return b.constant(np.empty((0, 3)), I64)
    places = true_positions(b, b.with_constant(tf.GreaterEqual, chosen, 0))
    _, classes, each = type_of(chosen).shape
    offsets = b.reduce(
        tf.Sum, b.with_constant(tf.Mul, places, [classes * each, each, 1]), [1], True
    )
    indices = b(tf.Cast(b.gather(b.reshape(chosen, [-1]), offsets, 0), I64))
    return b.concat([b.slice(places, {1: slice(2)}), indices], 1)


@TABLE.add("RoiAlign")
def roi_align(call: Call) -> Value:
    b, shifts = call.b, ("half_pixel", "output_half_pixel")[:: 1 if call.opset >= 16 else -1]
    pooled = tf.RoiAlign(
        b.move_axis(call[0], 1, -1),
        call[1],
        b(tf.Cast(call[2], I32)),
        (call.get("output_height", 1), call.get("output_width", 1)),
        call.get("spatial_scale", 1.0),
        max(call.get("sampling_ratio", 0), 0),
        call.choice("coordinate_transformation_mode", *shifts) == "half_pixel",
        "mean" if call.choice("mode", "avg", "max") == "avg" else "max",
    )
    return b.move_axis(b(pooled), -1, 1)
