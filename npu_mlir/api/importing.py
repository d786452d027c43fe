"""From whatever the user gives as a model, to IR."""

import os
from collections.abc import Mapping, Sequence
from numbers import Integral
from pathlib import Path
from typing import Any, cast

from xdsl.dialects.builtin import ModuleOp

from npu_mlir.diagnostics import CompileError
from npu_mlir.dialects.registry import IR_SUFFIXES, parse_source, read_source, read_store
from npu_mlir.files import read_bytes
from npu_mlir.frontends import is_tosa, load_graph, torch
from npu_mlir.frontends.importer import Signature, import_graph
from npu_mlir.ir.types import Shape
from npu_mlir.ir.verifier import verify
from npu_mlir.plugins import reader_for

Inputs = Mapping[str, Sequence[int] | None] | Sequence[str]


def import_model(
    source: Any,
    inputs: Inputs | None = None,
    outputs: Sequence[str] | None = None,
    states: Mapping[str, str] | None = None,
    example_inputs: Any = None,
    signature: str | None = None,
) -> ModuleOp:
    """The source as tf and quant IR, before any pass."""
    names = [outputs] if isinstance(outputs, str) else list(outputs or ())
    wanted = Signature(_shapes(inputs), names, dict(states or {}), signature)
    if type(source).__module__.startswith("torch") or hasattr(source, "state_dict"):
        return import_graph(torch.load_module(source, example_inputs, wanted.inputs), wanted)
    if isinstance(source, str | os.PathLike) and torch.is_archive(Path(source)):
        return import_graph(torch.load(Path(source), example_inputs, wanted.inputs), wanted)
    if example_inputs is not None:
        raise CompileError("example_inputs is for torch modules; pin shapes with inputs")
    if not isinstance(source, str | os.PathLike | ModuleOp):
        from npu_mlir.frontends.graph import Graph

        if isinstance(source, Graph):
            return import_graph(source.to_source(), wanted)
        raise CompileError(
            f"cannot compile a {type(source).__name__}; give a path, a Graph or a torch module"
        )
    if not isinstance(source, ModuleOp) and (read := reader_for(source)):
        _require_no_ends(wanted)
        verify(module := read(read_bytes(source), str(source)))
        return cast(ModuleOp, module)
    if not isinstance(source, ModuleOp) and Path(source).suffix.lower() not in IR_SUFFIXES:
        return import_graph(load_graph(Path(source)), wanted)
    if isinstance(source, ModuleOp):
        _require_no_ends(wanted)
        return source.clone()
    text, name = read_source(source)
    if is_tosa(text, name):
        return import_tosa(text, name, inputs, names, states, signature)
    _require_no_ends(wanted)
    return parse_source(text, name, read_store(source))


def is_ir(source: Any) -> bool:
    """Whether it is a module, MLIR text, or a back end's file."""
    if not isinstance(source, str | os.PathLike):
        return isinstance(source, ModuleOp)
    return Path(source).suffix.lower() in IR_SUFFIXES or reader_for(source) is not None


def import_tosa(
    text: str,
    name: str,
    inputs: Inputs | None = None,
    outputs: Sequence[str] = (),
    states: Mapping[str, str] | None = None,
    signature: str | None = None,
) -> ModuleOp:
    """`import_model` for text that has been read already."""
    from npu_mlir.frontends.tosa import load_text

    wanted = Signature(_shapes(inputs), outputs, dict(states or {}), signature)
    return import_graph(load_text(text, name), wanted)


def _require_no_ends(wanted: Signature) -> None:
    if wanted.inputs or wanted.outputs or wanted.states or wanted.key:
        raise CompileError("IR has its ends already; drop inputs, outputs, states and signature")


def _shapes(inputs: Inputs | None) -> dict[str, Shape | None]:
    if not isinstance(inputs, Mapping):
        return dict.fromkeys([inputs] if isinstance(inputs, str) else inputs or ())
    for name, shape in inputs.items():
        is_shape = isinstance(shape, Sequence) and all(
            isinstance(n, Integral) and int(n) > 0 for n in shape
        )
        if shape is not None and not is_shape:
            raise CompileError(
                f"input '{name}': {shape!r} is no shape; list positive whole numbers"
            )
    return {
        name: None if shape is None else tuple(map(int, shape)) for name, shape in inputs.items()
    }
