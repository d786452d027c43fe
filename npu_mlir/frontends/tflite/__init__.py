"""TensorFlow Lite files, float or quantized. A quantized file keeps its integers and scales."""

from pathlib import Path

from npu_mlir.frontends.importer import SourceGraph
from npu_mlir.frontends.tflite.graph import TFLiteGraph
from npu_mlir.frontends.tflite.operators import OPERATORS
from npu_mlir.frontends.tflite.schema import read_model

__all__ = ["OPERATORS", "load"]


def load(path: Path) -> SourceGraph:
    return TFLiteGraph(read_model(path), 0, OPERATORS)
