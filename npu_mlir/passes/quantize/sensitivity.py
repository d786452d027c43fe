"""Measures what other weights in one layer do to a model's outputs."""

from collections.abc import Iterator, Mapping
from itertools import islice

import numpy as np
from xdsl.ir import Operation

from npu_mlir.data import Samples
from npu_mlir.ir.function import Function
from npu_mlir.ir.interpreter import Interpreter
from npu_mlir.ir.reachability import reachable
from npu_mlir.ir.types import Value
from npu_mlir.numerics.noise import Noise
from npu_mlir.numerics.quantization import Array

LONGEST_STREAM = 32  # steps of a model with states
WORST = 1e3


class Sensitivity:
    """Keeps every tensor of a few runs, so that a change needs only the ops after it."""

    def __init__(self, function: Function, samples: Samples, count: int) -> None:
        self._function, self._interpreter = function, Interpreter(function)
        self._runs = list(self._recorded(samples, count))

    def harm(self, constant: Value, values: Array) -> float:
        """The noise of each output over its signal, summed, with these values in the constant."""
        changed = reachable([constant], _made_from)
        noises: dict[str, Noise] = {}
        for feed, tensors, expected in self._runs:
            given = {value: array for value, array in tensors.items() if value not in changed}
            with np.errstate(all="ignore"):
                outputs = self._interpreter.run(feed, given=given | {constant: values})
            for name, array in outputs.items():
                pair = (np.asarray(x, np.float32) for x in (expected[name], array))
                noises.setdefault(name, Noise()).add(*pair)
        return sum(min(10 ** (-noise.sqnr / 10), WORST) for noise in noises.values())

    def _recorded(
        self, samples: Samples, count: int
    ) -> Iterator[tuple[Mapping[str, Array], dict[Value, Array], dict[str, Array]]]:
        is_stream, body = bool(self._function.states), self._function.body
        length = min(len(samples), LONGEST_STREAM) if is_stream else len(samples)
        step = max(length // count, 1)
        for number, sample in enumerate(islice(samples, min(count * step, length)), 1):
            if is_stream or not number % step:
                tensors: dict[Value, Array] = {}
                outputs = self._interpreter.run(sample, tensors.__setitem__)
                if not number % step:
                    yield sample, {v: a for v, a in tensors.items() if _block(v) is body}, outputs


def _block(value: Value) -> object:
    return value.owner.parent if isinstance(value.owner, Operation) else value.owner


def _made_from(value: Value) -> Iterator[Value]:
    """The results of its readers, and of the loops around them."""
    for use in value.uses:
        op: Operation | None = use.operation
        while op is not None:
            yield from op.results
            op = op.parent_op()
