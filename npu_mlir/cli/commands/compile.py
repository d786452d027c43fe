"""Compile a model, and summarize its memory and precision."""

import argparse
from functools import partial
from pathlib import Path

from xdsl.dialects.builtin import ModuleOp

from npu_mlir import api
from npu_mlir.api.compiler import prepare
from npu_mlir.api.levels import is_placed
from npu_mlir.cli.flags import add_compile_flags, compile_arguments
from npu_mlir.cli.models import is_gxnpuc_config, require_source, source_and_options
from npu_mlir.cli.outputs import file_path, kind_of, spare_source
from npu_mlir.cli.summary import print_summary
from npu_mlir.diagnostics import CompileError
from npu_mlir.emitters import EMITTERS, contents
from npu_mlir.files import Content, write_files
from npu_mlir.ir.function import Function
from npu_mlir.passes.pipeline.xdsl_passes import expanded


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("model", help="a TensorFlow, Keras, ONNX or TFLite model, IR, or a gxnpuc .yaml")
    add(
        "-o",
        dest="paths",
        action="append",
        type=file_path,
        metavar="FILE",
        help="may be repeated (default: the model's name with .npum or .mlir, in this folder)",
    )
    add("--emit", choices=EMITTERS, help="default: by the suffix of each -o")
    add("-q", "--quiet", action="store_true", help="print no summary")
    add("--print-pipeline", action="store_true", help="list the passes, and compile nothing")
    add_compile_flags(parser)


def main(args: argparse.Namespace) -> None:
    if is_gxnpuc_config(args.model) and not (args.stop_after or args.print_pipeline):
        from npu_mlir.compat.gxnpuc import compile_config

        if args.paths or args.emit:
            raise CompileError("a gxnpuc configuration names its own output; drop -o and --emit")
        compile_config(args.model, **compile_arguments(args))
        return
    require_source(args.model)
    if args.print_pipeline:
        _print_pipeline(args)
        return
    suffix = args.emit or ("mlir" if args.stop_after else "npum")
    paths = args.paths or [Path(f"{Path(args.model).absolute().stem}.{suffix}")]
    spare_source(args.model, paths)
    kinds = {path: kind_of(path, args.emit) for path in paths}
    source, options = source_and_options(args)
    if args.stop_after:
        model, files = None, partial(_files_of, api.compile_ir(source, **options))
    else:
        model = api.compile(source, **options)
        files = partial(model.contents)
    groups = [files(kind, path) for path, kind in kinds.items()]
    write_files(*groups)
    if not args.quiet:
        if model:
            print_summary(model)
        written = dict.fromkeys(str(path) for group in groups for path in group)
        print(f"Wrote {', '.join(written)}")


def _files_of(module: ModuleOp, kind: str, path: Path) -> dict[Path, Content]:
    return contents(kind, module.clone(), path)


def _print_pipeline(args: argparse.Namespace) -> None:
    if args.paths or args.emit:
        raise CompileError("--print-pipeline writes no file; drop -o and --emit")
    source, options = source_and_options(args)
    options.setdefault("stop_after", "cmd")
    module, pipeline, _ = prepare(source, **options)
    function = Function.main(module)
    steps = pipeline.steps_from_placed(function) if is_placed(function) else pipeline.steps()
    for stage in expanded(steps):
        print(stage.name)
