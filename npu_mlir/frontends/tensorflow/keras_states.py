"""Makes states of the variables in which stateful recurrent layers remember their last step."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from npu_mlir.diagnostics import note
from npu_mlir.frontends.importer import Node


class State(NamedTuple):
    name: str
    variable: Any


def find_states(tensorflow: Any, model: Any, function: Any) -> dict[str, State]:
    """By the placeholder through which a traced function sees each."""
    states = {}
    for layer in model._flatten_layers():
        if getattr(layer, "stateful", False) and hasattr(layer, "cell"):
            for index, variable in enumerate(tensorflow.nest.flatten(layer.states)):
                states[id(variable.handle)] = State(f"{layer.name}/state{index}", variable)
    captures = function.graph.captures
    return {inner.op.name: states[id(outer)] for outer, inner in captures if id(outer) in states}


def threaded(
    nodes: Sequence[Node], states: Mapping[str, State]
) -> tuple[list[Node], dict[str, str]]:
    """The nodes of a trace with a new tensor for each assignment, and the last of each state."""
    if any(np.any(state.variable.numpy()) for state in states.values()):
        note("its states start at zero, as after reset_states, and not where the file left them")
    latest, result = {handle: handle for handle in states}, []
    for node in nodes:
        if node.name in states:
            variable = states[node.name].variable
            new = replace(node, raw={"dtype": "float", "shape": tuple(variable.shape)})
        elif node.kind == "AssignVariableOp" and node.inputs[0] in states:
            new = replace(node, kind="Identity", inputs=node.inputs[1:2], raw={})
            latest[node.inputs[0]] = node.name
        else:
            new = replace(node, inputs=tuple(latest.get(t, t) for t in node.inputs))
        result.append(new)
    return result, latest
