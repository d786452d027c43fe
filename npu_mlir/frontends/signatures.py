"""Chooses among the signatures of a TFLite file or a SavedModel."""

from __future__ import annotations

from collections.abc import Iterable
from enum import IntEnum
from typing import TYPE_CHECKING

from npu_mlir.diagnostics import CompileError, listing, note, suggest

if TYPE_CHECKING:
    from npu_mlir.frontends.importer import Signature, SourceGraph

DEFAULT_SIGNATURE = "serving_default"


class _Fit(IntEnum):
    """What the user's names are to a signature."""

    NONE = 0
    INNER = 1
    SOME_ENDS = 2
    ALL_ENDS = 3


def in_order_of_choice(keys: Iterable[str]) -> list[str]:
    return sorted(keys, key=lambda key: key != DEFAULT_SIGNATURE)


def choose_signature(graph: SourceGraph, wanted: Signature) -> SourceGraph:
    """The first of the signatures that fit the user's names best."""
    keys = in_order_of_choice(graph.signatures)
    if wanted.key is not None:
        if wanted.key not in keys:
            raise CompileError(f"there is no signature '{wanted.key}'; {suggest(wanted.key, keys)}")
        return graph.signatures[wanted.key]()
    names = [*wanted.inputs, *wanted.outputs, *wanted.states, *wanted.states.values()]
    if len(keys) < 2 or (keys[0] == DEFAULT_SIGNATURE and not names):
        return graph
    graphs = {key: graph.signatures[key]() for key in keys}
    fits = {key: _fit(graphs[key], wanted) for key in keys}
    fitting = [key for key in keys if fits[key] == max(fits.values()) > _Fit.NONE]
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


def _fit(graph: SourceGraph, wanted: Signature) -> _Fit:
    inputs = set(map(graph.tensor, [*wanted.inputs, *wanted.states]))
    results = {*wanted.outputs, *wanted.states.values()}
    outputs = set(map(graph.result, results))
    own_inputs, own_outputs = set(graph.inputs), set(map(graph.result, graph.outputs))
    if inputs <= own_inputs and outputs <= own_outputs:
        is_whole = inputs == own_inputs and len(results) == len(graph.outputs)
        return _Fit.ALL_ENDS if is_whole else _Fit.SOME_ENDS
    inner = {tensor for node in graph.nodes for tensor in node.outputs}
    return _Fit.INNER if inputs | outputs <= {*own_inputs, *graph.states, *inner} else _Fit.NONE
