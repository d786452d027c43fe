"""Translate a model file to IR, or IR or a .npum file to an output format.

npu-translate model.onnx | npu-opt --compile | npu-translate -o model.c
"""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path

from xdsl.dialects.builtin import ModuleOp

from npu_mlir.cli.flags import add_signature_flags, signature_of
from npu_mlir.cli.operator_table import operators_page
from npu_mlir.cli.outputs import STDOUT, kind_of, spare_source, spare_stdin, write_text
from npu_mlir.cli.parser import Parser, load_plugins
from npu_mlir.cli.shell import exit_status, write_stdout
from npu_mlir.diagnostics import CompileError, note
from npu_mlir.dialects.registry import IR_SUFFIXES, STDIN, parse_source, read_source, read_store
from npu_mlir.emitters import EMITTERS, contents
from npu_mlir.files import Content, joined, read_bytes, write_files
from npu_mlir.frontends import is_tosa
from npu_mlir.ir.function import Function
from npu_mlir.ir.text import print_module
from npu_mlir.program.backend import backend_of
from npu_mlir.runtime.npum import is_model_file


def main(argv: Sequence[str] | None = None) -> int:
    return exit_status(lambda: _run(_parse_arguments(load_plugins("npu-translate", argv))))


def _parse_arguments(argv: Sequence[str]) -> argparse.Namespace:
    parser = Parser("npu-translate", __doc__)
    add = parser.add_argument
    add(
        "source",
        nargs="?",
        default=STDIN,
        help="a model, a .npum file or IR (default: IR on stdin)",
    )
    add("-o", dest="path", default=STDOUT, metavar="FILE", help="default: stdout")
    add("--emit", choices=EMITTERS, help="default: by the suffix of -o, and IR on stdout")
    add("--weights", metavar="FILE", help="the IR's weights, if they are not beside it")
    add("--list-operators", action="store_true", help="write what the importers take, in Markdown")
    add_signature_flags(parser)
    args, unknown = parser.parse_known_args(argv)
    parser.refuse(unknown)
    return args


def _run(args: argparse.Namespace) -> None:
    if args.list_operators:
        write_text(operators_page(), args.path)
    elif args.path == STDOUT:
        write_stdout(_as_one_stream(args.emit or "mlir", args))
    else:
        path = Path(args.path)
        spare_source(args.source, [path])
        write_files(_files(kind_of(path, args.emit), args, path))


def _files(kind: str, args: argparse.Namespace, path: Path) -> dict[Path, Content]:
    module = _read(args, kind)
    if kind == "npum" and args.source != STDIN and is_model_file(args.source):
        from npu_mlir.api import load

        return load(args.source).plans[0].contents(kind, path)  # its commands may be edited ones
    return contents(kind, module, path)


def _read(args: argparse.Namespace, kind: str) -> ModuleOp:
    source, signature = args.source, signature_of(args)
    if source == STDIN:
        spare_stdin()
    text, name = "", source
    if is_text := source == STDIN or Path(source).suffix.lower() in IR_SUFFIXES:
        text, name = read_source(source)
    is_ir = is_text and not is_tosa(text, name)
    if signature and (is_ir or (not is_text and is_model_file(source))):
        raise CompileError(
            "IR has its ends already; drop --input, --output, --state and --signature"
        )
    if is_ir:
        return parse_source(text, name, read_store(source, args.weights))
    if args.weights:
        raise CompileError(f"{name}: a model holds its own weights; drop --weights")
    if is_text:
        from npu_mlir.api.importing import import_tosa

        return import_tosa(text, name, **signature)
    if is_model_file(source):
        return _compiled_ir(source, kind)
    from npu_mlir.api import import_model

    return import_model(source, **signature)


def _compiled_ir(path: str, kind: str) -> ModuleOp:
    from npu_mlir.emitters.npum import StoredModel

    stored = StoredModel.read(read_bytes(path), path)
    if stored.others:
        note(f"{path}: only the first of its {len(stored.others) + 1} plans is written")
    backend = backend_of(Function.main(module := stored.parse()))
    of_commands = ("c", "mlir", *backend.formats) if backend else ("c",)
    return stored.parse_commands() if kind in of_commands else module


def _as_one_stream(kind: str, args: argparse.Namespace) -> bytes:
    if kind == "mlir":
        return print_module(_read(args, kind)).encode()
    content, *others = map(joined, _files(kind, args, Path(f"model.{kind}")).values())
    if others:
        raise CompileError(f"{kind} takes {len(others) + 1} files; name the first with -o")
    if b"\0" in content and sys.stdout.isatty():
        raise CompileError(f"{kind} is not for a terminal; name a file with -o")
    return content
