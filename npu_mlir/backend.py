"""What a back end is written with, besides the dialects and passes. See docs/backends.md."""

from npu_mlir.ir.function import Function
from npu_mlir.passes.commands.lowering import program_of
from npu_mlir.passes.pipeline.options import Options
from npu_mlir.passes.pipeline.registry import find_pass
from npu_mlir.program.backend import Activity, Backend, Engine, Levels
from npu_mlir.program.costs import Traffic

__all__ = ["Activity", "Backend", "Engine", "Levels", "Options", "Traffic", "find_pass", "lowered"]


def lowered(function: Function) -> Function:
    """Finished and checked instructions, from placed IR of any level, which stays as it is."""
    return program_of(function).function
