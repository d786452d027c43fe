"""Layers that several formats have and the tf dialect lacks, spelled with the ops that it has."""

from collections.abc import Sequence

import numpy as np

from npu_mlir.dialects import tf
from npu_mlir.dialects.movement import positive
from npu_mlir.frontends.extents import like
from npu_mlir.ir.op import constant_value
from npu_mlir.ir.types import I64, Value, shape_of, type_of


def select(b: tf.Builder, condition: Value, chosen: Value, otherwise: Value) -> Value:
    known = constant_value(condition)
    if known is None or (known.any() and not known.all()):
        return b(tf.SelectV2(condition, chosen, otherwise))
    shape = np.broadcast_shapes(*map(shape_of, (condition, chosen, otherwise)))
    return b.broadcast(chosen if known.all() else otherwise, shape)


def remainder(b: tf.Builder, dividend: Value, divisor: Value) -> Value:
    """With the dividend's sign, as in C."""
    if type_of(dividend).is_plain_integer:
        return b(tf.Sub(dividend, b(tf.Mul(b(tf.RealDiv(dividend, divisor)), divisor))))
    size = b(tf.FloorMod(b(tf.Abs(dividend)), b(tf.Abs(divisor))))
    return b(tf.Mul(size, b(tf.Sign(dividend))))


def cumulative_sum(b: tf.Builder, value: Value, axis: int, exclusive: bool, reverse: bool) -> Value:
    """By adding ever further shifted copies. A product with ones would spread an infinity."""
    length = shape_of(value)[axis := positive(axis, value)]

    def shifted(rows: Value, distance: int) -> Value:
        widths = [distance * (i == axis) for i in range(type_of(value).rank)]
        before, after = widths, [-width for width in widths]
        return b.pad(rows, after, before) if reverse else b.pad(rows, before, after)

    sums = shifted(value, 1) if exclusive and length else value
    if (known := constant_value(sums)) is not None:
        order = slice(None, None, -1 if reverse else 1)
        totals = np.moveaxis(known, axis, 0)[order].cumsum(0, known.dtype)[order]
        return b.constant(np.moveaxis(totals, 0, axis))
    for bit in range(max(length - 1, 0).bit_length()):
        sums = b(tf.AddV2(sums, shifted(sums, 1 << bit)))
    return like(b, sums, value)


def one_hot(b: tf.Builder, indices: Value, depth: int, on: Value, off: Value, axis: int) -> Value:
    column = b.expand_dims(b(tf.Cast(indices, I64)), [-1])
    b.reserve(depth)
    is_hot = b.with_constant(tf.Equal, column, np.arange(depth))
    return b.move_axis(b(tf.SelectV2(is_hot, on, off)), -1, axis)


def space_to_batch(b: tf.Builder, value: Value, block: Sequence[int], pads: Sequence[int]) -> Value:
    """`pads` has a width before and one after each axis that the block spans."""
    padded = _pad_space(b, value, pads)
    (batch, *size), count = shape_of(padded), len(block)
    small, rest = [n // step for n, step in zip(size, block, strict=False)], size[count:]
    split = (batch, *(n for pair in zip(small, block, strict=True) for n in pair), *rest)
    end = 2 * count + 1
    perm = [*range(2, end, 2), 0, *range(1, end, 2), *range(end, len(split))]
    return b.shuffle(padded, split, perm, (-1, *small, *rest))


def batch_to_space(
    b: tf.Builder, value: Value, block: Sequence[int], crops: Sequence[int]
) -> Value:
    size, count = shape_of(value)[1:], len(block)
    large, rest = [n * step for n, step in zip(size, block, strict=False)], size[count:]
    pairs = (axis for i in range(count) for axis in (count + 1 + i, i))
    perm = [count, *pairs, *range(2 * count + 1, 2 * count + 1 + len(rest))]
    whole = b.shuffle(value, (*block, -1, *size), perm, (-1, *large, *rest))
    return _pad_space(b, whole, [-crop for crop in crops])


def _pad_space(b: tf.Builder, value: Value, widths: Sequence[int]) -> Value:
    others = [0] * (type_of(value).rank - 1 - len(widths) // 2)
    return b.pad(value, [0, *widths[::2], *others], [0, *widths[1::2], *others])
