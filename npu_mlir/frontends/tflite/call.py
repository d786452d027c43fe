"""What the converter of one operator works with."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from npu_mlir.diagnostics import CompileError, suggest
from npu_mlir.dialects import quant, tf
from npu_mlir.frontends.counts import largest
from npu_mlir.frontends.importer import Node
from npu_mlir.frontends.tflite.generated import enum_name
from npu_mlir.frontends.tflite.tensors import Tensor
from npu_mlir.ir.op import constant_value
from npu_mlir.ir.types import F32, Value, type_of
from npu_mlir.numerics.quantization import Array, Quant

CLAMPS = {"NONE": (-math.inf, math.inf), "RELU": (0, math.inf), "RELU6": (0, 6)}
CLAMPS |= {"RELU_N1_TO_1": (-1, 1), "RELU_0_TO_1": (0, 1)}


class Scope(Protocol):
    """A subgraph, as control-flow operators see it."""

    nodes: Sequence[Node]
    inputs: Sequence[str]
    outputs: Sequence[str]
    tensors: Mapping[str, Tensor]

    def sibling(self, index: int) -> "Scope":
        """Another subgraph of the same file."""

    def compute(
        self, b: tf.Builder, wanted: Iterable[str], given: Mapping[str, Value]
    ) -> list[Value]:
        """Build the `wanted` tensors from the `given` ones."""


@dataclass(frozen=True)
class Call:
    """One operator and its operands, which are floats even where the file's are quantized."""

    b: tf.Builder
    scope: Scope
    node: Node
    operands: Sequence[Value | None]
    options: Mapping[str, Any]

    @property
    def result(self) -> Tensor:
        return self.scope.tensors[self.node.outputs[0]]

    @property
    def result_dtype(self) -> np.dtype[Any]:
        element = self.result.element
        return element if isinstance(element, np.dtype) and element.kind != "f" else F32

    @property
    def values(self) -> list[Value]:
        return [self[index] for index in range(len(self.operands))]

    def __getitem__(self, index: int) -> Value:
        if (value := self.optional(index)) is None:
            raise CompileError(f"operand {index} is missing; export the model again")
        return value

    def optional(self, index: int) -> Value | None:
        return self.operands[index] if index < len(self.operands) else None

    def array(self, index: int) -> Array:
        if (known := quant.real_constant(self[index])) is None:
            raise CompileError(
                f"'{self.node.inputs[index]}' depends on the input's values, which is not "
                "supported; make it a constant, or cut the graph before it with outputs"
            )
        return known

    def ints(self, index: int) -> list[int]:
        return [int(n) for n in self.array(index).ravel()]

    def extents(self, index: int) -> list[int]:
        """Lengths, of which those that follow from padded results are at their largest."""
        most = largest(self[index])
        return self.ints(index) if most is None else [int(n) for n in most.ravel()]

    def integer(self, index: int) -> int:
        return self.ints(index)[0]

    def choice(self, option: str, enum: str, *choices: str) -> str:
        """An option that is one of some values of an enum."""
        if (word := enum_name(enum, self.options[option])) not in choices:
            raise CompileError(f"{option} '{word}' is not supported; {suggest(word, choices)}")
        return word

    @property
    def activation(self) -> str:
        return enum_name("ActivationFunctionType", self.options["fused_activation_function"])

    def activate(self, value: Value) -> Value:
        if self.activation == "TANH":
            return self.b(tf.Tanh(value))
        if self.activation not in CLAMPS:
            raise CompileError(
                f"has the fused activation {self.activation}, which is not supported; "
                "use ReLU or tanh"
            )
        return self.b.clamp(value, *CLAMPS[self.activation])

    def rounded(self, value: Value, element: Quant | None) -> Value:
        return self.b.fake_quantize(value, element) if element else value

    def bias(self, index: int, input: Value, filter: Value) -> Value | None:
        """Kernels add a bias to the accumulator as it is, whatever scale the file gives it."""
        bias, step, weight = self.optional(index), quant_of(input), quant_of(filter)
        if bias is None or type_of(bias).size == 0:
            return None
        stored = constant_value(bias.owner.input if isinstance(bias.owner, quant.DCast) else bias)
        if not (step and weight) or stored is None or stored.dtype.kind != "i":
            return self.b.reshape(bias, [-1])
        scales = np.maximum(step.scale * np.array(weight.scales), np.finfo(F32).tiny)
        element = Quant.of(stored.dtype, scales, axis=0)
        return self.b.dequantize(self.b.constant(stored.ravel(), element))


Converter = Callable[[Call], Value | Sequence[Value]]


def quant_of(value: Value) -> Quant | None:
    """The steps that a float value was rounded to, if it comes straight from a quantized one."""
    return value.owner.quant if isinstance(value.owner, quant.DCast) else None
