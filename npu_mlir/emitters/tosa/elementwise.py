"""Elementwise ops as TOSA operators."""

import numpy as np

from npu_mlir.dialects import npu
from npu_mlir.dialects.npu.compute import alignment_of, factor_of
from npu_mlir.emitters.export.writer import Tensor
from npu_mlir.emitters.tosa.writer import ONE, TosaWriter, convert
from npu_mlir.ir.locations import error_at
from npu_mlir.ir.types import BOOL, I8, I32
from npu_mlir.numerics.fixed_point import Factor
from npu_mlir.numerics.integer_functions import COMPARISONS

_KINDS = {name: name.upper() for name in ("add", "sub", "mul", "logical_and", "logical_or")}
_KINDS |= {"div": "INTDIV", "max": "MAXIMUM", "min": "MINIMUM"}
_HALF = Factor.of(0.5)


@convert.register
def _(op: npu.Convert, w: TosaWriter) -> Tensor:
    source = w.read(op.input)
    if op.type.quant and source.type.dtype == BOOL:
        choices = (w.constant(op.run([np.array(bit)]), op.element) for bit in (True, False))
        return w.apply("SELECT", source, *choices)
    if op.only_clamps or source.type.dtype == w.stored_type(op.type).dtype == I32:
        return w.clamped(op, source)
    if not op.type.quant:
        return w.clamped(op, w.cast(source, op.element))
    return w.clamped(op, w.rescale(source, op.element, *factor_of(op.factor or ONE)))


@convert.register
def _(op: npu.Unary, w: TosaWriter) -> Tensor:
    """Without floats, this can only be a negation of booleans."""
    return w.apply(op.function.upper(), w.read(op.input))


@convert.register
def _(op: npu.Lookup, w: TosaWriter) -> Tensor:
    return w.add("TABLE", [w.read(op.input), w.constant(op.table, I8)], op.type)


@convert.register
def _(op: npu.Binary, w: TosaWriter) -> Tensor:
    lhs, rhs = map(w.read, op.operands)
    if op.on_plain_integers:
        if op.function in COMPARISONS:
            return _compared(w, op.function, lhs, rhs)
        return w.apply(_KINDS[op.function], lhs, rhs)
    if not op.on_integers:
        result = w.apply(_KINDS.get(op.function, "LOGICAL_XOR"), lhs, rhs)
        return w.apply("LOGICAL_NOT", result) if op.function == "equal" else result
    if op.function == "div":
        raise error_at(op, "has no TOSA operator; multiply by a reciprocal, or emit onnx")
    by = alignment_of(op.alignment)
    if op.function in ("mul", "prelu"):
        steps = w.centred(lhs)
        result = w.rescale(w.apply("MUL", steps, w.centred(rhs)), op.element, *by.output)
        if op.function == "prelu":
            positive = w.rescale(steps, op.element, *by.lhs)
            result = w.apply("SELECT", w.apply("GREATER", 0, steps), result, positive)
        return w.clamped(op, result)
    lhs, rhs = _aligned(w, lhs, by.left_shift, by.lhs), _aligned(w, rhs, by.left_shift, by.rhs)
    if op.function in COMPARISONS:
        return _compared(w, op.function, lhs, rhs)
    result = w.apply(_KINDS.get(op.function, "SUB"), lhs, rhs)
    if op.function == "squared_difference":
        result = w.apply("MUL", result, result)
    return w.clamped(op, w.rescale(result, op.element, *by.output))


def _aligned(w: TosaWriter, tensor: Tensor, left_shift: int, factor: Factor) -> Tensor:
    if factor == _HALF and left_shift:
        return w.centred(tensor, left_shift - 1)
    return w.rescale(w.centred(tensor, left_shift), I32, *factor)


def _compared(w: TosaWriter, function: str, lhs: Tensor, rhs: Tensor) -> Tensor:
    if function == "not_equal":
        return w.apply("LOGICAL_NOT", w.apply("EQUAL", lhs, rhs))
    if function.startswith("less"):
        return w.apply(function.replace("less", "greater").upper(), rhs, lhs)
    return w.apply(function.upper(), lhs, rhs)


@convert.register
def _(op: npu.Select, w: TosaWriter) -> Tensor:
    return w.apply("SELECT", *map(w.read, op.operands))
