"""Fits a layer's weights, 2:4 or dense, to give wanted outputs on sample inputs."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from npu_mlir.numerics.quantization import Array

# The pull towards the old weights, on inputs of unit variance: always, and per input over rows.
RIDGE, RIDGE_WHEN_SHORT = 0.002, 0.3
# What ties the free weights to the 2:4 ones, in two stages.
PENALTIES = (1.0, 3.0)
# A stage takes about this many multiplications, within limits on its steps.
WORK, FEWEST_STEPS, MOST_STEPS = 5e10, 10, 40
RETARGET_EVERY, SWEEPS, POLISH_STEPS = 8, 2, 5


@dataclass(frozen=True)
class Examples:
    """Rows of inputs and of wanted outputs. A ReLU hides whatever lies below `floor`."""

    inputs: Array
    wanted: Array
    floor: Array


def prune(examples: Examples, weights: Array, depth: int) -> tuple[Array, Array]:
    """2:4 weights and an offset for each output. The inputs come in taps of `depth` channels.

    By the alternating direction method of multipliers: a least-squares step, in which each weight
    makes up for the others, alternates with the choice of two of every four.
    """
    problem = _Problem(examples, weights)
    steps = int(np.clip(WORK // (len(weights) * weights.size), FEWEST_STEPS, MOST_STEPS))
    sparse, dual, previous = problem.prior, np.zeros_like(problem.prior), PENALTIES[0]
    for stage, penalty in enumerate(PENALTIES):
        inverse = _inverse(problem.hessian + penalty * np.eye(len(sparse), dtype=np.float32))
        dual, previous = dual * (previous / penalty), penalty
        for step in range(1, steps + 1):
            free = inverse @ (problem.slope + penalty * (sparse - dual)) + dual
            share = 1.0 if stage else 1 - (1 - step / steps) ** 3
            sparse = free * _kept(np.abs(free), depth, share)
            dual = free - sparse
            if step % RETARGET_EVERY == 0:
                problem.retarget(sparse)
    for _ in range(SWEEPS):
        sparse = problem.polished(_reselected(problem, sparse, depth))
    return problem.unscaled(sparse)


def refit(examples: Examples, weights: Array) -> tuple[Array, Array]:
    """As `prune`, for a layer that only has to make up for errors in its inputs."""
    problem = _Problem(examples, weights)
    fitted = problem.polished(problem.prior)
    problem.retarget(fitted)
    return problem.unscaled(problem.polished(fitted))


def _inverse(matrix: Array) -> Array:
    """Of a positive definite matrix, by halves: numpy's own works in doubles, and is far slower."""
    if (half := len(matrix) // 2) < 64:
        return np.linalg.inv(matrix)
    upper = _inverse(matrix[:half, :half])
    link = upper @ matrix[:half, half:]
    lower = _inverse(matrix[half:, half:] - matrix[half:, :half] @ link)
    corner = -link @ lower
    return np.block([[upper - corner @ link.T, corner], [corner.T, lower]])


def _reselected(problem: "_Problem", weights: Array, depth: int) -> Array:
    """Each group in turn takes its best pair of weights, while all the others stay."""
    weights, outputs = weights.copy(), np.arange(weights.shape[1])
    for tap in range(0, len(weights), depth):
        inputs = slice(tap, tap + depth)
        hessian, own = problem.hessian[inputs, inputs], weights[inputs]
        slope = problem.slope[inputs] - problem.hessian[inputs] @ weights + hessian @ own
        for start in range(0, depth - 2, 4):
            group = slice(start, start + 4)
            own[group] = 0
            pairs = np.array(list(combinations(range(depth)[group], 2)))
            pulls = (slope[group] - hessian[group] @ own)[pairs - start]
            values = np.linalg.inv(hessian[pairs[:, :, None], pairs[:, None]]) @ pulls
            best = (values * pulls).sum(1).argmax(0)
            own[pairs[best], outputs[:, None]] = values[best, :, outputs]
    return weights


def _kept(importance: Array, depth: int, share: float) -> Array:
    """The two most important of every four, and of the others all but the least `share`."""
    taps = importance.reshape(-1, depth, importance.shape[1])
    padded = np.pad(taps, ((0, 0), (0, -depth % 4), (0, 0)), constant_values=-1)
    groups = padded.reshape(-1, 4, taps.shape[2])
    rank = np.zeros(groups.shape, np.int8)
    for first, second in combinations(range(4), 2):
        wins = groups[:, first] >= groups[:, second]
        rank[:, first] += wins
        rank[:, second] += ~wins
    best = (rank >= 2).reshape(padded.shape)[:, :depth].reshape(importance.shape)
    if share >= 1:
        return best
    losers = np.sort(np.where(best, np.inf, importance).T)
    cut = np.take_along_axis(losers, (share * (~best).sum(0)).astype(int)[:, None], 1)
    return np.asarray(best | (importance >= cut.T))


class _Problem:
    """Minimizes w H w / 2 - slope w for each output, on centred inputs of unit variance."""

    def __init__(self, examples: Examples, weights: Array) -> None:
        count, width = examples.inputs.shape
        self._examples, self._mean = examples, examples.inputs.mean(0, np.float64).astype("f4")
        self._inputs = examples.inputs - self._mean
        variance = np.einsum("ni,ni->i", self._inputs, self._inputs) / count
        # An input that the samples hardly stir may still matter on others.
        self._spread = np.sqrt(variance + 0.01 * variance.mean() + 1e-20)
        self._inputs /= self._spread
        self._ridge = RIDGE + RIDGE_WHEN_SHORT * width / count
        self.prior = weights * self._spread[:, None]
        self.hessian = self._inputs.T @ self._inputs / count
        self.hessian[np.diag_indices(width)] += self._ridge
        self._aim_at(examples.wanted)

    def _aim_at(self, targets: Array) -> None:
        self._offset = targets.mean(0)
        centred = targets - self._offset
        self.slope = self._inputs.T @ centred / len(targets) + self._ridge * self.prior

    def retarget(self, weights: Array) -> None:
        """Where a ReLU hides the wanted output, any output that it hides will do."""
        wanted, floor = self._examples.wanted, self._examples.floor
        if (hidden := wanted < floor).any():
            outputs = self._inputs @ weights + self._offset
            self._aim_at(np.where(hidden, np.minimum(outputs, floor), wanted))

    def unscaled(self, weights: Array) -> tuple[Array, Array]:
        weights = weights / self._spread[:, None]
        return weights, self._offset - self._mean @ weights

    def polished(self, weights: Array) -> Array:
        """Conjugate gradients on the weights that are not zero."""
        keep = weights != 0
        direction = residual = (self.slope - self.hessian @ weights) * keep
        for _ in range(POLISH_STEPS):
            bent, norm = self.hessian @ direction * keep, np.square(residual).sum(0)
            length = norm / np.maximum((direction * bent).sum(0), 1e-30)
            weights, residual = weights + length * direction, residual - length * bent
            direction = residual + direction * (
                np.square(residual).sum(0) / np.maximum(norm, 1e-30)
            )
        return weights
