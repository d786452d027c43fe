"""Layers that take a tensor apart into windows, or put it together from them, by gathers.

Tensors have a batch, then the window's axes, of which there may be any number, then channels.
"""

import math
from collections.abc import Sequence
from functools import reduce

import numpy as np

from npu_mlir.dialects import tf
from npu_mlir.ir.op import require
from npu_mlir.ir.types import I32, Value, shape_of, type_of
from npu_mlir.numerics.quantization import Array
from npu_mlir.numerics.window import Window


def extract(b: tf.Builder, image: Value, window: Window) -> Value:
    """Each window's pixels side by side in the channels, with zeros for the padding."""
    places = _places(b, shape_of(image)[1:-1], window)
    before, after = window.padding[::2], window.padding[1::2]
    padded = b.pad(image, (0, *before, 0), (0, *after, 0))
    taken = _taken(b, padded, [at + width for at, width in zip(places, before, strict=True)])
    return b.reshape(taken, (*shape_of(taken)[:-2], -1))


def add_up(b: tf.Builder, patches: Value, size: Sequence[int], window: Window) -> Value:
    """The image of `size` in which patches, given as (batch, windows, taps, channels), overlap."""
    places, rank = _places(b, size, window), len(size)
    batch, *given, channels = shape_of(patches)
    counts = [len(at) for at in places]
    wanted = [math.prod(counts), math.prod(window.kernel)]
    require(given == wanted, "needs {} patches of {} pixels for its image".format(*wanted))
    pairs = (axis for i in range(1, rank + 1) for axis in (i, rank + i))
    split, merged = (batch, *counts, *window.kernel, channels), (at.size for at in places)
    image = b.shuffle(patches, split, (0, *pairs, -1), (batch, *merged, channels))
    for axis, (at, length) in enumerate(zip(places, size, strict=True), 1):
        sources = _sources(b, at.ravel(), length)
        if (sources == at.size).any():
            image = b.pad(image, [0] * (rank + 2), [i == axis for i in range(rank + 2)])
        parts = [b.gather(image, row, axis) for row in sources]
        image = reduce(lambda x, y: b(tf.AddV2(x, y)), parts)
    return image


def locate_maxima(
    b: tf.Builder, image: Value, window: Window, steps: Sequence[int], in_window: bool = False
) -> Value:
    """Where the first of each window's largest values lies, in int32.

    That is the sum of its coordinates times `steps`. They count from the image's corner or, with
    `in_window`, from the window's.
    """
    size = shape_of(image)[1:-1]
    places = _places(b, size, window)
    real = [_without_padding(at, length) for at, length in zip(places, size, strict=True)]
    tap = b.squeeze(b(tf.ArgMax(_taken(b, image, real), (len(size) + 1,), I32)), [-2])
    terms, taps = [], math.prod(window.kernel)
    for axis, own in enumerate(np.indices(window.kernel)):
        coordinates = real[axis] - places[axis][:, :1] * in_window
        starts = taps * np.arange(len(coordinates)).reshape(-1, *[1] * (len(size) - axis))
        table = b.constant(coordinates[:, own].ravel() * steps[axis], I32)
        terms.append(b.gather(table, b.with_constant(tf.AddV2, tap, starts), 0))
    return reduce(lambda x, y: b(tf.AddV2(x, y)), terms)


def _places(b: tf.Builder, size: Sequence[int], window: Window) -> list[Array]:
    """For each axis, the coordinate of each tap of each window, which may be in the padding."""
    require(len(size) == len(window.kernel), f"its window does not have {len(size)} axes")
    is_positive = min(*window.kernel, *window.strides, *window.dilations) > 0
    require(is_positive, "its window, strides and dilations must be positive")
    places = []
    for axis, (length, reach) in enumerate(zip(size, window.reaches, strict=True)):
        (taps, stride, dilation, before), after = reach, window.padding[2 * axis + 1]
        starts = range(-before, length + after - window.extent[axis] + 1, stride)
        require(starts, f"its window does not fit in {list(size)}; check the input shapes")
        b.reserve(len(starts), math.prod(window.kernel))
        places.append(np.array(starts)[:, None] + dilation * np.arange(taps))
    return places


def _without_padding(places: Array, length: int) -> Array:
    """A tap in the padding repeats its window's nearest pixel, and so never wins a tie."""
    is_real = (places >= 0) & (places < length)
    require(is_real.any(1).all(), "a window lies wholly in the padding; pad less")
    first = np.where(is_real, places, length).min(1, keepdims=True)
    return np.asarray(places.clip(first, np.where(is_real, places, 0).max(1, keepdims=True)))


def _taken(b: tf.Builder, image: Value, places: Sequence[Array]) -> Value:
    """As (batch, a window's position along each axis, taps, channels)."""
    batch, channels, end = shape_of(image)[0], shape_of(image)[-1], 2 * len(places) + 1
    require(type_of(image).size, f"cannot take windows of {type_of(image)}")
    for axis, at in enumerate(places, 1):
        image = b.gather(image, at.ravel(), axis)
    split = (batch, *(n for at in places for n in at.shape), channels)
    perm = (0, *range(1, end, 2), *range(2, end, 2), end)
    return b.shuffle(image, split, perm, (batch, *map(len, places), -1, channels))


def _sources(b: tf.Builder, targets: Array, length: int) -> Array:
    """A column for each coordinate, with the positions that have it in `targets`.

    Short columns are filled up with the position after the last.
    """
    inside = np.flatnonzero((targets >= 0) & (targets < length))
    order = inside[np.argsort(targets[inside], kind="stable")]
    turns = np.arange(len(order)) - np.searchsorted(targets[order], targets[order])
    b.reserve(count := turns.max(initial=0) + 1, length)
    sources = np.full((count, length), len(targets))
    sources[turns, targets[order]] = order
    return sources
