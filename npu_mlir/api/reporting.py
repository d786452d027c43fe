"""Estimates and pictures of a model, whether it is compiled already or not."""

import os
from pathlib import Path
from typing import Any

from npu_mlir.api.compiler import SIGNATURE, finish, prepare, require_whole
from npu_mlir.api.model import Model, load
from npu_mlir.api.stopping import compile_ir
from npu_mlir.diagnostics import CompileError, note
from npu_mlir.dialects import cmd
from npu_mlir.files import StrPath, job, mark_input, write_files
from npu_mlir.ir.function import Function
from npu_mlir.reports.performance import Performance
from npu_mlir.reports.picture import draw, picture_format
from npu_mlir.runtime.npum import is_model_file


@job()
def perf(source: Any, *, name: str | None = None, **options: Any) -> Performance:
    """Estimate a model on its NPU.

    A `Model`, a .npum file, and placed or cmd IR are timed as they stand. Any other source is
    compiled first, with the options of `compile`.
    """
    name = name or (Path(source).name if isinstance(source, str | os.PathLike) else "model")
    require_whole(options)
    if _is_compiled(source):
        return Performance.of(_opened(source, options)._program, name)
    return Performance.of(finish(*prepare(source, keeps_plan=True, **options))._program, name)


@job()
def visualize(source: Any, path: StrPath, level: str | None = None, **options: Any) -> None:
    """Draw what `perf` takes, or IR, into an .svg, .png or .dot file.

    `level` is what `compile_ir` takes as `stop_after`, or `compiled`, which is `placed`. By default
    a source is drawn as imported, unless options say how to compile it.
    """
    format, stop_after = picture_format(path), options.pop("stop_after", None)
    if level and stop_after:
        raise CompileError("level conflicts with stop_after; drop one of them")
    compiles = _is_compiled(source) or options.keys() - SIGNATURE
    level = level or stop_after or ("placed" if compiles else "imported")
    level = "placed" if level == "compiled" else level
    if not _is_compiled(source):
        module = compile_ir(source, stop_after=level, **options)
    elif level == "placed":
        module = _opened(source, options)._module
    else:
        raise CompileError(f"a compiled model no longer has the level '{level}'; give its source")
    if cmd.is_lowered(function := Function.main(module)):
        raise CompileError(
            "commands are no graph; draw the level 'placed', or see their timeline with npuc perf"
        )
    write_files({Path(path): draw(function, format)})


def _is_compiled(source: Any) -> bool:
    is_path = isinstance(source, str | os.PathLike)
    return is_model_file(source) if is_path else isinstance(source, Model)


def _opened(source: Any, options: dict[str, Any]) -> Model:
    if options:
        raise CompileError(
            f"the model is compiled already, so {', '.join(options)} cannot apply; "
            "give the source model instead"
        )
    model = source if isinstance(source, Model) else load(source)
    mark_input(*model._sources)
    if len(model.plans) > 1:
        shapes = " with ".join(str(list(tensor.shape)) for tensor in model.inputs.values())
        note(f"this is the first of {len(model.plans)} plans, that for {shapes}; see Model.plans")
    return model
