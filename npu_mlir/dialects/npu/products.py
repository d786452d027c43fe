"""Convolutions and matrix products. A dense layer is a 1x1 convolution."""

import math
from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np

from npu_mlir.dialects.npu.compute import (
    Compute,
    alignment_of,
    factor_of,
    is_activation,
    quant_of,
    require_same_kind,
)
from npu_mlir.dialects.rules import checked_window, product_shape, windowed_shape
from npu_mlir.ir.fields import Ints
from npu_mlir.ir.op import require
from npu_mlir.ir.types import (
    F16,
    F32,
    I8,
    I16,
    I32,
    I64,
    Element,
    Shape,
    Type,
    Value,
    shape_of,
    type_of,
)
from npu_mlir.numerics import fixed_point as fixed
from npu_mlir.numerics.integer_functions import binary
from npu_mlir.numerics.quantization import Array, Quant
from npu_mlir.numerics.reach import InputWindow, Reach
from npu_mlir.numerics.window import Window, convolve


class Conv(Compute):
    """Weights are (outputs, rows, columns, inputs of a group).

    Integer sums are rescaled by an int32 `multiplier` and a `shift` for each channel, or by a
    float32 `multiplier` alone. With a quantized `residual`, they are first rounded to the type
    that the `product_` fields give, and the two are then added through `alignment`.
    """

    name = "npu.conv"
    is_packed: ClassVar[bool] = False
    """Whether the stored weights differ from what `unpacked` gives."""
    is_sparse: ClassVar[bool] = False
    """Whether the weights are stored 2:4, so that half of `macs` can be skipped."""

    input: Value
    weights: Value
    bias: Value
    residual: Value | None = None
    strides: Ints = (1, 1)
    dilations: Ints = (1, 1)
    padding: Ints = (0, 0, 0, 0)
    multiplier: Array | None = None
    shift: Array | None = None
    product_bits: int = 8
    product_scale: float = 1.0
    product_zero_point: int = 0
    alignment: Ints = ()

    @property
    def weight_type(self) -> Type:
        """The weights as the arithmetic sees them, however they are stored."""
        return type_of(self.weights)

    @property
    def weight_table(self) -> Array | None:
        """What the kernel needs to read packed weights: their indices, or a codebook."""
        return None

    def unpacked(self, weights: Array) -> Array:
        """Stored weights as a tensor of `weight_type`."""
        return weights

    def as_filter(self, weights: Array) -> Array:
        """Stored weights, unpacked, in the layout of the tf dialect."""
        return self.unpacked(weights).transpose(1, 2, 3, 0)

    @property
    def filter_shape(self) -> Shape:
        shape = self.weight_type.shape
        require(len(shape) == 4, f"takes weights of four axes, not {list(shape)}")
        return (*shape[1:], shape[0])

    @property
    def window(self) -> Window:
        return checked_window(self.filter_shape[:2], self.strides, self.dilations, self.padding)

    @property
    def groups(self) -> int:
        return shape_of(self.input)[3] // self.filter_shape[2]

    @property
    def product_type(self) -> Quant:
        return Quant.of(f"int{self.product_bits}", self.product_scale, self.product_zero_point)

    @property
    def weight_zero_point(self) -> int:
        return quant_of(self.weights).zero_points[0] if self.on_integers else 0

    @property
    def data_operands(self) -> Sequence[Value]:
        return [self.input] if self.residual is None else [self.input, self.residual]

    @property
    def macs(self) -> int:
        return self.type.size * math.prod(self.filter_shape[:3])

    def input_windows(self) -> Sequence[InputWindow | None]:
        residual = [] if self.residual is None else [self.alike_window(self.residual)]
        return [(Reach(), *self.window.reaches, None), None, None, *residual]

    def output_shape(self) -> Shape:
        image, (*_, depth, channels) = shape_of(self.input), self.filter_shape
        fits = len(image) == 4 and 0 < depth <= image[3] and image[3] % depth == 0
        require(fits and channels % self.groups == 0, f"the weights do not fit {list(image)}")
        require(shape_of(self.bias) == (channels,), f"needs a bias for {channels} channels")
        shape = windowed_shape(image, self.window, channels)
        if self.residual is not None:
            require(shape_of(self.residual) == shape, "the residual must have the result's shape")
            require_same_kind(type_of(self.residual).element, self.element)
        if self.on_integers:
            self._require_integer_form(channels)
        else:
            require_same_kind(type_of(self.input).element, self.weight_type.element, self.element)
            require(type_of(self.bias).dtype == F32, "takes a float32 bias")
            self.require_float_form()
        return shape

    def require_float_form(self) -> None:
        fits = self.weight_type.dtype == F16 or type_of(self.input).dtype == F32
        require(fits, "takes float16 weights with a float16 input")

    def _require_integer_form(self, channels: int) -> None:
        source, weights = type_of(self.input), self.weight_type
        require(is_activation(source.element), f"cannot convolve {source}")
        is_centred = source.dtype != I16 or not quant_of(self.input).zero_point
        require(is_centred, "takes int16 only with a zero point of 0")
        require(_are_integer_weights(weights), "takes int8 weights with one zero point")
        require(
            type_of(self.bias).dtype == bias_dtype(source), f"takes an {bias_dtype(source)} bias"
        )
        tables = [table for table in (self.multiplier, self.shift) if table is not None]
        kinds = [(table.dtype.name, table.shape == (channels,)) for table in tables]
        by_shifts = kinds == [("int32", True), ("int8", True)] and is_activation(self.element)
        require(by_shifts or kinds == [("float32", True)], "needs a multiplier for each channel")
        if self.residual is not None and is_activation(self.element):
            require(self.product_bits in (8, 16), "product_bits must be 8 or 16")
            alignment_of(self.alignment)

    def compute(self, *operands: Array) -> Array:
        image, weights, bias, *residual = operands
        if not self.on_integers:
            return sum(residual, convolve(image, self.as_filter(weights), self.window) + bias)
        # Doubles hold these sums exactly, and unlike integers they go through BLAS.
        filter = self.as_filter(weights).astype(np.float64) - self.weight_zero_point
        sums = convolve(image.astype(np.float64), filter, self.window).astype(np.int64) + bias
        return self.rescaled(sums, *residual)

    def rescaled(self, sums: Array, *residual: Array) -> Array:
        """What `compute` makes of integer sums."""
        assert self.multiplier is not None
        if self.shift is not None:
            rescale = fixed.rescale_wide if type_of(self.bias).dtype == I64 else fixed.rescale
            steps = rescale(sums, self.multiplier, self.shift)
        elif self.type.is_float:
            return sum(residual, sums.astype(np.float32) * self.multiplier)
        else:
            steps = fixed.round_real(sums.astype(np.float32) * self.multiplier)
        if not residual:
            return steps
        low, high = (limit - self.product_zero_point for limit in self.product_type.limits)
        steps = np.clip(steps, low, high)
        return binary("add", steps, residual[0], alignment_of(self.alignment))

    def integer_fields(self, operands: Sequence[Value], output: Element) -> dict[str, Any] | None:
        if not _are_integer_weights(type_of(operands[1])) or self.residual is not None:
            return None
        scales = accumulator_scales(operands[0], operands[1], self.filter_shape[3])
        if not isinstance(output, Quant):
            return {"multiplier": scales.astype(np.float32)}
        multiplier, shift = fixed.split(scales / output.scale)
        return {"multiplier": multiplier, "shift": shift}


class Depthwise(Conv):
    """One filter for each channel. Weights are (rows, columns, channels)."""

    name = "npu.depthwise"

    def as_filter(self, weights: Array) -> Array:
        return self.unpacked(weights)[:, :, None]

    @property
    def filter_shape(self) -> Shape:
        shape = self.weight_type.shape
        fits = len(shape) == 3 and shape[2:] == shape_of(self.input)[3:]
        require(fits, f"weights of shape {list(shape)} do not fit {type_of(self.input)}")
        return (*shape[:2], 1, shape[2])


class Matmul(Compute):
    """A product of two computed matrices, whose leading axes broadcast."""

    name = "npu.matmul"
    lhs: Value
    rhs: Value
    factor: Ints = ()

    @property
    def macs(self) -> int:
        return self.type.size * shape_of(self.lhs)[-1]

    @property
    def real_scale(self) -> float:
        """What takes integer sums to a float result, and zero for any other kind of product."""
        if self.on_integers and self.type.is_float:
            return quant_of(self.lhs).scale * quant_of(self.rhs).scale
        return 0.0

    def output_shape(self) -> Shape:
        require_same_kind(type_of(self.lhs).element, type_of(self.rhs).element)
        if isinstance(self.element, Quant):
            require_same_kind(type_of(self.lhs).element, self.element)
        factor_of(self.factor)
        return product_shape(shape_of(self.lhs), shape_of(self.rhs))

    def compute(self, *operands: Array) -> Array:
        if not self.on_integers:
            return np.asarray(operands[0] @ operands[1])
        sums = (operands[0].astype(np.float64) @ operands[1].astype(np.float64)).astype(np.int64)
        if self.type.is_float:
            return np.asarray(sums.astype(np.float32) * np.float32(self.real_scale))
        wide = I16 in (type_of(self.lhs).dtype, type_of(self.rhs).dtype)
        return (fixed.rescale_wide if wide else fixed.rescale)(sums, *factor_of(self.factor))

    def integer_fields(self, operands: Sequence[Value], output: Element) -> dict[str, Any] | None:
        if not isinstance(output, Quant):
            return {}
        # TFLite Micro takes this product in float32.
        scale = float(np.float32(quant_of(operands[0]).scale * quant_of(operands[1]).scale))
        return {"factor": fixed.Factor.of(scale / output.scale)}


def bias_dtype(input: Type) -> np.dtype[Any]:
    return I64 if input.dtype == I16 else I32


def accumulator_scales(input: Value, weights: Value, channels: int) -> Array:
    """The real value of one step of each channel's sum."""
    return np.broadcast_to(quant_of(input).scale * np.array(quant_of(weights).scales), channels)


def _are_integer_weights(type: Type) -> bool:
    if type.quant is None or type.dtype != I8:
        return False
    channel_axis = 0 if type.rank == 4 else 2
    return type.quant.axis in (None, channel_axis) and len(set(type.quant.zero_points)) == 1
