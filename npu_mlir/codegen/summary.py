"""What users are told of a compiled model: its ends, its layers and its memory."""

import math
from dataclasses import asdict, dataclass
from typing import Any, Self

import numpy as np

from npu_mlir.dialects import npu
from npu_mlir.dialects.npu import placement
from npu_mlir.ir.function import Function
from npu_mlir.ir.limits import check_shape
from npu_mlir.ir.locations import layer_name
from npu_mlir.ir.op import TensorOp
from npu_mlir.ir.types import Value, type_of
from npu_mlir.runtime import npum
from npu_mlir.runtime.commands import Program
from npu_mlir.runtime.parameters import TYPES
from npu_mlir.targets import target_of


@dataclass(frozen=True)
class TensorInfo:
    """An input or output. `scale` and `zero_point` are None unless it is quantized."""

    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    scale: float | None = None
    zero_point: int | None = None


@dataclass(frozen=True)
class Layer:
    """One kernel of the compiled model. `precision` is that of the activations that it reads."""

    name: str
    op: str
    precision: str
    macs: int


@dataclass(frozen=True)
class Memory:
    """Bytes. `rom` is the weights and the commands; no plan of these tensors beats `ram_bound`."""

    ram: int
    weights: int
    rom: int
    ram_bound: int


@dataclass(frozen=True)
class Summary:
    target: str
    inputs: dict[str, TensorInfo]
    outputs: dict[str, TensorInfo]
    states: dict[str, TensorInfo]
    layers: tuple[Layer, ...]
    memory: Memory

    @classmethod
    def of(cls, function: Function, program: Program) -> Self:
        weights = npum.constant_offsets(program.constants)[-1]
        rom = weights + len(npum.encode_plan(program))
        bound = (placement.read(function.op, placement.ARENA) or (0,))[-1]
        ops = [op for op in function.walk() if isinstance(op, TensorOp)]
        return cls(
            target_of(function).name,
            {name: _tensor_info(value) for name, value in function.inputs.items()},
            {name: _tensor_info(value) for name, value in function.outputs.items()},
            {
                function.argument_names[i]: _tensor_info(function.arguments[i])
                for i in function.states
            },
            tuple(_layer(op) for op in ops if not isinstance(op, npu.Constant | npu.View)),
            Memory(program.arena, weights, rom, bound),
        )

    def describes(self, function: Function) -> bool:
        """Whether the function takes these inputs."""
        return self.inputs == {name: _tensor_info(value) for name, value in function.inputs.items()}

    def to_json(self) -> dict[str, Any]:
        record = asdict(self)
        for key in ("inputs", "outputs", "states"):
            for tensor in record[key].values():
                tensor["dtype"] = tensor["dtype"].name
        return record

    @classmethod
    def from_json(cls, record: dict[str, Any]) -> Self:
        def tensors(key: str) -> dict[str, TensorInfo]:
            return {name: _stored_tensor(**tensor) for name, tensor in record[key].items()}

        layers = tuple(Layer(**layer) for layer in record["layers"])
        ends = tensors("inputs"), tensors("outputs"), tensors("states")
        return cls(record["target"], *ends, layers, Memory(**record["memory"]))


def _stored_tensor(shape: list[int], dtype: str, **quant: Any) -> TensorInfo:
    """The native engine lays arrays of this dtype over its memory, so none may hold objects."""
    if not all(type(length) is int and length >= 0 for length in shape):
        raise ValueError(shape)
    check_shape(shape)
    return TensorInfo(tuple(shape), {known.name: known for known in TYPES}[dtype], **quant)


def _tensor_info(value: Value) -> TensorInfo:
    type = type_of(value)
    if type.quant is None:
        return TensorInfo(type.shape, type.dtype)
    return TensorInfo(type.shape, type.dtype, type.quant.scale, type.quant.zero_point)


def _layer(op: TensorOp) -> Layer:
    narrows = isinstance(op, npu.Convert) and (op.quantizes or op.type.dtype == np.float16)
    dtype = (op.type if narrows else type_of(op.data_operands[0])).dtype
    steps, outer = [], op.parent_op()
    while isinstance(outer, npu.For):
        steps.append(outer.count)
        outer = outer.parent_op()
    precision = dtype.name.replace("float", "fp")
    return Layer(layer_name(op) or op.name, op.name, precision, op.macs * math.prod(steps))
