"""Runs a cmd function in its real memory. A call means what its portable kernel does."""

from collections.abc import Mapping
from itertools import groupby

import numpy as np

from npu_mlir.dialects import cmd
from npu_mlir.dialects.cmd import kernels
from npu_mlir.dialects.cmd.calls import Call
from npu_mlir.dialects.cmd.structure import Execution
from npu_mlir.ir.function import Function
from npu_mlir.ir.interpreter import Interpreter, Observer
from npu_mlir.ir.types import Type, type_of
from npu_mlir.numerics.quantization import Array
from npu_mlir.program.backend import Engine, backend_of
from npu_mlir.program.checks.bounds import check_bounds
from npu_mlir.program.encoding import encode_executions, encode_plan
from npu_mlir.program.layout import Program
from npu_mlir.program.operands import open_plan
from npu_mlir.runtime.native import NativeEngine
from npu_mlir.runtime.parameters import TYPES, Tensor

# Bytes that nothing wrote should show: as floats these are NaN.
_UNWRITTEN = 0xFF


def engine_for(function: Function) -> Engine:
    """What evaluates a function of any level."""
    if (backend := backend_of(function)) and backend.has_ops_in(function):
        return backend.engine(function)
    return Evaluator(function) if cmd.is_lowered(function) else Interpreter(function)


class Evaluator:
    """Runs the commands in their listed order, and keeps the states from one run to the next.

    A buffer that has no offset yet gets bytes of its own. Custom ops run in numpy.
    """

    def __init__(self, function: Function) -> None:
        self._function, self._program = function, Program(function, is_draft=True)
        program, parts = self._program, list[bytes | Execution]()
        check_bounds(program)
        if any(map(_is_custom, program.commands)):
            for is_custom, run in groupby(cmd.unroll(program.run), lambda x: _is_custom(x[0])):
                steps = list(run)
                parts += steps if is_custom else [encode_executions(program, steps)]
        else:
            parts.append(encode_plan(program))
        self._parts = [self._open(part) if isinstance(part, bytes) else part for part in parts]
        self._reset = self._open(encode_executions(program, cmd.unroll(program.reset)))
        self._arena = np.full(program.memories.size_with_streams, _UNWRITTEN, np.uint8)
        ends = zip(function.arguments, program.arguments, strict=True)
        self._arguments = [_view(self._arena, at.offset, type_of(value)) for value, at in ends]
        self._states = {index: self._arguments[index] for index in function.states}
        self.reset()

    def reset(self) -> None:
        self._run_kernels(self._reset)

    def run(self, feed: Mapping[str, Array], observe: Observer | None = None) -> dict[str, Array]:
        """Commands have no tensors to observe."""
        for index, name in enumerate(self._function.argument_names):
            if index not in self._states:
                self._arguments[index][...] = feed[name]
        for part in self._parts:
            if isinstance(part, NativeEngine):
                self._run_kernels(part)
            else:
                self._run_custom(*part)
        ends = zip(self._function.outputs.items(), self._program.outputs, strict=True)
        return {name: _view(self._arena, at.offset, type_of(v)).copy() for (name, v), at in ends}

    def _open(self, plan: bytes) -> NativeEngine:
        return open_plan(self._program, plan)

    def _run_kernels(self, engine: NativeEngine) -> None:
        own = np.frombuffer(engine.arena, np.uint8)
        own[...] = self._arena
        engine.run({})
        self._arena[...] = own

    def _run_custom(self, op: cmd.Command, indices: tuple[int, ...]) -> None:
        call, custom = op.call, op.layer.custom if op.layer else None
        assert custom is not None
        if not custom.elementwise:
            inputs, types = filter(None, call.inputs), map(type_of, custom.operands)
            pairs = zip(inputs, types, strict=True)
            operands = [_view(*self._start(at, call, indices), type) for at, type in pairs]
            _view(*self._start(call.output, call, indices), custom.type)[...] = custom.run(operands)
        elif all(box := kernels.box_of(call, indices)):
            *sources, (result, places) = (
                _elements(*self._start(at, call, indices), at.tensor, box)
                for at in (*filter(None, call.inputs), call.output)
            )
            result[places] = custom.run([memory[places] for memory, places in sources])

    def _start(self, at: cmd.Access, call: Call, indices: tuple[int, ...]) -> tuple[Array, int]:
        """The memory that holds an operand, and its offset there."""
        buffer, constant = cmd.buffer_of(at.buffer), at.buffer.owner
        offset = self._program.address(at, call.engine.core).at(indices)
        offset += at.place.at(indices) % buffer.places * buffer.size
        return constant.value if buffer.memory == "weights" else self._arena, offset


def _elements(memory: Array, offset: int, t: Tensor, box: kernels.Box) -> tuple[Array, Array]:
    """Memory as elements of the tensor's type, and the index of each that the box holds."""
    dtype, (rows, columns, channels) = TYPES[t.type], np.ix_(*box)
    rows = rows % t.ring if t.ring else rows
    places = rows * t.row_stride + columns * t.pixel_stride + channels * t.channel_stride
    whole = _view(memory, 0, Type((memory.nbytes // dtype.itemsize,), dtype))
    return whole, places.ravel() + offset // dtype.itemsize


def _is_custom(op: object) -> bool:
    return isinstance(op, cmd.Call) and op.call.kernel == kernels.CUSTOM


def _view(memory: Array, offset: int, type: Type) -> Array:
    return np.ndarray(type.shape, type.dtype, memory, offset)
