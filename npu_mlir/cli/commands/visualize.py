"""Draw a model's graph, at any level of the compiler."""

import argparse
from pathlib import Path

from npu_mlir import api
from npu_mlir.cli.flags import add_compile_flags
from npu_mlir.cli.models import source_and_options
from npu_mlir.cli.outputs import file_path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("model", help="a source model, IR after any pass, or a .npum file")
    add("-o", dest="path", type=file_path, metavar="FILE", help=".svg (the default), .png or .dot")
    add("--level", help="as --stop-after (default: imported, or with compile options, placed)")
    add_compile_flags(parser)


def main(args: argparse.Namespace) -> None:
    path = args.path or f"{Path(args.model).absolute().stem}.svg"
    source, options = source_and_options(args)
    api.visualize(source, path, args.level, **options)
    print(f"Wrote {path}")
