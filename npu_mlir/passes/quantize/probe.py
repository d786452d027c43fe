"""Runs a float model, and shows chosen tensors from inside it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

from xdsl.dialects import func
from xdsl.ir import Operation

from npu_mlir.diagnostics import CompileError, log
from npu_mlir.dialects import quant
from npu_mlir.dialects.registry import new_context
from npu_mlir.ir.function import Function
from npu_mlir.ir.interpreter import Interpreter, zeros
from npu_mlir.ir.loop import Loop
from npu_mlir.ir.op import TensorOp
from npu_mlir.ir.text import Reader, print_module
from npu_mlir.ir.types import Value, type_of
from npu_mlir.numerics.quantization import Array
from npu_mlir.passes.commands.lowering import program_of
from npu_mlir.passes.lower.fuse_activations import FuseActivations
from npu_mlir.passes.lower.lower_to_npu import LowerToNpu
from npu_mlir.passes.memory.plan_memory import PlanMemory
from npu_mlir.program.encoding import plan_file
from npu_mlir.runtime.native import Layout, NativeEngine, library

Observer = Callable[[int, Array], None]
"""Gets a tensor's position among those chosen, and an array that lasts only for the call."""
Run = Callable[[Mapping[str, Array], Observer], None]

# In multiply-accumulates: what numpy spends to start an op, and what pays for a native build.
OP_OVERHEAD = 500_000
NATIVE_WORK = 2e9
HEAVY_WEIGHTS = 1 << 27  # bytes


class Probe(Protocol):
    """Plain data, so that it can travel to another process."""

    def open(self) -> Run:
        """An engine with zeroed states."""


def make_probe(function: Function, values: Sequence[Value], samples: int) -> Probe:
    """On the native engine, if the job is long enough and no tensor lies hidden in a loop."""
    is_plain = not has_casts(function) and not any(isinstance(op, Loop) for op in function.walk())
    if set(function.inputs.values()).issuperset(values):
        names = {value: name for name, value in function.inputs.items()}
        return _InputProbe([names[value] for value in values])
    if is_plain and pays_to_build(function, samples) and not _is_mostly_weights(function):
        try:
            return _NativeProbe.of(function, values)
        except CompileError as reason:
            log.info("remark: statistics come from the reference engine: %s", reason)
    arrays: dict[str, Array] = {}
    text = print_module(function.module, arrays)
    index = Function.all_in(function.module).index(function)
    return _ReferenceProbe(text, arrays, index, _positions(function, values))


def pays_to_build(function: Function, samples: int) -> bool:
    """Whether so many runs are worth the start of a native engine."""
    return work(function) * samples >= NATIVE_WORK


def _is_mostly_weights(function: Function) -> bool:
    """A native engine holds them twice more, and numpy reads them where they lie."""
    ops = [op for op in function.walk() if isinstance(op, TensorOp)]
    weights = sum(op.type.nbytes for op in ops if not op.operands)
    return weights >= max(HEAVY_WEIGHTS, 4 * sum(op.type.nbytes for op in ops if op.operands))


def has_casts(function: Function) -> bool:
    """Whether any of the model is quantized already."""
    return any(isinstance(op, quant.QCast | quant.DCast) for op in function.walk())


def work(function: Function, overhead: int = OP_OVERHEAD) -> int:
    """Roughly what one sample costs."""
    ops = (op for op in function.walk() if isinstance(op, TensorOp) and op.operands)
    return max(sum((op.macs + overhead) * _repeats(op) for op in ops), 1)


def _repeats(op: Operation) -> int:
    return loop.count * _repeats(loop) if isinstance(loop := op.parent_op(), Loop) else 1


@dataclass(frozen=True)
class _InputProbe:
    names: list[str]

    def open(self) -> Run:
        def run(feed: Mapping[str, Array], observe: Observer) -> None:
            for index, name in enumerate(self.names):
                observe(index, feed[name])

        return run


@dataclass(frozen=True)
class _ReferenceProbe:
    text: str
    arrays: dict[str, Array]
    function: int
    positions: list[int]

    def open(self) -> Run:
        module = Reader(new_context(), self.text, "the model", self.arrays).read()
        function = Function.all_in(module)[self.function]
        every, interpreter = _values(function), Interpreter(function)
        chosen = {every[position]: index for index, position in enumerate(self.positions)}

        def run(feed: Mapping[str, Array], observe: Observer) -> None:
            interpreter.run(feed, lambda v, a: observe(chosen[v], a) if v in chosen else None)

        return run


@dataclass(frozen=True)
class _NativeProbe:
    content: bytes
    inputs: Layout
    outputs: Layout
    chosen: list[str]
    states: dict[str, tuple[str, Array]]

    @staticmethod
    def of(function: Function, values: Sequence[Value]) -> "_NativeProbe":
        """Builds a copy that returns the chosen tensors, and has its states as inputs."""
        library()
        clone = Function(function.op.clone())
        copies = dict(zip(_values(function), _values(clone), strict=True))
        fed = {i: function.returned[result] for i, result in function.states.items()}
        names = dict(zip(function.arguments, function.argument_names, strict=True))
        computed = [v for v in dict.fromkeys([*values, *fed.values()]) if v not in names]
        names |= {value: f"probe#{index}" for index, value in enumerate(computed)}

        body = clone.op.body.detach_block(0)
        assert isinstance(body.last_op, func.ReturnOp)
        body.erase_op(body.last_op)
        results = [(names[value], copies[value]) for value in computed]
        copy = Function.main(Function.build(body, function.argument_names, results, {}))
        for stage in (LowerToNpu(), FuseActivations(), PlanMemory("host")):
            stage.run(copy)
        content = plan_file(program_of(copy))

        def layout(ends: Sequence[Value]) -> Layout:
            return {names[v]: (type_of(v).shape, type_of(v).dtype) for v in ends}

        states = {
            function.argument_names[i]: (names[value], zeros(type_of(value)))
            for i, value in fed.items()
        }
        chosen = [names[value] for value in values]
        return _NativeProbe(content, layout(function.arguments), layout(computed), chosen, states)

    def open(self) -> Run:
        engine = NativeEngine(self.content, self.inputs, self.outputs)
        states = {name: start for name, (_, start) in self.states.items()}

        def run(feed: Mapping[str, Array], observe: Observer) -> None:
            tensors = {**feed, **states}
            tensors |= engine.run_in_place(tensors)
            for name, (source, _) in self.states.items():
                states[name] = tensors[source].copy()
            for index, name in enumerate(self.chosen):
                observe(index, tensors[name])

        return run


def _values(function: Function) -> list[Value]:
    found = list(function.arguments)
    for op in function.walk():
        found += [*op.results, *(op.body.args if isinstance(op, Loop) else ())]
    return found


def _positions(function: Function, values: Sequence[Value]) -> list[int]:
    positions = {value: position for position, value in enumerate(_values(function))}
    return [positions[value] for value in values]
