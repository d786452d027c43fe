"""Readers of model files. Each format's package has `load(path) -> SourceGraph`."""

import re
from pathlib import Path
from pkgutil import resolve_name

from npu_mlir.diagnostics import CompileError
from npu_mlir.dialects.registry import read_source
from npu_mlir.files import mark_input
from npu_mlir.frontends.importer import SourceGraph
from npu_mlir.plugins import plugins

_TENSORFLOW = "npu_mlir.frontends.tensorflow:load"
LOADERS = {
    ".onnx": "npu_mlir.frontends.onnx:load",
    ".tosa-mlir": "npu_mlir.frontends:load_tosa",
    ".tflite": "npu_mlir.frontends.tflite:load",
    **dict.fromkeys((".pt", ".pth", ".pt2"), "npu_mlir.frontends.torch:load"),
    **dict.fromkeys((".pb", ".pbtxt", ".meta", ".h5", ".hdf5", ".keras"), _TENSORFLOW),
}
_TOSA_OP = re.compile(r'=\s*"?tosa\.\w')
_OUR_OP = re.compile(r'=\s*"?(?:tf|npu)\.\w')


def is_tosa(text: str, name: str) -> bool:
    """Whether MLIR text is a model in upstream's `tosa`. A plugin's own `tosa` dialect is IR."""
    is_named = name.lower().endswith(".tosa.mlir")
    if not (is_named or ("tosa." in text and _TOSA_OP.search(text))) or _OUR_OP.search(text):
        return False
    return is_named or not any(d.name == "tosa" for plugin in plugins() for d in plugin.dialects)


def load_tosa(path: Path) -> SourceGraph:
    from npu_mlir.frontends.tosa import load_text

    return load_text(*read_source(path))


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
