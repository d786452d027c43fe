"""Opens the model that a command is given: compiled already, or compiled on the way."""

import argparse
from pathlib import Path
from typing import Any

from npu_mlir import api
from npu_mlir.cli.flags import add_compile_flags, compile_arguments, positive_int
from npu_mlir.diagnostics import CompileError
from npu_mlir.files import StrPath
from npu_mlir.runtime.npum import is_model_file


def require_source(path: str) -> None:
    if is_model_file(path):
        raise CompileError(
            f"{path} is compiled already; give its source model, or convert it with npu-translate"
        )


def is_gxnpuc_config(path: str) -> bool:
    return Path(path).suffix.lower() in (".yaml", ".yml")


def source_and_options(args: argparse.Namespace) -> tuple[StrPath, dict[str, Any]]:
    """A gxnpuc configuration stands for its model and some options, which flags override."""
    if not is_gxnpuc_config(args.model):
        return args.model, compile_arguments(args)
    from npu_mlir.compat.gxnpuc import config_arguments

    source, options = config_arguments(args.model)
    return source, options | compile_arguments(args)


def add_model_flags(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("model", help="a .npum file, or what compile takes")
    add("--engine", choices=("native", "reference"), default="native", help="C, or the IR in numpy")
    add("--threads", type=positive_int, default=1, metavar="N", help="default: 1")
    add_compile_flags(parser)


def open_model(args: argparse.Namespace) -> api.Model:
    source, options = source_and_options(args)
    if not is_model_file(args.model):
        return api.compile(source, **options)
    if options:
        raise CompileError(
            f"{args.model} is compiled already, so {', '.join(options)} cannot apply; "
            "give the source model instead"
        )
    return api.load(args.model)
