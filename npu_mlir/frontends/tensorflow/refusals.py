"""Why a node cannot be imported, whatever its operands, and what the user can do about it."""

from collections.abc import Iterator, Sequence

from npu_mlir.diagnostics import CompileError
from npu_mlir.frontends.importer import Node
from npu_mlir.frontends.tensorflow.call import OPERATORS
from npu_mlir.frontends.tensorflow.layers import BATCH_NORMS, TRAINING_MODE
from npu_mlir.frontends.tensorflow.nodes import Body

VARIABLES = ("Variable", "VariableV2", "VarHandleOp")
_ASSIGNMENTS = ("Assign", "ResourceScatter", "ScatterUpdate", "ResourceStridedSliceAssign")
_DATA_SIZED = ("Unique", "DynamicPartition")
_REASONS = {
    _ASSIGNMENTS: (
        "changes a variable; make that an input and an output, and list it in states, "
        "or give a stateful Keras model as its .keras file"
    ),
    VARIABLES: "a variable with no stored value; give the checkpoint, or freeze the graph",
    (
        "Random",
        "StatelessRandom",
        "TruncatedNormal",
    ): "draws random numbers; export with training=False",
    ("Decode", "Parse", "Iterator", "Queue", "ReadFile"): (
        "prepares the input, which the application must do; name a later tensor in inputs"
    ),
}


def assigns(node: Node) -> bool:
    return any(kind.startswith(_ASSIGNMENTS) for kind in _kinds(node))


def check(node: Node) -> None:
    may_be_layer_norm = node.raw.get("data_format") == "NCHW"  # its converter can tell
    if node.kind in BATCH_NORMS and node.raw.get("is_training", True) and not may_be_layer_norm:
        raise CompileError(TRAINING_MODE)
    if node.kind not in OPERATORS:
        reasons = (reason for kinds, reason in _REASONS.items() if node.kind.startswith(kinds))
        raise CompileError(
            next(reasons, "not supported; replace it, or cut the graph with inputs or outputs")
        )


def without_data_sized(nodes: Sequence[Node]) -> tuple[list[Node], list[CompileError]]:
    """Whatever follows a tensor of varying size is one problem, however many nodes it takes."""
    fixed: set[str] = set()
    lost: set[str] = set()
    kept, culprits = [], []
    for node in nodes:
        is_fixed = all(tensor in fixed for tensor in node.inputs)
        if is_fixed or node.kind in ("Shape", "ShapeN", "Size", "Rank"):
            fixed.update(node.outputs)
        kinds = [] if is_fixed else [kind for kind in _kinds(node) if kind.startswith(_DATA_SIZED)]
        culprits += [(node.name, kind) for kind in kinds]
        if kinds or lost.intersection(node.inputs):
            lost.update(node.outputs)
        else:
            kept.append(node)
    if not culprits:
        return kept, []
    listed = " and ".join(dict.fromkeys(kind for _, kind in culprits))
    message = (
        f"tensor sizes after {listed} depend on the data, which is not supported; "
        "end the graph earlier with outputs, and do the rest in the application"
    )
    return kept, [CompileError(message, layer=culprits[0][0])]


def _kinds(node: Node) -> Iterator[str]:
    """The node's own kind, and those in its body if it is a loop."""
    yield node.kind
    if isinstance(body := node.raw.get("body"), Body):
        for inner in body.nodes:
            yield from _kinds(inner)
