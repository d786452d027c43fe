"""The optional TensorFlow packages, imported on first use and without their start-up chatter."""

import importlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from npu_mlir.data.mute_stderr import quietly
from npu_mlir.diagnostics import CompileError


def import_extra(module: str, path: Path) -> Any:
    try:
        with quietly():
            return importlib.import_module(module)
    except ImportError as error:
        raise CompileError(
            f"{path}: reading it needs {module.partition('.')[0]} ({error}); "
            "run: pip install 'npu-mlir[tensorflow]'"
        ) from None


@contextmanager
def reading(path: Path, way_out: str) -> Iterator[None]:
    """TensorFlow and Keras meet a bad file with errors of every class."""
    try:
        with quietly():
            yield
    except CompileError:
        raise
    except Exception as error:
        reason = str(error).strip().partition("\n")[0][:200] or type(error).__name__
        raise CompileError(f"{path}: cannot be read ({reason}); {way_out}") from error
