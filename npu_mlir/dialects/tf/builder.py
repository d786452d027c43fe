"""Builds tf ops, and spells with them the layers that have no op of their own."""

import math
from collections.abc import Sequence
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from npu_mlir.dialects import movement, quant
from npu_mlir.dialects.movement import positive
from npu_mlir.dialects.tf import structure
from npu_mlir.dialects.tf.axes import Reduction
from npu_mlir.dialects.tf.elementwise import AddV2, Binary, Cast, Clamp, ClipByValue, Relu, Relu6
from npu_mlir.dialects.tf.linear import BatchMatMulV2, MatMul
from npu_mlir.dialects.tf.routines import TensorScatterReduce, TensorScatterUpdate
from npu_mlir.ir.op import TensorOp, constant_value, require
from npu_mlir.ir.types import I32, Shape, Value, shape_of, type_of
from npu_mlir.numerics.quantization import Array, Quant

Reduce = Literal["none", "add", "mul", "max", "min"]


class Builder(movement.MovementBuilder):
    constant_op, loop_op, yield_op = structure.Const, structure.For, structure.Yield
    reshape_op, transpose_op = structure.Reshape, structure.Transpose
    slice_op, broadcast_op = structure.StridedSlice, structure.BroadcastTo
    pad_op, gather_op, concat_op = structure.PadV2, structure.GatherV2, structure.ConcatV2

    def fold(self, op: TensorOp) -> Value | None:
        if (value := super().fold(op)) is not None:
            return value
        if isinstance(op, movement.Movement) and not isinstance(op, movement.Pad):
            return self._move_quantized_constant(op)
        return None

    def _move_quantized_constant(self, op: movement.Movement) -> Value | None:
        """Weights keep their integers and scales when they are transposed, reshaped or sliced."""
        cast = op.input.owner
        if not isinstance(cast, quant.DCast):
            return None
        known = [constant_value(value) for value in (cast.input, *op.operands[1:])]
        stored, *rest = arrays = [array for array in known if array is not None] or [np.empty(0)]
        if len(arrays) < len(known) or stored.size * op.type.size == 0:
            return None
        element: Quant | None = cast.quant
        if (axis := cast.quant.axis) is not None:
            channels: Array = np.indices(stored.shape, np.int32, sparse=True)[axis]
            moved = op.evaluate(np.broadcast_to(channels, stored.shape), *rest)
            element = _follow_channels(cast.quant, moved)
        if element is None:
            return None
        return self.dequantize(self.constant(op.evaluate(stored, *rest), element))

    def dequantize(self, value: Value) -> Value:
        return self(quant.DCast(value))

    def quantize(self, value: Value, element: Quant) -> Value:
        cast = value.owner
        if isinstance(cast, quant.DCast) and cast.quant == element:
            return cast.input
        return self(quant.QCast(value, element))

    def fake_quantize(self, value: Value, element: Quant) -> Value:
        """Floats rounded to the values that `element` can hold."""
        return self.dequantize(self.quantize(value, element))

    def with_constant(self, kind: type[Binary], value: Value, values: ArrayLike) -> Value:
        """A binary op whose right side is a constant of the left side's type."""
        return self(kind(value, self.constant(values, type_of(value).element)))

    def clamp(self, value: Value, low: float = -math.inf, high: float = math.inf) -> Value:
        named: dict[tuple[float, float], type[Clamp]] = {(0, math.inf): Relu, (0, 6): Relu6}
        kind = named.get((low, high))
        return self(kind(value) if kind else ClipByValue(value, float(low), float(high)))

    def reduce(
        self, kind: type[Reduction], value: Value, axes: Sequence[int], keep_dims: bool = False
    ) -> Value:
        reduced = tuple(sorted({positive(axis, value) for axis in axes}))
        result = self(kind(value, reduced))
        return result if keep_dims else self.squeeze(result, reduced)

    def matmul(self, lhs: Value, rhs: Value, bias: Value | None = None) -> Value:
        """numpy's matmul. A constant matrix on either side becomes the weights of a dense layer."""
        left, right = shape_of(lhs), shape_of(rhs)
        require(left and right, "cannot multiply a scalar as a matrix")
        if len(right) == 1:
            product = self.squeeze(self.matmul(lhs, self.reshape(rhs, (-1, 1))), [-1])
        elif math.prod(right[:-2]) == 1 and _is_constant(rhs):
            fused = bias if bias is not None and shape_of(bias) == right[-1:] else None
            product = self(MatMul(lhs, self.reshape(rhs, right[-2:]), fused))
            product = self.with_rank(product, len(right) - (len(left) == 1))
            bias = None if fused is not None else bias
        elif len(left) == 1:
            product = self.squeeze(self.matmul(self.reshape(lhs, (1, -1)), rhs), [-2])
        elif math.prod(left[:-2]) == 1 and _is_constant(lhs):
            product = self.swap_last(self.matmul(self.swap_last(rhs), self.swap_last(lhs)))
        else:
            product = self(BatchMatMulV2(lhs, rhs))
        return product if bias is None else self(AddV2(product, bias))

    def scatter(
        self, value: Value, indices: Value, updates: Value, axis: int, reduction: Reduce = "none"
    ) -> Value:
        """The inverse of `gather`: `updates` has the shape that a gather would give."""
        if not type_of(updates).size or not type_of(value).size:
            return value
        shape, axis = shape_of(value), positive(axis, value)
        slices = self.reshape(updates, (*shape[:axis], -1, *shape[axis + 1 :]))
        if type_of(indices).dtype.itemsize > 4:  # what lies outside must not wrap to the inside
            indices = self.clamp(indices, -shape[axis] - 1, shape[axis])
        operands = value, slices, self(Cast(self.reshape(indices, [-1]), I32))
        if reduction == "none":
            return self(TensorScatterUpdate(*operands, axis))
        return self(TensorScatterReduce(*operands, axis, reduction))

    def swap_last(self, value: Value) -> Value:
        """Transpose the matrices."""
        return self.transpose(value, (*range(type_of(value).rank - 2), -1, -2))

    def move_axis(self, value: Value, source: int, destination: int) -> Value:
        perm = list(range(type_of(value).rank))
        perm.insert(positive(destination, value), perm.pop(positive(source, value)))
        return self.transpose(value, perm)

    def squeeze(self, value: Value, axes: Sequence[int] | None = None) -> Value:
        """Without `axes`, drop every axis of length one."""
        shape = shape_of(value)
        ones = {axis for axis, length in enumerate(shape) if length == 1}
        dropped = ones if axes is None else {positive(axis, value) for axis in axes}
        require(dropped <= ones, f"cannot squeeze axes {sorted(dropped)} of {list(shape)}")
        return self.reshape(value, [n for axis, n in enumerate(shape) if axis not in dropped])

    def expand_dims(self, value: Value, axes: Sequence[int]) -> Value:
        lengths, rank = iter(shape_of(value)), type_of(value).rank + len(axes)
        added = {int(axis) % rank for axis in axes if -rank <= axis < rank}
        require(len(added) == len(axes), f"cannot add axes {list(axes)} to {type_of(value)}")
        return self.reshape(value, [1 if axis in added else next(lengths) for axis in range(rank)])

    def split(self, value: Value, lengths: Sequence[int], axis: int) -> list[Value]:
        total = shape_of(value)[positive(axis, value)]
        fits = sum(lengths) == total and min(lengths, default=0) >= 0
        require(fits, f"cannot split {total} elements into {[int(n) for n in lengths]}")
        ends = np.cumsum(lengths).tolist()
        parts = zip([0, *ends[:-1]], ends, strict=True)
        return [self.slice(value, {axis: slice(start, end)}) for start, end in parts]

    def stack(self, values: Sequence[Value], axis: int) -> Value:
        return self.concat([self.expand_dims(value, [axis]) for value in values], axis)

    def unstack(self, value: Value, axis: int) -> list[Value]:
        parts = self.split(value, [1] * shape_of(value)[positive(axis, value)], axis)
        return [self.squeeze(part, [axis]) for part in parts]

    def tile(self, value: Value, multiples: Sequence[int]) -> Value:
        require(len(multiples) == type_of(value).rank, "needs a multiple for each axis")
        pairs = list(zip(multiples, shape_of(value), strict=True))
        spread = self.reshape(value, [n for _, length in pairs for n in (1, length)])
        repeated = self.broadcast(spread, [n for pair in pairs for n in pair])
        return self.reshape(repeated, [times * length for times, length in pairs])

    def pad_from_inside(
        self,
        value: Value,
        before: Sequence[int],
        after: Sequence[int],
        mode: Literal["reflect", "symmetric", "edge", "wrap"],
    ) -> Value:
        """Padding that repeats the tensor's own elements, by numpy's names for the modes."""
        for axis, widths in enumerate(zip(before, after, strict=True)):
            require(min(widths) >= 0, f"{mode} padding cannot be negative")
            indices = np.pad(np.arange(shape_of(value)[axis]), widths, mode)
            value = self.gather(value, indices, axis)
        return value

    def shuffle(self, value: Value, split: Shape, perm: Sequence[int], merged: Shape) -> Value:
        """Reshape, transpose and reshape, as every depth and space shuffle does."""
        return self.reshape(self.transpose(self.reshape(value, split), perm), merged)

    def depth_to_space(self, image: Value, rows: int, columns: int) -> Value:
        """NHWC, with the channels ordered as (row, column, channel)."""
        batch, height, width, _ = shape_of(image)
        split = (batch, height, width, rows, columns, -1)
        merged = (batch, height * rows, width * columns, -1)
        return self.shuffle(image, split, (0, 1, 3, 2, 4, 5), merged)

    def space_to_depth(self, image: Value, rows: int, columns: int) -> Value:
        batch, height, width, channels = shape_of(image)
        split = (batch, height // rows, rows, width // columns, columns, channels)
        merged = (batch, height // rows, width // columns, -1)
        return self.shuffle(image, split, (0, 1, 3, 2, 4, 5), merged)


def _is_constant(value: Value) -> bool:
    source = value.owner.input if isinstance(value.owner, quant.DCast) else value
    return constant_value(source) is not None


def _follow_channels(element: Quant, channels: Array) -> Quant | None:
    """The scales after a move, given each element's old channel, if one axis still holds them."""
    for axis in reversed(range(channels.ndim)):
        line = channels[tuple(slice(None if i == axis else 1) for i in range(channels.ndim))]
        if np.all(channels == line):
            scales, zeros = np.array(element.scales), np.array(element.zero_points)
            return element.rescaled(scales[line], zeros[line], axis)
    return None
