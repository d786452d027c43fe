"""Constants, loops and data movement, under TensorFlow's names."""

from npu_mlir.dialects import movement
from npu_mlir.ir import loop, op


class Const(op.Constant):
    name = "tf.Const"


class For(loop.Loop):
    name = "tf.For"


class Yield(loop.Yield):
    name = "tf.Yield"


class Reshape(movement.Reshape):
    name = "tf.Reshape"


class Transpose(movement.Transpose):
    name = "tf.Transpose"


class StridedSlice(movement.Slice):
    name = "tf.StridedSlice"


class BroadcastTo(movement.Broadcast):
    name = "tf.BroadcastTo"


class PadV2(movement.Pad):
    name = "tf.PadV2"


class GatherV2(movement.Gather):
    name = "tf.GatherV2"


class ConcatV2(movement.Concat):
    name = "tf.ConcatV2"
