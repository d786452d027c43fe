"""Lets convolutions, pools and dense layers take over their padding and their bias."""

import numpy as np

from npu_mlir.dialects import quant, tf
from npu_mlir.ir.types import F32, Value, shape_of, type_of
from npu_mlir.passes.simplify.matching import (
    absorb_preparation,
    float_constant,
    is_constant,
    private,
)


def add_into_bias(op: tf.AddV2, b: tf.Builder) -> Value | None:
    linear = private(op.lhs)
    if not isinstance(linear, tf.Linear) or not is_constant(op.rhs):
        return None
    if linear.type.shape != op.type.shape or any(n != 1 for n in shape_of(op.rhs)[:-1]):
        return None
    old, added = float_constant(linear.bias), float_constant(op.rhs)
    if linear.bias is None:
        bias = b.broadcast(b.reshape(op.rhs, [-1]), [linear.channels])
    elif old is not None and added is not None:
        bias = b.constant(old + added.ravel())
    else:
        return None
    b.absorb(linear)
    return b(linear.with_(bias=bias))


def pad_into_convolution(op: tf.Conv2D, b: tf.Builder) -> Value | None:
    """Casts may lie between the two, since every quantized type holds zero exactly."""
    casts: list[quant.QCast | quant.DCast] = []
    pad = op.input.owner
    for kind in (quant.DCast, quant.QCast):
        if isinstance(pad, kind):
            casts.append(pad)
            pad = pad.input.owner
    if not isinstance(pad, tf.PadV2) or pad.value != 0 or not pad.source.size:
        return None
    if any(pad.before[axis] or pad.after[axis] for axis in (0, 3)):
        return None
    source = pad.input
    if casts:
        source = b.dequantize(
            source if type_of(source).quant else b.quantize(source, casts[0].quant)
        )
    widths = (pad.before[1], pad.after[1], pad.before[2], pad.after[2])
    absorb_preparation(b, pad)
    return b(op.with_(input=source, padding=tuple(np.add(op.padding, widths).tolist())))


def pad_into_max_pool(op: tf.MaxPool, b: tf.Builder) -> Value | None:
    """Padding that never wins has no quantized value, and needs none."""
    pad = op.input.owner
    if not isinstance(pad, tf.PadV2) or not pad.value <= np.finfo(F32).min or not pad.source.size:
        return None
    if any(pad.before[axis] or pad.after[axis] for axis in (0, 3)) or op.dilations != (1, 1):
        return None
    padding = np.add(op.padding, (pad.before[1], pad.after[1], pad.before[2], pad.after[2]))
    if np.any(padding >= np.repeat(op.ksize, 2)):  # a window could see only padding
        return None
    absorb_preparation(b, pad)
    return b(op.with_(input=pad.input, padding=tuple(padding.tolist())))


def name_depthwise(op: tf.Conv2D, b: tf.Builder) -> Value | None:
    if isinstance(op, tf.DepthwiseConv2dNative) or shape_of(op.filter)[2] != 1 or op.groups == 1:
        return None
    return b(tf.DepthwiseConv2dNative(**op.field_values()))


PATTERNS = (add_into_bias, pad_into_convolution, pad_into_max_pool, name_depthwise)
