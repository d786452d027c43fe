"""A function of tosa ops as a source graph."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

from xdsl.ir import Block
from xdsl.utils.exceptions import VerifyException

from npu_mlir.diagnostics import CompileError
from npu_mlir.dialects import tf
from npu_mlir.dialects.custom import custom_operators
from npu_mlir.frontends.importer import Declared, Node, SourceGraph
from npu_mlir.frontends.tosa.call import OPERATORS, Call, computed_as, retyped
from npu_mlir.frontends.tosa.deferred import Deferred
from npu_mlir.frontends.tosa.records import Elements, File, Operation, TensorType
from npu_mlir.frontends.tosa.softmax import Softmax, softmax_at
from npu_mlir.frontends.unread import Attributes, Harmless
from npu_mlir.ir.function import NAME, NEXT
from npu_mlir.ir.limits import LimitError
from npu_mlir.ir.op import constant_value
from npu_mlir.ir.types import I8, I32, U8, Element, Type, Value, shape_of, type_of
from npu_mlir.numerics.quantization import Array, Quant

CONSTANTS = ("tosa.const", "tosa.const_shape")

_HARMLESS = Harmless(
    {
        "Sums are never less exact than it asks.": "acc_type",
        "It allows an error, but asks for none.": "local_bound",
    }
)
_NAMES = (NAME, "ml_program.identifier", "tf_saved_model.index_path")
_MISFITS = (ValueError, TypeError, LookupError, ArithmeticError)


class _Tensor(NamedTuple):
    """`marks` are the attributes of an argument or a result."""

    type: TensorType
    marks: Mapping[str, Any] = {}

    @property
    def element(self) -> Element:
        dtype = U8 if self.marks.get("npu.unsigned") else self.type.stored
        if "npu.scale" in self.marks:
            return Quant.of(dtype, self.marks["npu.scale"], self.marks.get("npu.zero_point", 0))
        return Quant.of(dtype, *self.type.steps) if self.type.steps else dtype


class TosaGraph(SourceGraph):
    """A tensor goes by its `%name`. The last one of a layer also goes by the layer's."""

    def __init__(self, file: File, function: Operation) -> None:
        self._file = file
        self._softmaxes: dict[tuple[str, ...], Softmax] = {}
        self._deferred: dict[Value, Deferred] = {}
        *body, end = function.body
        if end.kind != "func.return" or not end.operands:
            raise CompileError(f"{end.place}: the function must end by returning its results")
        inputs, outputs = _ends(function, end)
        self.inputs, self.outputs = list(inputs), list(outputs)
        self._aliases = dict(zip((name for name, _ in function.arguments), inputs, strict=True))
        self._tensors = dict(inputs)
        self._constants: dict[str, Operation] = {}
        nodes = [node for op in body if (node := self._node(op))]
        # The marks of a result are no part of the tensor that it returns, which others may read.
        for (name, tensor), value in zip(outputs.items(), end.operands, strict=True):
            self._tensors[result := f"{name} (returned)"] = tensor
            op = replace(end, kind="tosa.identity", types=[tensor.type], attributes={})
            nodes.append(Node(name, op.kind, (self._defined(value, end),), (result,), op))
        producers = {node.outputs[0]: node for node in nodes if len(node.outputs) == 1}
        self.nodes = [self._merged(node, producers) for node in nodes]
        custom = {kind for operator in custom_operators() for kind in operator.imports}
        self._read_by_plugins = {t for node in nodes if node.kind in custom for t in node.inputs}
        self._layers = {node.name: node.outputs[0] for node in nodes if node.outputs}
        fed = {name: tensor.marks[NEXT] for name, tensor in inputs.items() if NEXT in tensor.marks}
        self.states = {name: self.outputs[index] for name, index in fed.items()}

    def _node(self, op: Operation) -> Node | None:
        operands = tuple(self._defined(name, op) for name in op.operands)
        if len(op.results) != len(op.types):
            raise CompileError(f"{op.place}: {op.kind} needs one type for each result; correct it")
        for name, type in zip(op.results, op.types, strict=True):
            if name in self._aliases:
                raise CompileError(f"{op.place}: {name} is defined twice; rename one of them")
            self._aliases[name], self._tensors[name] = name, _Tensor(type._replace(steps=None))
        if op.kind in CONSTANTS and len(op.results) == 1:
            self._constants[op.results[0]] = op
            return None
        name = self._file.layer(op.location) or next(iter(op.results), op.kind)
        return Node(name, op.kind, operands, tuple(op.results), op)

    def _merged(self, node: Node, producers: Mapping[str, Node]) -> Node:
        """The last op of a softmax stands for all of them."""
        if not node.outputs or not (softmax := softmax_at(node, producers, self._known)):
            return node
        self._softmaxes[node.outputs] = softmax
        return replace(node, inputs=(softmax.source,))

    def _known(self, tensor: str) -> Array | None:
        """A faulty constant is reported with the op that reads it."""
        with suppress(CompileError):
            return constant_value(self.constant(tf.Builder(Block()), tensor))
        return None

    def _defined(self, name: str, reader: Operation) -> str:
        if name not in self._aliases:
            raise CompileError(f"{reader.place}: {name} is not defined above; check its name")
        return self._aliases[name]

    def tensor(self, name: str) -> str:
        if name in self.inputs:
            return name
        return self._aliases.get(name) or self._layers.get(name, name)

    def result(self, name: str) -> str:
        return self._layers[name] if name in self.outputs else self.tensor(name)

    def declared(self, tensor: str) -> Declared:
        record = self._tensors[tensor]
        return Declared(
            record.type.shape, computed_as(record.type) if self.is_half(tensor) else record.element
        )

    def is_half(self, tensor: str) -> bool:
        return self._tensors[tensor].type.scalar == "f16"

    def constant(self, b: tf.Builder, tensor: str) -> Value | None:
        if (op := self._constants.get(tensor)) is None:
            return None
        try:
            if not isinstance(elements := op.attributes.get("values"), Elements):
                raise CompileError("lacks dense 'values'; write the file for TOSA 1.0 or later")
            value = b.constant(elements.array(self._file.resources), computed_as(elements.type))
            _require_declared(type_of(value), op.types[0])
        except CompileError as error:
            raise type(error)(f"{op.place}: {op.kind}: {error}") from None
        return value

    def enter(self, b: tf.Builder, tensor: str, argument: Value) -> Value:
        if type_of(argument).dtype != U8:
            return argument
        return b(tf.Cast(retyped(b, argument, U8), I8))

    def leave(self, b: tf.Builder, tensor: str, value: Value) -> Value:
        value = self._deferred[value].value if value in self._deferred else value
        element = self.declared(tensor).element
        if Type((), element).dtype == U8:
            value = b(tf.Cast(retyped(b, value, I8), U8))
        return retyped(b, value, element)

    def plain_attributes(self, node: Node) -> Mapping[str, Any]:
        return dict(node.raw.attributes)

    def check(self, node: Node) -> None:
        if node.kind not in OPERATORS:
            raise CompileError(
                f"{node.raw.place}: is not supported; replace the layer, or cut the graph around "
                "it with inputs and outputs"
            )
        arity = OPERATORS[node.kind][1] or max(len(node.inputs), 1)
        if node.outputs not in self._softmaxes and (len(node.inputs), len(node.outputs)) != (
            arity,
            1,
        ):
            raise CompileError(
                f"{node.raw.place}: takes {arity} operands and gives one result; "
                "write the file for TOSA 1.0 or later"
            )

    def convert(self, b: tf.Builder, node: Node, operands: list[Value | None]) -> Sequence[Value]:
        op, values = node.raw, [value for value in operands if value is not None]
        # An attribute with a dialect's prefix is a remark, which any pass may drop.
        given = Attributes({key: value for key, value in op.attributes.items() if "." not in key})
        types = [self._tensors[name].type for name in node.inputs]
        held = [self._deferred.get(value, value) for value in values]
        call = Call(b, node.kind.removeprefix("tosa."), held, types, given, op.types[0])
        try:
            if softmax := self._softmaxes.get(node.outputs):
                return [softmax.build(b, call.held(0))]
            result = OPERATORS[node.kind][0](call)
            _HARMLESS.refuse_others(node.kind, given)
            if isinstance(result, Deferred) and node.outputs[0] in self._read_by_plugins:
                result = result.value
            value = self._stand_in(result) if isinstance(result, Deferred) else result
            _require_declared(type_of(value), call.result)
        except LimitError:
            raise
        except CompileError as error:
            raise CompileError(f"{op.place}: {error}") from None
        except (VerifyException, *_MISFITS) as error:
            shown = ", ".join(str(Type(shape_of(v), type_of(v).dtype)) for v in values)
            cause = error if isinstance(error, VerifyException) else "its attributes do not fit"
            raise CompileError(
                f"{op.place}: {cause} (operands {shown}); check the op and the input shapes"
            ) from error
        return [value]

    def _stand_in(self, deferred: Deferred) -> Value:
        value = Block(arg_types=[Type(deferred.shape, I32).to_attribute()]).args[0]
        self._deferred[value] = deferred
        return value


def _require_declared(found: Type, declared: TensorType) -> None:
    shape = found.shape if declared.shape is None else declared.shape
    fits = len(shape) == found.rank and all(
        n in (m, None) for n, m in zip(shape, found.shape, strict=True)
    )
    if not fits or found.dtype != computed_as(declared):
        raise CompileError(
            f"gives {Type(found.shape, found.dtype)}, but declares {declared.scalar}{list(shape)}; "
            "correct the type, or check the input shapes"
        )


def _ends(function: Operation, end: Operation) -> tuple[dict[str, _Tensor], dict[str, _Tensor]]:
    sides = []
    try:
        results = function.attributes["function_type"]
        if len(results) != len(end.operands) or not all(isinstance(t, TensorType) for t in results):
            raise ValueError(results)
        for stem, key, types in (
            ("input", "arg_attrs", [type for _, type in function.arguments]),
            ("output", "res_attrs", results),
        ):
            marks = function.attributes.get(key) or [{}] * len(types)
            tensors = [_Tensor(*pair) for pair in zip(types, marks, strict=True)]
            sides.append({_name(t.marks) or f"{stem}{i}": t for i, t in enumerate(tensors)})
            for tensor in tensors:
                Type.from_attribute(Type((), tensor.element).to_attribute())
            if len(sides[-1]) < len(tensors):
                raise CompileError(f"two {stem}s have one name; rename one of them")
        if not all(t.marks.get(NEXT, 0) in range(len(results)) for t in sides[0].values()):
            raise ValueError(NEXT)
    except CompileError as error:
        raise CompileError(f"{function.place}: {error}") from None
    except (VerifyException, AttributeError, *_MISFITS) as error:
        raise CompileError(
            f"{function.place}: the function's types and attributes do not fit its arguments and "
            "results; correct them"
        ) from error
    return sides[0], sides[1]


def _name(marks: Mapping[str, Any]) -> str:
    given = next((marks[key] for key in _NAMES if key in marks), "")
    return "/".join(map(str, given)) if isinstance(given, list) else str(given)
