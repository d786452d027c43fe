"""Upstream MLIR's `tosa` dialect, as text. An int8 model keeps its very arithmetic."""

from functools import partial

from npu_mlir.diagnostics import CompileError
from npu_mlir.frontends.importer import SourceGraph
from npu_mlir.frontends.tosa import call, elementwise, integers, movement, products, reductions
from npu_mlir.frontends.tosa.graph import CONSTANTS, TosaGraph
from npu_mlir.frontends.tosa.parser import parse

# Importing the modules registers their ops.
__all__ = [
    "OPERATORS",
    "elementwise",
    "integers",
    "load_text",
    "movement",
    "products",
    "reductions",
]

OPERATORS = {**call.OPERATORS, **dict.fromkeys(CONSTANTS)}


def load_text(text: str, name: str) -> SourceGraph:
    """Each public function is a signature, and `main` is the first."""
    file = parse(text, name)
    public = [op for op in file.functions if op.attributes.get("sym_visibility") != "private"]
    public.sort(key=lambda op: op.attributes.get("sym_name") != "main")
    if not public:
        raise CompileError(f"{name}: has no public function; give a module with a func.func")
    graph = TosaGraph(file, public[0])
    graph.signatures = {
        str(op.attributes.get("sym_name")): partial(TosaGraph, file, op) for op in public
    }
    return graph
