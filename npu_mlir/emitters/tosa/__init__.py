"""TOSA 1.0 in the integer profile, with double rounding, which gives the model's very bytes."""

import importlib.util
from pathlib import Path

from xdsl.dialects.builtin import ModuleOp

from npu_mlir.diagnostics import CompileError
from npu_mlir.emitters.export import patterns
from npu_mlir.emitters.export.int8 import integer_graph, note_narrowed_ends
from npu_mlir.emitters.tosa import elementwise, layers, movement, softmax
from npu_mlir.emitters.tosa.writer import TosaWriter
from npu_mlir.ir.rewrite import rewrite

__all__ = ["elementwise", "emit", "layers", "movement", "softmax"]  # importing registers their ops


def emit(module: ModuleOp, path: Path) -> dict[Path, bytes]:
    function = integer_graph(module, "TOSA")
    rewrite(
        function,
        patterns.undilate_pool,
        layers.split_groups,
        patterns.slice_for_gather,
        patterns.join_in_stages,
        patterns.lower_rank,
    )
    writer = TosaWriter(function)
    for end in writer.inputs + writer.outputs:
        if end.type.is_float:  # no layer touches it, or that would have been refused
            raise CompileError(
                f"'{end.name}' is a float, but TOSA is written in int8; "
                "leave it out with inputs and outputs, or emit onnx"
            )
    if importlib.util.find_spec("tosa_tools") is None:
        raise CompileError(f"{path}: writing TOSA needs tosa-tools; pip install 'npu-mlir[tosa]'")
    from npu_mlir.emitters.tosa.flatbuffer import serialize

    note_narrowed_ends(function, "TOSA")
    return {path: serialize(writer)}
