"""An open compiler from trained networks to NPUs and microcontrollers."""

from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

from npu_mlir.diagnostics import CompileError
from npu_mlir.plugins import Plugin, load_plugin

if TYPE_CHECKING:
    from npu_mlir.api import Model, check, compare, compile, compile_ir, emit, load, perf, visualize
    from npu_mlir.data import ImageFolder
    from npu_mlir.frontends.graph import Graph
    from npu_mlir.targets import Target, load_target

__all__ = [
    "CompileError",
    "Graph",
    "ImageFolder",
    "Model",
    "Plugin",
    "Target",
    "check",
    "compare",
    "compile",
    "compile_ir",
    "emit",
    "load",
    "load_plugin",
    "load_target",
    "perf",
    "visualize",
]

# Imported on first use, so that npu-opt starts quickly.
_HOMES = {
    "Graph": "npu_mlir.frontends.graph",
    "ImageFolder": "npu_mlir.data",
    **dict.fromkeys(("Target", "load_target"), "npu_mlir.targets"),
    **dict.fromkeys(
        ("Model", "check", "compare", "compile", "compile_ir", "emit", "load", "perf", "visualize"),
        "npu_mlir.api",
    ),
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'npu_mlir' has no attribute '{name}'")
    return resolve_name(f"{_HOMES[name]}:{name}")
