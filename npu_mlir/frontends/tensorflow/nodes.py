"""A GraphDef as a flat list of nodes, with its function calls inlined.

A node's first result bears the node's name, and the others are `name:1`, `name:2` and so on.
A control edge is the tensor `^name`. `Node.raw` holds the attributes.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from npu_mlir.diagnostics import CompileError
from npu_mlir.frontends.importer import Node
from npu_mlir.frontends.tensorflow import protos
from npu_mlir.ir.limits import check_op_count

CALLS = ("PartitionedCall", "StatefulPartitionedCall")
_FUNCTION_ATTRIBUTES = ("cond", "body", "then_branch", "else_branch")
_LAST_WITHOUT_SCALARS = 21  # of the versions of GraphDef
MAY_BE_SCALAR = "_may_be_scalar"

# Inside a function, an edge names a result where a graph would number it.
_BATCH_NORM = ("y", "batch_mean", "batch_variance", "reserve_space_1", "reserve_space_2")
_RESULT_NAMES = {
    "BlockLSTM": ("i", "cs", "f", "o", "ci", "co", "h"),
    "BlockLSTMV2": ("i", "cs", "f", "o", "ci", "co", "h"),
    "CombinedNonMaxSuppression": (
        "nmsed_boxes",
        "nmsed_scores",
        "nmsed_classes",
        "valid_detections",
    ),
    "FusedBatchNorm": _BATCH_NORM,
    "FusedBatchNormV2": _BATCH_NORM,
    "FusedBatchNormV3": (*_BATCH_NORM, "reserve_space_3"),
    "GRUBlockCell": ("r", "u", "c", "h"),
    "ListDiff": ("out", "idx"),
    "LSTMBlockCell": ("i", "cs", "f", "o", "ci", "co", "h"),
    "MaxPoolWithArgmax": ("output", "argmax"),
    "Merge": ("output", "value_index"),
    "NonMaxSuppressionV4": ("selected_indices", "valid_outputs"),
    "NonMaxSuppressionV5": ("selected_indices", "selected_scores", "valid_outputs"),
    "Switch": ("output_false", "output_true"),
    "TensorArrayConcatV3": ("value", "lengths"),
    "TensorArrayV3": ("handle", "flow"),
    "TensorListConcatV2": ("tensor", "lengths"),
    "TopK": ("values", "indices"),
    "TopKV2": ("values", "indices"),
}


@dataclass(frozen=True)
class Body:
    """A function, a branch or a part of a loop."""

    nodes: Sequence[Node]
    arguments: Sequence[str]
    results: Sequence[str]
    effects: Sequence[str] = ()
    is_function: bool = False


def port(name: str, index: int) -> str:
    return f"{name}:{index}" if index else name


def split_port(tensor: str) -> tuple[str, int]:
    found = re.fullmatch(r"(.*):([0-9]{1,5})", tensor)
    return (found[1], int(found[2])) if found else (tensor.removeprefix("^"), 0)


def is_control(tensor: str) -> bool:
    return tensor.startswith("^")


def producers_of(nodes: Iterable[Node]) -> dict[str, Node]:
    return {tensor: node for node in nodes for tensor in node.outputs if tensor}


def readers_of(nodes: Iterable[Node]) -> dict[str, list[Node]]:
    readers = defaultdict(list)
    for node in nodes:
        for tensor in node.inputs:
            readers[tensor].append(node)
    return readers


def downstream(
    starts: Iterable[Node],
    readers: Mapping[str, Sequence[Node]],
    admits: Callable[[Node], bool] = lambda node: True,
) -> dict[str, Node]:
    """`starts` and all that they reach through nodes that are admitted, by name."""
    found = {node.name: node for node in starts}
    pending = list(found.values())
    while pending:
        for tensor in pending.pop().outputs:
            for reader in readers.get(tensor, ()):
                if reader.name not in found and admits(reader):
                    found[reader.name] = reader
                    pending.append(reader)
    return found


def origin(producers: Mapping[str, Node], tensor: str) -> str:
    """The tensor that a chain of Identity nodes starts from."""
    for _ in producers:
        node = producers.get(tensor)
        if node is None or node.kind not in ("Identity", "IdentityN"):
            break
        tensor = dict(zip(node.outputs, node.inputs, strict=False)).get(tensor, "")
    return tensor


def renamed(node: Node, new_name: Callable[[str], str], bound: Mapping[str, str] = {}) -> Node:
    """The node under new names, reading `bound[tensor]` in place of some tensors."""
    return replace(
        node,
        name=new_name(node.name),
        inputs=tuple(bound.get(t) or renamed_tensor(t, new_name) for t in node.inputs),
        outputs=tuple(renamed_tensor(tensor, new_name) for tensor in node.outputs),
    )


def renamed_tensor(tensor: str, new_name: Callable[[str], str]) -> str:
    name, index = split_port(tensor)
    return f"^{new_name(name)}" if is_control(tensor) else port(new_name(name), index)


def unique(name: str, taken: set[str]) -> str:
    """Take `name`, with a number if it is taken already."""
    candidate, number = name, 0
    while candidate in taken:
        candidate = f"{name}_{(number := number + 1)}"
    taken.add(candidate)
    return candidate


def read_nodes(graph_def: Any) -> list[Node]:
    nodes = _Library(graph_def.library.function).nodes(graph_def.node)
    if (producer := graph_def.versions.producer or graph_def.version) > _LAST_WITHOUT_SCALARS:
        return nodes
    # An empty shape meant an unknown one. But freezing drops the version of any graph.
    unknown = {"shape": None} if producer else {"shape": None, MAY_BE_SCALAR: True}
    return [
        replace(node, raw=node.raw | unknown)
        if node.kind == "Placeholder" and node.raw.get("shape") == ()
        else node
        for node in nodes
    ]


class _Library:
    def __init__(self, functions: Iterable[Any]) -> None:
        self._protos = {function.signature.name: function for function in functions}
        self._bodies: dict[str, Body] = {}

    def nodes(self, node_defs: Sequence[Any], arguments: Iterable[str] = ()) -> list[Node]:
        kinds = {node_def.name: node_def.op for node_def in node_defs}
        inputs = [tuple(self._tensor(edge, kinds) for edge in n.input) for n in node_defs]
        counts: dict[str, int] = {}
        for name, index in (split_port(tensor) for tensors in inputs for tensor in tensors):
            counts[name] = max(counts.get(name, 1), index + 1)
        taken = {*kinds, *arguments}
        nodes: list[Node] = []
        for node_def, tensors in zip(node_defs, inputs, strict=True):
            name, kind, attributes = node_def.name, node_def.op, self._attributes(node_def)
            count = max(counts.get(name, 1), _result_count(kind, attributes))
            outputs = (*(port(name, index) for index in range(count)), f"^{name}")
            node = Node(name, kind, tensors, outputs, attributes)
            if kind in CALLS or kind in self._protos:
                callee = self.body(attributes.get("f", "") if kind in CALLS else kind)
                nodes += _inline(node, callee, taken)
            else:
                nodes.append(node)
            check_op_count(len(nodes))
        return nodes

    def body(self, name: str) -> Body:
        if name not in self._bodies:
            # It is absent from the library while it is being read, which also stops recursion.
            if (function := self._protos.pop(name, None)) is None:
                raise CompileError(f"function '{name}' is missing or recursive; export it again")
            kinds = {node_def.name: node_def.op for node_def in function.node_def}
            signature = function.signature
            arguments = [argument.name for argument in signature.input_arg]
            results = [self._tensor(function.ret[r.name], kinds) for r in signature.output_arg]
            effects = sorted(f"^{effect}" for effect in function.control_ret.values())
            self._bodies[name] = Body(
                self.nodes(function.node_def, arguments),
                arguments,
                results,
                effects,
                is_function=True,
            )
            self._protos[name] = function
        return self._bodies[name]

    def _attributes(self, node_def: Any) -> dict[str, Any]:
        attributes = {key: protos.attribute(value) for key, value in node_def.attr.items()}
        for key in _FUNCTION_ATTRIBUTES:
            if key in attributes and node_def.attr[key].HasField("func"):
                attributes[key] = self.body(attributes[key])
        if "branches" in attributes:
            attributes["branches"] = [self.body(name) for name in attributes["branches"]]
        return attributes

    def _tensor(self, edge: str, kinds: Mapping[str, str]) -> str:
        found = re.fullmatch(r"([^:]+):([^:]+):([0-9]{1,5})", edge)
        if found is None:
            return edge.removesuffix(":0")
        name, result, index = found.groups()
        names: Sequence[str] = _RESULT_NAMES.get(kind := kinds.get(name, ""), ())
        if kind in self._protos:
            names = [result.name for result in self._protos[kind].signature.output_arg]
        return port(name, names.index(result) if result in names else int(index))


def _result_count(kind: str, attributes: Mapping[str, Any]) -> int:
    listed = (attributes.get(key) for key in ("Tout", "T", "dtypes", "out_type"))
    counts = [len(types) for types in listed if isinstance(types, list)]
    counts += [
        attributes[key] for key in ("num_split", "num", "N") if _counts(kind, key, attributes)
    ]
    return min(max([*counts, len(_RESULT_NAMES.get(kind, ())), 1]), 1 << 16)


def _counts(kind: str, key: str, attributes: Mapping[str, Any]) -> bool:
    return isinstance(attributes.get(key), int) and (key != "N" or kind == "ShapeN")


def _inline(call: Node, callee: Body, taken: set[str]) -> Iterator[Node]:
    """The callee's nodes, then an IdentityN that stands for the call."""
    is_anonymous = call.name.startswith(CALLS)
    scope = "" if is_anonymous else f"{call.name.rpartition('/')[0] or call.name}/"
    names = {node.name: unique(scope + node.name, taken) for node in callee.nodes}
    bound = dict(zip(callee.arguments, call.inputs, strict=False))

    def new_name(name: str) -> str:
        return names.get(name, name)

    yield from (renamed(node, new_name, bound) for node in callee.nodes)
    ends = [bound.get(t) or renamed_tensor(t, new_name) for t in (*callee.results, *callee.effects)]
    outputs = (*(port(call.name, i) for i in range(len(callee.results))), f"^{call.name}")
    yield Node(call.name, "IdentityN", (*ends, *filter(is_control, call.inputs)), outputs, {})
