"""Every dialect, and the reading of IR files that may use any of them."""

import sys
from pathlib import Path

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp

from npu_mlir.diagnostics import CompileError
from npu_mlir.dialects import cmd, npu, quant, tf
from npu_mlir.dialects.custom import custom_operators
from npu_mlir.files import StrPath, decode_text, read_text
from npu_mlir.ir.text import Reader, make_context, read_weights, weights_path
from npu_mlir.numerics.quantization import Array
from npu_mlir.plugins import plugins

DIALECTS = (tf.DIALECT, quant.DIALECT, npu.DIALECT, cmd.DIALECT)
STDIN = "-"
IR_SUFFIXES = (".mlir", ".hbir")


def new_context(allow_unregistered: bool = False) -> Context:
    context = make_context([*DIALECTS, *(d for plugin in plugins() for d in plugin.dialects)])
    context.allow_unregistered = allow_unregistered
    for operator in custom_operators():
        context.load_op(operator)
    return context


def read_module(
    path: StrPath, weights: StrPath | None = None, allow_unregistered: bool = False
) -> ModuleOp:
    """Parse and verify a file, or the standard input if `path` is "-"."""
    return parse_source(*read_source(path), read_store(path, weights), allow_unregistered)


def parse_source(
    text: str, name: str, store: dict[str, Array], allow_unregistered: bool = False
) -> ModuleOp:
    reader = Reader(new_context(allow_unregistered), text, name, store)
    try:
        return reader.read()
    except CompileError as error:
        place = f"{name}:{lines[0]}" if (lines := reader.lines_of(error.location)) else name
        raise CompileError(f"{place}: {error}") from None


def read_source(path: StrPath) -> tuple[str, str]:
    """The text, and what to call it in messages."""
    if path == STDIN:
        return decode_text(sys.stdin.buffer.read(), "<stdin>", comment="//"), "<stdin>"
    return read_text(path, comment="//"), str(path)


def read_store(path: StrPath, weights: StrPath | None = None) -> dict[str, Array]:
    """The large arrays of an IR file, from `weights` or else from the archive beside it."""
    if weights is not None:
        return read_weights(Path(weights))
    beside = weights_path(Path(path))
    return read_weights(beside) if path != STDIN and beside.is_file() else {}
