"""Freestanding C99: a header, and one source with the weights, the kernels used and their calls."""

import re
from pathlib import Path

from xdsl.dialects.builtin import ModuleOp

from npu_mlir.diagnostics import CompileError
from npu_mlir.emitters.c import syntax
from npu_mlir.emitters.c.header import header
from npu_mlir.emitters.c.source import Source, source_file
from npu_mlir.files import Content
from npu_mlir.ir.function import Function
from npu_mlir.passes.commands.lowering import program_for_c


def emit(module: ModuleOp, path: Path) -> dict[Path, Content]:
    """`name.c` gets `name.h`, and symbols that start with `name`. A folder gets `model.c`."""
    file = path.with_suffix(".c") if path.suffix in (".c", ".h") else path / "model.c"
    include = file.with_suffix(".h")
    if re.search(r"""["'\\\n]|\?\?""", include.name):
        raise CompileError(f"{include}: C cannot include a file of this name; choose a plainer one")
    source = Source(syntax.prefix(file.stem), program_for_c(Function.main(module)))
    return {file: source_file({include.name: source}), include: header(source).encode()}
