"""Runs a block as it was and as it is being changed side by side, on all samples, op by op."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from xdsl.ir import Block

from npu_mlir.data.samples import Sample
from npu_mlir.data.spool import Spool
from npu_mlir.ir.function import Function
from npu_mlir.ir.interpreter import Interpreter
from npu_mlir.ir.loop import Loop
from npu_mlir.ir.op import TensorOp, constant_value
from npu_mlir.ir.types import Value
from npu_mlir.numerics.quantization import Array


@dataclass
class Tensors:
    """One sample. `changed` has only the tensors that differ from the original's."""

    original: dict[Value, Array]
    changed: dict[Value, Array]

    def now(self, value: Value) -> Array:
        return self.changed.get(value, self.original[value])


class Lockstep:
    """Between two steps, the live tensors wait on disk. `constants` holds the changes so far.

    States, loop results and whatever enters a loop's body keep the values of the original.
    """

    def __init__(self, function: Function, block: Block, samples: Iterable[Sample]) -> None:
        self.constants: dict[TensorOp, Sequence[Array]] = {}
        self._ops = [op for op in block.ops if isinstance(op, TensorOp) and op.operands]
        self._last_read = {v: i for i, op in enumerate(self._ops) for v in op.operands}
        self._values = [v for v in self._last_read if constant_value(v) is None]
        self._numbers = {value: number for number, value in enumerate(self._values)}
        computed = {op.result for op in self._ops}
        sources = [value for value in self._values if value not in computed]
        self._done = 0
        self._spool = Spool(map(self._stored, _recorded(function, self._ops[-1], sources, samples)))

    def __len__(self) -> int:
        return len(self._spool)

    def advance(self, stop: TensorOp, observe: Callable[[Tensors], None]) -> None:
        """Run up to `stop`, and show each sample's tensors as that op would find them."""
        ops = self._ops[self._done : self._ops.index(stop, self._done)]
        self._done += len(ops)

        def step(stored: Sample) -> Sample:
            tensors = self._loaded(stored)
            for op in ops:
                self._run(op, tensors)
            observe(tensors)
            return self._stored(tensors)

        self._spool = Spool(map(step, self._spool))

    def _run(self, op: TensorOp, tensors: Tensors) -> None:
        before = [_read(value, tensors.original) for value in op.operands]
        tensors.original[op.result] = op.run(before)
        if op in self.constants:
            tensors.changed[op.result] = op.run([tensors.now(op.operands[0]), *self.constants[op]])
        elif any(value in tensors.changed for value in op.operands):
            pairs = zip(op.operands, before, strict=True)
            tensors.changed[op.result] = op.run([tensors.changed.get(v, old) for v, old in pairs])

    def _stored(self, tensors: Tensors) -> Sample:
        return {
            f"{side} {self._numbers[value]}": array
            for side, arrays in vars(tensors).items()
            for value, array in arrays.items()
            if value in self._numbers and self._last_read[value] >= self._done
        }

    def _loaded(self, stored: Sample) -> Tensors:
        tensors = Tensors({}, {})
        for key, array in stored.items():
            side, index = key.split()
            vars(tensors)[side][self._values[int(index)]] = array
        return tensors


def _read(value: Value, computed: Mapping[Value, Array]) -> Array:
    known = constant_value(value)
    return computed[value] if known is None else known


def _recorded(
    function: Function, last: TensorOp, sources: Sequence[Value], samples: Iterable[Sample]
) -> Iterator[Tensors]:
    """The sources of the block that ends in `last`, each time that it runs."""
    names = {value: name for name, value in function.inputs.items()}
    if names.keys() >= set(sources) and not isinstance(last.parent_op(), Loop):
        yield from (Tensors({v: sample[names[v]] for v in sources}, {}) for sample in samples)
        return
    interpreter, runs = Interpreter(function), list[Tensors]()
    latest: dict[Value, Array] = {}

    def observe(value: Value, array: Array) -> None:
        if value in sources:
            latest[value] = array
        if value is last.result:
            runs.append(Tensors(dict(latest), {}))

    for sample in samples:
        interpreter.run(sample, observe)
        yield from runs
        runs.clear()
