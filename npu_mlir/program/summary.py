"""What users are told of a compiled model: its ends, its layers and its memory."""

from dataclasses import asdict, dataclass, replace
from typing import Any, Self

import numpy as np

from npu_mlir.dialects import cmd
from npu_mlir.dialects.npu import placement
from npu_mlir.ir.function import Function
from npu_mlir.ir.limits import check_shape
from npu_mlir.ir.locations import layer_name
from npu_mlir.ir.types import Value, type_of
from npu_mlir.program.layout import Program
from npu_mlir.runtime import npum
from npu_mlir.runtime.parameters import TYPES


@dataclass(frozen=True)
class TensorInfo:
    """An input or output. `scale` and `zero_point` are None unless it is quantized.

    `rows` is 0 unless it is streamed, and then the number of rows that emitted C pulls.
    """

    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    scale: float | None = None
    zero_point: int | None = None
    rows: int = 0


@dataclass(frozen=True)
class Layer:
    """One kernel of the compiled model. `precision` is that of the activations that it reads."""

    name: str
    op: str
    precision: str
    macs: int


@dataclass(frozen=True)
class Memory:
    """Bytes. No plan of these tensors beats `ram_bound`, and `ram` leaves out the stack.

    `rom` is the weights and the commands, without the kernels' code and any padding for them.
    """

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
    def of(cls, program: Program, plan_bytes: int = 0) -> Self:
        function, weights = program.function, npum.constant_offsets(program.arrays)[-1]
        bound = (placement.read(function.op, placement.ARENA) or (0,))[-1]
        layers = (op for op in program.layers if op.precision)  # a loop's copies have none
        return cls(
            program.target.name,
            {name: _input_info(value) for name, value in function.inputs.items()},
            {name: _tensor_info(value) for name, value in function.outputs.items()},
            {
                function.argument_names[i]: _tensor_info(function.arguments[i])
                for i in function.states
            },
            tuple(Layer(layer_name(op) or op.op, op.op, op.precision, op.macs) for op in layers),
            Memory(program.memories.size, weights, weights + plan_bytes, bound),
        )

    def describes(self, function: Function) -> bool:
        """Whether the function takes these inputs."""
        whole = {name: replace(tensor, rows=0) for name, tensor in self.inputs.items()}
        return whole == {name: _tensor_info(value) for name, value in function.inputs.items()}

    def to_json(self) -> dict[str, Any]:
        record = asdict(self)
        for key in ("inputs", "outputs", "states"):
            for tensor in record[key].values():
                tensor["dtype"] = tensor["dtype"].name
                if not tensor["rows"]:
                    del tensor["rows"]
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


def _input_info(argument: Value) -> TensorInfo:
    buffers = (buffer for use in argument.uses for buffer in use.operation.results)
    sizes = [pull.row_bytes for buffer in buffers for pull in cmd.pulls_of(buffer)]
    rows = type_of(argument).nbytes // sizes[0] if sizes else 0
    return replace(_tensor_info(argument), rows=rows)


def _tensor_info(value: Value) -> TensorInfo:
    type = type_of(value)
    if type.quant is None:
        return TensorInfo(type.shape, type.dtype)
    return TensorInfo(type.shape, type.dtype, type.quant.scale, type.quant.zero_point)
