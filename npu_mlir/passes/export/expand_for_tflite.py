"""The `expand-for-tflite` pass."""

from dataclasses import dataclass

from npu_mlir.dialects import quant, tf
from npu_mlir.ir.function import Function
from npu_mlir.ir.op import sole_user
from npu_mlir.ir.passes import Pass
from npu_mlir.ir.rewrite import rewrite
from npu_mlir.ir.types import Value, shape_of
from npu_mlir.numerics.integer_functions import RESIZE_BITS


@dataclass(frozen=True)
class ExpandForTflite(Pass):
    """Restates float ops that int8 TFLite lacks as ops that it has, before ranges are measured.

    An op whose result the model quantizes itself is left alone.
    """

    name = "expand-for-tflite"

    def run(self, function: Function) -> None:
        rewrite(function, _swish, _layer_norm, _quotient, _global_pool, _resize_steps)


def _is_quantized(value: Value) -> bool:
    return isinstance(sole_user(value), quant.QCast)


def _swish(op: tf.Swish, b: tf.Builder) -> Value | None:
    return None if _is_quantized(op.result) else b(tf.Mul(op.input, b(tf.Sigmoid(op.input))))


def _layer_norm(op: tf.LayerNorm, b: tf.Builder) -> Value | None:
    if _is_quantized(op.result):
        return None
    mean = b(tf.Mean(op.input, op.axes))
    variance = b(tf.Mean(b(tf.SquaredDifference(op.input, mean)), op.axes))
    gain = b(tf.Rsqrt(b.with_constant(tf.AddV2, variance, op.epsilon)))
    return b(tf.Mul(b(tf.Sub(op.input, mean)), gain))


def _quotient(op: tf.RealDiv, b: tf.Builder) -> Value | None:
    if _is_quantized(op.result) or not op.type.is_float:
        return None
    if isinstance(root := op.rhs.owner, tf.Sqrt):
        return b(tf.Mul(op.lhs, b(tf.Rsqrt(root.input))))
    return b(tf.Mul(op.lhs, b(tf.Reciprocal(op.rhs))))


def _global_pool(op: tf.AvgPool, b: tf.Builder) -> Value | None:
    """A pool must keep its input's scale, whereas a mean may have a finer one."""
    is_global = op.ksize == shape_of(op.input)[1:3] and not any(op.padding)
    return b(tf.Mean(op.input, (1, 2))) if is_global and not _is_quantized(op.result) else None


def _resize_steps(op: tf.Resize, b: tf.Builder) -> Value | None:
    """The int8 kernel steps through its input in whole 1024ths of a pixel."""
    if op.method != "linear" or op.antialias or _is_quantized(op.result):
        return None
    lengths, one = shape_of(op.input)[1:3], 1 << RESIZE_BITS
    if op.scales and op.scales != tuple(n / old for n, old in zip(op.size, lengths, strict=True)):
        return None
    steps = []
    for old, new in zip(lengths, op.size, strict=True):
        ends = int(op.coordinates == "align_corners" and new > 1)
        steps.append(max((one * (old - ends) + (new - ends) // 2) // (new - ends), 1))
    nudge = 0.25 / max(op.size)  # rounds half a step down, as the kernel does
    coordinates = "half_pixel" if "half_pixel" in op.coordinates else "asymmetric"
    scales = tuple(one / (step - nudge) for step in steps)
    return b(op.with_(coordinates=coordinates, scales=scales))
