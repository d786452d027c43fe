"""PyTorch modules and programs, by way of `torch.export` and the ONNX frontend.

Every source becomes a plain module, which is run to learn what it keeps between calls, and then
captured as a function of its inputs and states. The other files here import PyTorch.
"""

import zipfile
from collections.abc import Mapping
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from npu_mlir.diagnostics import CompileError
from npu_mlir.frontends.importer import SourceGraph
from npu_mlir.ir.types import Shape

Shapes = Mapping[str, Shape | None]


class CaptureError(CompileError):
    """The module cannot be made a graph, as opposed to a graph with an unsupported layer."""


def is_archive(path: Path) -> bool:
    return path.suffix.lower() == ".pt2" and zipfile.is_zipfile(path)


def load(path: Path, examples: Any = None, shapes: Shapes | None = None) -> SourceGraph:
    """Other files than .pt2 archives are pickles, or TorchScript, which runs code as it loads."""
    if not is_archive(path):
        raise CompileError(
            f"{path}: loading this PyTorch file runs code from it, so it is not opened; load it "
            "yourself and pass the module to npu_mlir.compile, or write a .pt2 with "
            "torch.export.save, or ONNX with torch.onnx.export"
        )
    _require_extra()
    from npu_mlir.frontends.torch.archive import read_archive

    try:
        return load_module(read_archive(path), examples, shapes)
    except CompileError as error:
        raise CompileError(f"{path}: {error}") from error


def load_module(source: Any, examples: Any = None, shapes: Shapes | None = None) -> SourceGraph:
    """Capture a copy of an `nn.Module`, a `ScriptModule` or an `ExportedProgram`, in eval mode.

    The examples are an array or a tensor, a sequence of them, or a mapping from names to them.
    Inputs take those names, or else the names of the parameters of `forward`. Outputs are
    `output`, or `output0`, `output1` and so on, or the keys of the dict that `forward` returns.
    """
    _require_extra()
    from npu_mlir.frontends.torch.export import export

    return export(source, examples, shapes or {})


def _require_extra() -> None:
    for package in ("torch", "onnxscript"):
        if find_spec(package) is None:
            raise CompileError(f"PyTorch models need {package}; pip install 'npu-mlir[torch]'")
