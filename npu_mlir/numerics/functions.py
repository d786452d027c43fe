"""Functions of floats and plain integers, by the names that the dialects use."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from npu_mlir.numerics.quantization import Array


def sigmoid(x: Array) -> Array:
    return np.asarray(1 / (1 + np.exp(-x)))


def softplus(x: Array) -> Array:
    return np.asarray(np.logaddexp(x, 0))


def erf(x: Array) -> Array:
    """Abramowitz and Stegun's 7.1.26, with a Taylor series where that loses relative accuracy."""
    z = np.abs(x, dtype=np.float64)
    t = 1 / (1 + 0.3275911 * z)
    tail = np.polyval([1.061405429, -1.453152027, 1.421413741, -0.284496736, 0.254829592, 0], t)
    series = z * np.polyval([-1 / 1320, 1 / 216, -1 / 42, 1 / 10, -1 / 3, 1], z * z)
    value = np.where(z < 0.5, series * 2 / np.sqrt(np.pi), 1 - tail * np.exp(-z * z))
    return np.asarray(np.copysign(value, x), x.dtype)


def erfc(x: Array) -> Array:
    return np.asarray(np.frompyfunc(math.erfc, 1, 1)(x), x.dtype)


def round_to_bfloat16(x: Array) -> Array:
    bits = np.asarray(x, np.float32).view(np.uint32)
    rounded = np.asarray((bits + 0x7FFF + (bits >> 16 & 1)) & 0xFFFF0000).view(np.float32)
    return np.where(np.isnan(x), x, rounded)


def cast(x: Array, dtype: np.dtype[Any]) -> Array:
    """Integers wrap around. Floats go toward zero, and saturate at 32 bits or, past int32, 64."""
    if x.dtype.kind != "f" or dtype.kind not in "iu":
        return x.astype(dtype)
    limits, x = (
        np.iinfo(np.promote_types(dtype, np.int32) if dtype != np.uint64 else np.int64),
        x.astype(np.float64),
    )
    is_large = x >= -float(limits.min)
    whole = np.where(is_large, 0, np.fmax(x, limits.min)).astype(np.int64)
    return np.where(is_large, limits.max, whole).astype(dtype)


def divide(a: Array, b: Array) -> Array:
    """Integers divide toward zero, as they do in C, TensorFlow and ONNX."""
    return np.asarray(a / b if a.dtype.kind == "f" else (a - np.fmod(a, b)) // b)


def floor_divide(a: Array, b: Array) -> Array:
    """Floats divide as doubles, as they do in TFLite."""
    return np.asarray(np.floor(a / b.astype(np.float64)) if a.dtype.kind == "f" else a // b)


def power(a: Array, b: Array) -> Array:
    """A negative power of an integer goes toward zero."""
    if a.dtype.kind == "f":
        return np.asarray(a**b)
    return np.where((b < 0) & (np.abs(a) != 1), 0, a ** np.where(b < 0, b & 1, b))


def mean(x: Array, axis: int | tuple[int, ...], keepdims: bool = False) -> Array:
    """That of integers goes toward zero."""
    if x.dtype.kind == "f":
        return np.asarray(x.mean(axis, keepdims=keepdims))
    total = np.asarray(x.sum(axis, np.int64, keepdims=keepdims))
    return divide(total, np.array(x.size // max(total.size, 1)))


def softmax(x: Array, axis: int | tuple[int, ...], log: bool = False) -> Array:
    shifted = x - x.max(axis, keepdims=True)
    powers = np.exp(shifted)
    total = powers.sum(axis, keepdims=True)
    return np.asarray(shifted - np.log(total) if log else powers / total)


def normalize(x: Array, axes: tuple[int, ...], epsilon: float) -> Array:
    centred = x - x.mean(axes, keepdims=True, dtype=np.float64)
    return np.asarray(centred / np.sqrt(np.square(centred).mean(axes, keepdims=True) + epsilon))


def _on_unsigned(function: Callable[[int], int], x: Array) -> Array:
    return np.asarray(np.frompyfunc(function, 1, 1)(x.astype(np.uint64).astype(object)), x.dtype)


# The order of these tables numbers the functions in the runtime's commands: only append.
UNARY: dict[str, Callable[[Array, float], Array]] = {
    "abs": lambda x, _: np.abs(x),
    "neg": lambda x, _: -x,
    "sign": lambda x, _: np.sign(x),
    "floor": lambda x, _: np.floor(x),
    "ceil": lambda x, _: np.ceil(x),
    "round": lambda x, _: np.rint(x),
    "square": lambda x, _: x * x,
    "sqrt": lambda x, _: np.sqrt(x),
    "rsqrt": lambda x, _: 1 / np.sqrt(x),
    "reciprocal": lambda x, _: 1 / x,
    "exp": lambda x, _: np.exp(x),
    "log": lambda x, _: np.log(x),
    "sin": lambda x, _: np.sin(x),
    "cos": lambda x, _: np.cos(x),
    "erf": lambda x, _: erf(x),
    "sigmoid": lambda x, _: sigmoid(x),
    "tanh": lambda x, _: np.tanh(x),
    "softplus": lambda x, _: softplus(x),
    "softsign": lambda x, _: x / (1 + np.abs(x)),
    "leaky_relu": lambda x, alpha: np.where(x < 0, x * alpha, x),
    "elu": lambda x, alpha: np.where(x < 0, np.expm1(x) * alpha, x),
    "hard_swish": lambda x, _: x * np.clip(x + 3, 0, 6) / 6,
    "swish": lambda x, _: x * sigmoid(x),
    "gelu": lambda x, _: x * 0.5 * (1 + erf(x * 0.7071067811865476)),
    "gelu_tanh": lambda x, _: x * sigmoid(1.5957691216057308 * (x + 0.044715 * x * x * x)),
    "logical_not": lambda x, _: x == 0,
    "log1p": lambda x, _: np.log1p(x),
    "expm1": lambda x, _: np.expm1(x),
    "erfc": lambda x, _: erfc(x),
    "round_to_half": lambda x, _: x.astype(np.float16).astype(x.dtype),
    "round_to_bfloat16": lambda x, _: round_to_bfloat16(x),
    "bit_length": lambda x, _: _on_unsigned(int.bit_length, x),
    "whole_root": lambda x, _: _on_unsigned(math.isqrt, x),
}
UNARY_ON_BITS = ("bit_length", "whole_root")
UNARY_ON_INTEGERS = ("abs", "neg", "sign", "square", "logical_not", *UNARY_ON_BITS)
BINARY: dict[str, Callable[[Array, Array], Array]] = {
    "add": np.add,
    "sub": np.subtract,
    "mul": np.multiply,
    "div": divide,
    "max": np.maximum,
    "min": np.minimum,
    "squared_difference": lambda a, b: np.square(a - b),
    "prelu": lambda x, slope: np.where(x < 0, x * slope, x),
    "pow": power,
    "floor_div": floor_divide,
    "floor_mod": np.mod,
    "equal": np.equal,
    "not_equal": np.not_equal,
    "less": np.less,
    "less_equal": np.less_equal,
    "greater": np.greater,
    "greater_equal": np.greater_equal,
    "logical_and": np.logical_and,
    "logical_or": np.logical_or,
}
REDUCTIONS: dict[str, Callable[..., Array]] = {
    "sum": np.sum,
    "mean": mean,
    "max": np.max,
    "min": np.min,
    "prod": np.prod,
    "argmax": np.argmax,
    "argmin": np.argmin,
}
