"""TensorFlow Lite files, float or quantized. A quantized file keeps its integers and scales."""

from functools import partial
from pathlib import Path

from npu_mlir.frontends.importer import SourceGraph
from npu_mlir.frontends.signatures import in_order_of_choice
from npu_mlir.frontends.tflite.graph import TFLiteGraph
from npu_mlir.frontends.tflite.operators import OPERATORS
from npu_mlir.frontends.tflite.schema import read_model

__all__ = ["OPERATORS", "load"]


def load(path: Path) -> SourceGraph:
    model = read_model(path)
    signatures = {
        key: partial(TFLiteGraph, model, index, OPERATORS, keys=keys)
        for index, subgraph in enumerate(model)
        for key, keys in subgraph.signatures.items()
    }
    if not signatures:
        return TFLiteGraph(model, 0, OPERATORS)
    graph = signatures[in_order_of_choice(signatures)[0]]()
    graph.signatures = signatures
    return graph
