"""int32 tensors that are built only if something other than a rescale to int8 reads them.

TOSA spells an int8 layer as several ops with int32 between them, where the kernels have one.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from npu_mlir.ir.types import Shape, Value
from npu_mlir.numerics.quantization import Array
from npu_mlir.numerics.tosa import apply_scale

EVERY_INT8 = np.arange(-128, 128)


class Rescale(NamedTuple):
    """The numbers of a `tosa.rescale`, whose input has lost its zero point already."""

    multiplier: Array
    shift: Array
    double_round: bool
    zero_point: int

    @property
    def factor(self) -> Array:
        return np.asarray(np.ldexp(self.multiplier, -self.shift))

    @property
    def rounds_as_kernels(self) -> bool:
        """Up to a shift of 31, the two ways to round are one."""
        return self.double_round or bool(self.shift.max() <= 31)

    def apply(self, x: Array) -> Array:
        return apply_scale(x, self.multiplier, self.shift, self.double_round) + self.zero_point


@dataclass(eq=False)
class Deferred:
    shape: Shape
    build: Callable[[], Value]

    @cached_property
    def value(self) -> Value:
        return self.build()


@dataclass(eq=False)
class Widened(Deferred):
    """A function of one int8 tensor, about `gain * (source - zero_point)`, and exactly `table`."""

    source: Value
    zero_point: int
    gain: float
    table: Array


@dataclass(eq=False)
class Combined(Deferred):
    """A function of `numerics.functions.BINARY`."""

    function: str
    lhs: Widened
    rhs: Widened


@dataclass(eq=False)
class Sums(Deferred):
    """Of a product or a reduction. `fuse` gives them rescaled to int8, if a kernel can."""

    fuse: Callable[[Rescale], Value | None]
