"""Elementwise ops as TOSA operators."""

import numpy as np

from npu_mlir.dialects import npu
from npu_mlir.dialects.npu.compute import alignment_of, factor_of, quant_of
from npu_mlir.emitters.export.writer import Tensor
from npu_mlir.emitters.tosa.writer import ONE, TosaWriter, convert
from npu_mlir.ir.locations import error_at
from npu_mlir.ir.types import BOOL, F16, F32, I8, I32
from npu_mlir.numerics.fixed_point import Factor
from npu_mlir.numerics.integer_functions import COMPARISONS

_KINDS = {name: name.upper() for name in ("add", "sub", "mul", "logical_and", "logical_or")}
_KINDS |= {"div": "INTDIV", "max": "MAXIMUM", "min": "MINIMUM", "pow": "POW"}
_HALF = Factor.of(0.5)


@convert.register
def _(op: npu.Convert, w: TosaWriter) -> Tensor:
    source = w.read(op.input)
    if op.quantizes:
        steps = quant_of(op.result)
        real = source if steps.scale == 1 else w.apply("MUL", source, 1 / steps.scale)
        return w.clamped(op, w.rounded(real, steps))
    if op.dequantizes:
        real = w.apply("MUL", w.cast(w.centred(source), F32), quant_of(op.input).scale)
        return w.clamped(op, real)
    if op.source.is_float and op.type.is_plain_integer:  # CAST alone goes to the nearest
        sides = w.apply("CEIL", source), w.apply("FLOOR", source)
        source = w.cast(w.apply("SELECT", w.apply("GREATER", 0.0, source), *sides), I32)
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
    source = w.read(op.input)
    match op.function:
        case "neg":
            result = w.add("NEGATE", [source, *[w.zero_point(op.type)] * 2], op.type)
        case "round_to_half":
            result = w.cast(w.cast(source, F16), F32)
        case "round_to_bfloat16":
            w.bfloats.add(narrow := w.cast(source, F32))
            result = w.cast(narrow, F32)
        case function:
            result = w.apply(function.upper(), source)
    return w.clamped(op, result)


@convert.register
def _(op: npu.Lookup, w: TosaWriter) -> Tensor:
    return w.add("TABLE", [w.read(op.input), w.constant(op.table, I8)], op.type)


@convert.register
def _(op: npu.Binary, w: TosaWriter) -> Tensor:
    lhs, rhs = map(w.read, op.operands)
    if op.on_plain_integers or lhs.type.is_float:
        if op.function in COMPARISONS:
            return _compared(w, op.function, lhs, rhs)
        return w.clamped(op, w.apply(_KINDS[op.function], lhs, rhs))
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
