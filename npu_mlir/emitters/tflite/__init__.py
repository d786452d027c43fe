"""int8 TFLite, for which TFLite Micro gives the model's very bytes."""

from pathlib import Path

from xdsl.dialects.builtin import ModuleOp

from npu_mlir.diagnostics import note
from npu_mlir.emitters.export import patterns
from npu_mlir.emitters.export.int8 import integer_graph, note_narrowed_ends
from npu_mlir.emitters.tflite import elementwise, layers, movement
from npu_mlir.emitters.tflite.flatbuffer import serialize
from npu_mlir.emitters.tflite.narrow_moves import narrow_moves
from npu_mlir.emitters.tflite.writer import TfliteWriter
from npu_mlir.ir.rewrite import rewrite

__all__ = [
    "elementwise",
    "emit",
    "emit_planned",
    "layers",
    "movement",
]  # importing these registers their ops


def emit(module: ModuleOp, path: Path) -> dict[Path, bytes]:
    return {path: serialize(_graph(module), planned=False)}


def emit_planned(module: ModuleOp, path: Path) -> dict[Path, bytes]:
    """With a memory plan, which a tool that changes the graph, as Vela does, would leave stale."""
    return {path: serialize(_graph(module), planned=True)}


def _graph(module: ModuleOp) -> TfliteWriter:
    function = integer_graph(module, "TFLite")
    rewrite(
        function,
        patterns.undilate_pool,
        layers.unpad_pool,
        patterns.slice_for_gather,
        patterns.join_in_stages,
        patterns.spread_prelu,
        patterns.lower_rank,
    )
    narrow_moves(function)
    writer = TfliteWriter(function)
    for layer in dict.fromkeys(writer.gathered_layers):
        note(
            f"layer '{layer}' names no int8 TFLite operator, and is a GATHER from its table, "
            "which an NPU may leave to the CPU"
        )
    note_narrowed_ends(function, "TFLite")
    return writer
