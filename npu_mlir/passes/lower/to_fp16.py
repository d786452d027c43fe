"""The `to-fp16` pass."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from xdsl.ir import Operation

from npu_mlir.diagnostics import note, suggest, warn
from npu_mlir.dialects import npu
from npu_mlir.ir.function import Function
from npu_mlir.ir.locations import error_at, layer_name, named, names
from npu_mlir.ir.op import TensorOp, constant_value
from npu_mlir.ir.passes import Pass
from npu_mlir.ir.rewrite import erase_dead
from npu_mlir.ir.types import BOOL, F16, F32, Value, type_of
from npu_mlir.numerics.quantization import Array
from npu_mlir.passes.lower.retype import retype

LARGEST, LEAST = float(np.finfo(F16).max), float(np.finfo(F16).smallest_subnormal)


@dataclass(frozen=True)
class ToFp16(Pass):
    """Stores the float tensors, states and weights of npu ops as float16.

    Kernels still compute in float32, and biases stay so. Inputs and outputs keep their types. So do
    floats that stand for indices, since float16 cannot count past 2048, and the layers in `keep`.
    """

    name = "to-fp16"
    changes_numbers = True
    keep: str | Sequence[str] = ""

    def run(self, function: Function) -> None:
        ops, kept, narrower = list(function.walk()), _index_arithmetic(function), _Narrower()
        if computing := [op for op in ops if op in kept and not _is_integer_cast(op)]:
            listed = ", ".join(dict.fromkeys(layer_name(op) or op.name for op in computing))
            note(f"these layers work on indices, and stay in fp32: {listed}")
        kept = {*kept, *self._named(ops)}
        states = {i: j for i, j in function.states.items() if _is_wide(function.arguments[i])}
        for index in states:
            retype(function.arguments[index], F16, named(function.argument_names[index]))
        for op in ops:
            if isinstance(op, npu.For | npu.Yield):
                narrower.narrow_boundary(op)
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
                b(npu.Convert(value, element=F16))
                if known is None
                else b.constant(_rounded(known, reader))
            )
        return self._casts[value]

    def narrow_op(self, op: TensorOp) -> None:
        bias = op.bias if isinstance(op, npu.Conv) else None
        operands = [value if value is bias else self.narrow(value, op) for value in op.operands]
        changes: dict[str, Any] = {}
        if isinstance(op, npu.Compute) and _is_wide(op.result):
            changes["element"] = F16
        if isinstance(op, npu.Pad) and _is_wide(op.result):
            changes["value"] = float(_rounded(np.array(op.value), op))
        b = npu.Builder.before(op)
        result = b(op.with_operands(operands, **changes))
        if result.type != op.result.type:
            result = b(npu.Convert(result, element=F32))
        op.result.replace_all_uses_with(result)
        assert op.parent is not None
        op.parent.erase_op(op)

    def narrow_boundary(self, op: npu.For | npu.Yield) -> None:
        op.operands = [self.narrow(value, op) for value in op.operands]
        if isinstance(op, npu.For):
            for value in filter(_is_wide, [*op.body.args, *op.results]):
                retype(value, F16, op.location)


def _is_wide(value: Value) -> bool:
    return type_of(value).dtype == F32


def _rounded(values: Array, reader: Operation) -> Array:
    finite = np.isfinite(values)
    if (peak := np.abs(values).max(initial=0, where=finite)) > LARGEST:
        excess = f"{peak:g}, past the {LARGEST:g} that fp16 can hold"
        if isinstance(reader, npu.Conv):
            raise error_at(reader, f"has a weight of {excess}; rescale it, or use precision fp32")
        warn(f"layer '{layer_name(reader)}': a constant is {excess}, and is cut to that")
        values = np.where(finite, np.clip(values, -LARGEST, LARGEST), values)
    if values.size == 1 and 0 < abs(values.item()) < LEAST:  # an epsilon must not vanish
        values = np.copysign(LEAST, values)
    return values.astype(F16)


def _is_integer_cast(op: Operation) -> bool:
    """Whether it casts between floats and the integer types that indices have."""
    if not isinstance(op, npu.Convert) or op.source.is_float == op.type.is_float:
        return False
    whole = op.type if op.source.is_float else op.source
    return whole.quant is None and whole.dtype.itemsize >= 4


def _index_arithmetic(function: Function) -> set[Operation]:
    """The ops that lead up to a cast to integers, and those that compare a cast from them."""
    ops = [op for op in function.walk() if isinstance(op, TensorOp) and op.operands]
    exact = {op for op in ops if _is_integer_cast(op) and op.type.is_float}
    for op in ops:
        follows = any(value.owner in exact for value in op.data_operands if _is_wide(value))
        if follows and (op.moves_data or op.type.dtype == BOOL):
            exact.add(op)
    needed = {op for op in ops if not op.type.is_float and (op in exact or _is_integer_cast(op))}
    for op in reversed(ops):
        leads = _is_wide(op.result) and any(use.operation in needed for use in op.result.uses)
        if leads and (op.elementwise or op.moves_data):
            needed.add(op)
    return set(needed)
