"""Opens the model that a command is given: compiled already, or compiled on the way."""

import argparse

from npu_mlir import api
from npu_mlir.cli.flags import add_compile_flags, compile_arguments, positive_int
from npu_mlir.diagnostics import CompileError
from npu_mlir.runtime.npum import is_model_file


def require_source(path: str) -> None:
    if is_model_file(path):
        raise CompileError(
            f"{path} is compiled already; give its source model, or convert it with npu-translate"
        )


def add_model_flags(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("model", help="a .npum file, or a source model to compile first")
    add("--engine", choices=("native", "reference"), default="native", help="C, or the IR in numpy")
    add("--threads", type=positive_int, default=1, metavar="N", help="default: 1")
    add_compile_flags(parser)


def open_model(args: argparse.Namespace) -> api.Model:
    options = compile_arguments(args)
    if not is_model_file(args.model):
        return api.compile(args.model, **options)
    if options:
        raise CompileError(
            f"{args.model} is compiled already, so {', '.join(options)} cannot apply; "
            "give the source model instead"
        )
    return api.load(args.model)
