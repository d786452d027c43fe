"""Convolutions, matrix products and the other ops that slide a window or have weights."""

import math
from abc import abstractmethod
from collections.abc import Sequence

import numpy as np

from npu_mlir.dialects.rules import (
    checked_window,
    pooled_shape,
    product_shape,
    require_floats,
    windowed_shape,
)
from npu_mlir.ir.fields import Ints
from npu_mlir.ir.op import TensorOp, require
from npu_mlir.ir.types import Shape, Type, Value, shape_of, type_of
from npu_mlir.numerics.quantization import Array
from npu_mlir.numerics.window import Window, convolve, convolve_transposed, max_pool, sum_pool


class Linear(TensorOp):
    """An op with weights. Output channels come last, in the filter and in the result."""

    input: Value
    filter: Value
    bias: Value | None = None

    @property
    def channels(self) -> int:
        return shape_of(self.filter)[-1]

    @property
    def groups(self) -> int:
        return shape_of(self.input)[-1] // shape_of(self.filter)[-2]

    @property
    def data_operands(self) -> Sequence[Value]:
        return [self.input]

    @property
    def macs(self) -> int:
        return self.type.size * math.prod(shape_of(self.filter)[:-1])

    def infer(self) -> Type:
        require_floats(*self.operands)
        shape = self.output_shape()
        if self.bias is not None:
            fits = shape_of(self.bias) == (self.channels,)
            require(fits, f"the bias is {type_of(self.bias)}, for {self.channels} channels")
        return type_of(self.input).reshaped(shape)

    def evaluate(self, *operands: Array) -> Array:
        product = self.multiply(operands[0], operands[1])
        return product + operands[2] if self.bias is not None else product

    @abstractmethod
    def output_shape(self) -> Shape: ...

    @abstractmethod
    def multiply(self, input: Array, filter: Array) -> Array:
        """The result without the bias."""


class MatMul(Linear):
    """A dense layer over the last axis. The filter is (inputs, outputs)."""

    name = "tf.MatMul"

    def output_shape(self) -> Shape:
        input, filter = shape_of(self.input), shape_of(self.filter)
        fits = len(filter) == 2 and input[-1:] == filter[:1]
        require(fits, f"cannot multiply {list(input)} by {list(filter)}")
        return (*input[:-1], self.channels)

    def multiply(self, input: Array, filter: Array) -> Array:
        return np.tensordot(input, filter, 1)


class Convolution(Linear):
    """The filter is (rows, columns, inputs of a group, outputs), which implies the groups."""

    strides: Ints = (1, 1)
    dilations: Ints = (1, 1)
    padding: Ints = (0, 0, 0, 0)

    @property
    def window(self) -> Window:
        return checked_window(shape_of(self.filter)[:2], self.strides, self.dilations, self.padding)

    def require_channels(self) -> None:
        input, filter = shape_of(self.input), shape_of(self.filter)
        require(len(input) == len(filter) == 4, "takes an image and a filter of four axes each")
        fits = 0 not in input + filter and input[3] % filter[2] == 0 == filter[3] % self.groups
        require(fits, f"a filter of shape {list(filter)} does not fit {input[3]} input channels")


class Conv2D(Convolution):
    """A convolution over an NHWC image, with explicit zero padding (top, bottom, left, right)."""

    name = "tf.Conv2D"

    def output_shape(self) -> Shape:
        self.require_channels()
        return windowed_shape(shape_of(self.input), self.window, self.channels)

    def multiply(self, input: Array, filter: Array) -> Array:
        return convolve(input, filter, self.window)


class DepthwiseConv2dNative(Conv2D):
    """A group for each input channel. The filter is (rows, columns, 1, channels * multiplier)."""

    name = "tf.DepthwiseConv2dNative"

    def output_shape(self) -> Shape:
        require(shape_of(self.filter)[2:3] == (1,), "the filter's third axis must have length 1")
        return super().output_shape()


class Conv2DBackpropInput(Convolution):
    """A transposed convolution. `padding` crops the full result, or extends it if negative."""

    name = "tf.Conv2DBackpropInput"

    @property
    def macs(self) -> int:
        return math.prod(shape_of(self.input)[:3]) * type_of(self.filter).size

    def output_shape(self) -> Shape:
        self.require_channels()
        batch, *size, _ = shape_of(self.input)
        height, width = (
            (size[i] - 1) * self.strides[i] + extent - sum(self.padding[2 * i : 2 * i + 2])
            for i, extent in enumerate(self.window.extent)
        )
        require(min(height, width) > 0, f"padding {list(self.padding)} leaves no result")
        return (batch, height, width, self.channels)

    def multiply(self, input: Array, filter: Array) -> Array:
        return convolve_transposed(input, filter, self.window)


class BatchMatMulV2(TensorOp):
    """A product of two computed matrices, whose leading axes broadcast."""

    name = "tf.BatchMatMulV2"
    lhs: Value
    rhs: Value

    def infer(self) -> Type:
        require_floats(self.lhs, self.rhs)
        return type_of(self.lhs).reshaped(product_shape(shape_of(self.lhs), shape_of(self.rhs)))

    def evaluate(self, *operands: Array) -> Array:
        return np.asarray(operands[0] @ operands[1])

    @property
    def macs(self) -> int:
        return self.type.size * shape_of(self.lhs)[-1]


class Pool(TensorOp):
    """Padding takes no part in the maximum or the average."""

    input: Value
    ksize: Ints
    strides: Ints = (1, 1)
    dilations: Ints = (1, 1)
    padding: Ints = (0, 0, 0, 0)

    @property
    def window(self) -> Window:
        return checked_window(self.ksize, self.strides, self.dilations, self.padding)

    def infer(self) -> Type:
        require_floats(self.input)
        return type_of(self.input).reshaped(pooled_shape(shape_of(self.input), self.window))

    @property
    def is_identity(self) -> bool:
        return self.window == Window((1, 1))


class MaxPool(Pool):
    """The largest value under each window."""

    name = "tf.MaxPool"
    selects = True

    def evaluate(self, *operands: Array) -> Array:
        return max_pool(operands[0], self.window)


class AvgPool(Pool):
    """The mean of the values under each window."""

    name = "tf.AvgPool"

    def evaluate(self, *operands: Array) -> Array:
        total, count = sum_pool(operands[0], self.window)
        return np.asarray(total / count)
