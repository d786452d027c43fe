"""Translate a model file to IR, or IR to an output format. No pass runs.

npu-translate model.onnx | npu-opt --compile | npu-translate -o model.c
"""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path

from xdsl.dialects.builtin import ModuleOp

from npu_mlir.cli.flags import add_signature_flags, signature_of
from npu_mlir.cli.operator_table import operators_page
from npu_mlir.cli.outputs import kind_of
from npu_mlir.cli.shell import exit_status, load_plugins, new_parser, write_stdout
from npu_mlir.diagnostics import CompileError
from npu_mlir.dialects.registry import IR_SUFFIXES, STDIN, read_module
from npu_mlir.emitters import EMITTERS, emit
from npu_mlir.files import write_files
from npu_mlir.ir.text import print_module


def main(argv: Sequence[str] | None = None) -> int:
    return exit_status(lambda: _run(_parse_arguments(load_plugins(argv))))


def _parse_arguments(argv: Sequence[str]) -> argparse.Namespace:
    parser = new_parser("npu-translate", __doc__)
    add = parser.add_argument
    add("source", nargs="?", default=STDIN, help="a model, or IR in a .mlir file (default: stdin)")
    add("-o", dest="path", default="-", metavar="FILE", help="default: stdout")
    add("--emit", choices=EMITTERS, help="default: by the suffix of -o, and IR on stdout")
    add("--weights", metavar="FILE", help="the IR's weights, if they are not beside it")
    add("--list-operators", action="store_true", help="write what the importers take, in Markdown")
    add_signature_flags(parser)
    return parser.parse_args(argv)


def _run(args: argparse.Namespace) -> None:
    path, is_stdout = Path(args.path), args.path == "-"
    if args.list_operators and is_stdout:
        write_stdout(operators_page().encode())
    elif args.list_operators:
        write_files({path: operators_page().encode()})
    elif is_stdout:
        write_stdout(_as_one_stream(args.emit or "mlir", _read(args)))
    else:
        write_files(emit(kind_of(path, args.emit), _read(args), path))


def _read(args: argparse.Namespace) -> ModuleOp:
    signature = signature_of(args)
    if args.source == STDIN or Path(args.source).suffix.lower() in IR_SUFFIXES:
        if signature:
            raise CompileError("IR has its ends already; drop --input, --output and --state")
        return read_module(args.source, args.weights)
    if args.weights:
        raise CompileError(f"{args.source}: a model holds its own weights; drop --weights")
    from npu_mlir.api import import_model

    return import_model(args.source, **signature)


def _as_one_stream(kind: str, module: ModuleOp) -> bytes:
    if kind == "mlir":
        return print_module(module).encode()
    content, *others = emit(kind, module, Path(f"model.{kind}")).values()
    if others:
        raise CompileError(f"{kind} takes {len(others) + 1} files; name the first with -o")
    if sys.stdout.isatty():
        raise CompileError(f"{kind} is not for a terminal; name a file with -o")
    return content
