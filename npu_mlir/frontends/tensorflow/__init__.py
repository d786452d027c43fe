"""TensorFlow graphs, checkpoints, SavedModels and Keras files. Graphs need no TensorFlow."""

from pathlib import Path

from tensorboard.compat.proto import graph_pb2

from npu_mlir.diagnostics import CompileError
from npu_mlir.frontends.importer import SourceGraph
from npu_mlir.frontends.tensorflow import (  # noqa: F401  (most are here to fill OPERATORS)
    arithmetic,
    ascend,
    branches,
    cells,
    checkpoints,
    constants,
    fake_quant,
    indices,
    layers,
    loops,
    movement,
    products,
    protos,
)
from npu_mlir.frontends.tensorflow.call import OPERATORS
from npu_mlir.frontends.tensorflow.graph import MISFITS, TensorFlowGraph
from npu_mlir.frontends.tensorflow.keras_models import load_keras
from npu_mlir.frontends.tensorflow.nodes import read_nodes

__all__ = ["OPERATORS", "load"]


def load(path: Path) -> SourceGraph:
    try:
        return _load(path)
    except MISFITS as error:
        raise CompileError(f"{path}: its graph is damaged ({error}); export it again") from error


def _load(path: Path) -> SourceGraph:
    if path.is_dir():
        files = (path / name for name in checkpoints.SAVED_MODEL_FILES)
        path = next((file for file in files if file.is_file()), path)
    if path.is_dir() or path.suffix.lower() == ".meta":
        return checkpoints.load_checkpoint(path)
    if path.name in checkpoints.SAVED_MODEL_FILES:
        return checkpoints.load_saved_model(path)
    if path.suffix.lower() in (".h5", ".hdf5", ".keras"):
        return load_keras(path)
    graph_def = protos.parse(path, graph_pb2.GraphDef(), "node")
    ascend.retype_scales(graph_def)
    return TensorFlowGraph(read_nodes(graph_def))
