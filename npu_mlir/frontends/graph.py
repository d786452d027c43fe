"""Defines a model in code.

    graph = Graph()
    image = graph.input("image", (1, 28, 28, 1))
    features = graph.relu(graph.conv2d(image, filters, bias, padding="same", name="stem"))
    graph.output("scores", graph.softmax(graph.dense(graph.mean(features, (1, 2)), weights)))

Images are NHWC. An operand is a tensor of the graph, or an array, which becomes a constant. Each
layer is checked as it is added, so a mistake is reported at the line that made it.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import count
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, DTypeLike
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Block
from xdsl.utils.exceptions import VerifyException

from npu_mlir.diagnostics import CompileError, suggest
from npu_mlir.dialects import tf
from npu_mlir.dialects.movement import positive
from npu_mlir.frontends.importer import Declared, Node, Signature, SourceGraph, import_graph
from npu_mlir.ir.op import TensorOp, require
from npu_mlir.ir.types import F32, Shape, Type, Value, shape_of, type_of
from npu_mlir.numerics.window import same_padding

Pair = int | tuple[int, int]
Padding = Literal["valid", "same"] | tuple[int, int, int, int]


@dataclass(frozen=True, eq=False)
class Tensor:
    """An input, a state or the result of a layer."""

    name: str
    shape: Shape
    dtype: np.dtype[Any]


Operand = Tensor | ArrayLike


@dataclass
class _Recording(SourceGraph):
    """Each node holds the function that builds it."""

    nodes: list[Node] = field(default_factory=list)
    inputs: list[str] = field(default_factory=list)
    outputs: list[str] = field(default_factory=list)
    states: dict[str, str] = field(default_factory=dict)
    tensors: dict[str, Tensor] = field(default_factory=dict)

    def declared(self, tensor: str) -> Declared:
        return Declared(self.tensors[tensor].shape, self.tensors[tensor].dtype)

    def check(self, node: Node) -> None:
        """Every node was checked when it was added."""

    def convert(self, b: tf.Builder, node: Node, operands: list[Value | None]) -> Sequence[Value]:
        return [node.raw(b, operands)]


class Graph:
    """A model under construction, which `npu_mlir.compile` takes as it takes a file."""

    def __init__(self) -> None:
        self._recording = _Recording()

    def input(self, name: str, shape: Sequence[int], dtype: DTypeLike = "float32") -> Tensor:
        tensor = self._declare(name, shape, dtype)
        self._recording.inputs.append(name)
        return tensor

    def state(self, name: str, shape: Sequence[int]) -> Tensor:
        """Floats that the model keeps between runs. They start at zero, and `update` sets them."""
        tensor = self._declare(name, shape, F32)
        self._recording.states[name] = ""
        return tensor

    def update(self, state: Tensor, value: Tensor) -> None:
        """Give a state the value that it will have on the next run."""
        if self._recording.states.get(state.name) != "":
            raise CompileError(f"'{state.name}' is no state, or has its update already")
        if value.shape != state.shape:
            raise CompileError(
                f"state '{state.name}' is {list(state.shape)}, so it cannot take "
                f"{list(value.shape)}; reshape the new value"
            )
        self._recording.states[state.name] = self._alias(f"{state.name}/next", value)

    def output(self, name: str, value: Tensor) -> None:
        if name in self._recording.outputs:
            raise CompileError(f"'{name}' is an output already; choose another name")
        self._recording.outputs.append(self._alias(name, value))

    def conv2d(
        self,
        image: Tensor,
        filter: ArrayLike,
        bias: ArrayLike | None = None,
        *,
        strides: Pair = 1,
        dilations: Pair = 1,
        padding: Padding = "valid",
        name: str = "",
    ) -> Tensor:
        """`filter` is (rows, columns, inputs of a group, outputs); one input makes it depthwise."""

        def build(b: tf.Builder, image: Value, filter: Value, bias: Value | None) -> Value:
            require(
                type_of(filter).rank == 4, f"takes a filter of four axes, not {type_of(filter)}"
            )
            geometry = _geometry(image, shape_of(filter)[:2], strides, dilations, padding)
            is_depthwise = shape_of(filter)[2] == 1 < shape_of(image)[3]
            kind = tf.DepthwiseConv2dNative if is_depthwise else tf.Conv2D
            return b(kind(image, filter, bias, *geometry))

        return self._layer("conv2d", name, build, image, filter, bias)

    def dense(
        self, input: Tensor, weights: Operand, bias: Operand | None = None, *, name: str = ""
    ) -> Tensor:
        """`input @ weights + bias`, as numpy has it."""
        return self._layer("dense", name, tf.Builder.matmul, input, weights, bias)

    def pool(
        self,
        kind: Literal["max", "average"],
        image: Tensor,
        size: Pair,
        *,
        strides: Pair | None = None,
        padding: Padding = "valid",
        name: str = "",
    ) -> Tensor:
        """Without `strides`, the windows lie side by side."""
        kinds: dict[str, type[tf.Pool]] = {"max": tf.MaxPool, "average": tf.AvgPool}

        def build(b: tf.Builder, image: Value) -> Value:
            require(kind in kinds, f"unknown kind '{kind}'; {suggest(kind, kinds)}")
            geometry = _geometry(image, _pair(size), strides or size, 1, padding)
            return b(kinds[kind](image, _pair(size), *geometry))

        return self._layer("pool", name, build, image)

    def add(self, lhs: Operand, rhs: Operand, *, name: str = "") -> Tensor:
        return self.op("AddV2", lhs, rhs, name=name)

    def multiply(self, lhs: Operand, rhs: Operand, *, name: str = "") -> Tensor:
        return self.op("Mul", lhs, rhs, name=name)

    def relu(self, input: Tensor, *, name: str = "") -> Tensor:
        return self.op("Relu", input, name=name)

    def softmax(self, input: Tensor, axis: int = -1, *, name: str = "") -> Tensor:
        return self._layer(
            "softmax", name, lambda b, x: b(tf.Softmax(x, (positive(axis, x),))), input
        )

    def mean(self, input: Tensor, axes: Sequence[int], *, name: str = "") -> Tensor:
        return self._layer("mean", name, lambda b, x: b.reduce(tf.Mean, x, axes), input)

    def reshape(self, input: Tensor, shape: Sequence[int], *, name: str = "") -> Tensor:
        return self._layer("reshape", name, lambda b, x: b.reshape(x, shape), input)

    def concat(self, inputs: Sequence[Operand], axis: int, *, name: str = "") -> Tensor:
        return self._layer("concat", name, lambda b, *parts: b.concat(parts, axis), *inputs)

    def op(self, kind: str, *operands: Operand, name: str = "", **fields: Any) -> Tensor:
        """Any op of the tf dialect, with its fields: `op("LeakyRelu", x, alpha=0.1)`."""
        ops = (op for op in tf.DIALECT.operations if issubclass(op, TensorOp))
        kinds: dict[str, Any] = {op.name.removeprefix("tf."): op for op in ops}
        if kind not in kinds:
            raise CompileError(f"there is no op '{kind}'; {suggest(kind, kinds)}", layer=name)
        return self._layer(kind, name, lambda b, *args: b(kinds[kind](*args, **fields)), *operands)

    def to_source(self) -> SourceGraph:
        """The graph as the importer sees a file, to be cut or given other shapes."""
        if not self._recording.outputs:
            raise CompileError("the graph has no output; name one with Graph.output")
        for name, following in self._recording.states.items():
            if not following:
                raise CompileError(f"state '{name}' never changes; set it with Graph.update")
        return self._recording

    def to_module(self) -> ModuleOp:
        """The model in the tf dialect."""
        return import_graph(self.to_source(), Signature())

    def _declare(self, name: str, shape: Sequence[int], dtype: DTypeLike) -> Tensor:
        if not name or name in self._recording.tensors:
            raise CompileError(f"the name '{name}' is empty or taken; choose another")
        if not all(isinstance(length, int | np.integer) and length > 0 for length in shape):
            raise CompileError(f"has the shape {list(shape)}; give positive lengths", layer=name)
        tensor = self._recording.tensors[name] = Tensor(name, tuple(shape), np.dtype(dtype))
        return tensor

    def _alias(self, name: str, value: Tensor) -> str:
        if self._recording.tensors.get(name) is not value:
            self._layer("identity", name, lambda _, same: same, value)
        return name

    def _layer(
        self, kind: str, name: str, build: Callable[..., Value], *operands: Operand | None
    ) -> Tensor:
        known = self._recording.tensors
        numbered = (f"{kind.lower()}_{number}" for number in count(1))
        name = name or next(free for free in numbered if free not in known)
        tensors = [operand for operand in operands if isinstance(operand, Tensor)]
        takes_floats = kind != "GatherV2" and all(t.dtype.kind in "fb" for t in tensors)

        def replay(b: tf.Builder, values: Sequence[Value]) -> Value:
            computed = iter(values)
            arguments = (
                next(computed) if isinstance(x, Tensor) else x if x is None else b.constant(x)
                for x in frozen
            )
            return build(b, *arguments)

        try:
            for tensor in tensors:
                require(known.get(tensor.name) is tensor, f"'{tensor.name}' is of another graph")
            frozen = [_frozen(x, F32 if takes_floats else None) for x in operands]
            trial = Block(arg_types=[Type(t.shape, t.dtype).to_attribute() for t in tensors])
            result = type_of(replay(tf.Builder(trial), trial.args))
        except (VerifyException, TypeError, ValueError) as error:
            raise CompileError(f"{kind}: {error}", layer=name) from None
        tensor = self._declare(name, result.shape, result.dtype)
        inputs = tuple(source.name for source in tensors)
        self._recording.nodes.append(Node(name, kind, inputs, (name,), replay))
        return tensor


def _frozen(operand: Operand | None, dtype: np.dtype[Any] | None) -> Any:
    """A copy of an array, so that later changes to it leave the graph alone."""
    if operand is None or isinstance(operand, Tensor):
        return operand
    return np.array(operand, dtype)


def _pair(value: Pair) -> Shape:
    return (value, value) if isinstance(value, int) else tuple(value)


def _geometry(
    image: Value, kernel: Shape, strides: Pair, dilations: Pair, padding: Padding
) -> tuple[Shape, Shape, Shape]:
    require(type_of(image).rank == 4, f"takes an image of four axes, not {type_of(image)}")
    steps, gaps = _pair(strides), _pair(dilations)
    require(min(steps) > 0, f"strides must be positive, not {strides}")
    if padding == "same":
        return steps, gaps, same_padding(shape_of(image)[1:3], kernel, steps, gaps)
    if isinstance(padding, str):
        require(padding == "valid", f"unknown padding '{padding}'; choose same or valid")
        return steps, gaps, (0, 0, 0, 0)
    return steps, gaps, tuple(padding)
