"""The nodes of one graph, branch, loop body or function, and their conversion."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import onnx
from onnx import (
    AttributeProto,
    FunctionProto,
    NodeProto,
    SparseTensorProto,
    TensorProto,
)

from npu_mlir.diagnostics import CompileError, note, suggest
from npu_mlir.dialects import tf
from npu_mlir.frontends.importer import Node, Problems, SourceGraph, convert_nodes, needed_nodes
from npu_mlir.frontends.onnx.call import Body, Call, Operator
from npu_mlir.frontends.onnx.dynamic import DynamicLayers
from npu_mlir.frontends.onnx.harmless import HARMLESS
from npu_mlir.frontends.onnx.operators import OPERATORS, way_around
from npu_mlir.frontends.onnx.operators.quantized import convert_on_integers
from npu_mlir.frontends.onnx.tensors import Storage, read_tensor
from npu_mlir.frontends.stored_weights import UNROUNDED
from npu_mlir.frontends.unread import Attributes
from npu_mlir.ir.locations import named
from npu_mlir.ir.types import Value, type_of

_MOVES = ("Identity", "Reshape", "Squeeze", "Transpose", "Unsqueeze")


@dataclass(frozen=True)
class Context:
    """What a scope takes from the file and from the scopes around it."""

    opsets: Mapping[str, int]
    functions: Mapping[tuple[str, str, str], FunctionProto]
    storage: Storage
    sequences: dict[Value, list[Value]] = field(default_factory=dict)
    noted: set[str] = field(default_factory=set)
    outer_code: Callable[[str], int] = lambda tensor: 0
    """The type of a tensor that comes from the scope around."""
    prefix: str = ""
    attributes: Mapping[str, Any] = field(default_factory=dict)
    """Those of the function call that is being expanded."""
    absent: frozenset[str] = frozenset()
    """The function's inputs that the call left out."""


class Scope(SourceGraph):
    def __init__(self, body: Body, context: Context) -> None:
        self.context = context
        self.initializers = _initializers(body)
        self.inputs = [name for name in _names(body.input) if name not in self.initializers]
        self.outputs = _names(body.output)
        self.nodes = [self._node(proto) for proto in self._with_float_inputs(body.node)]
        self._producers = {tensor: node for node in self.nodes for tensor in node.outputs}
        self._read = {*self.outputs, *(name for node in self.nodes for name in node.inputs)} - {""}

    @property
    def sequences(self) -> dict[Value, list[Value]]:
        return self.context.sequences

    def element_code(self, tensor: str) -> int:
        for _ in self.nodes:  # back through the nodes that only move it
            node = self._producers.get(tensor)
            if not (node and node.inputs and node.kind in _MOVES):
                break
            tensor = node.inputs[0]
        if tensor in self.initializers:
            return int(getattr(self.initializers[tensor], "data_type", 0))
        if (node := self._producers.get(tensor)) is None:
            return self.context.outer_code(tensor)
        return next((a.t.data_type for a in node.raw.attribute if node.kind == "Constant"), 0)

    def readers(self, tensor: str) -> set[str]:
        return {node.kind for node in self.nodes if tensor in node.inputs}

    def note_once(self, message: str) -> None:
        if message not in self.context.noted:
            self.context.noted.add(message)
            note(message)

    def constant(self, b: tf.Builder, tensor: str) -> Value | None:
        stored = self.initializers.get(tensor)
        return None if stored is None else b.constant(read_tensor(stored, self.context.storage))

    def check(self, node: Node) -> None:
        if self._function(node.raw) is not None:
            return
        if node.kind not in OPERATORS:
            raise CompileError(f"this operator is not supported; {way_around(node.kind)}")
        opset = self.context.opsets.get("", 0)
        if onnx.defs.has(node.kind, opset):
            _check_attributes(node.raw, onnx.defs.get_schema(node.kind, opset))

    def convert(self, b: tf.Builder, node: Node, operands: list[Value | None]) -> Sequence[Value]:
        count = len(node.raw.input)
        outer = zip(node.inputs[count:], operands[count:], strict=True)
        call = Call(
            b,
            node.name,
            node.kind,
            self.context.opsets.get("", 0),
            operands[:count],
            attributes := Attributes(dict(self.attributes(node.raw.attribute))),
            node.inputs,
            node.outputs,
            self,
            {name: value for name, value in outer if value is not None},
        )
        function = self._function(node.raw)
        if function is not None:
            results = self.inline(call, function, call.operands)
        else:
            results = _apply(OPERATORS[node.kind], call)
            _refuse_unread(call, attributes)
        for name in self._read.intersection(node.outputs[len(results) :]):
            raise CompileError(f"its output '{name}' is not supported; export the model without it")
        return results

    def inline(self, call: Call, body: Body, arguments: Sequence[Value | None]) -> list[Value]:
        names = _names(body.input)
        given = {name: v for name, v in zip(names, arguments, strict=False) if v is not None}
        passed = (
            dict(zip(names, call.inputs, strict=False)) if isinstance(body, FunctionProto) else {}
        )
        context = replace(
            self.context,
            prefix=f"{call.name}/",
            outer_code=lambda tensor: self.element_code(passed.get(tensor, tensor)),
        )
        if isinstance(body, FunctionProto):
            context = replace(
                context,
                opsets={**context.opsets, **opsets_of(body)},
                attributes={**dict(self.attributes(body.attribute_proto)), **call.attributes},
                absent=frozenset(names) - given.keys(),
            )
        scope = Scope(body, context)
        outer = {name: call.captured[name] for name in _free_names(body) if name in call.captured}
        try:
            return scope._build(call.b, outer | given)
        finally:
            call.b.location = named(call.name)

    def plain_attributes(self, node: Node) -> Mapping[str, Any]:
        return dict(self.attributes(node.raw.attribute))

    def attributes(self, protos: Sequence[AttributeProto]) -> Iterator[tuple[str, Any]]:
        for proto in protos:
            if not proto.ref_attr_name:
                yield proto.name, self._decode(proto)
            elif proto.ref_attr_name in self.context.attributes:
                yield proto.name, self.context.attributes[proto.ref_attr_name]

    def _decode(self, proto: AttributeProto) -> Any:
        def plain(value: Any) -> Any:
            if isinstance(value, TensorProto | SparseTensorProto):
                return read_tensor(value, self.context.storage)
            return value.decode(errors="replace") if isinstance(value, bytes) else value

        value = onnx.helper.get_attribute_value(proto)
        return list(map(plain, value)) if isinstance(value, list) else plain(value)

    def _build(self, b: tf.Builder, values: dict[str, Value]) -> list[Value]:
        nodes, _ = needed_nodes(self._producers, self.outputs, values)
        if problems := convert_nodes(self, b, nodes, values):
            raise Problems(problems)
        results = []
        for name in self.outputs:
            if (value := values.get(name) or self.constant(b, name)) is None:
                raise CompileError(f"its result '{name}' is never computed; export the model again")
            results.append(value)
        return results

    def _with_float_inputs(self, protos: Sequence[NodeProto]) -> Iterator[NodeProto]:
        layers = DynamicLayers(protos, {name: t.dims for name, t in self.initializers.items()})
        for proto in protos:
            if replacement := layers.in_place_of(proto):
                self.note_once(UNROUNDED)
            yield from replacement or [proto]

    def _node(self, proto: NodeProto) -> Node:
        name = proto.name or next(filter(None, proto.output), proto.op_type)
        kind = f"{proto.domain}.{proto.op_type}" if _domain(proto.domain) else proto.op_type
        inputs = ("" if tensor in self.context.absent else tensor for tensor in _reads(proto))
        return Node(f"{self.context.prefix}{name}", kind, tuple(inputs), tuple(proto.output), proto)

    def _function(self, proto: NodeProto) -> FunctionProto | None:
        return self.context.functions.get((proto.domain, proto.op_type, proto.overload))


def opsets_of(owner: onnx.ModelProto | FunctionProto) -> dict[str, int]:
    return {_domain(entry.domain): entry.version for entry in owner.opset_import}


def _apply(operator: Operator, call: Call) -> list[Value]:
    try:
        return convert_on_integers(operator, call)
    except (ArithmeticError, LookupError, MemoryError, TypeError, ValueError) as error:
        types = ", ".join(str(type_of(value)) for value in call.operands if value is not None)
        raise CompileError(
            f"its attributes and inputs ({types}) do not fit together: {error};"
            " check the model with onnx.checker"
        ) from error


def _refuse_unread(call: Call, attributes: Attributes) -> None:
    defaults = {}
    if attributes.unread and onnx.defs.has(call.kind, call.opset):
        for name, attribute in onnx.defs.get_schema(call.kind, call.opset).attributes.items():
            value = onnx.helper.get_attribute_value(attribute.default_value)
            defaults[name] = value.decode() if isinstance(value, bytes) else value
    HARMLESS.refuse_others(call.kind, attributes, defaults)
    for index, value in enumerate(call.operands):
        if value and index not in call.read and not HARMLESS.covers(call.kind, str(index)):
            raise CompileError(f"its input {index} is not supported; export the model without it")


def _check_attributes(proto: NodeProto, schema: onnx.defs.OpSchema) -> None:
    known: Mapping[str, Any] = schema.attributes
    for attribute in proto.attribute:
        if (name := attribute.name) not in known:
            raise CompileError(f"has no attribute '{name}' in this opset; {suggest(name, known)}")
        if attribute.type != int(known[name].type):
            wanted = known[name].type.name.lower()
            raise CompileError(f"the attribute '{name}' must be {wanted}; export the model again")


def _initializers(body: Body) -> dict[str, TensorProto | SparseTensorProto]:
    if isinstance(body, FunctionProto):
        return {}
    sparse = {tensor.values.name: tensor for tensor in body.sparse_initializer}
    return {**{tensor.name: tensor for tensor in body.initializer}, **sparse}


def _domain(name: str) -> str:
    return "" if name == "ai.onnx" else name


def _names(entries: Sequence[str] | Sequence[onnx.ValueInfoProto]) -> list[str]:
    return [entry.name if isinstance(entry, onnx.ValueInfoProto) else entry for entry in entries]


def _reads(proto: NodeProto) -> list[str]:
    """A node's inputs, then the outer tensors that its subgraphs read."""
    graphs = (attribute.g for attribute in proto.attribute if attribute.HasField("g"))
    return [*proto.input, *(name for graph in graphs for name in _free_names(graph))]


def _free_names(body: Body) -> list[str]:
    if isinstance(body, FunctionProto):
        return []
    own = {"", *_names(body.input), *_initializers(body)}
    own.update(name for node in body.node for name in node.output)
    read = [*(name for node in body.node for name in _reads(node)), *_names(body.output)]
    return [name for name in dict.fromkeys(read) if name not in own]
