"""The Python interface, which `npu_mlir` re-exports."""

from npu_mlir.api.compiler import compile, import_model
from npu_mlir.api.model import Model, load

__all__ = ["Model", "compile", "import_model", "load"]
