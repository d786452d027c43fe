"""TensorFlow graphs, checkpoints, SavedModels and Keras files. Graphs need no TensorFlow."""

from dataclasses import replace
from pathlib import Path

from tensorboard.compat.proto import graph_pb2

from npu_mlir.diagnostics import CompileError
from npu_mlir.frontends.importer import SourceGraph
from npu_mlir.frontends.tensorflow import (  # noqa: F401  (they fill OPERATORS)
    arithmetic,
    constants,
    layers,
    movement,
    products,
    protos,
)
from npu_mlir.frontends.tensorflow.call import OPERATORS
from npu_mlir.frontends.tensorflow.graph import TensorFlowGraph
from npu_mlir.frontends.tensorflow.nodes import read_nodes

__all__ = ["OPERATORS", "load"]


def load(path: Path) -> SourceGraph:
    graph_def = protos.parse(path, graph_pb2.GraphDef())
    if not graph_def.node:
        raise CompileError(f"{path}: holds no TensorFlow graph; export the model again")
    return TensorFlowGraph(read_nodes(graph_def))
