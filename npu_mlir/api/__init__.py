"""The Python interface, which `npu_mlir` re-exports."""

from npu_mlir.api.checking import check
from npu_mlir.api.comparing import compare
from npu_mlir.api.compiler import compile
from npu_mlir.api.importing import import_model
from npu_mlir.api.model import Model, load
from npu_mlir.api.reporting import perf, visualize
from npu_mlir.api.stopping import compile_ir, emit

__all__ = [
    "Model",
    "check",
    "compare",
    "compile",
    "compile_ir",
    "emit",
    "import_model",
    "load",
    "perf",
    "visualize",
]
