"""The ops that AMCT puts into a deploy graph."""

from typing import Any

from tensorboard.compat.proto import types_pb2

from npu_mlir.dialects import tf
from npu_mlir.frontends import ascend
from npu_mlir.frontends.tensorflow.call import Call, converts
from npu_mlir.ir.types import F32, Value


def retype_scales(graph_def: Any) -> None:
    """The IR has no uint64, and the words of AscendDequant leave their top bits empty."""
    words = {name for n in graph_def.node if n.op == "AscendDequant" for name in n.input[1:2]}
    for node in graph_def.node if words else ():
        if node.op == "Const" and node.attr["value"].tensor.dtype == types_pb2.DT_UINT64:
            tensor = node.attr["value"].tensor
            tensor.dtype = node.attr["dtype"].type = types_pb2.DT_INT64
            tensor.int64_val.extend(word % (1 << 63) for word in tensor.uint64_val)


@converts("AscendQuant")
def quantize(b: tf.Builder, call: Call) -> Value:
    ascend.require_int8(call.attribute("dst_type", "INT8"), call.attribute("quant_bits", 8))
    scale, offset = call.attribute("scale"), call.attribute("offset")
    return ascend.quantize(b, call[0], scale, offset, call.attribute("round_mode", "Round"))


@converts("AscendWeightQuant")
def weights(b: tf.Builder, call: Call) -> Value:
    ascend.require_int8(call.attribute("dst_type", "INT8"))
    steps, offsets = call.array(0).astype(F32), call.array(1)
    return b.constant(steps - offsets if offsets.any() else steps)


@converts("AscendDequant")
def dequantize(b: tf.Builder, call: Call) -> Value:
    real = ascend.dequantize(b, call[0], call.array(1))
    return b(tf.Relu(real)) if call.attribute("relu_flag", False) else real


@converts("AscendAntiQuant")
def antiquantize(b: tf.Builder, call: Call) -> Value:
    return ascend.antiquantize(b, call[0], call.attribute("scale"), call.attribute("offset", None))
