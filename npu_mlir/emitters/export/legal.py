"""The graph that an emitter spells."""

from xdsl.dialects.builtin import ModuleOp

from npu_mlir.diagnostics import note
from npu_mlir.ir.function import Function
from npu_mlir.ir.passes import Pipeline
from npu_mlir.ir.types import I64, type_of


def legal_copy(module: ModuleOp, pipeline: Pipeline) -> Function:
    function = Function.main(module.clone())
    pipeline.run(function)
    return function


def note_narrowed_ends(function: Function, format: str) -> None:
    for name, value in (function.inputs | function.outputs).items():
        if type_of(value).dtype == I64:
            note(f"'{name}' is int32 in the {format} file, not int64")
