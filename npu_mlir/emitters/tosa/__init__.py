"""TOSA 1.0 in the integer profile, with double rounding, which gives the model's very bytes."""

import importlib.util
from pathlib import Path

from xdsl.dialects.builtin import ModuleOp

from npu_mlir.diagnostics import CompileError
from npu_mlir.emitters.export.legal import legal_copy, note_narrowed_ends
from npu_mlir.emitters.tosa import elementwise, layers, movement, softmax
from npu_mlir.emitters.tosa.writer import TosaWriter
from npu_mlir.passes.export.pipelines import LegalizeForTosa

__all__ = ["elementwise", "emit", "layers", "movement", "softmax"]  # importing registers their ops


def emit(module: ModuleOp, path: Path) -> dict[Path, bytes]:
    function = legal_copy(module, LegalizeForTosa())
    writer = TosaWriter(function)
    if importlib.util.find_spec("tosa_tools") is None:
        raise CompileError(f"{path}: writing TOSA needs tosa-tools; pip install 'npu-mlir[tosa]'")
    from npu_mlir.emitters.tosa.flatbuffer import serialize

    note_narrowed_ends(function, "TOSA")
    return {path: serialize(writer)}
