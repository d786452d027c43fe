"""A softmax ignores whatever lies far below the largest of its row, so no range need cover that."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from npu_mlir.dialects import tf
from npu_mlir.ir.op import sole_user
from npu_mlir.ir.types import Value, shape_of
from npu_mlir.numerics.histogram import Extremes
from npu_mlir.numerics.quantization import Array

NEGLIGIBLE = 10.0  # e to the minus this is under one step of an int16 probability


@dataclass(frozen=True)
class Watcher:
    """Passes a tensor on to `inner`, with all that is `depth` below its row's largest raised.

    With `is_masked`, infinities count as zero.
    """

    inner: Extremes
    axes: tuple[int, ...] = ()
    depth: float = math.inf
    is_masked: bool = False

    def add(self, array: Array, sample: int) -> None:
        if self.axes:
            array = np.maximum(array, array.max(self.axes, keepdims=True) - self.depth)
        self.inner.add(np.where(np.isinf(array), 0, array) if self.is_masked else array, sample)

    def settle(self) -> None:
        self.inner.settle()

    def merge(self, other: Self) -> None:
        self.inner.merge(other.inner)


def watch(value: Value, statistic: Extremes, is_masked: bool = False) -> Watcher:
    if not isinstance(user := sole_user(value), tf.Softmax) or user.log:
        return Watcher(statistic, is_masked=is_masked)
    length = math.prod(shape_of(value)[axis] for axis in user.axes)
    depth = (NEGLIGIBLE + math.log(length)) / user.beta
    return Watcher(statistic, tuple(user.axes), depth, is_masked)
