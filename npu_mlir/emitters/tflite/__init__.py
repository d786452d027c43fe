"""int8 TFLite, for which TFLite Micro gives the model's very bytes."""

from pathlib import Path

from xdsl.dialects.builtin import ModuleOp

from npu_mlir.diagnostics import note
from npu_mlir.emitters.export.legal import legal_copy, note_narrowed_ends
from npu_mlir.emitters.tflite import elementwise, layers, movement
from npu_mlir.emitters.tflite.flatbuffer import serialize
from npu_mlir.emitters.tflite.writer import TfliteWriter
from npu_mlir.passes.export.pipelines import LegalizeForTflite

__all__ = [
    "elementwise",
    "emit",
    "emit_planned",
    "layers",
    "movement",
]  # importing these registers their ops


def emit(module: ModuleOp, path: Path) -> dict[Path, bytes]:
    graph = _graph(module)
    if any(tensor.is_int4 for tensor in graph.tensors):
        note("Vela 5.2 crashes on INT4 weights; for Vela, skip pack-int4, and they are int8")
    return {path: serialize(graph, planned=False)}


def emit_planned(module: ModuleOp, path: Path) -> dict[Path, bytes]:
    """With a memory plan, which a tool that changes the graph, as Vela does, would leave stale."""
    return {path: serialize(_graph(module), planned=True)}


def _graph(module: ModuleOp) -> TfliteWriter:
    function = legal_copy(module, LegalizeForTflite())
    writer = TfliteWriter(function)
    for layer in dict.fromkeys(writer.gathered_layers):
        note(
            f"layer '{layer}' names no int8 TFLite operator, and is a GATHER from its table, "
            "which an NPU may leave to the CPU"
        )
    note_narrowed_ends(function, "TFLite")
    return writer
