"""The routines, under TensorFlow's names where it has them."""

from npu_mlir.dialects import routines


class TopKV2(routines.TopK):
    name = "tf.TopKV2"


class TensorScatterUpdate(routines.Scatter):
    name = "tf.TensorScatterUpdate"


class TensorScatterReduce(routines.ScatterReduce):
    name = "tf.TensorScatterReduce"


class NonMaxSuppression(routines.NonMaxSuppression):
    name = "tf.NonMaxSuppression"


class RoiAlign(routines.RoiAlign):
    name = "tf.RoiAlign"


class RFFT(routines.Rfft):
    name = "tf.RFFT"


class Mfcc(routines.Mfcc):
    name = "tf.Mfcc"


class FixedFft(routines.FixedFft):
    name = "tf.FixedFft"


class Hadamard(routines.Hadamard):
    name = "tf.Hadamard"
