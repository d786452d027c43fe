"""Finds the tensor of a compiled model that stands for each tensor of its float form.

Names alone cannot tell: one layer may become several ops, and several layers one. So names give
the candidates, and the values on a few samples choose among them.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from xdsl.ir import Operation

from npu_mlir.dialects import npu
from npu_mlir.ir.function import Function
from npu_mlir.ir.interpreter import Interpreter
from npu_mlir.ir.locations import names
from npu_mlir.ir.op import TensorOp, sole_user
from npu_mlir.ir.types import Type, Value, type_of
from npu_mlir.numerics.quantization import Array

Feed = Mapping[str, Array]
Trace = dict[Value, list[Array]]
"""Each tensor as it was stored, once for every step of the loops around it."""


def real(stored: Array, type: Type) -> Array:
    return type.quant.dequantize(stored) if type.quant else stored.astype(np.float32, copy=False)


def feed_for(function: Function, feed: Feed) -> dict[str, Array]:
    """A copy of the float model's inputs, in the types that this function takes."""
    converted = {}
    for name, value in function.inputs.items():
        type, given = type_of(value), feed[name]
        needs_rounding = type.quant is not None and given.dtype.kind == "f"
        stored = type.quant.quantize(given) if type.quant and needs_rounding else given
        converted[name] = stored.astype(type.dtype)
    return converted


def trace(interpreter: Interpreter, feed: Feed) -> Trace:
    seen: Trace = defaultdict(list)
    interpreter.run(feed, lambda value, array: seen[value].append(array))
    return seen


def counterparts(floats: Function, compiled: Function, feeds: Iterable[Feed]) -> dict[Value, Value]:
    """Float tensors in their order, each to its counterpart. Fused-away tensors have none."""
    distances = dict.fromkeys(_candidates(floats, compiled), 0.0)
    exact, rounded = Interpreter(floats), Interpreter(compiled)
    for feed in feeds:
        expected, actual = trace(exact, feed), trace(rounded, feed_for(compiled, feed))
        for value, other in distances:
            distances[value, other] += _distance(expected[value], actual[other], type_of(other))
    nearest: dict[Value, Value] = {}
    claimed = set()
    for value, other in sorted(distances, key=distances.__getitem__):
        if other not in claimed and np.isfinite(distances[value, other]):
            claimed.add(other)
            nearest.setdefault(value, other)
    inputs = {value: compiled.inputs[name] for name, value in floats.inputs.items()}
    pairs = {v: w for v, w in inputs.items() if type_of(v).is_float}
    pairs |= {op.result: nearest[op.result] for op in _ops(floats) if op.result in nearest}
    return {value: _as_stored(other) for value, other in pairs.items()}


def _candidates(floats: Function, compiled: Function) -> Iterable[tuple[Value, Value]]:
    by_name: dict[Any, list[Value]] = defaultdict(list)
    for op in _ops(floats):
        if op.type.is_float and op.type.size and not op.moves_data:
            for name in names(op.location)[-1:]:
                by_name[name, op.type.size].append(op.result)
    for op in _ops(compiled):
        if op.type.is_float or op.type.quant:
            for name in dict.fromkeys(_lineage(op)):
                yield from ((value, op.result) for value in reversed(by_name[name, op.type.size]))


def _ops(function: Function) -> Iterable[TensorOp]:
    return (op for op in function.walk() if isinstance(op, TensorOp) and op.operands)


def _lineage(op: Operation) -> Iterable[str]:
    """The op's names, and those of the op whose result it merely rearranges."""
    yield from names(op.location)
    is_move = isinstance(op, TensorOp) and op.moves_data
    if is_move and isinstance(source := op.operands[0].owner, Operation):
        yield from _lineage(source)


def _distance(expected: list[Array], actual: list[Array], type: Type) -> float:
    if len(expected) != len(actual):
        return np.inf
    with np.errstate(all="ignore"):
        errors = (e.ravel() - real(a, type).ravel() for e, a in zip(expected, actual, strict=True))
        return sum(float(np.square(e[np.isfinite(e)], dtype=np.float64).sum()) for e in errors)


def _as_stored(value: Value) -> Value:
    """The narrowest of the casts that all of a tensor's readers get it through."""
    narrowest = value
    while (
        isinstance(user := sole_user(value), npu.View | npu.Convert)
        and user.type.size == type_of(value).size
        and user.parent
        is (value.owner.parent if isinstance(value.owner, Operation) else value.owner)
        and (isinstance(user, npu.View) or _only_rounds(user))
    ):
        value = user.result
        if user.type.dtype.itemsize < type_of(narrowest).dtype.itemsize:
            narrowest = value
    return narrowest


def _only_rounds(op: npu.Convert) -> bool:
    return not op.clamp and (op.type.is_float or op.type.quant is not None)
