"""The `to-fp16` pass."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from xdsl.ir import Operation

from npu_mlir.diagnostics import listing, note, suggest, warn
from npu_mlir.dialects import npu
from npu_mlir.dialects.custom import CustomOp
from npu_mlir.ir.function import Function
from npu_mlir.ir.locations import layer_name, named, names
from npu_mlir.ir.op import TensorOp, constant_value
from npu_mlir.ir.passes import Pass
from npu_mlir.ir.rewrite import erase_dead
from npu_mlir.ir.types import F16, F32, Value, type_of
from npu_mlir.numerics.frozen import computed
from npu_mlir.numerics.quantization import Array
from npu_mlir.passes.lower.magnitudes import LARGEST
from npu_mlir.passes.lower.retype import retype
from npu_mlir.passes.lower.wide_tensors import WideTensors


@dataclass(frozen=True)
class ToFp16(Pass):
    """Stores the float tensors, states and weights of npu ops as float16.

    Kernels still compute in float32, and biases stay so. Inputs and outputs keep their types. So do
    the layers in `keep`, and whatever float16 has too little range or too few digits for: squares,
    exponentials and sums, what a root, a logarithm or a division reads, indices, raw inputs, and
    the effects of extreme constants. With `running_totals`, so does a state that is added to.
    """

    name = "to-fp16"
    changes_numbers = True
    keep: str | Sequence[str] = ""
    running_totals: bool = False

    def run(self, function: Function) -> None:
        ops, wide = list(function.walk()), WideTensors(function, self.running_totals)
        kept, narrower = self._named(ops) | _without_fp16(ops), _Narrower()
        computing = [
            op for op in ops if isinstance(op, TensorOp) and op.operands and op not in kept
        ]
        widths = {op: _widths(op, wide) for op in computing}
        layers = (
            layer_name(op) or op.name for op in computing if all(widths[op]) and _computes(op)
        )
        if listed := listing(list(dict.fromkeys(layers))):
            note(f"fp16 is too narrow for these layers, which stay in fp32: {listed}")
        fed = function.states.items()
        states = {i: j for i, j in fed if _can_narrow(function.arguments[i], wide)}
        for index in states:
            retype(function.arguments[index], F16, named(function.argument_names[index]))
        for op in ops:
            if isinstance(op, npu.For):
                narrower.narrow_loop(op, wide)
            elif isinstance(op, npu.Yield):
                narrower.narrow_yield(op)
            elif isinstance(op, TensorOp) and op in widths:
                narrower.narrow_op(op, *widths[op])
        for index in set(states.values()):
            last = function.terminator
            last.operands[index] = narrower.narrow(function.returned[index], last)
        function.update_type()
        erase_dead(function.walk())

    def _named(self, ops: Sequence[Operation]) -> set[Operation]:
        wanted = self.keep.split(",") if isinstance(self.keep, str) else self.keep
        known = dict.fromkeys(name for op in ops for name in names(op.location))
        for name in wanted:
            if name and name not in known:
                warn(f"keep_fp32: there is no layer '{name}'; {suggest(name, known)}")
        return {op for op in ops if any(name in wanted for name in names(op.location))}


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

    def narrow_op(self, op: TensorOp, reads_wide: bool, writes_wide: bool) -> None:
        if reads_wide and (writes_wide or not isinstance(op, npu.Compute)):
            return
        kept = op.operands if reads_wide else [op.bias] if isinstance(op, npu.Conv) else []
        operands = [value if value in kept else self.narrow(value, op) for value in op.operands]
        changes: dict[str, Any] = {}
        if isinstance(op, npu.Compute) and _is_wide(op.result) and not writes_wide:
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

    def narrow_loop(self, loop: npu.For, wide: WideTensors) -> None:
        for index, argument in enumerate(list(loop.body.args)):
            if _can_narrow(argument, wide):
                loop.operands[index] = self.narrow(loop.operands[index], loop)
                retype(argument, F16, loop.location)
        for result in list(loop.results):
            if _can_narrow(result, wide):
                retype(result, F16, loop.location)

    def narrow_yield(self, op: npu.Yield) -> None:
        loop = op.parent_op()
        assert loop is not None
        for index, result in enumerate(loop.results):
            if not _is_wide(result):
                op.operands[index] = self.narrow(op.operands[index], op)


def _without_fp16(ops: Sequence[Operation]) -> set[Operation]:
    found = [op for op in ops if isinstance(op, CustomOp) and "fp16" not in op.precisions]
    names = (layer_name(op) or op.name for op in found if any(map(_is_wide, op.operands)))
    if listed := listing(list(dict.fromkeys(names))):
        note(f"these custom operators have no fp16 form, and stay in fp32: {listed}")
    return {*found, *(op for op in ops if isinstance(op, npu.Routine) and not op.moves_data)}


def _widths(op: TensorOp, wide: WideTensors) -> tuple[bool, bool]:
    """Whether it reads, and whether it writes, float32. A custom op does both or neither."""
    reads, writes = wide.are_read_by(op), op.result in wide
    if isinstance(op, CustomOp):
        reads = writes = (reads or writes) and "fp32" in op.precisions
    return reads, writes


def _can_narrow(value: Value, wide: WideTensors) -> bool:
    return _is_wide(value) and value not in wide


def _is_wide(value: Value) -> bool:
    return type_of(value).dtype == F32


def _rounded(values: Array) -> Array:
    """What a state or a loop starts from may be huge, as a running maximum's start is."""
    return computed(lambda x: np.where(np.isfinite(x), x.clip(-LARGEST, LARGEST), x), F16, values)


def _computes(op: TensorOp) -> bool:
    return not op.moves_data and not isinstance(op, npu.Convert)
