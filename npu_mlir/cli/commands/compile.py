"""Compile a model, and summarize its memory and precision."""

import argparse
from pathlib import Path

from npu_mlir import api
from npu_mlir.cli.flags import add_compile_flags, compile_arguments
from npu_mlir.cli.models import require_source
from npu_mlir.cli.outputs import file_path, kind_of, spare_source
from npu_mlir.cli.summary import print_summary
from npu_mlir.diagnostics import CompileError
from npu_mlir.emitters import EMITTERS
from npu_mlir.files import write_files


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("model", help="a TensorFlow, Keras, ONNX or TFLite model, imported IR, or a gxnpuc .yaml")
    add(
        "-o",
        dest="paths",
        action="append",
        type=file_path,
        metavar="FILE",
        help="may be repeated (default: the model's name with .npum, in this folder)",
    )
    add("--emit", choices=EMITTERS, help="default: by the suffix of each -o")
    add("-q", "--quiet", action="store_true", help="print no summary")
    add_compile_flags(parser)


def main(args: argparse.Namespace) -> None:
    if Path(args.model).suffix.lower() in (".yaml", ".yml"):
        from npu_mlir.compat.gxnpuc import compile_config

        if args.paths or args.emit:
            raise CompileError("a gxnpuc configuration names its own output; drop -o and --emit")
        compile_config(args.model, **compile_arguments(args))
        return
    require_source(args.model)
    paths = args.paths or [Path(f"{Path(args.model).absolute().stem}.{args.emit or 'npum'}")]
    spare_source(args.model, paths)
    kinds = {path: kind_of(path, args.emit) for path in paths}
    model = api.compile(args.model, **compile_arguments(args))
    groups = [model.files(kind, path) for path, kind in kinds.items()]
    write_files(*groups)
    if not args.quiet:
        print_summary(model)
        written = dict.fromkeys(str(path) for group in groups for path in group)
        print(f"Wrote {', '.join(written)}")
