"""Matrix products and Einsum."""

from functools import reduce

from npu_mlir.dialects import tf
from npu_mlir.frontends.einsum import einsum
from npu_mlir.frontends.tensorflow.call import Call, converts
from npu_mlir.ir.op import require
from npu_mlir.ir.types import F32, I8, I32, U8, Value, shape_of, type_of

_EXACT_TERMS = (1 << 24) // 256**2


@converts("MatMul", "BatchMatMul", "BatchMatMulV2", "BatchMatMulV3")
def matmul(b: tf.Builder, call: Call) -> Value:
    flags = ("transpose_a", "transpose_b") if call.node.kind == "MatMul" else ("adj_x", "adj_y")
    lhs, rhs = (
        b.swap_last(value) if call.attribute(flag, False) else value
        for value, flag in zip(call.tensors, flags, strict=True)
    )
    if {type_of(lhs).dtype, type_of(rhs).dtype} <= {I8, U8}:
        return b(tf.Cast(_integer_product(b, lhs, rhs), call.dtype("Tout", "int32")))
    return b(tf.Cast(b.matmul(lhs, rhs), call.dtype("Tout", "float")))


def _integer_product(b: tf.Builder, lhs: Value, rhs: Value) -> Value:
    """Of 8-bit integers, as in a quantized Keras layer: in parts that floats sum exactly."""
    lhs, rhs = b(tf.Cast(lhs, F32)), b(tf.Cast(rhs, F32))
    depth = shape_of(lhs)[-1]
    require(depth == shape_of(rhs)[-2], f"cannot multiply {type_of(lhs)} by {type_of(rhs)}")
    spans = (slice(start, start + _EXACT_TERMS) for start in range(0, depth, _EXACT_TERMS))
    parts = (b.matmul(b.slice(lhs, {-1: span}), b.slice(rhs, {-2: span})) for span in spans)
    return reduce(lambda x, y: b(tf.AddV2(x, y)), (b(tf.Cast(part, I32)) for part in parts))


@converts("Einsum")
def contraction(b: tf.Builder, call: Call) -> Value:
    return einsum(b, call.attribute("equation"), call.tensors)
