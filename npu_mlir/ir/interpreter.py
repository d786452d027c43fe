"""The reference engine: evaluates IR of any dialect in numpy."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np
from xdsl.ir import Block, Operation

from npu_mlir.ir.function import Function
from npu_mlir.ir.locations import error_at
from npu_mlir.ir.loop import Loop
from npu_mlir.ir.op import Constant, TensorOp
from npu_mlir.ir.types import Type, Value, type_of
from npu_mlir.numerics.quantization import Array

Observer = Callable[[Value, Array], None]


class Interpreter:
    """Runs a function, keeping its states from one run to the next."""

    def __init__(self, function: Function) -> None:
        self._function = function
        self._last_reads: dict[Operation, list[Value]] = {}
        self._find_last_reads(function.body)
        self._given: Mapping[Value, Array] = {}
        self.reset()

    def reset(self) -> None:
        arguments = self._function.arguments
        self._states = {i: zeros(type_of(arguments[i])) for i in self._function.states}

    def run(
        self,
        feed: Mapping[str, Array],
        observe: Observer | None = None,
        given: Mapping[Value, Array] | None = None,
    ) -> dict[str, Array]:
        """`observe` sees every tensor that is not a constant, at every step of a loop.

        The `given` states and results of tensor ops are taken in place of their own values.
        """
        function, states, self._given = self._function, self._function.states, given or {}
        arguments = [
            self._states[i] if i in states else feed[name]
            for i, name in enumerate(function.argument_names)
        ]
        results = self._run_block(function.body, arguments, {}, observe or _ignore)
        self._states = {argument: results[result].copy() for argument, result in states.items()}
        named = enumerate(zip(function.result_names, results, strict=True))
        return {name: array.copy() for i, (name, array) in named if i not in states.values()}

    def _find_last_reads(self, block: Block) -> None:
        last = {
            value: op
            for op in block.ops
            for inner in op.walk()
            for value in inner.operands
            if value.owner is block or value.owner.parent is block
        }
        for value, op in last.items():
            self._last_reads.setdefault(op, []).append(value)
        for op in block.ops:
            if isinstance(op, Loop):
                self._find_last_reads(op.body)

    def _run_block(
        self, block: Block, arguments: Sequence[Array], live: dict[Value, Array], observe: Observer
    ) -> list[Array]:
        for value, array in zip(block.args, arguments, strict=True):
            live[value] = self._given.get(value, array)
            observe(value, live[value])
        for op in block.ops:
            operands = [live[value] for value in op.operands]
            if isinstance(op, TensorOp):
                results = [self._given[op.result] if op.result in self._given else op.run(operands)]
            elif isinstance(op, Loop):
                results = self._run_loop(op, operands, live, observe)
            elif op is block.last_op:
                return operands
            else:
                raise error_at(op, "has no numpy evaluation; derive its class from TensorOp")
            for result, array in zip(op.results, results, strict=True):
                live[result] = array
                if not isinstance(op, Constant):
                    observe(result, array)
            for dead in self._last_reads.get(op, ()):
                del live[dead]
        return []

    def _run_loop(
        self, loop: Loop, operands: list[Array], live: dict[Value, Array], observe: Observer
    ) -> list[Array]:
        carried, sequences = operands[: loop.carried], operands[loop.carried :]
        steps = []
        for step in range(loop.count):
            rows = [sequence[step, ...] for sequence in sequences]
            yielded = self._run_block(loop.body, carried + rows, live, observe)
            carried = yielded[: loop.carried]
            steps.append(yielded[loop.carried :])
        return carried + [np.stack(parts) for parts in zip(*steps, strict=True)]


def zeros(type: Type) -> Array:
    """The stored form of a tensor of real zeros."""
    return np.full(type.shape, type.quant.zero_point if type.quant else 0, type.dtype)


def _ignore(value: Value, array: Array) -> None:
    pass
