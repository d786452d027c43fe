"""Layers and their tensors bear the paths of the user's modules.

A module that is one operator gives its path, such as `features.0`. In any other, each operator adds
its kind: `block/Add`, `block/Add_1`.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager
from itertools import count
from typing import Any

import onnx_ir
from torch.fx.traceback import annotate

_numbers = count()


class Visit:
    """One call of a module."""

    def __init__(self, path: str) -> None:
        self.path, self.number = path, next(_numbers)


def joined(*parts: str) -> str:
    return ".".join(filter(None, parts))


def inside(visit: Visit) -> AbstractContextManager[None]:
    return annotate({"path": visit.path, "visit": visit.number})  # type: ignore[no-any-return]


def one_operator() -> AbstractContextManager[None]:
    return annotate({"operator": next(_numbers)})  # type: ignore[no-any-return]


class _Names:
    def __init__(self, taken: Iterable[str]) -> None:
        self._taken, self._counts = set(taken), Counter[str]()

    def new(self, wanted: str) -> str:
        name = wanted
        while name in self._taken:
            self._counts[wanted] += 1
            name = f"{wanted}_{self._counts[wanted]}"
        self._taken.add(name)
        return name


def name_graph(
    graph: Any, layers: Sequence[Any], inputs: Sequence[str], outputs: Sequence[str]
) -> None:
    names = _Names([*inputs, *outputs, *graph.initializers])
    operators = defaultdict(set)
    for node in layers:
        operators[_mark(node, "visit")].add(_mark(node, "operator"))
    whole: dict[str, str] = {}
    for node in graph:
        node.name = _mark(node, "path") or node.op_type
    for node in layers:
        path, visit = _mark(node, "path"), _mark(node, "visit")
        if path and len(operators[visit]) == 1:
            node.name = whole[visit] = whole.get(visit) or names.new(path)
        else:
            node.name = names.new(f"{path}/{node.op_type}" if path else node.op_type)
    last = {node.name: node.outputs[0] for node in layers}
    for node in graph:
        for value in node.outputs:
            value.name = node.name if last.get(node.name) is value else names.new(f"{node.name}:")
    for value, name in zip(graph.inputs, inputs, strict=True):
        value.name = name
    for index, name in enumerate(outputs):
        graph.append(end := onnx_ir.node("Identity", [graph.outputs[index]], name=name))
        end.outputs[0].name, end.outputs[0].type = name, graph.outputs[index].type
        graph.outputs[index] = end.outputs[0]


def _mark(node: Any, key: str) -> str:
    return str(node.metadata_props.get(key, ""))
