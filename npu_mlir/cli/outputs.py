"""The paths that `-o` takes, and which emitter each calls for."""

import argparse
from collections.abc import Iterable
from pathlib import Path

from npu_mlir.cli.shell import write_stdout
from npu_mlir.diagnostics import CompileError
from npu_mlir.emitters import EMITTERS
from npu_mlir.files import files_in_use, mark_input, require_apart, write_files

STDOUT = "-"


def file_path(text: str) -> Path:
    """For npuc, whose stdout is for people."""
    if text == STDOUT:
        raise argparse.ArgumentTypeError("npuc writes only files; npu-translate writes to stdout")
    return Path(text)


def kind_named(path: str | Path) -> str | None:
    """By its last suffix, or by its last two, as in `m.tosa.mlir`."""
    words = [suffix.lower().removeprefix(".") for suffix in Path(path).suffixes]
    return next((k for k in ("-".join(words[-2:]), "".join(words[-1:])) if k in EMITTERS), None)


def kind_of(path: Path, given: str | None) -> str:
    """The kind that `--emit` gave, or else the one that the suffix names."""
    if (kind := given or kind_named(path)) is None:
        suffixes = ", ".join(f".{known}" for known in EMITTERS)
        raise CompileError(f"{path}: its format is unknown; end it in {suffixes}, or use --emit")
    return kind


def spare_source(source: str, outputs: Iterable[Path]) -> None:
    """Writing checks every input, but the commonest slip should not wait for the compile."""
    mark_input(source)
    require_apart(outputs, files_in_use())


def spare_stdin() -> None:
    """The shell may have made it a file, as in `< m.mlir`. Windows has no such path."""
    mark_input("/dev/stdin")


def write_text(text: str, output: str) -> None:
    if output == STDOUT:
        write_stdout(text.encode())
    else:
        write_files({Path(output): text.encode()})
