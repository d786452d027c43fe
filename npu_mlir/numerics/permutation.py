"""Orders channels so that 2:4 pruning has the least to take from each group of four."""

from itertools import combinations

import numpy as np

from npu_mlir.numerics.quantization import Array

ROUNDS, MOST_ROWS = 48, 2048

_FOURS = np.array(list(combinations(range(8), 4)))  # each is the complement of its mirror image


def best_order(importance: Array) -> Array:
    """For rows of `importance` by channel. Random pairs of groups share their channels out anew."""
    rng, channels = np.random.default_rng(0), importance.shape[1]
    columns = np.ascontiguousarray(rng.permutation(importance)[:MOST_ROWS].T, np.float32)
    whole = channels // 4
    groups = np.arange(4 * whole).reshape(whole, 4)
    for _ in range(ROUNDS if whole > 1 else 0):
        for pair in rng.permutation(whole)[: whole // 2 * 2].reshape(-1, 2):
            eight = groups[pair].reshape(-1)
            losses = _lost(*columns[eight[_FOURS.T]])
            best = np.argmin(losses + losses[::-1])
            groups[pair] = eight[_FOURS[[best, -1 - best]]]
    return np.concatenate([groups.reshape(-1), np.arange(4 * whole, channels)])


def _lost(a: Array, b: Array, c: Array, d: Array) -> Array:
    """The sum, over the rows, of the two least of four."""
    two_least = np.minimum(np.minimum(a, b) + np.minimum(c, d), np.minimum(a + b, c + d))
    return np.asarray(two_least.sum(-1))
