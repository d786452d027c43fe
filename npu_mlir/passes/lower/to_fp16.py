"""The `to-fp16` pass."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from xdsl.ir import Block, Operation

from npu_mlir.diagnostics import listing, note, suggest, warn
from npu_mlir.dialects import npu
from npu_mlir.ir.function import Function
from npu_mlir.ir.locations import layer_name, named, names
from npu_mlir.ir.op import TensorOp, constant_value
from npu_mlir.ir.passes import Pass
from npu_mlir.ir.reachability import reachable
from npu_mlir.ir.rewrite import erase_dead
from npu_mlir.ir.types import F16, F32, Value, type_of
from npu_mlir.numerics.quantization import Array
from npu_mlir.passes.lower.magnitudes import LARGEST, Magnitude, magnitudes, needs_fp32
from npu_mlir.passes.lower.retype import retype

# A model that takes this much off an input expects more digits of it than float16 has.
LARGE_OFFSET = 256


@dataclass(frozen=True)
class ToFp16(Pass):
    """Stores the float tensors, states and weights of npu ops as float16.

    Kernels still compute in float32, and biases stay so. Inputs and outputs keep their types. So do
    the layers in `keep`, floats that become indices, since float16 cannot count past 2048, and
    whatever could leave its range: squares, exponentials and sums until a root or a quotient takes
    them back, and the effects of constants that are too large or too small for it.
    """

    name = "to-fp16"
    changes_numbers = True
    keep: str | Sequence[str] = ""

    def run(self, function: Function) -> None:
        ops, sizes = list(function.walk()), magnitudes(function)
        computing = [op for op in ops if isinstance(op, TensorOp) and op.operands]
        kept: set[Operation] = {op for op in computing if needs_fp32(op, sizes)}
        kept |= _index_arithmetic(computing) | _offsets(computing)
        layers = (layer_name(op) or op.name for op in computing if op in kept and _computes(op))
        if listed := listing(list(dict.fromkeys(layers))):
            note(f"fp16 is too narrow for these layers, which stay in fp32: {listed}")
        kept |= set(self._named(ops))
        narrower, fed = _Narrower(), function.states
        states = {i: j for i, j in fed.items() if _can_narrow(function.arguments[i], sizes)}
        for index in states:
            retype(function.arguments[index], F16, named(function.argument_names[index]))
        for op in ops:
            if isinstance(op, npu.For):
                narrower.narrow_loop(op, sizes)
            elif isinstance(op, npu.Yield):
                narrower.narrow_yield(op)
            elif isinstance(op, TensorOp) and op.operands and op not in kept:
                narrower.narrow_op(op)
        for index in set(states.values()):
            last = function.terminator
            last.operands[index] = narrower.narrow(function.returned[index], last)
        function.update_type()
        erase_dead(function.walk())

    def _named(self, ops: Sequence[Operation]) -> list[Operation]:
        wanted = self.keep.split(",") if isinstance(self.keep, str) else self.keep
        known = dict.fromkeys(name for op in ops for name in names(op.location))
        for name in wanted:
            if name and name not in known:
                warn(f"keep_fp32: there is no layer '{name}'; {suggest(name, known)}")
        return [op for op in ops if any(name in wanted for name in names(op.location))]


class _Narrower:
    """Each op becomes its float16 form and a cast back, which the next op looks through."""

    def __init__(self) -> None:
        self._casts: dict[Value, Value] = {}

    def narrow(self, value: Value, reader: Operation) -> Value:
        if not _is_wide(value):
            return value
        cast = value.owner
        if isinstance(cast, npu.Convert) and cast.source.dtype == F16 and not cast.clamp:
            return cast.input
        if value not in self._casts:
            b, known = npu.Builder.after(value, reader.location), constant_value(value)
            self._casts[value] = (
                b(npu.Convert(value, element=F16)) if known is None else b.constant(_rounded(known))
            )
        return self._casts[value]

    def narrow_op(self, op: TensorOp) -> None:
        bias = op.bias if isinstance(op, npu.Conv) else None
        operands = [value if value is bias else self.narrow(value, op) for value in op.operands]
        changes: dict[str, Any] = {}
        if isinstance(op, npu.Compute) and _is_wide(op.result):
            changes["element"] = F16
        if isinstance(op, npu.Pad) and _is_wide(op.result):
            changes["value"] = float(_rounded(np.array(op.value)))
        b = npu.Builder.before(op)
        result = b(op.with_operands(operands, **changes))
        if result.type != op.result.type:
            result = b(npu.Convert(result, element=F32))
        op.result.replace_all_uses_with(result)
        assert op.parent is not None
        op.parent.erase_op(op)

    def narrow_loop(self, loop: npu.For, sizes: Mapping[Value, Magnitude]) -> None:
        for index, argument in enumerate(list(loop.body.args)):
            if _can_narrow(argument, sizes):
                loop.operands[index] = self.narrow(loop.operands[index], loop)
                retype(argument, F16, loop.location)
        for result in list(loop.results):
            if _can_narrow(result, sizes):
                retype(result, F16, loop.location)

    def narrow_yield(self, op: npu.Yield) -> None:
        loop = op.parent_op()
        assert loop is not None
        for index, result in enumerate(loop.results):
            if not _is_wide(result):
                op.operands[index] = self.narrow(op.operands[index], op)


def _can_narrow(value: Value, sizes: Mapping[Value, Magnitude]) -> bool:
    return _is_wide(value) and sizes[value].fits


def _is_wide(value: Value) -> bool:
    return type_of(value).dtype == F32


def _rounded(values: Array) -> Array:
    """What a state or a loop starts from may be huge, as a running maximum's start is."""
    return np.where(np.isfinite(values), values.clip(-LARGEST, LARGEST), values).astype(F16)


def _computes(op: TensorOp) -> bool:
    return not op.moves_data and not isinstance(op, npu.Convert)


def _index_arithmetic(ops: Sequence[TensorOp]) -> set[Operation]:
    """The ops that lead up to a cast to int32 or int64."""
    casts = [op for op in ops if isinstance(op, npu.Convert) and op.source.is_float]
    return _leading_to(
        op for op in casts if op.type.is_plain_integer and op.type.dtype.itemsize > 2
    )


def _offsets(ops: Sequence[TensorOp]) -> set[Operation]:
    """The arithmetic that takes a large offset off the model's inputs, as off a pressure."""
    kept: set[Operation] = set()
    for op in ops:
        if isinstance(op, npu.Binary) and op.function in ("add", "sub") and _is_wide(op.result):
            known = constant_value(op.rhs)
            if known is not None and np.abs(known).max(initial=0) >= LARGE_OFFSET:
                leading = _leading_to([op])
                sources = (value.owner for inner in leading for value in inner.operands)
                if all(isinstance(s, Block | npu.Constant) or s in leading for s in sources):
                    kept |= leading
    return kept


def _leading_to(ops: Iterable[Operation]) -> set[Operation]:
    def sources(op: Operation) -> Iterator[Operation]:
        for owner in (value.owner for value in op.operands if _is_wide(value)):
            if isinstance(owner, TensorOp) and (owner.elementwise or owner.moves_data):
                yield owner

    return reachable(ops, sources)
