"""The choice among boxes, and the pooling of their regions."""

from typing import NamedTuple

import numpy as np

from npu_mlir.numerics.quantization import Array

MOST_SAMPLES = 1024  # along one side of a bin


class Suppression(NamedTuple):
    """A box goes if its score is at most `threshold`, or with `cuts`, its overlap over `overlap`.

    With a `sigma`, overlaps also lower the scores.
    """

    overlap: Array
    threshold: Array
    sigma: float
    cuts: bool

    def choose(self, boxes: Array, scores: Array, most: int) -> tuple[Array, Array]:
        """The indices of the boxes that stay, filled up with -1, and their scores."""
        chosen, final = np.full(most, -1), np.zeros(most)
        left = np.flatnonzero(scores > self.threshold)
        scores = scores[left]
        for rank in range(most):
            if not left.size:
                break
            chosen[rank], final[rank] = left[scores.argmax()], scores.max()
            overlaps = _overlaps(boxes[chosen[rank]], boxes[left])
            if self.sigma:
                scores = scores * np.exp(-0.5 / self.sigma * overlaps * overlaps)
            is_cut = (left == chosen[rank]) | (self.cuts & (overlaps > self.overlap))
            stays = ~is_cut & (scores > self.threshold)
            left, scores = left[stays], scores[stays]
        return chosen, final


def _overlaps(box: Array, others: Array) -> Array:
    """The intersection over the union, for boxes given by any two opposite corners."""
    own, theirs = np.sort(box.reshape(1, 2, 2), 1), np.sort(others.reshape(-1, 2, 2), 1)
    area, areas = ((x[:, 1] - x[:, 0]).prod(1) for x in (own, theirs))
    sides = np.minimum(own, theirs)[:, 1] - np.maximum(own, theirs)[:, 0]
    common = np.maximum(sides, 0).prod(1)
    return np.where((area > 0) & (areas > 0), common / (area + areas - common), 0)


def bin_samples(
    start: Array, end: Array, bins: int, samples: int, length: int, half_pixel: bool
) -> tuple[Array, Array]:
    """Along one axis of a region: for each bin, the pixels beside its samples and their weights."""
    size = (end - start if half_pixel else np.maximum(end - start, 1)) / bins
    count = samples or int(np.ceil(np.clip(np.nan_to_num(size), 0, MOST_SAMPLES)))
    bin, sample = np.indices((bins, count), np.float32)
    at = start + bin * size + (sample + 0.5) * size / count
    is_near = (at >= -1) & (at <= length)
    at = np.where(is_near, at, 0).clip(0, length - 1)
    low, beyond = at.astype(np.int64), at % 1
    pixels = np.concatenate([low, np.minimum(low + 1, length - 1)], 1)
    return pixels, np.concatenate([(1 - beyond) * is_near, beyond * is_near], 1)
