"""Works out, while compiling, how often a loop runs and what its counters hold at each step."""

from collections.abc import Mapping

import numpy as np
from xdsl.ir import Block

from npu_mlir.diagnostics import CompileError
from npu_mlir.frontends.tensorflow.lists import LONGEST
from npu_mlir.ir.op import TensorOp, constant_value
from npu_mlir.ir.types import Value
from npu_mlir.numerics.quantization import Array


class Counters:
    """The values of a loop body that follow from constants alone, at every step."""

    def __init__(
        self,
        body: Block,
        initial: Mapping[Value, Value],
        following: Mapping[Value, Value],
        condition: Value,
    ) -> None:
        self.final = {a: x for a, v in initial.items() if (x := constant_value(v)) is not None}
        """The body's arguments that are counters, and their values after the last step."""
        self._steps: list[dict[Value, Array]] = []
        ops = self._find(body, following)
        if not self.knows(condition):
            raise CompileError(
                "the number of steps depends on the model's inputs, which is not supported; "
                "make it a constant"
            )
        while len(self._steps) <= LONGEST:
            step = dict(self.final)
            for op in ops:
                step[op.result] = op.run([_array(step, value) for value in op.operands])
            if not _array(step, condition).all():
                return
            self._steps.append(step)
            self.final = {argument: _array(step, following[argument]) for argument in self.final}
        raise CompileError(f"runs more than {LONGEST} steps; run a part at a time, with states")

    def _find(self, body: Block, following: Mapping[Value, Value]) -> list[TensorOp]:
        """Drop each counter whose update reads anything else, until none does."""
        while True:
            self._known, ops = set(self.final), []
            for op in body.ops:
                if isinstance(op, TensorOp) and all(map(self.knows, op.operands)):
                    self._known.add(op.result)
                    ops.append(op)
            kept = {a: x for a, x in self.final.items() if self.knows(following[a])}
            if len(kept) == len(self.final):
                return ops
            self.final = kept

    @property
    def count(self) -> int:
        return len(self._steps)

    def varies(self, value: Value) -> bool:
        """Whether the value is a counter, or follows from one."""
        return value in self._known

    def knows(self, value: Value) -> bool:
        return value in self._known or constant_value(value) is not None

    def table(self, value: Value) -> Array:
        """A row for each step."""
        if not self.knows(value):
            raise CompileError(
                "a list index depends on the model's inputs, which is not supported; "
                "use the loop's counter"
            )
        return np.stack([_array(step, value) for step in self._steps])


def _array(step: Mapping[Value, Array], value: Value) -> Array:
    return step[value] if (known := constant_value(value)) is None else known
