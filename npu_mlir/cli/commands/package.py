"""Write models as a CMake library, a Zephyr module or an Arduino library.

The models share their kernels, and each gets a self-test. The folder names the library.
"""

import argparse
from pathlib import Path

from npu_mlir import firmware
from npu_mlir.cli.flags import add_compile_flags
from npu_mlir.cli.models import open_model
from npu_mlir.cli.outputs import file_path
from npu_mlir.diagnostics import CompileError, warn
from npu_mlir.firmware.packaging import FORMATS


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "models",
        nargs="+",
        metavar="[NAME=]MODEL",
        help="a .npum file, or what compile takes; its symbols start with NAME, or the file's name",
    )
    add("-o", dest="folder", type=file_path, required=True, metavar="FOLDER")
    add("--format", choices=FORMATS, help="default: cmake")
    add(
        "--weights",
        choices=("linked", "blob", "update"),
        default="linked",
        help="in the C (default), or in a .npuw file that the firmware loads; update replaces "
        "only those files, if the library's code fits them",
    )
    add_compile_flags(parser)


def main(args: argparse.Namespace) -> None:
    files: dict[str, str] = {}
    for name, file in map(_named, args.models):
        if name in files:
            raise CompileError(f"two models are called {name}; name them apart, as in NAME={file}")
        files[name] = file
    models = {
        name: open_model(argparse.Namespace(**vars(args), model=file))
        for name, file in files.items()
    }
    if args.weights != "update":
        written = firmware.package(models, args.folder, args.format or "cmake", args.weights)
    else:
        if args.format:
            warn("--format has no effect on an update of the weights")
        written = firmware.update_weights(models, args.folder)
    print(f"Wrote {', '.join(map(str, written))}")


def _named(word: str) -> tuple[str, str]:
    name, _, file = word.partition("=")
    return (
        (name, file)
        if name and file and not Path(word).exists()
        else (Path(word).absolute().stem, word)
    )
