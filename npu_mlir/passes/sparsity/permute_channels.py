"""The `permute-channels` pass."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from xdsl.ir import Operation

from npu_mlir.dialects import tf
from npu_mlir.ir.function import Function
from npu_mlir.ir.op import TensorOp, constant_value
from npu_mlir.ir.passes import Pass
from npu_mlir.ir.rewrite import erase_dead
from npu_mlir.ir.types import Value, shape_of, type_of
from npu_mlir.numerics.moments import Moments
from npu_mlir.numerics.permutation import best_order
from npu_mlir.numerics.quantization import Array
from npu_mlir.passes.quantize.gather import samples_for
from npu_mlir.passes.quantize.moments import input_moments
from npu_mlir.passes.sparsity.prunable import (
    filter_of,
    has_plain_weights,
    is_sparse,
    layers_to_prune,
)

BUDGET = 50  # billions of multiply-accumulates, which is plenty for variances


@dataclass(frozen=True)
class PermuteChannels(Pass):
    """Reorders the channels between layers, so that `prune-2of4` has less to take away.

    Only constants change, and results stay the same but for float rounding.
    """

    name = "permute-channels"
    data: str | Any
    dense_share: float = 0.2
    dense_work: float = 0.5

    def run(self, function: Function) -> None:
        layers = layers_to_prune(function, self.dense_share, self.dense_work)
        samples = samples_for(function, self.data, BUDGET)
        moments = input_moments(function, samples, layers, widest=1)
        for tensors in list(_sharing_channels(function)):
            readers = [op for op in layers if op.input in tensors]
            if readers and all(map(_can_reorder, tensors)):
                rows = [_importance(op, moments[op]) for op in readers]
                _reorder(function, tensors, best_order(np.concatenate(rows)))
        erase_dead(function.walk())


def _importance(op: tf.Linear, moments: Moments) -> Array:
    """What each weight adds to the variance of its output, as a share; a column for each input."""
    variance = np.maximum(np.einsum("bii->bi", moments.second) - moments.mean**2, 0)
    parts = moments.join(np.square(moments.split(filter_of(op))) * variance[..., None])
    by_output = np.moveaxis(parts.reshape(-1, *parts.shape[-2:]), 2, 0)
    shares = by_output / (by_output.sum((1, 2), keepdims=True) + 1e-30) / op.channels
    return np.asarray(shares.reshape(-1, parts.shape[-2]))


def _channel_operands(op: object) -> Sequence[Value]:
    """The operands whose last axis runs along the result's, in an op that treats channels alike."""
    if not isinstance(op, TensorOp) or not op.operands or not op.type.rank:
        return []
    if any(type_of(value).quant for value in (*op.operands, op.result)):
        return []
    last = op.type.rank - 1
    match op:
        case tf.Conv2D():
            alike = has_plain_weights(op) and op.channels == op.groups == shape_of(op.input)[-1]
        case tf.Reduction():
            alike = last not in op.axes
        case tf.PadV2():
            alike = op.before[last] == op.after[last] == 0
        case _:
            alike = op.elementwise or isinstance(op, tf.Pool | tf.Resize | tf.Reshape)
    return [v for v in op.operands if alike and shape_of(v)[-1:] == op.type.shape[-1:]]


def _sharing_channels(function: Function) -> Iterator[set[Value]]:
    """Sets of computed tensors whose channels must all be in the same order."""
    import networkx

    graph: Any = networkx.Graph()
    for op in function.walk():
        if isinstance(op, TensorOp) and op.operands:
            graph.add_node(op.result)
            computed = (v for v in _channel_operands(op) if constant_value(v) is None)
            graph.add_edges_from((value, op.result) for value in computed)
    return iter(networkx.connected_components(graph))


def _mixes_channels(op: object) -> bool:
    """Whether it takes any order of channels at either end. Shared weights must stay equal."""
    if not isinstance(op, tf.Linear) or not has_plain_weights(op):
        return False
    return op.groups == 1 and op.filter.has_one_use()


def _can_reorder(value: Value) -> bool:
    if not (_mixes_channels(value.owner) or _channel_operands(value.owner)):
        return False
    return all(
        value in _channel_operands(reader) or _takes_any_order(reader)
        for reader in (use.operation for use in value.uses)
    )


def _takes_any_order(op: Operation) -> bool:
    return isinstance(op, tf.Linear) and _mixes_channels(op) and not is_sparse(op)


def _reorder(function: Function, tensors: set[Value], order: Array) -> None:
    def shuffle(op: Operation, index: int, axis: int) -> None:
        known = constant_value(op.operands[index])
        if known is not None and known.shape[-1:] and known.shape[axis] == len(order):
            op.operands[index] = tf.Builder.before(op).constant(np.take(known, order, axis))

    writers = {value.owner for value in tensors}
    readers = {use.operation for value in tensors for use in value.uses}
    for op in list(function.walk()):
        if op in readers and _mixes_channels(op):
            shuffle(op, 1, -2)
        for index in range(len(op.operands) if op in writers else 0):
            shuffle(op, index, -1)
