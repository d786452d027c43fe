"""The `expand-for-ascend` pass."""

import math
from dataclasses import dataclass

from npu_mlir.dialects import tf
from npu_mlir.ir.function import Function
from npu_mlir.ir.op import TensorOp
from npu_mlir.ir.passes import Pass
from npu_mlir.ir.rewrite import rewrite
from npu_mlir.ir.types import (
    Value,
)


@dataclass(frozen=True)
class ExpandForAscend(Pass):
    """Restates the activations, layer norms and softmaxes that a deploy graph's formats lack."""

    name = "expand-for-ascend"

    def run(self, function: Function) -> None:
        rewrite(function, _activation, _layer_norm, _softmax)


def _activation(op: TensorOp, b: tf.Builder) -> Value | None:
    def times(value: Value, factor: float) -> Value:
        return b.with_constant(tf.Mul, value, factor)

    def gated(x: Value, odd: Value) -> Value:
        return b(tf.Mul(times(x, 0.5), b.with_constant(tf.AddV2, odd, 1)))

    if not op.operands:
        return None
    x = op.operands[0]
    match op:
        case tf.Swish():
            return b(tf.Mul(x, b(tf.Sigmoid(x))))
        case tf.HardSwish():
            return times(b(tf.Mul(x, b(tf.Relu6(b.with_constant(tf.AddV2, x, 3))))), 1 / 6)
        case tf.GeluTanh():
            cubic = b(tf.AddV2(x, times(b.with_constant(tf.Pow, x, 3), 0.044715)))
            return gated(x, b(tf.Tanh(times(cubic, math.sqrt(2 / math.pi)))))
        case tf.Gelu():
            return gated(x, b(tf.Erf(times(x, math.sqrt(0.5)))))
        case tf.PRelu():
            return b(tf.AddV2(b.clamp(x, 0), b(tf.Mul(b.clamp(x, high=0), op.rhs))))
        case tf.Elu() if op.alpha != 1:
            below = b(tf.Elu(b.clamp(x, high=0)))
            return b(tf.AddV2(b.clamp(x, 0), times(below, op.alpha)))
        case tf.Square():
            return b(tf.Mul(x, x))
        case tf.Rsqrt():
            return b(tf.Reciprocal(b(tf.Sqrt(x))))
        case tf.SquaredDifference():
            return b(tf.Square(b(tf.Sub(x, op.rhs))))
    return None


def _layer_norm(op: tf.LayerNorm, b: tf.Builder) -> Value:
    centred = b(tf.Sub(op.input, b(tf.Mean(op.input, op.axes))))
    variance = b(tf.Mean(b(tf.Square(centred)), op.axes))
    return b(tf.RealDiv(centred, b(tf.Sqrt(b.with_constant(tf.AddV2, variance, op.epsilon)))))


def _softmax(op: tf.Softmax, b: tf.Builder) -> Value | None:
    """Over the last axis alone, and with no factor."""
    shape, last = op.type.shape, op.type.rank - 1
    if op.axes == (last,) and op.beta == 1:
        return None
    others = [axis for axis in range(len(shape)) if axis not in op.axes]
    order = [*others, *op.axes]
    moved = b.transpose(b.with_constant(tf.Mul, op.input, op.beta), order)
    rows = b.reshape(moved, [*(shape[axis] for axis in others), -1])
    result = b.reshape(b(type(op)(rows, (len(others),))), [shape[axis] for axis in order])
    return b.transpose(result, [order.index(axis) for axis in range(len(shape))])
