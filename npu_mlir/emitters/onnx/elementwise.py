"""Elementwise ops as ONNX operators."""

import math

import numpy as np
from onnx import TensorProto

from npu_mlir.dialects import npu
from npu_mlir.dialects.npu.compute import quant_of
from npu_mlir.emitters.export.writer import Tensor
from npu_mlir.emitters.onnx.writer import OnnxWriter, convert
from npu_mlir.ir.types import BOOL, F32, I8, I32, I64, Type
from npu_mlir.numerics.integer_functions import table_gap
from npu_mlir.passes.export.formulas import FORMULAS

_PREDICATES = {
    "equal": "Equal",
    "less": "Less",
    "less_equal": "LessOrEqual",
    "greater": "Greater",
    "greater_equal": "GreaterOrEqual",
}
_F64 = np.dtype("float64")
_NARROW_FLOATS = {"round_to_half": TensorProto.FLOAT16, "round_to_bfloat16": TensorProto.BFLOAT16}
_SHORTER_AS_TABLES = (*FORMULAS, *_NARROW_FLOATS, "logical_not")


@convert.register
def _(op: npu.Convert, w: OnnxWriter) -> Tensor:
    (source,), _, _ = w.follow(op)
    needs_floats = source.type.quant or op.type.quant or op.clamp
    return w.finish(op, w.real(source) if needs_floats else source)


@convert.register
def _(op: npu.Unary, w: OnnxWriter) -> Tensor:
    (source,), type, _ = w.follow(op)
    if op.function == "logical_not":
        return w.cast(w.add("Not", [w.cast(source, BOOL)], type.holding(BOOL)), op.element)
    if narrow := _NARROW_FLOATS.get(op.function):
        rounded = w.add("Cast", [w.real(source)], type, to=narrow)
        return w.finish(op, w.compute("Cast", [rounded], type.shape, to=TensorProto.FLOAT))
    return w.finish(op, _apply(w, op.function, w.real(source), op.alpha))


@convert.register
def _(op: npu.Sigmoid, w: OnnxWriter) -> Tensor:
    (source,), type, _ = w.follow(op)
    return w.move("Tanh" if op.tanh else "Sigmoid", [source], type)


@convert.register
def _(op: npu.Lookup, w: OnnxWriter) -> Tensor:
    (source,), type, _ = w.follow(op)
    if op.function not in _SHORTER_AS_TABLES and op.holds_function:
        return w.cast(_apply(w, op.function, w.real(source), op.alpha), op.element)
    steps = w.add("Cast", [source], type.holding(F32), to=TensorProto.FLOAT)
    positions = _node(w, "Sub", steps, quant_of(op.input).limits[0])
    if source.type.dtype == I8:
        return w.move("Gather", [w.constant(op.table, op.element), w.cast(positions, I32)], type)
    knots = quant_of(op.result).dequantize(op.table / (1 << 16 - 8 * op.type.dtype.itemsize))
    positions = _node(w, "Div", positions, 1 << table_gap(len(knots)))
    whole = _node(w, "Floor", positions)
    start, rise = (
        w.compute("Gather", [w.constant(table, F32), w.cast(whole, I32)], type.shape)
        for table in (knots, np.diff(knots))
    )
    line = _node(w, "Add", start, _node(w, "Mul", rise, _node(w, "Sub", positions, whole)))
    return w.cast(line, op.element)


def _node(w: OnnxWriter, kind: str, *operands: Tensor | float) -> Tensor:
    tensors = [x if isinstance(x, Tensor) else w.constant(x, F32) for x in operands]
    return w.compute(kind, tensors, np.broadcast_shapes(*(x.type.shape for x in tensors)))


def _apply(w: OnnxWriter, function: str, x: Tensor, alpha: float = 0.0) -> Tensor:
    kind = function.title().replace("_", "")
    match function:
        case "leaky_relu" | "elu":
            return w.compute(kind, [x], x.type.shape, alpha=float(alpha))
        case "square":
            return _node(w, "Mul", x, x)
        case "rsqrt":
            return _node(w, "Reciprocal", _node(w, "Sqrt", x))
        case "swish":
            return _node(w, "Mul", x, _node(w, "Sigmoid", x))
        case "gelu":
            gate = _node(w, "Erf", _node(w, "Div", x, math.sqrt(2)))
        case "gelu_tanh":
            inner = _node(w, "Add", x, _node(w, "Mul", _node(w, "Pow", x, 3), 0.044715))
            gate = _node(w, "Tanh", _node(w, "Mul", inner, math.sqrt(2 / math.pi)))
        case _:
            return _node(w, kind, x)
    return _node(w, "Mul", _node(w, "Mul", x, _node(w, "Add", gate, 1)), 0.5)


@convert.register
def _(op: npu.Binary, w: OnnxWriter) -> Tensor:
    operands, type, _ = w.follow(op)
    truth = Type(type.shape, BOOL)
    if op.function in ("logical_and", "logical_or"):
        kind, operands = op.function[8:].title(), [w.cast(x, BOOL) for x in operands]
        return w.cast(w.add(kind, operands, truth), op.element)
    lhs, rhs = operands if op.on_plain_integers else map(w.real, operands)
    match op.function:
        case "not_equal":
            result = w.add("Not", [w.add("Equal", [lhs, rhs], truth)], truth)
        case function if function in _PREDICATES:
            result = w.add(_PREDICATES[function], [lhs, rhs], truth)
        case "squared_difference":
            result = _apply(w, "square", _node(w, "Sub", lhs, rhs))
        case "prelu":
            result = _node(w, "PRelu", lhs, rhs)
        case "floor_div":
            doubles = [w.cast(x, _F64) for x in (lhs, rhs)]
            quotient = w.add("Div", doubles, type.holding(_F64))
            result = w.cast(w.add("Floor", [quotient], quotient.type), F32)
        case "floor_mod":  # Mod of floats takes the dividend's sign
            rest = w.compute("Mod", [lhs, rhs], type.shape, fmod=1)
            signs = _node(w, "Mul", _node(w, "Sign", rest), _node(w, "Sign", rhs))
            differ = w.add("Less", [signs, w.constant(0, F32)], truth)
            result = _node(w, "Where", differ, _node(w, "Add", rest, rhs), rest)
        case function:
            result = w.add(function.title(), [lhs, rhs], type.holding(lhs.type.dtype))
    return w.finish(op, result)


@convert.register
def _(op: npu.Select, w: OnnxWriter) -> Tensor:
    (condition, *choices), type, _ = w.follow(op)
    if type.quant or type.is_float or type.dtype == I64:
        return w.move("Where", [condition, *choices], type)
    wide = [w.cast(choice, I32) for choice in choices]  # ONNX Runtime lacks the narrow types
    return w.cast(w.add("Where", [condition, *wide], type.holding(I32)), type.element)
