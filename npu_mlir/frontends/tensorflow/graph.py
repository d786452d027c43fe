"""A TensorFlow graph, in the form that the importer takes."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, cast

from npu_mlir.diagnostics import CompileError, note
from npu_mlir.dialects import tf
from npu_mlir.frontends.importer import (
    Declared,
    Node,
    Problems,
    SourceGraph,
    convert_nodes,
    needed_nodes,
)
from npu_mlir.frontends.tensorflow import protos, refusals
from npu_mlir.frontends.tensorflow.audio import Complex, convert_with_complex, from_samples
from npu_mlir.frontends.tensorflow.call import DEAD, Call, NonTensor, Operand, tensor_of
from npu_mlir.frontends.tensorflow.dilation import recognise_dilations
from npu_mlir.frontends.tensorflow.frames import collapse_frames
from npu_mlir.frontends.tensorflow.harmless import HARMLESS
from npu_mlir.frontends.tensorflow.nodes import (
    MAY_BE_SCALAR,
    Body,
    downstream,
    is_control,
    producers_of,
    readers_of,
    split_port,
)
from npu_mlir.frontends.unread import Attributes
from npu_mlir.ir.types import Value

PLACEHOLDERS = ("Placeholder", "PlaceholderV2")
# With no schemas at hand, an operand or attribute of the wrong kind shows as one of these.
MISFITS = (ValueError, TypeError, LookupError, ArithmeticError, AttributeError)
_SIDE_RESULT = NonTensor("a result that only training uses")
_PIPELINES = ("IteratorGetNext", "QueueDequeue")
_NO_RESULT = ("NoOp", "Assert", "Save", "Restore", "MergeV2Checkpoints")


class TensorFlowGraph(SourceGraph):
    """`aliases` are further names for tensors: those of a signature, or of Keras layers.

    `result_aliases` are the keys of outputs that had to give way to an input's.
    """

    def __init__(
        self,
        nodes: Sequence[Node],
        inputs: Sequence[str] = (),
        outputs: Sequence[str] = (),
        aliases: Mapping[str, str] | None = None,
        result_aliases: Mapping[str, str] | None = None,
    ) -> None:
        nodes = nodes if inputs else from_samples(nodes)
        self.outputs = outputs or _ends(nodes)
        nodes = _prepared(nodes)
        self._aliases, self._result_aliases = aliases or {}, result_aliases or {}
        self._producers = producers_of(nodes)
        self.nodes = [node for node in nodes if node.kind not in PLACEHOLDERS]
        self.inputs = inputs or [node.name for node in nodes if node.kind in PLACEHOLDERS]
        switches = (node for node in nodes if node.kind == "Switch")
        self._maybe_dead = {n.outputs for n in downstream(switches, readers_of(nodes)).values()}

    def tensor(self, name: str) -> str:
        name = name.removesuffix(":0")
        return self._aliases.get(name, name)

    def result(self, name: str) -> str:
        return self.tensor(self._result_aliases.get(name, name))

    def declared(self, tensor: str) -> Declared:
        if tensor not in self._producers:
            raise CompileError("the graph has no such node; export the model again")
        shape, type_name = self._described(tensor)
        may_be_scalar = shape is None and MAY_BE_SCALAR in self._producers[tensor].raw
        return Declared(shape, protos.dtype(type_name), may_be_scalar)

    def is_half(self, tensor: str) -> bool:
        return tensor in self._producers and self._described(tensor)[1] == "half"

    def _described(self, tensor: str) -> tuple[Any, str]:
        """The shape, and TensorFlow's name for the type."""
        node, (_, index) = self._producers[tensor], split_port(tensor)
        attributes: Mapping[str, Any] = node.raw

        def listed(*keys: str) -> Any:
            lists = (attributes[key] for key in keys if isinstance(attributes.get(key), list))
            return next((items[index] for items in lists if index < len(items)), None)

        shape = listed("output_shapes", "shapes", "_output_shapes")
        if node.kind.startswith("Placeholder") and attributes.get("shape") is not None:
            shape = attributes["shape"]
        names = [attributes.get(key) for key in ("dtype", "DstT", "output_type", "out_type")]
        names += [listed("output_types", "component_types", "T"), attributes.get("T"), "float"]
        return shape, next(n for n in names if isinstance(n, str))

    def screen(self, nodes: Sequence[Node]) -> tuple[Sequence[Node], list[CompileError]]:
        types = {str(node.raw.get(key)) for node in nodes for key in ("T", "DstT", "dtype")}
        if others := sorted(types.intersection(protos.OTHER_FLOATS)):
            note(f"the model's {' and '.join(others)} tensors are computed in float32")
        return refusals.without_data_sized(nodes)

    def leave(self, b: tf.Builder, tensor: str, value: Value) -> Value:
        if isinstance(result := cast(Operand, value), Complex):
            note(f"output '{tensor}' is complex, so it gets a last axis of two floats")
            return result.pairs
        try:
            return tensor_of(value)
        except CompileError as error:
            raise CompileError(f"output '{tensor}': {error}") from None

    def check(self, node: Node) -> None:
        """A node after a Switch may never run, so it is checked when it is converted."""
        if node.outputs not in self._maybe_dead:
            refusals.check(node)

    def convert(self, b: tf.Builder, node: Node, operands: list[Value | None]) -> Sequence[Value]:
        """Lists and dead edges pass through the importer as if they were values."""
        return cast("list[Value]", _convert(b, node, cast("list[Operand]", operands)))


def _convert(b: tf.Builder, node: Node, operands: Sequence[Operand]) -> list[Operand]:
    data = [value for t, value in zip(node.inputs, operands, strict=True) if not is_control(t)]
    if node.kind == "Merge":
        operands = data = [value for value in data if value is not DEAD] or [DEAD]
    if any(value is DEAD for value in operands):
        return [DEAD] * len(node.outputs)
    refusals.check(node)
    # The names that start with an underscore are the runtime's notes to itself.
    attributes = Attributes({k: v for k, v in node.raw.items() if not k.startswith("_")})
    try:
        converted = convert_with_complex(b, Call(node, data, attributes, partial(_run, node.name)))
    except (*MISFITS, MemoryError) as error:
        raise CompileError(
            f"its operands and attributes do not fit together ({error}); check the input shapes"
        ) from error
    HARMLESS.refuse_others(node.kind, attributes)
    results = list(converted) if isinstance(converted, Sequence) else [converted]
    return results + [_SIDE_RESULT] * (len(node.outputs) - len(results))


def _run(scope: str, b: tf.Builder, body: Body, arguments: Sequence[Operand]) -> list[Operand]:
    """Build a branch, or a loop's body or condition."""
    graph, location = TensorFlowGraph(body.nodes, outputs=body.results), b.location
    values = dict(zip(body.arguments, cast("list[Value]", arguments), strict=True))
    writes = [node.name for node in graph.nodes if refusals.assigns(node)]
    nodes, _ = needed_nodes(producers_of(graph.nodes), [*body.results, *writes], values)
    if body.is_function:  # its names are its own, and another function may have the same
        own = f"{scope.rpartition('/')[2]}/"
        nodes = [replace(node, name=f"{scope}/{node.name.split(own, 1)[-1]}") for node in nodes]
    if problems := convert_nodes(graph, b, nodes, values):
        raise Problems(problems)
    b.location = location
    return [values[tensor] for tensor in body.results]


def _prepared(nodes: Sequence[Node]) -> list[Node]:
    nodes = recognise_dilations(collapse_frames(nodes))
    # A control edge matters only if it carries a branch's death, or leads to a change of state.
    causes = (node for node in nodes if node.kind == "Switch" or refusals.assigns(node))
    relays = ("NoOp", "Identity", "IdentityN")
    heeded = {
        f"^{name}" for name in downstream(causes, readers_of(nodes), lambda n: n.kind in relays)
    }
    used = heeded.intersection(tensor for node in nodes for tensor in node.inputs)

    def kept(tensors: Sequence[str]) -> tuple[str, ...]:
        return tuple(tensor for tensor in tensors if tensor in used or not is_control(tensor))

    return [replace(node, inputs=kept(node.inputs), outputs=kept(node.outputs)) for node in nodes]


def _ends(nodes: Sequence[Node]) -> list[str]:
    """The results that follow from the inputs and that nothing reads."""
    readers = readers_of(nodes)
    sources = (n for n in nodes if n.kind in PLACEHOLDERS or n.kind.startswith(_PIPELINES))
    fed = downstream(sources, readers, lambda node: not node.kind.startswith(_NO_RESULT))
    return [
        node.name
        for node in nodes
        if node.name in fed
        and not (node.kind.startswith(("Placeholder", "Switch")) or refusals.assigns(node))
        and not any(tensor in readers for tensor in node.outputs)
    ]
