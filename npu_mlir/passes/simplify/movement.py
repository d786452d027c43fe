"""Shortens chains of ops that move data, and takes reshapes from between ops that can fuse."""

import math
from collections.abc import Iterable
from itertools import pairwise

import numpy as np

from npu_mlir.dialects import quant, tf
from npu_mlir.ir.op import constant_value
from npu_mlir.ir.types import Shape, Value, shape_of
from npu_mlir.passes.simplify.matching import compact, float_constant, private


def merge_reshapes(op: tf.Reshape, b: tf.Builder) -> Value | None:
    return b.reshape(op.input, op.shape) if isinstance(op.input.owner, tf.Reshape) else None


def merge_transposes(op: tf.Transpose, b: tf.Builder) -> Value | None:
    if not isinstance(inner := op.input.owner, tf.Transpose):
        return None
    return b.transpose(inner.input, [inner.perm[axis] for axis in op.perm])


def merge_shuffles(op: tf.Transpose, b: tf.Builder) -> Value | None:
    """Transposes with a reshape between them are one, over the factors that both shapes share."""
    if not isinstance(reshape := private(op.input), tf.Reshape) or not op.type.size:
        return None
    if not isinstance(first := private(reshape.input), tf.Transpose):
        return None
    # A factor is known by its stride in the tensor between the two.
    before, after = _spans(first.type.shape), _spans(reshape.shape)
    edges = sorted({edge for span in before + after for edge in span})
    if any(high % low for low, high in pairwise(edges)):
        return None
    lengths = {low: high // low for low, high in pairwise(edges)}

    def factors(spans: Iterable[tuple[int, int]]) -> list[int]:
        return [edge for low, high in spans for edge in reversed(lengths) if low <= edge < high]

    source = factors(before[axis] for axis in np.argsort(first.perm))
    perm = [source.index(factor) for factor in factors(after[axis] for axis in op.perm)]
    return b.shuffle(first.input, tuple(lengths[factor] for factor in source), perm, op.type.shape)


def transpose_to_reshape(op: tf.Transpose, b: tf.Builder) -> Value | None:
    return b.reshape(op.input, op.type.shape) if op.keeps_order else None


def merge_slices(op: tf.StridedSlice, b: tf.Builder) -> Value | None:
    if not isinstance(inner := op.input.owner, tf.StridedSlice):
        return None
    pairs = zip(inner.ranges, op.ranges, strict=True)
    return _take(b, inner.input, [first[_as_slice(second)] for first, second in pairs])


def slice_one_part(op: tf.StridedSlice, b: tf.Builder) -> Value | None:
    """A slice that lies within one input of a concatenation reads that input."""
    if not isinstance(concat := op.input.owner, tf.ConcatV2) or not op.type.size:
        return None
    ranges, axis = op.ranges, concat.axis
    for part in concat.inputs:
        wanted, length = ranges[axis], shape_of(part)[axis]
        if 0 <= wanted[0] < length and 0 <= wanted[-1] < length:
            return _take(b, part, ranges)
        ranges[axis] = range(wanted.start - length, wanted.stop - length, wanted.step)
    return None


def gather_to_slice(op: tf.GatherV2, b: tf.Builder) -> Value | None:
    known = constant_value(op.indices)
    if known is None or not known.size:
        return None
    indices = (known.ravel().astype(np.int64) % op.source.shape[op.axis]).tolist()
    step = indices[1] - indices[0] if indices[1:] else 1
    if step == 0 or list(evenly := range(indices[0], indices[-1] + step, step)) != indices:
        return None
    return b.reshape(b.slice(op.input, {op.axis: _as_slice(evenly)}), op.type.shape)


def sink_reshape(op: tf.Unary | tf.Clamp | tf.Binary | quant.QCast, b: tf.Builder) -> Value | None:
    """An activation, a bias or a rounding goes before the reshape that parts it from its layer."""
    reshape = private(op.operands[0])
    if not isinstance(reshape, tf.Reshape) or reshape.shape != op.type.shape:
        return None
    if not isinstance(private(reshape.input), tf.Linear | tf.Unary | tf.Clamp | tf.Binary):
        return None
    if op.type.quant and op.type.quant.axis is not None:
        return None
    operands = [reshape.input]
    if isinstance(op, tf.Binary):
        if (other := _before_reshape(op.rhs, reshape, b)) is None:
            return None
        operands.append(other)
    return b.reshape(b(op.with_operands(operands)), reshape.shape)


def _before_reshape(value: Value, reshape: tf.Reshape, b: tf.Builder) -> Value | None:
    """What to combine with the reshape's input, in place of `value` with its result."""
    shape = reshape.source.shape
    if isinstance(twin := value.owner, tf.Reshape):
        return twin.input if (twin.source.shape, twin.shape) == (shape, reshape.shape) else None
    if (known := float_constant(value)) is None:
        return None
    moved = compact(np.broadcast_to(known, reshape.shape).reshape(shape))
    return b.constant(moved) if moved.size <= known.size else None


def _spans(shape: Shape) -> list[tuple[int, int]]:
    return [(math.prod(shape[axis + 1 :]), math.prod(shape[axis:])) for axis in range(len(shape))]


def _as_slice(indices: range) -> slice:
    return slice(indices.start, indices.stop if indices.stop >= 0 else None, indices.step)


def _take(b: tf.Builder, value: Value, ranges: list[range]) -> Value:
    return b.slice(value, dict(enumerate(map(_as_slice, ranges))))


PATTERNS = (
    merge_reshapes,
    merge_transposes,
    merge_slices,
    slice_one_part,
    gather_to_slice,
    sink_reshape,
)
