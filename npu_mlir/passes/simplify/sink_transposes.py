"""The `sink-transposes` pass."""

import math
from dataclasses import dataclass

import numpy as np

from npu_mlir.dialects import tf
from npu_mlir.ir.function import Function
from npu_mlir.ir.op import TensorOp
from npu_mlir.ir.passes import Pass
from npu_mlir.ir.rewrite import rewrite
from npu_mlir.ir.types import Value, shape_of, type_of
from npu_mlir.passes.simplify.arithmetic import cancel_casts, fold
from npu_mlir.passes.simplify.duplicates import merge_duplicates
from npu_mlir.passes.simplify.layouts import (
    Layout,
    Order,
    inverse,
    is_pointwise,
    laid_out,
    long_axes,
    own_order,
    plan_layouts,
)
from npu_mlir.passes.simplify.matching import is_constant, private
from npu_mlir.passes.simplify.movement import (
    merge_reshapes,
    merge_shuffles,
    merge_transposes,
    transpose_to_reshape,
)

SWAP_GAIN = 4  # in the elements that are transposed


@dataclass(frozen=True)
class SinkTransposes(Pass):
    """Cancel the transposes that a model with its channels first has around every image op.

    Ops that do not depend on the order of their axes run in the order that seems to leave the
    fewest bytes to transpose: arithmetic, casts, reductions, slices, padding, concatenation, and
    reshapes that split or merge axes. A channel shuffle ends as one transpose, and a dense layer
    behind a flatten permutes its weights instead. A product with a large transposed matrix,
    such as a cache of keys, swaps its factors. Inputs and outputs keep their layout.
    """

    name = "sink-transposes"

    def run(self, function: Function) -> None:
        rewrite(function, fold, merge_transposes, merge_reshapes)
        layouts = plan_layouts(function)

        def reorder(op: TensorOp, b: tf.Builder) -> Value | None:
            return _reorder(op, layouts.pop(op), b) if op in layouts else None

        rewrite(function, reorder, merge_transposes)
        tidy = (fold, cancel_casts, merge_reshapes, merge_transposes, transpose_to_reshape)
        rewrite(function, *tidy, merge_shuffles, _permute_weights, _swap_factors)
        merge_duplicates(function)


def _reorder(op: TensorOp, layout: Layout, b: tf.Builder) -> Value:
    """The op in another order, between transposes that its neighbours' will cancel."""
    moved = {value: _in_order(value, layout.operands, b) for value in laid_out(op)}
    if isinstance(op, tf.Reshape):
        result = b.reshape(moved[op.input], [op.shape[axis] for axis in layout.result])
    else:
        fields = op.permuted(inverse(layout.result)) or {}
        result = b(op.with_operands([moved.get(value, value) for value in op.operands], **fields))
    return b.transpose(result, inverse(layout.result))


def _in_order(value: Value, order: Order, b: tf.Builder) -> Value:
    if type_of(value).size == 1 and type_of(value).rank < len(order):
        return value
    shape = (1,) * (len(order) - type_of(value).rank) + shape_of(value)
    return b.reshape(b.transpose(value, own_order(value, order)), [shape[axis] for axis in order])


def _permute_weights(op: tf.MatMul, b: tf.Builder) -> Value | None:
    """A dense layer reads a transposed tensor as it was, given its rows in that order."""
    steps: list[TensorOp] = []
    flatten = op.input.owner
    while isinstance(flatten, TensorOp) and is_pointwise(flatten):
        steps.insert(0, flatten)
        flatten = flatten.operands[0].owner
    if not isinstance(flatten, tf.Reshape) or not is_constant(op.filter):
        return None
    if not isinstance(transpose := flatten.input.owner, tf.Transpose):
        return None

    shape, order, depth = transpose.type.shape, inverse(transpose.perm), shape_of(op.filter)[0]
    outer = tuple(a for a in long_axes(shape, range(len(shape))) if math.prod(shape[a:]) > depth)
    inner = tuple(1 if axis in outer else length for axis, length in enumerate(shape))
    if math.prod(inner) != depth or long_axes(shape, order)[: len(outer)] != outer:
        return None
    rows = np.arange(depth).reshape(inner).transpose(order).ravel()

    b.location = flatten.location
    input = b.reshape(transpose.input, flatten.shape)
    for step in steps:
        b.location = step.location
        input = b(step.with_operands([input]))
    b.location = op.location
    return b(op.with_(input=input, filter=b.gather(op.filter, rows, 0)))


def _swap_factors(op: tf.BatchMatMulV2, b: tf.Builder) -> Value | None:
    transpose = private(op.rhs)
    if not isinstance(transpose, tf.Transpose):
        return None
    *outer, rows, columns = range(transpose.type.rank)
    moved = type_of(op.lhs).size + op.type.size
    if transpose.perm != (*outer, columns, rows) or SWAP_GAIN * moved > transpose.type.size:
        return None
    return b.swap_last(b(op.with_(lhs=transpose.input, rhs=b.swap_last(op.lhs))))
