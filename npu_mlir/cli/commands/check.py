"""List every reason why a model cannot be compiled, and write no model.

The status is 0 only if `npuc compile` would succeed with the same flags.
"""

import argparse

from npu_mlir import api
from npu_mlir.api.importing import is_ir
from npu_mlir.cli.flags import add_compile_flags
from npu_mlir.cli.models import require_source, source_and_options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", help="a source model, IR of any level, or a gxnpuc .yaml")
    add_compile_flags(parser)


def main(args: argparse.Namespace) -> None:
    require_source(args.model)
    source, options = source_and_options(args)
    api.check(source, **options)
    target = options.get("target", "the target that it names, or host" if is_ir(source) else "host")
    print(f"{args.model}: no problems; it compiles for {target}")
