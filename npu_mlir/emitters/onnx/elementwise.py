"""Elementwise ops as ONNX operators."""

import math

import numpy as np
from onnx import TensorProto

from npu_mlir.dialects import npu
from npu_mlir.dialects.npu.compute import quant_of
from npu_mlir.emitters.export.recognize import Named, micro_function, nearest_function
from npu_mlir.emitters.export.writer import Tensor
from npu_mlir.emitters.onnx.writer import OnnxWriter, convert
from npu_mlir.ir.types import BOOL, F32, I8, I32, Type
from npu_mlir.numerics.integer_functions import table_gap

_PREDICATES = {
    "equal": "Equal",
    "less": "Less",
    "less_equal": "LessOrEqual",
    "greater": "Greater",
    "greater_equal": "GreaterOrEqual",
}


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
    return w.finish(op, _apply(w, Named(op.function, op.alpha), w.real(source)))


@convert.register
def _(op: npu.Sigmoid, w: OnnxWriter) -> Tensor:
    (source,), type, _ = w.follow(op)
    return w.move("Tanh" if op.tanh else "Sigmoid", [source], type)


@convert.register
def _(op: npu.Lookup, w: OnnxWriter) -> Tensor:
    (source,), type, _ = w.follow(op)
    if named := micro_function(op) or nearest_function(op):
        return w.cast(_apply(w, named, w.real(source)), op.element)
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


def _apply(w: OnnxWriter, named: Named, x: Tensor) -> Tensor:
    kind = named.function.title().replace("_", "")
    match named.function:
        case "leaky_relu" | "elu":
            return w.compute(kind, [x], x.type.shape, alpha=float(named.alpha))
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
    lhs, rhs = map(w.real, operands)
    match op.function:
        case "not_equal":
            result = w.add("Not", [w.add("Equal", [lhs, rhs], truth)], truth)
        case function if function in _PREDICATES:
            result = w.add(_PREDICATES[function], [lhs, rhs], truth)
        case "squared_difference":
            result = _apply(w, Named("square"), _node(w, "Sub", lhs, rhs))
        case "prelu" if lhs.type.shape == type.shape:
            result = _node(w, "PRelu", lhs, rhs)
        case "prelu":  # PRelu broadcasts only its slope
            result = _node(
                w, "PRelu", w.compute("Expand", [lhs, w.ints(type.shape)], type.shape), rhs
            )
        case "floor_div":
            result = _node(w, "Floor", _node(w, "Div", lhs, rhs))
        case "floor_mod":
            quotient = _node(w, "Floor", _node(w, "Div", lhs, rhs))
            result = _node(w, "Sub", lhs, _node(w, "Mul", quotient, rhs))
        case function:
            result = _node(w, function.title(), lhs, rhs)
    return w.finish(op, result)


@convert.register
def _(op: npu.Select, w: OnnxWriter) -> Tensor:
    (condition, *choices), type, _ = w.follow(op)
    if type.dtype != BOOL:
        return w.move("Where", [condition, *choices], type)
    return w.cast(w.compute("Where", [condition, *map(w.real, choices)], type.shape), BOOL)
