"""What a converter sees of a node, and the table of converters."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
from xdsl.ir import SSAValue

from npu_mlir.diagnostics import CompileError, suggest
from npu_mlir.dialects import tf
from npu_mlir.dialects.quant import real_constant
from npu_mlir.frontends.counts import largest
from npu_mlir.frontends.importer import Node
from npu_mlir.frontends.tensorflow import protos
from npu_mlir.frontends.tensorflow.nodes import Body
from npu_mlir.ir.types import Value
from npu_mlir.numerics.quantization import Array


@dataclass(frozen=True)
class NonTensor:
    """What flows along an edge that has no value in the IR."""

    description: str


DEAD = NonTensor("the result of a branch that is not taken")

Operand = Value | NonTensor
_REQUIRED: Any = object()


@dataclass(frozen=True)
class Call:
    """A node with its operands. `call[i]` is an operand that has to be a tensor."""

    node: Node
    operands: Sequence[Operand]
    attributes: Mapping[str, Any]
    run: Callable[[tf.Builder, Body, Sequence[Operand]], list[Operand]]

    def __getitem__(self, index: int) -> Value:
        return tensor_of(self.operands[index])

    @property
    def tensors(self) -> list[Value]:
        return [tensor_of(operand) for operand in self.operands]

    def attribute(self, name: str, default: Any = _REQUIRED) -> Any:
        """`default` must be TensorFlow's own, since SavedModels leave those values out."""
        value = self.attributes.get(name)  # None also for one that is there, but empty
        if (value := default if value is None else value) is _REQUIRED:
            raise CompileError(f"its attribute '{name}' is missing; export the model again")
        return value

    def choice(self, name: str, *choices: str) -> str:
        """An attribute that is one of some words, by default the first."""
        if (word := str(self.attribute(name, choices[0]))) not in choices:
            raise CompileError(f"{name} '{word}' is not supported; {suggest(word, choices)}")
        return word

    def dtype(self, name: str, default: str = _REQUIRED) -> np.dtype[Any]:
        return protos.dtype(self.attribute(name, default))

    def array(self, index: int) -> Array:
        """An operand that has to be known when compiling."""
        if (known := real_constant(self[index])) is None:
            name = self.node.inputs[index % len(self.operands)]
            raise CompileError(
                f"'{name}' depends on the model's inputs, which is not supported; "
                "make it a constant"
            )
        return known

    def integers(self, index: int) -> list[int]:
        return [int(number) for number in self.array(index).ravel()]

    def extents(self, index: int) -> list[int]:
        """Lengths, of which those that follow from padded results are at their largest."""
        most = largest(self[index])
        return self.integers(index) if most is None else [int(n) for n in most.ravel()]

    def integer(self, index: int) -> int:
        return int(self.array(index).item())


def tensor_of(operand: Operand) -> Value:
    if not isinstance(operand, SSAValue):
        raise CompileError(f"expected a tensor, not {operand.description}; cut the graph elsewhere")
    return operand


Converter = Callable[[tf.Builder, Call], Operand | Sequence[Operand]]
_C = TypeVar("_C", bound=Converter)

OPERATORS: dict[str, Converter] = {}


def converts(*kinds: str) -> Callable[[_C], _C]:
    def register(converter: _C) -> _C:
        OPERATORS.update(dict.fromkeys(kinds, converter))
        return converter

    return register
