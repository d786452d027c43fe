"""The `expand-hadamard` pass."""

from dataclasses import dataclass

from npu_mlir.dialects import npu, tf
from npu_mlir.ir.function import Function
from npu_mlir.ir.passes import Pass
from npu_mlir.ir.rewrite import rewrite
from npu_mlir.ir.types import F32, Value
from npu_mlir.numerics import hadamard


@dataclass(frozen=True)
class ExpandHadamard(Pass):
    """Makes each Hadamard transform a float product with its matrix, which other formats have."""

    name = "expand-hadamard"

    def run(self, function: Function) -> None:
        rewrite(function, _in_tf, _in_npu)


def _in_tf(op: tf.Hadamard, b: tf.Builder) -> Value:
    blocks = b.reshape(b.with_constant(tf.Mul, op.input, op.factors), (-1, op.block))
    return b.reshape(b.matmul(blocks, b.constant(hadamard.matrix(op.block))), op.type.shape)


def _in_npu(op: npu.Hadamard, b: npu.Builder) -> Value:
    scaled = b(npu.Binary(op.input, b.constant(op.factors), "mul", element=F32))
    blocks = b.reshape(scaled, (-1, op.block))
    return b.reshape(
        b(npu.Matmul(blocks, b.constant(hadamard.matrix(op.block)), element=F32)), op.type.shape
    )
