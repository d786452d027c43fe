"""Gives a graph's ends the names that its signature or its Keras model has for them."""

from collections.abc import Mapping, Sequence

from npu_mlir.diagnostics import note
from npu_mlir.frontends.importer import Node
from npu_mlir.frontends.tensorflow.graph import TensorFlowGraph
from npu_mlir.frontends.tensorflow.nodes import renamed, renamed_tensor, unique


def graph_with_names(
    nodes: Sequence[Node],
    inputs: Mapping[str, str],
    outputs: Sequence[tuple[str, str]],
    inner: Mapping[str, str] = {},
    preferred: Mapping[str, str] = {},
) -> TensorFlowGraph:
    """`inputs`, `outputs` and `inner` pair names with tensors. `preferred` renames nodes."""
    taken, ends, displaced = set(inputs), {}, {}
    for name, tensor in outputs:
        ends[new := unique(f"{name}_out" if name in inputs else name, taken)] = tensor
        if name in inputs:
            displaced[name] = new
            note(f"output '{name}' is called '{new}', since an input has its name")
    aliases = {name: tensor for name, tensor in inner.items() if name not in taken} | ends
    taken.update(aliases)
    names = {tensor.removesuffix(":0"): name for name, tensor in inputs.items()}
    for node in nodes:
        if node.name not in names:
            names[node.name] = unique(preferred.get(node.name, node.name), taken)

    def new_name(name: str) -> str:
        return names.get(name, name)

    return TensorFlowGraph(
        [renamed(node, new_name) for node in nodes],
        list(inputs),
        list(ends),
        {name: renamed_tensor(tensor, new_name) for name, tensor in aliases.items()},
        displaced,
    )
