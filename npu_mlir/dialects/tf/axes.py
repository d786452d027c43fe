"""Ops that work along axes: reductions, normalizations and resizing."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

import numpy as np

from npu_mlir.dialects.rules import require_axes, require_floats
from npu_mlir.ir.fields import Floats, Ints, ResultElement
from npu_mlir.ir.op import TensorOp, require
from npu_mlir.ir.types import I32, I64, Type, Value, shape_of, type_of
from npu_mlir.numerics.functions import REDUCTIONS, normalize, softmax
from npu_mlir.numerics.quantization import Array
from npu_mlir.numerics.resampling import Coordinates, Method, Rounding, Sampler, resample


class AlongAxes(TensorOp):
    input: Value
    axes: Ints

    def infer(self) -> Type:
        require(not type_of(self.input).quant, "takes no quantized tensors")
        require_axes(self.axes, shape_of(self.input))
        return type_of(self.input)

    def permuted(self, order: Sequence[int]) -> Mapping[str, Any]:
        return {"axes": tuple(sorted(order[axis] for axis in self.axes))}


class Reduction(AlongAxes):
    """The reduced axes stay, with length one."""

    function: ClassVar[str]

    def infer(self) -> Type:
        source = super().infer()
        return source.reshaped(
            tuple(1 if i in self.axes else n for i, n in enumerate(source.shape))
        )

    def evaluate(self, *operands: Array) -> Array:
        return REDUCTIONS[self.function](operands[0], self.axes, keepdims=True)

    @property
    def is_identity(self) -> bool:
        return self.input.type == self.result.type


class Sum(Reduction):
    """The sum along `axes`."""

    name, function = "tf.Sum", "sum"


class Mean(Reduction):
    """The mean along `axes`. That of integers goes toward zero."""

    name, function = "tf.Mean", "mean"


class Prod(Reduction):
    """The product along `axes`."""

    name, function = "tf.Prod", "prod"


class Max(Reduction):
    """The largest value along `axes`."""

    name, function = "tf.Max", "max"
    selects = True


class Min(Reduction):
    """The least value along `axes`."""

    name, function = "tf.Min", "min"
    selects = True


class ArgMax(Reduction):
    """The first index of the largest value along one axis."""

    name, function = "tf.ArgMax", "argmax"
    element: ResultElement = I64

    def infer(self) -> Type:
        result = super().infer().holding(self.element)
        require(len(self.axes) == 1, "takes one axis")
        require(not result.quant and result.dtype in (I32, I64), "gives int32 or int64")
        return result

    def evaluate(self, *operands: Array) -> Array:
        return REDUCTIONS[self.function](operands[0], self.axes[0], keepdims=True)

    @property
    def is_identity(self) -> bool:
        return False


class ArgMin(ArgMax):
    """The first index of the least value along one axis."""

    name, function = "tf.ArgMin", "argmin"


class Softmax(AlongAxes):
    """The softmax of `beta` times the input, over the axes together."""

    name = "tf.Softmax"
    log: ClassVar[bool] = False
    beta: float = 1.0

    def infer(self) -> Type:
        require_floats(self.input)
        require(self.beta > 0, f"beta must be positive, not {self.beta}")
        return super().infer()

    def evaluate(self, *operands: Array) -> Array:
        return softmax(operands[0] * self.beta, self.axes, self.log)


class LogSoftmax(Softmax):
    name = "tf.LogSoftmax"
    log = True


class LayerNorm(AlongAxes):
    """Zero mean and unit variance over the axes: the core of layer, instance and group norm."""

    name = "tf.LayerNorm"
    epsilon: float

    def infer(self) -> Type:
        require_floats(self.input)
        require(self.epsilon >= 0, f"epsilon cannot be {self.epsilon}")
        return super().infer()

    def evaluate(self, *operands: Array) -> Array:
        return normalize(operands[0], self.axes, self.epsilon)


class FusedBatchNormV3(TensorOp):
    """Batch norm for inference, with the channels last."""

    name = "tf.FusedBatchNormV3"
    input: Value
    scale: Value
    offset: Value
    mean: Value
    variance: Value
    epsilon: float

    def infer(self) -> Type:
        require_floats(*self.operands)
        for statistic in map(type_of, self.operands[1:]):
            fits = statistic.shape == shape_of(self.input)[-1:]
            require(fits, f"{statistic} does not fit the channels of {type_of(self.input)}")
        return type_of(self.input)

    def evaluate(self, *operands: Array) -> Array:
        input, scale, offset, mean, variance = operands
        return np.asarray((input - mean) * (scale / np.sqrt(variance + self.epsilon)) + offset)

    @property
    def data_operands(self) -> Sequence[Value]:
        return [self.input]


class Resize(TensorOp):
    """Resamples an NHWC image to `size`. `scales` default to the ratios of the sizes.

    With `subpixels`, positions are rounded to so many steps a pixel, as in TensorFlow's bicubic.
    """

    name = "tf.Resize"
    input: Value
    size: Ints
    method: Method
    coordinates: Coordinates = "half_pixel"
    rounding: Rounding = "floor"
    scales: Floats = ()
    cubic_coefficient: float = -0.75
    exclude_outside: bool = False
    antialias: bool = False
    subpixels: int = 0

    def infer(self) -> Type:
        require_floats(self.input)
        shape = shape_of(self.input)
        require(len(shape) == 4, f"takes an image of four axes, not {list(shape)}")
        require(len(self.size) == 2 and min(self.size) > 0, "size must be two positive numbers")
        fits = not self.scales or (len(self.scales) == 2 and min(self.scales) > 0)
        require(fits, "scales must be two positive numbers")
        return type_of(self.input).reshaped((shape[0], *self.size, shape[3]))

    def taps(self, axis: int) -> tuple[Array, Array]:
        """Indices and weights for the rows (0) or the columns (1)."""
        sampler = Sampler(
            self.method,
            self.coordinates,
            self.rounding,
            self.cubic_coefficient,
            self.exclude_outside,
            self.antialias,
            self.subpixels,
        )
        scale = self.scales[axis] if self.scales else None
        return sampler.taps(shape_of(self.input)[1 + axis], self.size[axis], scale)

    def evaluate(self, *operands: Array) -> Array:
        return resample(operands[0], self.taps(0), self.taps(1))
