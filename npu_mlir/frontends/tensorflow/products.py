"""Matrix products and Einsum."""

from npu_mlir.diagnostics import CompileError
from npu_mlir.dialects import tf
from npu_mlir.frontends.einsum import einsum
from npu_mlir.frontends.tensorflow.call import Call, converts
from npu_mlir.ir.types import Value, type_of


@converts("MatMul", "BatchMatMul", "BatchMatMulV2", "BatchMatMulV3")
def matmul(b: tf.Builder, call: Call) -> Value:
    flags = ("transpose_a", "transpose_b") if call.node.kind == "MatMul" else ("adj_x", "adj_y")
    lhs, rhs = (
        b.swap_last(value) if call.attribute(flag, False) else value
        for value, flag in zip(call.tensors, flags, strict=True)
    )
    if not (type_of(lhs).is_float and type_of(rhs).is_float):
        raise CompileError(
            f"multiplies {type_of(lhs)} by {type_of(rhs)}, but takes floats; give the float "
            "model with calibration data, or a quantized Keras model as its .keras file"
        )
    return b(tf.Cast(b.matmul(lhs, rhs), call.dtype("Tout", "float")))


@converts("Einsum")
def contraction(b: tf.Builder, call: Call) -> Value:
    return einsum(b, call.attribute("equation"), call.tensors)
