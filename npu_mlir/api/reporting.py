"""Estimates and pictures of a model, whether it is compiled already or not."""

import os
from itertools import takewhile
from pathlib import Path
from typing import Any, Literal, get_args

from xdsl.dialects.builtin import ModuleOp

from npu_mlir.api.compiler import compile, prepare
from npu_mlir.api.model import Model, load
from npu_mlir.api.self_check import as_widened
from npu_mlir.diagnostics import CompileError, note, suggest
from npu_mlir.files import StrPath, job, mark_input, write_files
from npu_mlir.ir.function import Function
from npu_mlir.passes.pipeline.pipelines import Simplify
from npu_mlir.reports.performance import Performance
from npu_mlir.reports.picture import draw, picture_format
from npu_mlir.runtime.npum import is_model_file

Level = Literal["imported", "simplified", "quantized", "compiled"]
LEVELS = get_args(Level)

_SIGNATURE = {"inputs", "outputs", "states", "example_inputs", "signature"}


@job()
def perf(source: Any, *, name: str | None = None, **options: Any) -> Performance:
    """Estimate a `Model`, a .npum file, or a source with the options of `compile`, on its NPU."""
    name = name or (Path(source).name if isinstance(source, str | os.PathLike) else "model")
    return Performance.of(_compiled(source, options)._program, name)


@job()
def visualize(source: Any, path: StrPath, level: Level | None = None, **options: Any) -> None:
    """Draw what `perf` takes, or IR, into an .svg, .png or .dot file.

    By default a source is drawn as imported, unless options say how to compile it.
    """
    format, compiles = picture_format(path), _is_compiled(source) or options.keys() - _SIGNATURE
    level = level or ("compiled" if compiles else "imported")
    if level not in LEVELS:
        raise CompileError(f"level cannot be {level!r}; {suggest(str(level), LEVELS)}")
    module = (
        _compiled(source, options)._module if level == "compiled" else _at(level, source, options)
    )
    write_files({Path(path): draw(Function.main(module), format)})


def _is_compiled(source: Any) -> bool:
    is_path = isinstance(source, str | os.PathLike)
    return is_model_file(source) if is_path else isinstance(source, Model)


def _compiled(source: Any, options: dict[str, Any]) -> Model:
    if not _is_compiled(source):
        return compile(source, **options)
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


def _at(level: str, source: Any, options: dict[str, Any]) -> ModuleOp:
    if _is_compiled(source):
        raise CompileError(f"a compiled model no longer has the level '{level}'; give its source")
    module, pipeline, goal = prepare(source, **options)
    if level == "quantized":
        if goal:
            raise CompileError(
                "a goal for accuracy shows only at the level 'compiled'; choose that"
            )
        stages = as_widened(module, pipeline).expand()
        for stage in takewhile(lambda stage: stage.name != "lower-to-npu", stages):
            stage.run(Function.main(module))
        return module
    if unused := sorted(options.keys() - _SIGNATURE):
        note(f"{', '.join(unused)}: no effect at the level '{level}'")
    if level == "simplified":
        Simplify().run(Function.main(module))
    return module
