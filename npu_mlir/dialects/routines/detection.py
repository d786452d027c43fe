"""The ops of detectors that work on boxes."""

from collections.abc import Sequence
from typing import Literal

import numpy as np

from npu_mlir.dialects.routines.routine import Routine, float_shape
from npu_mlir.ir.fields import Ints, ResultElement
from npu_mlir.ir.op import require
from npu_mlir.ir.types import F32, I32, Type, Value, same_element, shape_of, type_of
from npu_mlir.numerics.detection import MOST_SAMPLES, Suppression, bin_samples
from npu_mlir.numerics.quantization import Array


class NonMaxSuppression(Routine):
    """For each image and class, the indices of the `most` best boxes that stay, and then -1.

    `boxes` is (images, boxes, 4), and `scores` (images, classes, boxes). A box needs a score over
    `threshold`. With `cuts`, it goes if it has more than `overlap` in common with a better one. A
    `sigma` makes overlaps lower its score. A float result holds the final scores, and then zeros.
    """

    boxes: Value
    scores: Value
    overlap: Value
    threshold: Value
    most: int
    sigma: float = 0.0
    cuts: bool = True
    element: ResultElement = I32

    def infer(self) -> Type:
        images, classes, count = float_shape(self.scores, 3, "the scores")
        fits = float_shape(self.boxes, 3, "the boxes") == (images, count, 4)
        require(fits, f"{type_of(self.boxes)} are not the boxes of {type_of(self.scores)}")
        float_shape(self.overlap, 0, "the overlap")
        float_shape(self.threshold, 0, "the threshold")
        require(self.most > 0 and self.sigma >= 0, "most must be positive, and sigma not negative")
        require(any(same_element(self.element, t) for t in (I32, F32)), "gives int32 or float32")
        return Type((images, classes, self.most), self.element)

    def evaluate(self, *operands: Array) -> Array:
        boxes, scores, overlap, threshold = operands
        rule, part = Suppression(overlap, threshold, self.sigma, self.cuts), self.type.is_float
        images = zip(boxes, scores, strict=True)
        return np.array(
            [[rule.choose(own, s, self.most)[part] for s in rows] for own, rows in images]
        )

    @property
    def scratch_bytes(self) -> int:
        return 8 * shape_of(self.boxes)[1]


class RoiAlign(Routine):
    """Pools the `boxes`, (left, top, right, bottom) in one of the NHWC `images`, to `size`.

    A bin has `samples` bilinear samples each way, or with 0, one for each pixel. As in ONNX, `max`
    takes the largest weighted pixel.
    """

    input: Value
    boxes: Value
    images: Value
    size: Ints
    scale: float = 1.0
    samples: int = 0
    half_pixel: bool = True
    function: Literal["mean", "max"] = "mean"

    @property
    def data_operands(self) -> Sequence[Value]:
        return [self.input]

    def infer(self) -> Type:
        count, corners = float_shape(self.boxes, 2, "the regions")
        fits = corners == 4 and self.images.type == Type((count,), I32).to_attribute()
        require(fits, "needs four numbers and an int32 image for each region")
        require(len(self.size) == 2 and min(self.size) > 0, "size must be two positive numbers")
        require(0 <= self.samples <= MOST_SAMPLES, f"samples must be from 0 to {MOST_SAMPLES}")
        return Type((count, *self.size, float_shape(self.input, 4, "the input")[3]), F32)

    def evaluate(self, *operands: Array) -> Array:
        (input, regions, images), result = operands, np.zeros(self.type.shape, F32)
        corners = (regions * self.scale - 0.5 * self.half_pixel).reshape(-1, 2, 2)[..., ::-1]
        for pooled, image, ends in zip(
            result, images.clip(0, len(input) - 1), corners, strict=True
        ):
            (rows, down), (columns, across) = (
                bin_samples(start, end, bins, self.samples, length, self.half_pixel)
                for start, end, bins, length in zip(*ends, self.size, input.shape[1:3], strict=True)
            )
            if rows.size and columns.size:
                terms = np.einsum(
                    "iyjxc,iy,jx->iyjxc", input[image][rows][:, :, columns], down, across
                )
                pooled[:] = terms.max((1, 3)) if self.function == "max" else 4 * terms.mean((1, 3))
        return result
