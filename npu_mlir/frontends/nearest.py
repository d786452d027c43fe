"""Nearest-neighbour resizing that picks the very pixels which the frameworks pick.

They find positions in float32, which can fall on the other side of a pixel's edge.
"""

from collections.abc import Sequence

import numpy as np

from npu_mlir.dialects import tf
from npu_mlir.ir.op import require
from npu_mlir.ir.types import F32, Value, shape_of, type_of
from npu_mlir.numerics.quantization import Array
from npu_mlir.numerics.resampling import Sampler


def resize_nearest(b: tf.Builder, image: Value, sampler: Sampler, picks: Sequence[Array]) -> Value:
    """A resize if the sampler picks these rows and columns of floats, and otherwise gathers."""
    axes = zip(shape_of(image)[1:3], picks, strict=True)
    agrees = all(np.array_equal(sampler.taps(n, len(own))[0].ravel(), own) for n, own in axes)
    if agrees and type_of(image).is_float:
        size = tuple(map(len, picks))
        return b(tf.Resize(image, size, "nearest", sampler.coordinates, sampler.rounding))
    return b.gather(b.gather(image, picks[0], 1), picks[1], 2)


def resize_as_tensorflow(
    b: tf.Builder, image: Value, size: Sequence[int], aligned: bool, centred: bool
) -> Value:
    """TensorFlow and TFLite agree."""
    require(type_of(image).rank == 4, f"takes an image of four axes, not {type_of(image)}")
    require(len(size) == 2 and min(size) > 0, "size must be two positive numbers")
    b.reserve(sum(size))
    picks = []
    for old, new in zip(shape_of(image)[1:3], size, strict=True):
        ratio = (old - 1) / (new - 1) if aligned and new > 1 else old / new
        positions = (np.arange(new, dtype=F32) + centred / 2) * F32.type(ratio)
        nearest = np.floor(positions.astype(float) + aligned / 2).astype(np.int32)
        picks.append(np.minimum(nearest, old - 1))
    if aligned:
        return resize_nearest(
            b, image, Sampler("nearest", "align_corners", "round_prefer_ceil"), picks
        )
    sampler = Sampler("nearest", "tf_half_pixel_for_nn" if centred else "asymmetric")
    return resize_nearest(b, image, sampler, picks)
