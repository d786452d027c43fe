"""npu ops that combine neighbouring elements: pools, reductions, softmax, norms and resizing."""

import math
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np

from npu_mlir.dialects.npu.compute import (
    Compute,
    factor_of,
    quant_of,
    require_plain_integers,
    require_same_kind,
)
from npu_mlir.dialects.npu.kernel_call import KernelCall
from npu_mlir.dialects.rules import checked_window, pooled_shape, require_axes
from npu_mlir.ir.fields import Ints
from npu_mlir.ir.op import require
from npu_mlir.ir.types import I16, I32, Element, Shape, Value, same_element, shape_of, type_of
from npu_mlir.numerics import fixed_point as fixed
from npu_mlir.numerics import functions
from npu_mlir.numerics import integer_functions as integer
from npu_mlir.numerics.quantization import Array, Quant
from npu_mlir.numerics.reach import InputWindow, Reach
from npu_mlir.numerics.resampling import resample
from npu_mlir.numerics.window import Window, max_pool, sum_pool


class Pool(Compute):
    """With a `factor`, an integer mean keeps eight more bits and takes a scale of its own."""

    name = "npu.pool"
    input: Value
    function: Literal["max", "mean"]
    ksize: Ints
    strides: Ints = (1, 1)
    dilations: Ints = (1, 1)
    padding: Ints = (0, 0, 0, 0)
    factor: Ints = ()

    @property
    def window(self) -> Window:
        return checked_window(self.ksize, self.strides, self.dilations, self.padding)

    def input_windows(self) -> Sequence[InputWindow]:
        return [(Reach(), *self.window.reaches, Reach())]

    def output_shape(self) -> Shape:
        require_same_kind(type_of(self.input).element, self.element)
        factor_of(self.factor)
        return pooled_shape(shape_of(self.input), self.window)

    def compute(self, *operands: Array) -> Array:
        if self.function == "max":
            return max_pool(operands[0], self.window)
        total, count = sum_pool(operands[0], self.window)
        if not self.on_integers:
            return np.asarray(total / count)
        if self.factor:
            return fixed.rescale(fixed.divide(total * 256, count), *self.factor)
        zero = quant_of(self.input).zero_point
        return fixed.divide(total + zero * count, count) - zero

    def integer_fields(self, operands: Sequence[Value], output: Element) -> dict[str, Any] | None:
        source = quant_of(operands[0])
        if not isinstance(output, Quant) or (self.function == "max" and output != source):
            return None
        if output == source:
            return {}
        return {"factor": fixed.Factor.of(source.scale / output.scale / 256)}


class AlongAxes(Compute):
    """Works along adjacent axes, which the kernel sees as one."""

    input: Value
    axes: Ints

    @property
    def extents(self) -> tuple[int, int, int]:
        """The elements before, along and after the axes."""
        shape, first, end = shape_of(self.input), self.axes[0], self.axes[-1] + 1
        return math.prod(shape[:first]), math.prod(shape[first:end]), math.prod(shape[end:])

    def output_shape(self) -> Shape:
        require_axes(self.axes, shape_of(self.input))
        adjacent = self.axes and self.axes == tuple(range(self.axes[0], self.axes[-1] + 1))
        require(adjacent and self.extents[1], f"axes {list(self.axes)} are empty or not adjacent")
        return shape_of(self.input)

    def evaluate(self, *operands: Array) -> Array:
        return super().evaluate(operands[0].reshape(self.extents)).reshape(self.type.shape)


class Reduce(AlongAxes):
    """The axes stay, with length one. The `factor` of an integer mean includes the division."""

    name = "npu.reduce"
    function: Literal["sum", "mean", "max", "min", "prod", "argmax", "argmin"]
    factor: Ints = ()

    def output_shape(self) -> Shape:
        gives_index = self.function.startswith("arg")
        if self.on_plain_integers:
            require_plain_integers(self)
        else:
            require_same_kind(type_of(self.input).element, *([] if gives_index else [self.element]))
        factor_of(self.factor)
        return tuple(1 if i in self.axes else n for i, n in enumerate(super().output_shape()))

    def compute(self, *operands: Array) -> Array:
        if self.on_integers and self.function in ("sum", "mean"):
            is_wide = type_of(self.input).dtype == I16 and self.extents[1] > 65536
            rescale = fixed.rescale_wide if is_wide else fixed.rescale
            return rescale(operands[0].sum(1), *factor_of(self.factor))
        wide = operands[0].astype(np.int64 if self.on_plain_integers else np.float64)
        return functions.REDUCTIONS[self.function](wide, 1)

    def integer_fields(self, operands: Sequence[Value], output: Element) -> dict[str, Any] | None:
        source = quant_of(operands[0])
        if self.function.startswith("arg"):
            return {}
        if not isinstance(output, Quant) or self.function == "prod":
            return None
        if self.function in ("max", "min"):
            return {} if output == source else None
        multiplier, shift = fixed.Factor.of(source.scale / output.scale)
        if self.function == "sum":
            return {"factor": (multiplier, shift)}
        count = self.extents[1]
        bits = min(count.bit_length() - 1, 31 + shift)  # TFLite Micro's way to divide
        return {"factor": ((multiplier << bits) // count, shift - bits)}


class Softmax(AlongAxes):
    """On integers, `table` holds the exponentials, and the result has a fixed scale."""

    name = "npu.softmax"
    beta: float = 1.0
    log: bool = False
    table: Array | None = None

    def output_shape(self) -> Shape:
        require_same_kind(type_of(self.input).element, self.element)
        if self.on_integers:
            length = 256 * type_of(self.input).dtype.itemsize
            table = self.table
            fits = table is not None and (table.shape, table.dtype) == ((length,), I32)
            require(fits and not self.log, f"needs a table of {length} int32 exponentials")
        return super().output_shape()

    def compute(self, *operands: Array) -> Array:
        if self.table is None:
            return functions.softmax(operands[0] * self.beta, 1, self.log)
        return integer.softmax(operands[0], 1, self.table, quant_of(self.result))

    def integer_fields(self, operands: Sequence[Value], output: Element) -> dict[str, Any] | None:
        if self.log or not isinstance(output, Quant) or output not in integer.SOFTMAX_TYPES:
            return None
        return {"table": integer.softmax_table(quant_of(operands[0]), self.beta)}

    def kernel_call(self) -> KernelCall:
        tables = [] if self.table is None else [self.table]
        return KernelCall.of(
            self.kernel_of("softmax"),
            tables,
            logarithm=int(self.log),
            real=self.beta,
            bounds=self.kernel_bounds,
        )


class Normalize(AlongAxes):
    """Zero mean and unit variance. On integers, `factor` rescales the Q12 result."""

    name = "npu.normalize"
    epsilon: float
    factor: Ints = ()

    def output_shape(self) -> Shape:
        require_same_kind(type_of(self.input).element, self.element)
        factor_of(self.factor)
        return super().output_shape()

    def compute(self, *operands: Array) -> Array:
        if not self.on_integers:
            return functions.normalize(operands[0], (1,), self.epsilon)
        source = quant_of(self.input)
        epsilon = integer.normalize_epsilon(source, self.epsilon)
        normalized = integer.normalize(operands[0], 1, integer.deviation_bits(source), epsilon)
        return fixed.rescale(normalized, *factor_of(self.factor))

    def integer_fields(self, operands: Sequence[Value], output: Element) -> dict[str, Any] | None:
        if not isinstance(output, Quant):
            return None
        return {"factor": fixed.Factor.of(2.0**-integer.NORMALIZED_BITS / output.scale)}

    def kernel_call(self) -> KernelCall:
        quant = type_of(self.input).quant
        return KernelCall.of(
            self.kernel_of("normalize"),
            real=self.epsilon,
            epsilon=integer.normalize_epsilon(quant, self.epsilon) if quant else fixed.Factor(),
            factor=factor_of(self.factor),
            bounds=self.kernel_bounds,
        )


class Resize(Compute):
    """Each row and column is a weighted sum of some of the input's. Integer weights are Q10."""

    name = "npu.resize"
    input: Value
    rows: Array
    row_weights: Array
    columns: Array
    column_weights: Array

    @property
    def tables(self) -> tuple[tuple[Array, Array], tuple[Array, Array]]:
        return (self.rows, self.row_weights), (self.columns, self.column_weights)

    def input_windows(self) -> Sequence[InputWindow]:
        return [(Reach(), None, None, Reach())]

    def output_shape(self) -> Shape:
        shape = shape_of(self.input)
        require(len(shape) == 4, f"takes an image of four axes, not {list(shape)}")
        require_same_kind(type_of(self.input).element, self.element)
        for length, (indices, weights) in zip(shape[1:3], self.tables, strict=True):
            kinds = (indices.dtype.name, weights.dtype.name, indices.ndim, indices.shape)
            fits = kinds == ("int32", "int32" if self.on_integers else "float32", 2, weights.shape)
            require(fits and np.all((indices >= 0) & (indices < length)), "a table does not fit")
        return (shape[0], len(self.rows), len(self.columns), shape[3])

    def compute(self, *operands: Array) -> Array:
        if not self.on_integers:
            return resample(operands[0], *self.tables)
        zero = quant_of(self.input).zero_point
        sums = resample(operands[0] + zero, *self.tables)
        return fixed.shift_right(sums, 2 * integer.RESIZE_BITS) - zero

    def integer_fields(self, operands: Sequence[Value], output: Element) -> dict[str, Any] | None:
        if not same_element(output, quant_of(operands[0])):
            return None
        return {
            "row_weights": integer.resize_weights(self.row_weights),
            "column_weights": integer.resize_weights(self.column_weights),
        }

    def kernel_call(self) -> KernelCall:
        return KernelCall.of(
            self.kernel_of("resize"),
            [table for pair in self.tables for table in pair],
            row_taps=self.rows.shape[1],
            column_taps=self.columns.shape[1],
            bounds=self.kernel_bounds,
        )
