"""The Python interface, which `npu_mlir` re-exports."""

from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

from npu_mlir.api.compiler import compile
from npu_mlir.api.importing import import_model
from npu_mlir.api.model import Model, load

if TYPE_CHECKING:
    from npu_mlir.api.checking import check
    from npu_mlir.api.comparing import compare
    from npu_mlir.api.reporting import perf, visualize

__all__ = ["Model", "check", "compare", "compile", "import_model", "load", "perf", "visualize"]

# Imported on first use, so that a compile does not wait for them.
_HOMES = {"check": "checking", "compare": "comparing"}
_HOMES |= {"perf": "reporting", "visualize": "reporting"}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module '{__name__}' has no attribute '{name}'")
    return resolve_name(f"{__name__}.{_HOMES[name]}:{name}")
