"""Which float tensors may leave float16's range, judged by how they are computed.

A network's signals are taken to fit. Their squares, their sums and what a tiny or huge constant
makes of them need not, until a root, a quotient or a bounded function brings them back.
"""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from xdsl.ir import Block, Operation

from npu_mlir.dialects import npu
from npu_mlir.dialects.movement import Movement
from npu_mlir.ir.function import Function
from npu_mlir.ir.op import TensorOp, constant_value
from npu_mlir.ir.reachability import reachable
from npu_mlir.ir.types import F16, Value
from npu_mlir.numerics.blocks import blocks
from npu_mlir.numerics.quantization import Array

LARGEST, LEAST_NORMAL = float(np.finfo(F16).max), float(np.finfo(F16).smallest_normal)
HARMLESS_BITS = 10  # by which one constant factor may move a signal
MOST_BITS = 20

_BOUNDED = ("sigmoid", "tanh", "softsign", "erf", "erfc", "sin", "cos", "sign", "log", "log1p")
_POWERS = {"square": 2, "sqrt": 0.5, "rsqrt": -0.5, "reciprocal": -1}


class Magnitude(NamedTuple):
    """About `2^bits * signal^power`."""

    power: float = 1
    bits: float = 0

    @property
    def fits(self) -> bool:
        return self.power == 1 and abs(self.bits) < 1

    @property
    def outgrows_products(self) -> bool:
        """Whether not even a layer with weights may take it for a signal."""
        return self.power == 1 and abs(self.bits) > MOST_BITS

    def raised(self, exponent: float) -> "Magnitude":
        if self.fits and abs(exponent) <= 1:
            return SIGNAL
        return Magnitude(self.power * exponent, self.bits * exponent)

    def times(self, other: "Magnitude") -> "Magnitude":
        """A signal is a mere gate to anything wider. Negative powers are those of a norm."""
        if (self.power < 0) != (other.power < 0):
            return Magnitude(max(self.power + other.power, 1))
        if self.fits or other.fits:
            return other if self.fits else self
        return Magnitude(self.power + other.power, self.bits + other.bits)

    def shifted(self, bits: float) -> "Magnitude":
        if self.fits and abs(bits) <= HARMLESS_BITS:
            return SIGNAL
        return Magnitude(self.power, self.bits + bits)


SIGNAL, SQUARE, LARGE, TINY = Magnitude(), Magnitude(2), Magnitude(1, 24), Magnitude(1, -24)


def magnitudes(function: Function, running_totals: bool) -> Mapping[Value, Magnitude]:
    """What is carried from step to step is as wide as it gets in one, or else a running total."""
    found: dict[Value, Magnitude] = defaultdict(Magnitude)
    ops = list(function.walk())
    carried = [(function.returned[j], function.arguments[i]) for i, j in function.states.items()]
    for loop in (op for op in ops if isinstance(op, npu.For)):
        carried += zip(loop.yielded, loop.results, strict=True)
        carried += zip(loop.inputs, loop.body.args, strict=True)
        for pair in zip(loop.body.args[: loop.carried], loop.results, strict=False):
            carried += [pair, pair[::-1]]
    if running_totals:
        found |= {old: Magnitude(1, HARMLESS_BITS) for new, old in carried if _adds_to(new, old)}
    while True:
        for op in ops:
            if isinstance(op, TensorOp) and op.operands and op.type.is_float:
                found[op.result] = _clamped(op, _result(op, found))
        grown = {new: found[old] for old, new in carried if found[new].fits and not found[old].fits}
        if not grown:
            return found
        found |= grown


def _adds_to(new: Value, old: Value) -> bool:
    op = new.owner
    is_sum = isinstance(op, npu.Binary) and op.function in ("add", "sub")
    return is_sum and isinstance(old.owner, Block) and old in getattr(op, "operands", ())


def _result(op: TensorOp, found: Mapping[Value, Magnitude]) -> Magnitude:
    signals = [found[value] for value in op.data_operands if constant_value(value) is None]
    widest = max(signals, default=SIGNAL)
    match op:
        case npu.Conv() if found[op.input].outgrows_products:
            return Magnitude(1, HARMLESS_BITS)
        case npu.Conv():
            weights, bias = (constant_size(value) for value in (op.weights, op.bias))
            return weights if bias.bits <= 0 else bias
        case npu.Matmul() if _is_scaled(op.result):
            return Magnitude(1, 1)
        case npu.Matmul() | npu.Softmax() | npu.Normalize():
            return SIGNAL
        case npu.Convert() if op.source.is_plain_integer and op.source.dtype.itemsize > 1:
            return Magnitude(1, 15) if op.source.dtype.itemsize == 2 else LARGE
        case npu.Binary(function="add") if isinstance(op.rhs.owner, npu.Pad) and unmoved(
            op.lhs
        ) is unmoved(op.rhs):
            return Magnitude(widest.power, widest.bits + 1)  # a step of a cumulative sum
        case npu.Reduce(function="sum"):
            return Magnitude(widest.power, widest.bits + math.log2(op.extents[1]))
        case npu.Reduce(function="prod") | npu.Unary(function="exp" | "expm1") | npu.Rfft():
            return SQUARE
        case npu.Unary() if op.function in _BOUNDED:
            return SIGNAL
        case npu.Unary() if op.function in _POWERS:
            return widest.raised(_POWERS[op.function])
        case npu.Binary() if op.function in ("mul", "div", "pow", "squared_difference"):
            return _product(op, found[op.lhs], found[op.rhs])
        case npu.Pad():
            return _with_terms(widest, [np.array(op.value)])
    return _with_terms(widest, [constant_value(value) for value in op.data_operands])


def _product(op: npu.Binary, lhs: Magnitude, rhs: Magnitude) -> Magnitude:
    left, right = constant_value(op.lhs), constant_value(op.rhs)
    if op.function == "squared_difference":
        return max(lhs, rhs).raised(2)
    if op.function == "pow":
        return SQUARE if right is None else lhs.raised(float(right.flat[np.abs(right).argmax()]))
    sign = -1 if op.function == "div" else 1
    if right is not None:
        if isinstance(unmoved(op.lhs).owner, npu.Matmul):
            lhs = SIGNAL
        return lhs.shifted(sign * _bits(right))
    if left is not None:
        return rhs.raised(sign).shifted(_bits(left))
    is_summed = any(isinstance(reader, npu.Reduce) for reader in _readers(op.result))
    if sign > 0 and lhs.fits and rhs.fits and (op.lhs is op.rhs or is_summed):
        return SQUARE
    return lhs.times(rhs.raised(sign))


def _is_scaled(value: Value) -> bool:
    """Whether the model takes it back to size, as it does attention's scores."""
    readers = (reader for reader in _readers(value) if isinstance(reader, npu.Binary))
    return any(reader.function in ("mul", "div") for reader in readers)


def _readers(value: Value) -> Iterator[Operation]:
    """Beyond those that only move it."""

    def moved(source: Value) -> Iterator[Value]:
        return (u.operation.result for u in source.uses if isinstance(u.operation, Movement))

    return (use.operation for source in reachable([value], moved) for use in source.uses)


def unmoved(value: Value) -> Value:
    while isinstance(value.owner, Movement):
        value = value.owner.input
    return value


def constant_size(value: Value) -> Magnitude:
    """That of a signal, unless it is a constant that float16 cannot hold."""
    return _constant(constant_value(value))


def _with_terms(signal: Magnitude, terms: Sequence[Array | None]) -> Magnitude:
    """An epsilon or a mask must keep its effect."""
    odd = [size for size in map(_constant, terms) if not size.fits]
    return max(odd) if odd and signal.fits else signal


def _clamped(op: TensorOp, result: Magnitude) -> Magnitude:
    bounds = op.clamp if isinstance(op, npu.Compute) and not op.macs else ()
    return _with_terms(result, [np.array(bound) for bound in bounds])


def _constant(values: Array | None) -> Magnitude:
    if values is None or values.dtype.kind != "f":
        return SIGNAL
    parts = (values[index] for index in blocks(values.shape))
    peak = max(float(np.abs(part).max(initial=0, where=np.isfinite(part))) for part in parts)
    return LARGE if peak > LARGEST else TINY if 0 < peak < LEAST_NORMAL else SIGNAL


def _bits(factors: Array) -> float:
    """Of the factor that is furthest from one."""
    sizes = np.log2(np.abs(factors[np.isfinite(factors) & (factors != 0)]), dtype=float)
    return float(sizes[np.abs(sizes).argmax()]) if sizes.size else 0
