"""Chooses among the signatures of a TFLite file or a SavedModel."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

from npu_mlir.diagnostics import CompileError, listing, note, suggest

if TYPE_CHECKING:
    from npu_mlir.frontends.importer import Signature, SourceGraph

DEFAULT_SIGNATURE = "serving_default"


def in_order_of_choice(keys: Iterable[str]) -> list[str]:
    return sorted(keys, key=lambda key: key != DEFAULT_SIGNATURE)


def choose_signature(graph: SourceGraph, wanted: Signature) -> SourceGraph:
    """The first signature that has the user's names as ends, or else as inner tensors."""
    keys = in_order_of_choice(graph.signatures)
    if wanted.key is not None:
        if wanted.key not in keys:
            raise CompileError(f"there is no signature '{wanted.key}'; {suggest(wanted.key, keys)}")
        return graph.signatures[wanted.key]()
    names = [*wanted.inputs, *wanted.outputs, *wanted.states, *wanted.states.values()]
    if len(keys) < 2 or (keys[0] == DEFAULT_SIGNATURE and _has_ends(graph, wanted)):
        return graph
    graphs = {key: graph.signatures[key]() for key in keys}
    fitting = [key for key in keys if _has_ends(graphs[key], wanted)] or [
        key for key in keys if _tensors(graphs[key]).issuperset(map(graphs[key].tensor, names))
    ]
    if not fitting:
        offers = (f"{key} ({listing(graphs[key].end_names)})" for key in keys)
        raise CompileError(
            f"no signature has all of {listing(names)}; choose from {', '.join(offers)}"
        )
    if fitting[1:] and fitting[0] != DEFAULT_SIGNATURE:
        note(
            f"of the signatures {', '.join(fitting)}, '{fitting[0]}' is compiled; "
            "choose another with signature"
        )
    return graphs[fitting[0]]


def _has_ends(graph: SourceGraph, wanted: Signature) -> bool:
    inputs = set(map(graph.tensor, [*wanted.inputs, *wanted.states]))
    outputs = set(map(graph.result, [*wanted.outputs, *wanted.states.values()]))
    return inputs <= set(graph.inputs) and outputs <= set(map(graph.result, graph.outputs))


def _tensors(graph: SourceGraph) -> set[str]:
    return {*graph.inputs, *graph.states, *(t for node in graph.nodes for t in node.outputs)}
