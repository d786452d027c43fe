"""TOSA 1.0, as a flatbuffer or as MLIR text. Double rounding gives an int8 model's very bytes."""

import importlib.util
from pathlib import Path

from xdsl.dialects.builtin import ModuleOp

from npu_mlir.diagnostics import CompileError
from npu_mlir.emitters.export.legal import legal_copy, note_narrowed_ends
from npu_mlir.emitters.tosa import elementwise, layers, movement, resize, softmax
from npu_mlir.emitters.tosa.text import print_graph
from npu_mlir.emitters.tosa.writer import TosaWriter
from npu_mlir.passes.export.pipelines import LegalizeForTosa

# Importing the modules registers their ops.
__all__ = ["elementwise", "emit", "emit_text", "layers", "movement", "resize", "softmax"]


def emit(module: ModuleOp, path: Path) -> dict[Path, bytes]:
    function = legal_copy(module, LegalizeForTosa())
    writer = TosaWriter(function)
    if importlib.util.find_spec("tosa_tools") is None:
        raise CompileError(f"{path}: writing TOSA needs tosa-tools; pip install 'npu-mlir[tosa]'")
    from npu_mlir.emitters.tosa.flatbuffer import serialize

    note_narrowed_ends(function, "TOSA")
    return {path: serialize(writer)}


def emit_text(module: ModuleOp, path: Path) -> dict[Path, bytes]:
    """The same operators, and floats too, which no NPU that reads the flatbuffer takes."""
    function = legal_copy(module, LegalizeForTosa(floats=True))
    text = print_graph(TosaWriter(function), function.states)
    note_narrowed_ends(function, "TOSA")
    return {path: text}
