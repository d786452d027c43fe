"""List every reason why a model cannot be compiled, and write no model.

The status is 0 only if `npuc compile` would succeed with the same flags.
"""

import argparse

from npu_mlir import api
from npu_mlir.cli.flags import add_compile_flags, compile_arguments
from npu_mlir.cli.models import require_source
from npu_mlir.passes.pipeline.options import Options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", help="a TensorFlow, Keras, ONNX or TFLite model, or imported IR")
    add_compile_flags(parser)


def main(args: argparse.Namespace) -> None:
    require_source(args.model)
    api.check(args.model, **compile_arguments(args))
    print(f"{args.model}: no problems; it compiles for {args.target or Options.target}")
