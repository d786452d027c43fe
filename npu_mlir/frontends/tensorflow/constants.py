"""Constants, and the ops whose results are known once shapes are."""

import numpy as np

from npu_mlir.dialects import tf
from npu_mlir.frontends import extents
from npu_mlir.frontends.counts import is_counted
from npu_mlir.frontends.lengths import broadcast_lengths, true_shape, true_size
from npu_mlir.frontends.tensorflow import protos
from npu_mlir.frontends.tensorflow.audio import complex_tensor
from npu_mlir.frontends.tensorflow.call import Call, NonTensor, Operand, converts
from npu_mlir.ir.limits import check_range
from npu_mlir.ir.types import F32, I32, Value, type_of


@converts("Const")
def constant(b: tf.Builder, call: Call) -> Operand:
    value = call.attribute("value")
    if isinstance(value, np.ndarray):
        return b.constant(value, F32 if "float" in value.dtype.name else None)
    if protos.type_name(value.dtype) == "string":
        return NonTensor("a string")
    if protos.type_name(value.dtype).startswith("complex"):
        return complex_tensor(b.constant(protos.complex_pairs(value)))
    return b.constant(protos.array(value))


@converts("Shape", "ShapeN", "VariableShape")
def shape(b: tf.Builder, call: Call) -> list[Value]:
    return [true_shape(b, value, call.dtype("out_type", "int32")) for value in call.tensors]


@converts("Size")
def size(b: tf.Builder, call: Call) -> Value:
    return true_size(b, call[0], call.dtype("out_type", "int32"))


@converts("Rank")
def rank(b: tf.Builder, call: Call) -> Value:
    return b.constant(type_of(call[0]).rank, I32)


@converts("ZerosLike", "OnesLike")
def filled_like(b: tf.Builder, call: Call) -> Value:
    type = type_of(call[0])
    filled = b.constant(np.full(type.shape, call.node.kind == "OnesLike"), type.element)
    return extents.like(b, filled, call[0])


@converts("Range")
def numbers(b: tf.Builder, call: Call) -> Value:
    if is_counted(call[0], call[1]):
        return extents.counted_range(b, call[0], call[1], call.array(2).item())
    start, limit, delta = (call.array(index).item() for index in range(3))
    check_range(start, limit, delta)
    return b.constant(np.arange(start, limit, delta), type_of(call[0]).element)


@converts("LinSpace")
def evenly_spaced(b: tf.Builder, call: Call) -> Value:
    b.reserve(call.integer(2))
    return b.constant(np.linspace(call.array(0), call.array(1), call.integer(2)))


@converts("BroadcastArgs")
def broadcast_shape(b: tf.Builder, call: Call) -> Value:
    if is_counted(*call.tensors):
        return broadcast_lengths(b, call[0], call[1])
    shape = np.broadcast_shapes(call.integers(0), call.integers(1))
    return b.constant(shape, type_of(call[0]).element)


@converts("InvertPermutation")
def invert_permutation(b: tf.Builder, call: Call) -> Value:
    return b.constant(np.argsort(call.array(0)), type_of(call[0]).element)


@converts("ListDiff")
def list_difference(b: tf.Builder, call: Call) -> list[Value]:
    kept = np.flatnonzero(~np.isin(call.array(0), call.array(1)))
    return [b.constant(call.array(0)[kept]), b.constant(kept, call.dtype("out_idx", "int32"))]
