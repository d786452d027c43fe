"""Matrix products."""

from npu_mlir.dialects import tf
from npu_mlir.frontends.einsum import einsum
from npu_mlir.frontends.onnx.call import Call, Table
from npu_mlir.frontends.onnx.operators.elementwise import scaled
from npu_mlir.ir.op import constant_value
from npu_mlir.ir.types import Value, shape_of, type_of

TABLE = Table()


@TABLE.add("MatMul")
def matmul(call: Call) -> Value:
    return call.b.matmul(call[0], call[1])


@TABLE.add("Gemm")
def gemm(call: Call) -> Value:
    b, alpha, beta = call.b, call.get("alpha", 1.0), call.get("beta", 1.0)
    lhs, rhs = (
        b.swap_last(call[i]) if call.get(flag, 0) and type_of(call[i]).rank > 1 else call[i]
        for i, flag in enumerate(("transA", "transB"))
    )
    bias = None if call.optional(2) is None or beta == 0 else scaled(b, call[2], beta)
    if bias is not None and shape_of(bias) == (1, shape_of(rhs)[-1]):
        bias = b.squeeze(bias, [0])
    if alpha == 1 or constant_value(rhs) is not None:
        return b.matmul(lhs, scaled(b, rhs, alpha), bias)
    product = scaled(b, b.matmul(lhs, rhs), alpha)
    return product if bias is None else b(tf.AddV2(product, bias))


@TABLE.add("Einsum")
def contraction(call: Call) -> Value:
    return einsum(call.b, call.need("equation"), call.values)
