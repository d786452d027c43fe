"""Writers of the output formats. Each gives files with their bytes, for a module and a path."""

from pathlib import Path
from pkgutil import resolve_name

from xdsl.dialects.builtin import ModuleOp

from npu_mlir.diagnostics import CompileError, suggest

EMITTERS = {
    "c": "npu_mlir.emitters.c:emit",
    "mlir": "npu_mlir.ir.text:module_files",
    "npum": "npu_mlir.emitters.npum:emit",
}


def emit(kind: str, module: ModuleOp, path: Path) -> dict[Path, bytes]:
    if kind not in EMITTERS:
        raise CompileError(f"cannot emit '{kind}'; {suggest(kind, EMITTERS)}")
    files: dict[Path, bytes] = resolve_name(EMITTERS[kind])(module, path)
    return files
