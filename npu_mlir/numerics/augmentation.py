"""More pictures from few, for fitting that needs no labels."""

import math

import numpy as np

from npu_mlir.numerics.quantization import Array

LEAST_SIDE = 16
LEAST_CROP = 0.7


def picture_axes(shape: tuple[int, ...]) -> tuple[int, ...]:
    """The rows and columns of a tensor that is shaped like colour pictures, or nothing."""
    for channels, axes in ((3, (1, 2)), (1, (2, 3))):
        if len(shape) == 4 and shape[channels] == 3 and all(shape[a] >= LEAST_SIDE for a in axes):
            return axes
    return ()


def varied(picture: Array, mirror: bool, rng: np.random.Generator) -> Array:
    """A random part of the picture, enlarged to the whole."""
    axes, crop = picture_axes(picture.shape), rng.uniform(LEAST_CROP, 1)
    result = np.flip(picture, axes[1]) if mirror else picture
    for axis in axes:
        last = picture.shape[axis] - 1
        positions = np.linspace(0, crop * last, last + 1) + rng.uniform(0, (1 - crop) * last)
        below = np.minimum(positions.astype(int), last - 1)
        part = (positions - below).astype(np.float32).reshape(-1, *[1] * (3 - axis))
        result = result.take(below, axis) * (1 - part) + result.take(below + 1, axis) * part
    return result.astype(picture.dtype)


def blended(first: Array, second: Array, rng: np.random.Generator) -> Array:
    """A new sample from two, as in CutMix or mixup, or from the first alone."""
    if axes := picture_axes(first.shape):
        first, second = (varied(x, rng.random() < 0.5, rng) for x in (first, second))
    if rng.random() < 0.5:
        return np.asarray(first + max(rng.uniform(-0.5, 0.5), 0) * (second - first))
    result, box = first.copy(), [slice(None)] * first.ndim
    for axis in axes or range(first.ndim):
        size = math.ceil(first.shape[axis] * rng.uniform(0.3, 0.8))
        box[axis] = slice(start := rng.integers(first.shape[axis] - size + 1), start + size)
    result[tuple(box)] = second[tuple(box)]
    return result
