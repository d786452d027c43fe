"""What an integer layer's weights say about its channels.

Each question is first put to a few weights, which settles it for nearly every channel.
"""

from typing import NamedTuple

import numpy as np

from npu_mlir.dialects import npu
from npu_mlir.dialects.npu.compute import quant_of
from npu_mlir.ir.op import constant_value
from npu_mlir.ir.types import I32
from npu_mlir.numerics.quantization import Array

_FEW = 16


class Constants(NamedTuple):
    """Which channels hold one value in every position, for every input, and those stored values."""

    mask: Array
    values: Array

    @classmethod
    def none(cls, count: int) -> "Constants":
        return cls(np.zeros(count, bool), np.zeros(count, np.int64))


class Filters:
    """A layer, with the constants among its inputs. Arrays here start with an axis of groups."""

    def __init__(self, op: npu.Conv, inputs: Constants) -> None:
        stored, bias = constant_value(op.weights), constant_value(op.bias)
        assert stored is not None and bias is not None
        self.op, groups = op, op.groups
        *_, depth, count = op.filter_shape
        rows = np.moveaxis(op.as_filter(stored), 3, 0)
        self.weights = rows.reshape(groups, count // groups, -1, depth)
        """By group, output, tap and input."""
        self._bias = bias.astype(np.int64).reshape(groups, -1)
        self._limit = 1 << (31 if bias.dtype == I32 else 46)

        source, is_constant = quant_of(op.input), inputs.mask.reshape(groups, depth)
        self._steps = (inputs.values.reshape(groups, depth) - source.zero_point) * is_constant
        # Padding is zero, so at the border any other constant is not one.
        self._folds = is_constant & ((self._steps == 0) | (not any(op.padding)))
        if self._steps.any():
            reach = np.abs(self._bias) + np.abs(self._terms(self._folds)).sum(2)
            self._folds &= (self._steps == 0) | (reach.max() < self._limit)
        low, high = (limit - source.zero_point for limit in source.limits)
        self._low = np.where(is_constant, np.minimum(self._steps, 0), low) * ~self._folds
        self._high = np.where(is_constant, np.maximum(self._steps, 0), high) * ~self._folds

    def bias_without(self, inputs: Array) -> Array:
        """The bias that makes up for the constants among these inputs."""
        if not self._steps.any():
            return self._bias.ravel()
        folded = self._folds & inputs.reshape(self._folds.shape)
        return np.ravel(self._bias + self._terms(folded).sum(2))

    def constants(self, residual: Constants | None) -> Constants:
        """The outputs on which the least and the greatest possible sum agree."""
        op, bias = self.op, self.bias_without(self._folds)
        if op.type.quant is None:
            return Constants.none(len(bias))
        added = []
        if residual is not None and op.residual is not None:
            added = [residual.values - quant_of(op.residual).zero_point]
        mask = np.ones(len(bias), bool) if residual is None else residual.mask.copy()
        low, high = map(int, op.bounds)
        for depth in (_FEW, None):
            sums = np.stack([bias, bias])
            sums[:, mask] += self._extremes(mask, depth)
            steps = op.rescaled(sums, *added) + op.type.quant.zero_point
            least, most = np.minimum(np.maximum(steps, low), high)
            mask &= (least == most) & (np.abs(sums).max(0) < self._limit)
            if not mask.any():
                break
        return Constants(mask, least)

    def reads(self, outputs: Array) -> Array:
        """The inputs on which these outputs depend, less those that the bias can stand for."""
        zero, wanted = self.op.weight_zero_point, outputs.reshape(*self._bias.shape, 1)
        read = ((self.weights[:, :_FEW] != zero).any(2) & wanted[:, :_FEW]).any(1)
        if (unsure := np.flatnonzero(~(read | self._folds).all(0))).size:
            read[:, unsure] = ((self.weights[..., unsure] != zero).any(2) & wanted).any(1)
        return np.ravel(read & ~self._folds)

    def _terms(self, inputs: Array) -> Array:
        """What each of these constant inputs adds to each sum, less those that add nothing."""
        steps = self._steps * inputs
        columns = np.flatnonzero(steps.any(0))
        weights = self.weights[..., columns].astype(np.int64) - self.op.weight_zero_point
        return np.asarray(weights.sum(2) * steps[:, None, columns])

    def _extremes(self, outputs: Array, depth: int | None) -> Array:
        """The least and the most that the first `depth` inputs can add to these outputs' sums."""
        groups, rows = np.nonzero(outputs.reshape(self._bias.shape))
        weights = self.weights[groups, rows, :, :depth].astype(np.int16) - self.op.weight_zero_point
        rising, falling = (side(weights, 0).sum(1) for side in (np.maximum, np.minimum))
        low, high = self._low[groups, :depth], self._high[groups, :depth]
        terms = [rising * low + falling * high, rising * high + falling * low]
        return np.asarray(np.sum(terms, 2))
