"""Arithmetic, comparisons, activations and casts."""

import math
from collections.abc import Callable
from functools import partial, reduce

import numpy as np

from npu_mlir.diagnostics import CompileError
from npu_mlir.dialects import tf
from npu_mlir.dialects.quant import real_constant
from npu_mlir.frontends import casts, composites
from npu_mlir.frontends.onnx.call import Call, Table, results_of
from npu_mlir.frontends.onnx.tensors import dtype_of, type_name
from npu_mlir.ir.op import constant_value
from npu_mlir.ir.types import BOOL, F32, I8, U8, Value, shape_of, type_of

TABLE = Table()

_UNARY: dict[str, type[tf.Unary | tf.Relu]] = {
    "Abs": tf.Abs,
    "Ceil": tf.Ceil,
    "Cos": tf.Cos,
    "Erf": tf.Erf,
    "Exp": tf.Exp,
    "Floor": tf.Floor,
    "HardSwish": tf.HardSwish,
    "Log": tf.Log,
    "Neg": tf.Neg,
    "Not": tf.LogicalNot,
    "Reciprocal": tf.Reciprocal,
    "Relu": tf.Relu,
    "Round": tf.Round,
    "Sigmoid": tf.Sigmoid,
    "Sign": tf.Sign,
    "Sin": tf.Sin,
    "Softplus": tf.Softplus,
    "Softsign": tf.Softsign,
    "Sqrt": tf.Sqrt,
    "Tanh": tf.Tanh,
}
_BINARY: dict[str, type[tf.Binary]] = {
    "Add": tf.AddV2,
    "And": tf.LogicalAnd,
    "Div": tf.RealDiv,
    "Equal": tf.Equal,
    "Greater": tf.Greater,
    "GreaterOrEqual": tf.GreaterEqual,
    "Less": tf.Less,
    "LessOrEqual": tf.LessEqual,
    "Max": tf.Maximum,
    "Min": tf.Minimum,
    "Or": tf.LogicalOr,
    "PRelu": tf.PRelu,
    "Sub": tf.Sub,
    "Sum": tf.AddV2,
    "Xor": tf.NotEqual,
}


def unary(kind: type[tf.Unary | tf.Relu], call: Call) -> Value:
    return call.b(kind(call[0]))


def chain(kind: type[tf.Binary], call: Call) -> Value:
    return reduce(lambda lhs, rhs: call.b(kind(lhs, rhs)), call.values)


for _name, _unary in _UNARY.items():
    TABLE.add(_name)(partial(unary, _unary))
for _name, _binary in _BINARY.items():
    TABLE.add(_name, keeps_scale=_name in ("Max", "Min"))(partial(chain, _binary))


def scaled(b: tf.Builder, value: Value, factor: float, offset: float = 0.0) -> Value:
    return b.with_constant(tf.AddV2, b.with_constant(tf.Mul, value, factor), offset)


def activation(call: Call) -> Callable[[Value], Value]:
    """The operator that a call names, as a function for a layer that has it built in."""
    if call.kind not in TABLE:
        raise CompileError(f"activation '{call.kind}' is not supported; make it a node of its own")
    return lambda value: results_of(TABLE[call.kind].convert(call.on(value)))[0]


@TABLE.add("Mul")
def multiply(call: Call) -> Value:
    """Exporters drop an unused input, so authors keep one by multiplying it by zero."""
    product = chain(tf.Mul, call)
    type, known = type_of(product), map(constant_value, call.values)
    if not type.is_float and any(factor is not None and not factor.any() for factor in known):
        return call.b.constant(np.zeros(type.shape, type.dtype))
    return product


@TABLE.add("Mean")
def mean(call: Call) -> Value:
    return call.b.with_constant(tf.RealDiv, chain(tf.AddV2, call), len(call.operands))


@TABLE.add("Pow")
def power(call: Call) -> Value:
    b, dtype = call.b, type_of(call[0]).dtype
    if (known := constant_value(call[1])) is not None and np.all(known == np.rint(known)):
        common = dtype
    else:
        common = F32 if type_of(call[1]).is_float else dtype
    result = b(tf.Pow(b(tf.Cast(call[0], common)), b(tf.Cast(call[1], common))))
    return b(tf.Cast(result, dtype))


@TABLE.add("Mod")
def modulo(call: Call) -> Value:
    if call.get("fmod", 0):
        return composites.remainder(call.b, call[0], call[1])
    return call.b(tf.FloorMod(call[0], call[1]))


@TABLE.add("Clip", keeps_scale=True)
def clip(call: Call) -> Value:
    b, value = call.b, call[0]
    bounds = [call.get("min", -math.inf), call.get("max", math.inf)]
    operands = [(i, bound) for i in range(2) if (bound := call.optional(1 + i)) is not None]
    if type_of(value).is_float and all(real_constant(v) is not None for _, v in operands):
        for i, _ in operands:
            bounds[i] = call.known(1 + i, "bound").item()
        low, high = (n if abs(n) < np.finfo(F32).max else n * math.inf for n in bounds)
        return b.clamp(value, min(low, high), high)
    for i, bound in operands:
        value = b((tf.Maximum, tf.Minimum)[i](value, bound))
    return value


@TABLE.add("LeakyRelu")
def leaky_relu(call: Call) -> Value:
    return call.b(tf.LeakyRelu(call[0], call.get("alpha", 0.01)))


@TABLE.add("ThresholdedRelu")
def thresholded_relu(call: Call) -> Value:
    passes = call.b.with_constant(tf.Greater, call[0], call.get("alpha", 1.0))
    return call.b(tf.SelectV2(passes, call[0], call.b.constant(0.0)))


@TABLE.add("Elu")
def elu(call: Call) -> Value:
    return call.b(tf.Elu(call[0], call.get("alpha", 1.0)))


@TABLE.add("Selu")
def selu(call: Call) -> Value:
    curve = call.b(tf.Elu(call[0], call.get("alpha", 1.6732632)))
    return scaled(call.b, curve, call.get("gamma", 1.050701))


@TABLE.add("Celu")
def celu(call: Call) -> Value:
    b, alpha = call.b, call.get("alpha", 1.0)
    if alpha <= 0:
        raise CompileError(f"alpha is {alpha}; make it positive")
    return scaled(b, b(tf.Elu(scaled(b, call[0], 1 / alpha))), alpha)


@TABLE.add("HardSigmoid")
def hard_sigmoid(call: Call) -> Value:
    line = scaled(call.b, call[0], call.get("alpha", 0.2), call.get("beta", 0.5))
    return call.b.clamp(line, 0, 1)


@TABLE.add("Gelu", "com.microsoft.Gelu")
def gelu(call: Call) -> Value:
    is_exact = call.choice("approximate", "none", "tanh") == "none"
    return call.b((tf.Gelu if is_exact else tf.GeluTanh)(call[0]))


@TABLE.add("Swish")
def swish(call: Call) -> Value:
    b, alpha = call.b, call.get("alpha", 1.0)
    if alpha == 1:
        return b(tf.Swish(call[0]))
    return b(tf.Mul(call[0], b(tf.Sigmoid(scaled(b, call[0], alpha)))))


@TABLE.add("Mish")
def mish(call: Call) -> Value:
    b = call.b
    return b(tf.Mul(call[0], b(tf.Tanh(b(tf.Softplus(call[0]))))))


@TABLE.add("Tan")
def tangent(call: Call) -> Value:
    return call.b(tf.RealDiv(unary(tf.Sin, call), unary(tf.Cos, call)))


@TABLE.add("IsNaN")
def is_nan(call: Call) -> Value:
    return call.b(tf.NotEqual(call[0], call[0]))


@TABLE.add("IsInf")
def is_infinite(call: Call) -> Value:
    b, found = call.b, call.b.constant(np.zeros(shape_of(call[0]), BOOL))
    for side, infinity in (("detect_negative", -math.inf), ("detect_positive", math.inf)):
        if call.get(side, 1):
            found = b(tf.LogicalOr(found, b.with_constant(tf.Equal, call[0], infinity)))
    return found


@TABLE.add("Where")
def where(call: Call) -> Value:
    return composites.select(call.b, call[0], call[1], call[2])


@TABLE.add("Cast", limits="floats of every width are computed as float32")
def cast(call: Call) -> Value:
    code = call.need("to")
    return casts.cast(call.b, call[0], dtype_of(code), type_name(code))


@TABLE.add("CastLike")
def cast_like(call: Call) -> Value:
    dtype = type_of(call[1]).dtype
    code = call.surroundings.element_code(call.inputs[1]) if dtype in (F32, I8, U8) else 0
    return casts.cast(call.b, call[0], dtype_of(code) if code else dtype, type_name(code))


@TABLE.add("Dropout", limits="inference only")
def dropout(call: Call) -> list[Value]:
    is_training = call.optional(2) is not None and call.known(2, "training_mode").any()
    if is_training and (call.optional(1) is None or call.known(1, "ratio").any()):
        raise CompileError("training_mode is true; export the model for inference")
    mask = np.ones(shape_of(call[0]), BOOL if call.opset >= 10 else F32)
    return [call[0], call.b.constant(mask)]
