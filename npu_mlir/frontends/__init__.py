"""Readers of model files. Each format's package has `load(path) -> SourceGraph`."""

from pathlib import Path
from pkgutil import resolve_name

from npu_mlir.diagnostics import CompileError
from npu_mlir.files import mark_input
from npu_mlir.frontends.importer import SourceGraph

_TENSORFLOW = "npu_mlir.frontends.tensorflow:load"
LOADERS = {
    ".onnx": "npu_mlir.frontends.onnx:load",
    ".tflite": "npu_mlir.frontends.tflite:load",
    **dict.fromkeys((".pt", ".pth", ".pt2"), "npu_mlir.frontends.torch:load"),
    **dict.fromkeys((".pb", ".pbtxt", ".meta", ".h5", ".hdf5", ".keras"), _TENSORFLOW),
}


def load_graph(path: Path) -> SourceGraph:
    """A folder is a SavedModel or a checkpoint; a file is known by its suffix."""
    if not path.exists():
        raise CompileError(f"{path}: No such file or directory; check the path")
    loader = _TENSORFLOW if path.is_dir() else LOADERS.get(path.suffix.lower())
    if loader is None:
        raise CompileError(
            f"{path}: unknown kind of model; expected one of {', '.join(LOADERS)}, "
            "or the folder of a SavedModel or a checkpoint"
        )
    mark_input(path)
    graph: SourceGraph = resolve_name(loader)(path)
    return graph
