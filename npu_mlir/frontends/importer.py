"""What every frontend shares: cutting a graph, ordering it and finding all its problems."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from graphlib import CycleError, TopologicalSorter
from heapq import heappop, heappush
from types import MappingProxyType
from typing import Any, NamedTuple

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Block
from xdsl.utils.exceptions import VerifyException

from npu_mlir.diagnostics import CompileError, note, suggest
from npu_mlir.dialects import tf
from npu_mlir.dialects.custom import custom_operators
from npu_mlir.frontends.counts import refuse_lost_counts, settled
from npu_mlir.frontends.padding import mask_padding
from npu_mlir.frontends.signatures import choose_signature
from npu_mlir.ir.function import Function
from npu_mlir.ir.limits import LimitError, check_op_count, nested
from npu_mlir.ir.locations import named
from npu_mlir.ir.rewrite import erase_dead
from npu_mlir.ir.sharing import leave_sparse_buffers
from npu_mlir.ir.types import F16, F32, Element, Shape, Type, Value, type_of


@dataclass(frozen=True)
class Signature:
    """Which part of a graph the user wants, under the names that they will use for its ends.

    `key` names one of the file's own signatures. Without it, the names choose.
    """

    inputs: Mapping[str, Shape | None] = field(default_factory=dict)
    outputs: Sequence[str] = ()
    states: Mapping[str, str] = field(default_factory=dict)
    key: str | None = None


@dataclass(frozen=True)
class Node:
    """One op of a source graph. An empty tensor name stands for an absent operand or result."""

    name: str
    kind: str
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]
    raw: Any = None


class Declared(NamedTuple):
    """What a file says of a tensor. None marks an unknown length, or an unknown rank.

    Some files spell an unknown rank and a scalar alike, which is `may_be_scalar`.
    """

    shape: tuple[int | None, ...] | None = None
    element: Element = F32
    may_be_scalar: bool = False


class Problems(CompileError):
    """Every reason why a model cannot be imported."""

    def __init__(self, problems: Sequence[CompileError]) -> None:
        lines = "".join(f"\n  {problem}" for problem in problems)
        super().__init__(f"{len(problems)} problems:{lines}" if problems[1:] else lines.strip())
        self.problems = list(problems)


class SourceGraph(ABC):
    """A model file as nodes over named tensors.

    `states` are those that the file itself declares: each tensor, to that of its next value.
    `signatures` builds the graph of each signature that the file has, this one among them.
    """

    nodes: Sequence[Node]
    inputs: Sequence[str]
    outputs: Sequence[str]
    states: Mapping[str, str] = MappingProxyType({})
    signatures: Mapping[str, Callable[[], "SourceGraph"]] = MappingProxyType({})

    @property
    def end_names(self) -> list[str]:
        """The inputs and outputs, as the signature calls them."""
        return [*self.inputs, *self.outputs]

    def tensor(self, name: str) -> str:
        """The tensor that a user means by a name."""
        return name

    def result(self, name: str) -> str:
        """Likewise among outputs, since a signature may give an input and an output one key."""
        return self.tensor(name)

    def declared(self, tensor: str) -> Declared:
        return Declared()

    def is_half(self, tensor: str) -> bool:
        """Whether the file has it in float16. An input or output stays so; the rest is float32."""
        return False

    def constant(self, b: tf.Builder, tensor: str) -> Value | None:
        """The value of a tensor that no node produces, such as a weight."""
        return None

    def enter(self, b: tf.Builder, tensor: str, argument: Value) -> Value:
        """What the nodes see of an argument: floats, if it is quantized."""
        return b.dequantize(argument) if type_of(argument).quant else argument

    def leave(self, b: tf.Builder, tensor: str, value: Value) -> Value:
        """What the caller sees of an output."""
        return value

    def screen(self, nodes: Sequence[Node]) -> tuple[Sequence[Node], list[CompileError]]:
        """The nodes worth converting, and one problem for each part that is beyond hope."""
        return nodes, []

    def plain_attributes(self, node: Node) -> Mapping[str, Any]:
        """A node's attributes as plain values, for a custom operator."""
        return node.raw if isinstance(node.raw, Mapping) else {}

    @abstractmethod
    def check(self, node: Node) -> None:
        """Raise CompileError if the node cannot be imported, whatever its operands."""

    @abstractmethod
    def convert(self, b: tf.Builder, node: Node, operands: list[Value | None]) -> Sequence[Value]:
        """Build the node's results, or raise CompileError with the value at fault and a way out."""


def import_graph(graph: SourceGraph, signature: Signature) -> ModuleOp:
    graph = choose_signature(graph, signature)
    check_op_count(len(graph.nodes))
    producers = {tensor: node for node in graph.nodes for tensor in node.outputs}
    signature = _with_own_states(graph, producers, signature)
    results = list(signature.outputs or graph.outputs)
    following = set(map(graph.result, signature.states.values()))
    results = [name for name in results if graph.result(name) not in following]
    results += signature.states.values()
    given = {graph.tensor(name): name for name in [*signature.states, *signature.inputs]}
    own = [tensor for pair in graph.states.items() for tensor in pair]
    _require_known(graph, [*given.values(), *results], [*graph.inputs, *own, *producers])
    nodes, leaves = needed_nodes(producers, map(graph.result, results), given)
    names = {t: given.get(t, t) for t in graph.inputs if t in leaves or t in given} | given

    hopeful, problems = graph.screen(nodes)
    b = tf.Builder(body := Block())
    values: dict[str, Value] = {}
    for tensor, name in names.items():
        try:
            type = _input_type(name, graph.declared(tensor), signature.inputs.get(name))
            b.location = named(name)
            is_half = graph.is_half(tensor) and not _among(graph, name, signature.states)
            stored = type.holding(F16) if is_half else type
            argument: Value = body.insert_arg(stored.to_attribute(), len(body.args))
            values[tensor] = graph.enter(
                b, tensor, b(tf.Cast(argument, F32)) if is_half else argument
            )
        except (CompileError, VerifyException) as error:
            problems.append(CompileError(f"input '{name}': {error}"))
    problems += convert_nodes(graph, b, hopeful, values, lacks_inputs=bool(problems))
    if problems:
        raise Problems(problems)

    outputs, first_state = [], len(results) - len(signature.states)
    for index, name in enumerate(results):
        b.location = named(name)
        value = values.get(tensor := graph.result(name)) or graph.constant(b, tensor)
        if value is None:
            raise CompileError(f"output '{name}' is never computed; choose another output")
        value = graph.leave(b, tensor, value)
        if index < first_state and type_of(value).is_float and graph.is_half(tensor):
            value = b(tf.Cast(value, F16))
        outputs.append((name, value))
    masked = mask_padding(body, outputs)
    counts = masked[len(outputs) :]
    outputs = [*masked[:first_state], *counts, *masked[first_state : len(outputs)]]
    states = {
        list(names).index(graph.tensor(name)): first_state + len(counts) + i
        for i, name in enumerate(signature.states)
    }
    for argument_index, result in states.items():
        outputs[result] = _next_state(b, body.args[argument_index], *outputs[result])
    module = Function.build(body, list(names.values()), outputs, states)
    erase_dead(body.walk())
    refuse_lost_counts(body)
    leave_sparse_buffers(module)
    return module


def needed_nodes(
    producers: Mapping[str, Node], wanted: Iterable[str], given: Iterable[str]
) -> tuple[list[Node], set[str]]:
    """The nodes that `wanted` depends on, in running order, and the tensors that none produces."""
    rank = {id(node): index for index, node in enumerate(producers.values())}
    cut, leaves, pending = set(given), set(), [(-1, tensor) for tensor in wanted]
    dependencies = TopologicalSorter[int]()
    found: dict[int, Node] = {}
    while pending:
        reader, tensor = pending.pop()
        if tensor in cut or not tensor or (node := producers.get(tensor)) is None:
            leaves.add(tensor)
            continue
        dependencies.add(reader, index := rank[id(node)])
        if index not in found:
            found[index] = node
            pending += [(index, operand) for operand in node.inputs]
    try:
        return [found[index] for index in _least_first(dependencies) if index >= 0], leaves
    except CycleError as error:
        name = found[min(error.args[1])].name
        raise CompileError(
            "depends on its own result; cut the cycle with inputs", layer=name
        ) from None


def _least_first(dependencies: TopologicalSorter[int]) -> Iterator[int]:
    """Of the valid orders, the one that keeps closest to the file's."""
    dependencies.prepare()
    ready: list[int] = []
    while dependencies.is_active():
        for index in dependencies.get_ready():
            heappush(ready, index)
        dependencies.done(index := heappop(ready))
        yield index


def convert_nodes(
    graph: SourceGraph,
    b: tf.Builder,
    nodes: Iterable[Node],
    values: dict[str, Value],
    lacks_inputs: bool = False,
) -> list[CompileError]:
    """Add each node's results to `values`, and go on past a problem as far as shapes are known."""
    custom = {kind: operator for operator in custom_operators() for kind in operator.imports}
    problems: list[CompileError] = []
    for node in nodes:
        b.location = named(node.name)
        try:
            if (operator := custom.get(node.kind)) is None:
                graph.check(node)
            for tensor in node.inputs:
                if tensor and tensor not in values and (known := graph.constant(b, tensor)):
                    values[tensor] = known
            missing = [tensor for tensor in node.inputs if tensor and tensor not in values]
            if missing and not problems and not lacks_inputs:
                raise CompileError(
                    f"reads '{missing[0]}', which nothing provides; list it in inputs"
                )
            if not missing:
                operands = [values.get(tensor) for tensor in node.inputs]
                if operator is None:
                    with nested():
                        results = graph.convert(b, node, operands)
                else:
                    given = [value for value in operands if value is not None]
                    results = [b(operator.from_source(given, graph.plain_attributes(node)))]
                values |= {
                    t: settled(b, v)
                    for t, v in zip(node.outputs, results, strict=False)
                    if t and t not in values
                }
        except Problems as inner:
            problems += inner.problems
        except LimitError as error:
            raise LimitError(error.message, layer=error.layer or node.name) from None
        except (CompileError, VerifyException) as error:
            problems.append(_at_node(error, node))
        if problems:
            values |= _stand_ins(graph, b, [t for t in node.outputs if t and t not in values])
    return problems


def _at_node(error: Exception, node: Node) -> CompileError:
    if isinstance(error, CompileError) and error.layer:
        return error
    return CompileError(f"{node.kind}: {error}", layer=node.name)


def _stand_ins(graph: SourceGraph, b: tf.Builder, tensors: Iterable[str]) -> dict[str, Value]:
    """Values of the declared types. Plain integers get none: they may have been constants."""
    values = {}
    for tensor in tensors:
        with suppress(CompileError, VerifyException):
            declared = graph.declared(tensor)
            if declared.shape is not None and None not in declared.shape:
                type = _input_type(tensor, declared, None)
                if type.is_float or type.quant:
                    argument = Block(arg_types=[type.to_attribute()]).args[0]
                    values[tensor] = graph.enter(b, tensor, argument)
    return values


def _with_own_states(
    graph: SourceGraph, producers: Mapping[str, Node], signature: Signature
) -> Signature:
    """Add those of the file's states that the wanted part of the graph reads."""
    states, cut = dict(signature.states), {graph.tensor(name) for name in signature.inputs}
    while unread := [name for name in graph.states if not _among(graph, name, states)]:
        wanted = map(graph.result, [*(signature.outputs or graph.outputs), *states.values()])
        _, leaves = needed_nodes(producers, wanted, cut)
        if not (found := {name: graph.states[name] for name in unread if name in leaves}):
            break
        states |= found
    return replace(signature, states=states)


def _among(graph: SourceGraph, name: str, names: Iterable[str]) -> bool:
    return graph.tensor(name) in map(graph.tensor, names)


def _require_known(graph: SourceGraph, names: Iterable[str], tensors: Sequence[str]) -> None:
    known = set(tensors) | set(graph.outputs)
    if unknown := [name for name in names if graph.tensor(name) not in known]:
        messages = (f"there is no tensor '{name}'; {suggest(name, tensors)}" for name in unknown)
        raise Problems([CompileError(message) for message in messages])


def _input_type(name: str, declared: Declared, pinned: Shape | None) -> Type:
    if pinned is not None:
        if declared.shape is not None and len(declared.shape) != len(pinned):
            raise CompileError(f"has {len(declared.shape)} axes, so it cannot be {list(pinned)}")
        return Type(tuple(pinned), declared.element)
    if declared.may_be_scalar:
        note(f"input '{name}' has no shape, and is taken to be a scalar")
        return Type((), declared.element)
    if declared.shape is None or None in declared.shape[1:]:
        shown = "unknown" if declared.shape is None else [n or "?" for n in declared.shape]
        raise CompileError(f"its shape is {shown}; pin it with inputs (--input {name}=1,...)")
    if None in declared.shape:
        note(f"input '{name}' has an unknown batch size, taken to be 1")
    return Type(tuple(1 if n is None else n for n in declared.shape), declared.element)


def _next_state(b: tf.Builder, state: Value, name: str, value: Value) -> tuple[str, Value]:
    """Converters scale a state's two ends apart, so the new value takes the old one's scale."""
    old = type_of(state)
    b.location = named(name)
    if old.quant and value.type != state.type:
        value = b.quantize(b.dequantize(value) if type_of(value).quant else value, old.quant)
    if value.type != state.type:
        raise CompileError(
            f"output '{name}' is {type_of(value)}, so it cannot feed a state of {old}; check states"
        )
    return name, value
