"""The `fold-batch-norm` pass."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from xdsl.ir import Operation

from npu_mlir.dialects import tf
from npu_mlir.dialects.quant import real_constant
from npu_mlir.ir.function import Function
from npu_mlir.ir.locations import remark
from npu_mlir.ir.passes import Pass
from npu_mlir.ir.reachability import precedes_products
from npu_mlir.ir.rewrite import rewrite
from npu_mlir.ir.types import Value, shape_of, type_of
from npu_mlir.numerics.blocks import by_columns
from npu_mlir.numerics.frozen import computed
from npu_mlir.numerics.quantization import Array
from npu_mlir.passes.simplify.matching import (
    absorb_preparation,
    compact,
    feeds_step,
    float_constant,
    private,
    scale_and_shift,
)
from npu_mlir.passes.simplify.movement import merge_transposes, sink_reshape
from npu_mlir.passes.simplify.tie_tables import is_tied

# A shift this large that the next one takes back is there to round: (x + 2^23) - 2^23.
CANCELLING = 1 << 16
# Eight bits can spare four for an input's offset, or for its channels' unequal sizes.
RAW_RATIO = 16
LARGEST_PIXEL, LARGEST_SIGNAL = 255, 1024


@dataclass(frozen=True)
class FoldBatchNorm(Pass):
    """Fold batch norm, and any other scale or shift by channel, into weights and biases.

    It goes into the convolution, depthwise or transposed convolution or dense layer before it, if
    that has float weights and no other reader, or into several such behind a concatenation.
    Failing that, it goes into the layer after it, where that is exact: a shift cannot enter a layer
    that pads with zeros. What remains is a Mul and an Add. Quantized or tied weights stay,
    as does arithmetic that a floor, a cast or a comparison reads, where the last bit counts.
    What standardizes a model's raw inputs stays ahead of its first layer, where it can run in fp32.
    """

    name = "fold-batch-norm"

    def run(self, function: Function) -> None:
        rewrite(function, merge_transposes, _spell_out, sink_reshape, _fold_backward)
        rewrite(function, _fold_forward, _merge_chain)


class _Affine(NamedTuple):
    """`input * scale + shift`, with a scale and a shift for each channel."""

    input: Value
    scale: Array
    shift: Array

    @staticmethod
    def of(op: object) -> "_Affine | None":
        if not isinstance(op, tf.AddV2 | tf.Sub | tf.Mul | tf.RealDiv) or not op.type.rank:
            return None
        flipped = float_constant(op.rhs) is None
        input, known = (op.rhs, op.lhs) if flipped else (op.lhs, op.rhs)
        values = float_constant(known)
        if values is None or shape_of(input) != op.type.shape or compact(values).ndim > 1:
            return None
        values = np.broadcast_to(compact(values), op.type.shape[-1:]).astype(np.float64)
        found = scale_and_shift(op, values, not flipped)
        return _Affine(input, *found) if found else None

    @property
    def standardizes(self) -> bool:
        """Whether it brings raw inputs, large, far from zero or very unequal, to one range."""
        sizes = np.abs(self.scale[self.scale != 0])
        is_unequal = sizes.max(initial=0) > RAW_RATIO * sizes.min(initial=np.inf)
        is_offset = np.abs(self.shift) > np.where(self.scale == 1, LARGEST_PIXEL, RAW_RATIO)
        is_large = 0 < sizes.max(initial=0) < 1 / LARGEST_SIGNAL
        return bool(is_unequal or is_large or is_offset.any()) and precedes_products(self.input)


def _spell_out(op: tf.FusedBatchNormV3, b: tf.Builder) -> Value:
    """The builder folds all but the last two ops, unless the statistics are computed."""
    scale, offset, mean, variance = (
        value if (known := real_constant(value)) is None else b.constant(known)
        for value in op.operands[1:]
    )
    factor = b(tf.RealDiv(scale, b(tf.Sqrt(b.with_constant(tf.AddV2, variance, op.epsilon)))))
    shift = b(tf.Sub(offset, b(tf.Mul(mean, factor))))
    return b(tf.AddV2(b(tf.Mul(op.input, factor)), shift))


def _fold_backward(op: tf.Binary, b: tf.Builder) -> Value | None:
    affine = _Affine.of(op)
    if affine is None or not _takes_scale(affine.input) or feeds_step(op.result):
        return None
    return _rescale(affine, b)


def _takes_scale(value: Value) -> bool:
    producer = private(value)
    if isinstance(producer, tf.ConcatV2):
        parts = producer.inputs
        return len(set(parts)) == len(parts) and all(map(_takes_scale, parts))
    return isinstance(producer, tf.Linear) and _float_weights(producer) is not None


def _rescale(affine: _Affine, b: tf.Builder) -> Value:
    """Build the input's producer anew, with the scale and the shift inside it."""
    producer, location = affine.input.owner, b.location
    if isinstance(producer, tf.ConcatV2):
        parts, start = [], 0
        for part in producer.inputs:
            channels = slice(start, start + shape_of(part)[-1])
            parts.append(_rescale(_Affine(part, affine.scale[channels], affine.shift[channels]), b))
            b.location = location
            start = channels.stop if producer.axis == producer.type.rank - 1 else 0
        b.absorb(producer)
        return b.concat(parts, producer.axis)
    assert isinstance(producer, tf.Linear)
    weights = _float_weights(producer)
    assert weights is not None
    filter, bias = weights
    b.absorb(producer)
    scaled = _scaled(filter, affine.scale.astype(filter.dtype))
    return _rebuild(producer, producer.input, scaled, bias * affine.scale + affine.shift, b)


def _scaled(filter: Array, factors: Array) -> Array:
    return filter if (factors == 1).all() else computed(np.multiply, filter.dtype, filter, factors)


def _fold_forward(op: tf.Linear, b: tf.Builder) -> Value | None:
    producer = private(op.input)
    if isinstance(producer, tf.Reshape):
        producer = private(producer.input)
    if producer is None or not (affine := _Affine.of(producer)):
        return None
    if _whole_chain(affine)[0].standardizes:
        remark(producer, "not folded into the next layer, which would then read raw inputs")
        return None
    repeats, rest = divmod(shape_of(op.input)[-1], len(affine.scale))
    if rest or not (weights := _float_weights(op)) or feeds_step(op.result):
        return None
    if affine.shift.any() and _reads_zeros(op):
        remark(producer, "not folded into the next layer, which would shift its zero padding too")
        return None

    def spread(values: Array) -> Array:
        """From a value for each input channel to one for each weight of a tap."""
        by_group = np.tile(values, repeats).reshape(op.groups, -1).T
        return by_group if op.groups == 1 else np.repeat(by_group, op.channels // op.groups, 1)

    filter, bias = weights
    bias = bias + by_columns(_summed_products, filter, spread(affine.shift))
    input = b.reshape(affine.input, shape_of(op.input))
    absorb_preparation(b, producer)
    return _rebuild(op, input, _scaled(filter, spread(affine.scale)), bias, b)


def _summed_products(filter: Array, inputs: Array) -> Array:
    return np.asarray((filter * inputs).reshape(-1, filter.shape[-1]).sum(0))


def _reads_zeros(op: tf.Linear) -> bool:
    """A transposed convolution reads zeros between its pixels as well as around them."""
    return isinstance(op, tf.Conv2DBackpropInput) or (isinstance(op, tf.Conv2D) and any(op.padding))


def _merge_chain(op: tf.Binary, b: tf.Builder) -> Value | None:
    if (last := _Affine.of(op)) is None:
        return None
    total, chain = _whole_chain(last)
    if len(chain) < max(int(np.any(total.scale != 1)) + int(total.shift.any()), 1):
        return None
    if total.standardizes or feeds_step(op.result, strictly=True):
        return None
    b.absorb(*chain)
    scaled = b.with_constant(tf.Mul, total.input, compact(total.scale))
    return b.with_constant(tf.AddV2, scaled, compact(total.shift))


def _whole_chain(total: _Affine) -> tuple[_Affine, list[Operation]]:
    """With the scales and shifts that come before it and serve nothing else, and their ops."""
    chain: list[Operation] = []
    while (producer := private(total.input)) and (inner := _Affine.of(producer)):
        scale, shift = inner.scale * total.scale, inner.shift * total.scale + total.shift
        if np.any(abs(inner.shift * total.scale) > CANCELLING * np.maximum(abs(shift), abs(scale))):
            break
        if not all(np.allclose(part.astype(np.float32), part, atol=0) for part in (scale, shift)):
            break
        total = _Affine(inner.input, scale, shift)
        chain.insert(0, producer)
    return total, chain


def _float_weights(op: tf.Linear) -> tuple[Array, Array] | None:
    filter = float_constant(op.filter)
    bias = np.zeros(op.channels) if op.bias is None else float_constant(op.bias)
    return None if filter is None or bias is None or is_tied(op) else (filter, bias)


def _rebuild(op: tf.Linear, input: Value, filter: Array, bias: Array, b: tf.Builder) -> Value:
    element = type_of(op.filter).element
    new_filter = b.constant(filter, element)
    new_bias = b.constant(bias, element) if bias.any() else None
    return b(op.with_(input=input, filter=new_filter, bias=new_bias))
