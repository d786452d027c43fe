"""Every TFLite operator that can be imported, by its name in the schema."""

from collections.abc import Mapping

from npu_mlir.frontends.tflite.arithmetic import ARITHMETIC
from npu_mlir.frontends.tflite.call import Converter
from npu_mlir.frontends.tflite.control import CONTROL
from npu_mlir.frontends.tflite.layers import LAYERS
from npu_mlir.frontends.tflite.mediapipe import MEDIAPIPE
from npu_mlir.frontends.tflite.recurrent import RECURRENT
from npu_mlir.frontends.tflite.shapes import SHAPES

OPERATORS: Mapping[str, Converter] = dict(
    sorted((ARITHMETIC | CONTROL | LAYERS | MEDIAPIPE | RECURRENT | SHAPES).items())
)
