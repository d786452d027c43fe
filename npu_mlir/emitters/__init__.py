"""Writers of the output formats. Each gives files with their bytes, for a module and a path."""

import re
from pathlib import Path

from xdsl.dialects.builtin import ModuleOp

from npu_mlir.diagnostics import CompileError, suggest
from npu_mlir.dialects import cmd
from npu_mlir.files import Content, as_side_file, joined
from npu_mlir.ir.function import Function
from npu_mlir.plugins import Registry

_OWN = {
    "ascend-onnx": "npu_mlir.emitters.ascend.onnx:emit",
    "ascend-pb": "npu_mlir.emitters.ascend.pb:emit",
    "c": "npu_mlir.emitters.c:emit",
    "mlir": "npu_mlir.ir.text:module_files",
    "npum": "npu_mlir.emitters.npum:emit",
    "onnx": "npu_mlir.emitters.onnx:emit",
    "tflite": "npu_mlir.emitters.tflite:emit",
    "tflite-micro": "npu_mlir.emitters.tflite:emit_planned",
    "tosa": "npu_mlir.emitters.tosa:emit",
    "tosa-mlir": "npu_mlir.emitters.tosa:emit_text",
}
EMITTERS = Registry(_OWN, lambda plugin: plugin.emitters)
FROM_TF_OPS = ("ascend-onnx", "ascend-pb")  # these leave the pipeline before the lowering
_FROM_COMMANDS = ("c", "mlir", "npum")

# How every release has begun a source and a header.
_OUR_C = re.compile(rb"(\xef\xbb\xbf)?/\* (Generated|A model compiled) by npu-mlir\b")


def emit(kind: str, module: ModuleOp, path: Path, is_checked: bool = False) -> dict[Path, bytes]:
    """The bytes of `contents`."""
    return {own: joined(part) for own, part in contents(kind, module, path, is_checked).items()}


def contents(
    kind: str, module: ModuleOp, path: Path, is_checked: bool = False
) -> dict[Path, Content]:
    """Commands may have been edited, so the runtime checks them first, unless `is_checked`."""
    if kind not in EMITTERS:
        raise CompileError(f"cannot emit '{kind}'; {suggest(kind, EMITTERS)}")
    is_export = kind in _OWN and kind not in _FROM_COMMANDS
    if is_export and any(map(cmd.is_lowered, Function.all_in(module))):
        raise CompileError(f"{kind} is not written from commands; give the source or its npu ops")
    if kind in ("c", "npum") and not is_checked and cmd.is_lowered(main := Function.main(module)):
        from npu_mlir.passes.commands.lowering import program_of
        from npu_mlir.program.operands import check_operands

        check_operands(program_of(main))
    files: dict[Path, Content] = EMITTERS[kind](module, path)
    if kind == "c":
        files |= {own: as_side_file(files[own], _OUR_C) for own in files if own != path}
    return files
