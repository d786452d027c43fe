"""A graph of another format's operators, as plain records, and the walk that fills it."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from xdsl.ir import Attribute

from npu_mlir.dialects import npu
from npu_mlir.ir.function import Function
from npu_mlir.ir.op import TensorOp, constant_value
from npu_mlir.ir.types import Element, Shape, Type, Value, shape_of, type_of
from npu_mlir.numerics import int4
from npu_mlir.numerics.quantization import Array


@dataclass(eq=False)
class Tensor:
    name: str
    type: Type
    data: Array | None = None

    @property
    def is_int4(self) -> bool:
        """Its `data` has a byte for each element all the same."""
        return self.type.quant is not None and self.type.quant.bits == 4

    @property
    def content(self) -> bytes:
        """As a file holds it. Four bits are packed across rows, without padding."""
        if self.data is None:
            return b""
        return (int4.pack(self.data.ravel()) if self.is_int4 else self.data).tobytes()


@dataclass(frozen=True)
class Node:
    kind: str
    inputs: Sequence[Tensor]
    output: Tensor
    options: Mapping[str, Any]
    layer: str


class Writer(ABC):
    """A value is held in any shape with its elements in order, so reshapes cost only if needed.

    States become further inputs and outputs.
    """

    def __init__(self, function: Function) -> None:
        self.nodes: list[Node] = []
        self._layer = ""
        pairs = zip(function.argument_names, function.arguments, strict=True)
        self.inputs = [Tensor(name, self.stored_type(type_of(value))) for name, value in pairs]
        self._held = dict(zip(function.arguments, self.inputs, strict=True))
        self._reshaped: dict[tuple[Tensor, Shape], Tensor] = {}
        self._constants: dict[tuple[Attribute, bytes], Tensor] = {}
        self.outputs: list[Tensor] = []
        self.states: list[Tensor] = []
        self._write(function)

    @abstractmethod
    def convert(self, op: TensorOp) -> Tensor:
        """Add the nodes for an op."""

    @abstractmethod
    def add_reshape(self, tensor: Tensor, type: Type) -> Tensor:
        """Add a node that copies the elements as they are."""

    def stored_type(self, type: Type) -> Type:
        return type

    @property
    def tensors(self) -> list[Tensor]:
        used = (tensor for node in self.nodes for tensor in (*node.inputs, node.output))
        return list(dict.fromkeys([*self.inputs, *used]))

    def add(self, kind: str, inputs: Sequence[Tensor], type: Type, **options: Any) -> Tensor:
        output = Tensor(f"{self._layer}/{kind.lower()}", self.stored_type(type))
        self.nodes.append(Node(kind, inputs, output, options, self._layer))
        return output

    def constant(self, values: ArrayLike, element: Element) -> Tensor:
        type = self.stored_type(Type(np.shape(values), element))
        data = np.asarray(values, type.dtype)
        tensor = Tensor(f"{self._layer}/constant", type, data)
        return self._constants.setdefault((type.to_attribute(), data.tobytes()), tensor)

    def held(self, value: Value) -> Tensor:
        if value not in self._held:
            known = constant_value(value)
            assert known is not None
            self._held[value] = self.constant(known, type_of(value).element)
        return self._held[value]

    def read(self, value: Value, shape: Shape | None = None) -> Tensor:
        return self.reshape(self.held(value), shape_of(value) if shape is None else shape)

    def reshape(self, tensor: Tensor, shape: Shape) -> Tensor:
        if tensor.type.shape == shape:
            return tensor
        if (tensor, shape) not in self._reshaped:
            self._reshaped[tensor, shape] = (
                self.add_reshape(tensor, tensor.type.reshaped(shape))
                if tensor.data is None
                else self.constant(tensor.data.reshape(shape), tensor.type.element)
            )
        return self._reshaped[tensor, shape]

    def in_order(self, value: Value) -> Tensor:
        """The elements of a value in their order, in whichever shape is at hand."""
        return self.held(value)

    def _write(self, function: Function) -> None:
        names = function.value_names()
        for op in function.body.ops:
            if isinstance(op, TensorOp) and not isinstance(op, npu.Constant):
                self._layer, count = names[op.result], len(self.nodes)
                is_view = isinstance(op, npu.Reshape)
                result = self.in_order(op.operands[0]) if is_view else self.convert(op)
                self._held[op.result] = result
                if len(self.nodes) > count and self.nodes[-1].output is result:
                    result.name = self._layer
        for name, value in zip(function.result_names, function.returned, strict=True):
            self._layer, result = name, self.read(value)
            if result.data is not None or result in (*self.inputs, *self.outputs):
                result = self.add_reshape(result, result.type)
            result.name = name
            self.outputs.append(result)
        for argument, fed in function.states.items():
            self.states += [self.inputs[argument], self.outputs[fed]]
        self._drop_unread()
        self._make_names_unique()

    def _drop_unread(self) -> None:
        needed = set(self.outputs)
        for node in reversed(self.nodes):
            if node.output in needed:
                needed.update(node.inputs)
        self.nodes = [node for node in self.nodes if node.output in needed]

    def _make_names_unique(self) -> None:
        taken, counts = set[str](), Counter[str]()
        for tensor in dict.fromkeys([*self.inputs, *self.outputs, *self.tensors]):
            stem = tensor.name
            while tensor.name in taken:
                counts[stem] += 1
                tensor.name = f"{stem}#{counts[stem]}"
            taken.add(tensor.name)
