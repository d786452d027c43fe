"""Float npu ops in the chip's own: add, sub, mul, max, min and the functions of its tables."""

from collections.abc import Callable

import numpy as np

from npu_mlir.dialects import npu
from npu_mlir.ir.op import constant_value
from npu_mlir.ir.types import F32, Value, type_of

Formula = Callable[[npu.Builder, Value, float], Value]


def apply(b: npu.Builder, function: str, lhs: Value, rhs: Value | float | None = None) -> Value:
    if rhs is None:
        return b(npu.Unary(lhs, function, element=F32))
    other = b.constant(rhs, F32) if isinstance(rhs, int | float) else rhs
    return b(npu.Binary(lhs, other, function, element=F32))


def real(b: npu.Builder, value: Value) -> Value:
    known, quant = constant_value(value), type_of(value).quant
    if known is not None and quant:
        return b.constant(quant.dequantize(known))
    return b(npu.Convert(value, element=F32))


def stored(op: npu.Compute, b: npu.Builder, value: Value) -> Value:
    """Floats in the type and within the clamp of an op's result."""
    return b(npu.Convert(value, element=op.element, clamp=op.clamp))


def _slopes(b: npu.Builder, x: Value, slope: Value | float) -> Value:
    return apply(b, "add", apply(b, "max", x, 0), apply(b, "mul", apply(b, "min", x, 0), slope))


def _hard_swish(b: npu.Builder, x: Value, _: float) -> Value:
    gate = b(
        npu.Binary(apply(b, "mul", x, 1 / 6), b.constant(0.5), "add", element=F32, clamp=(0, 1))
    )
    return apply(b, "mul", x, gate)


_UNARY: dict[str, Formula] = {
    "neg": lambda b, x, _: apply(b, "mul", x, -1),
    "abs": lambda b, x, _: apply(b, "max", x, apply(b, "neg", x)),
    "square": lambda b, x, _: apply(b, "mul", x, x),
    "softsign": lambda b, x, _: apply(b, "div", x, apply(b, "add", apply(b, "abs", x), 1)),
    "leaky_relu": _slopes,
    "hard_swish": _hard_swish,
    "round_to_half": lambda b, x, _: x,
    "round_to_bfloat16": lambda b, x, _: x,
}
_POWERS = {1.0: None, 2.0: "square", 0.5: "sqrt", -0.5: "rsqrt", -1.0: "reciprocal"}


def unary(op: npu.Unary, b: npu.Builder) -> Value | None:
    if op.function not in _UNARY or type_of(op.input).dtype != F32:
        return None
    return stored(op, b, _UNARY[op.function](b, op.input, op.alpha))


def binary(op: npu.Binary, b: npu.Builder) -> Value | None:
    lhs, rhs, known = op.lhs, op.rhs, constant_value(op.rhs)
    if type_of(lhs).dtype != F32:
        return None
    match op.function:
        case "div":
            result = apply(b, "mul", lhs, apply(b, "reciprocal", rhs))
        case "squared_difference":
            result = apply(b, "square", apply(b, "sub", lhs, rhs))
        case "prelu":
            result = _slopes(b, lhs, rhs)
        case "pow" if known is not None and known.min() == known.max() and known.min() in _POWERS:
            function = _POWERS[known.min()]
            result = b.broadcast(apply(b, function, lhs) if function else lhs, op.type.shape)
        case _:
            return None
    return stored(op, b, result)


def softmax(op: npu.Softmax, b: npu.Builder) -> Value:
    """Quantized scores are compared as whole steps, which bf16 holds exactly."""
    scores, beta = op.input, op.beta
    if quant := type_of(scores).quant:
        steps = b(npu.Bitcast(scores, quant.rescaled(1, 0, None)))
        scores, beta = real(b, steps), beta * quant.scale
    if beta < 0:
        scores, beta = apply(b, "neg", scores), -beta
    below = apply(b, "sub", scores, b(npu.Reduce(scores, op.axes, "max", element=F32)))
    below = below if beta == 1 else apply(b, "mul", below, beta)
    total = b(npu.Reduce(powers := apply(b, "exp", below), op.axes, "sum", element=F32))
    return stored(
        op,
        b,
        apply(b, "sub", below, apply(b, "log", total))
        if op.log
        else apply(b, "div", powers, total),
    )


def normalize(op: npu.Normalize, b: npu.Builder) -> Value | None:
    if type_of(op.input).dtype != F32:
        return None
    deviation = apply(b, "sub", op.input, b(npu.Reduce(op.input, op.axes, "mean", element=F32)))
    variance = b(npu.Reduce(apply(b, "square", deviation), op.axes, "mean", element=F32))
    gain = apply(b, "rsqrt", apply(b, "add", variance, float(np.float32(op.epsilon))))
    return stored(op, b, apply(b, "mul", deviation, gain))
