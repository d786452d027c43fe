"""Every TFLite operator that can be imported, by its name in the schema."""

from collections import ChainMap
from collections.abc import Mapping

from npu_mlir.frontends.tflite.arithmetic import ARITHMETIC
from npu_mlir.frontends.tflite.call import Converter
from npu_mlir.frontends.tflite.control import CONTROL
from npu_mlir.frontends.tflite.indices import INDICES
from npu_mlir.frontends.tflite.layers import LAYERS
from npu_mlir.frontends.tflite.mediapipe import MEDIAPIPE
from npu_mlir.frontends.tflite.recurrent import RECURRENT
from npu_mlir.frontends.tflite.shapes import SHAPES
from npu_mlir.frontends.tflite.signal import SIGNAL
from npu_mlir.frontends.tflite.spectra import SPECTRA
from npu_mlir.frontends.tflite.streams import STREAMS

_TABLES = (
    ARITHMETIC,
    CONTROL,
    INDICES,
    LAYERS,
    MEDIAPIPE,
    RECURRENT,
    SHAPES,
    SIGNAL,
    SPECTRA,
    STREAMS,
)
OPERATORS: Mapping[str, Converter] = dict(sorted(ChainMap(*_TABLES).items()))
