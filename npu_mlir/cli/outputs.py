"""Which emitter an output path calls for."""

from pathlib import Path

from npu_mlir.diagnostics import CompileError
from npu_mlir.emitters import EMITTERS


def kind_of(path: Path, given: str | None) -> str:
    """The kind that `--emit` gave, or else the one that the suffix names."""
    kind = given or path.suffix.lower().removeprefix(".")
    if kind not in EMITTERS:
        suffixes = ", ".join(f".{known}" for known in EMITTERS)
        raise CompileError(f"{path}: its format is unknown; end it in {suffixes}, or use --emit")
    return kind
