"""Functions of bf16, from tables that the low byte of a number indexes."""

from collections.abc import Callable

import numpy as np

from npu_mlir.cvi.isa import bf16
from npu_mlir.cvi.isa.views import View
from npu_mlir.cvi.passes.select.writer import StepWriter
from npu_mlir.numerics.functions import UNARY
from npu_mlir.numerics.quantization import Array

Function = Callable[[Array], Array]

# From 128 to 256 a bf16 is a whole number, and its low byte counts up from 0.
FIRST, ENTRIES = 128, 128
# Functions that are straight far from zero, with the lines that they get for each unit.
LINES = dict.fromkeys(("sigmoid", "swish", "softplus", "elu"), 8) | dict.fromkeys(
    ("tanh", "erf", "erfc", "gelu", "gelu_tanh"), 16
)
POWERS = ("reciprocal", "sqrt", "rsqrt", "log")
KNOWN = (*LINES, *POWERS, "exp")
TAIL = -5  # below it, sigmoid and softplus fall as exp does, to within their last bit
LEAST_EXPONENT = -39  # so that the table ends where bf16 does


def write_function(w: StepWriter, name: str, alpha: float, x: View, result: View) -> None:
    def function(values: Array) -> Array:
        with np.errstate(all="ignore"):
            return np.nan_to_num(UNARY[name](values.astype(np.float64), alpha))

    if name == "exp":
        _exp(w, x, result)
    elif name in POWERS:
        _by_exponent(w, function, "add" if name == "log" else "mul", x, result)
    elif name in ("sigmoid", "softplus"):
        _exp(w, _apply(w, x, ("min", TAIL), ("add", -TAIL)), fall := w.temporary(x))
        _by_lines(w, function, LINES[name], _apply(w, x, ("max", TAIL)), result)
        w.add("mul", result, result, fall)
    else:
        _by_lines(w, function, LINES[name], x, result)


def _look_up(w: StepWriter, keys: View, entries: Array, result: View | None = None) -> View:
    table = np.resize(entries, (1, 32, 8))
    return w.add(
        "lookup", result or w.temporary(keys), keys, w.constant(table, "bf16", (w.lanes, 32, 8))
    )


def _apply(w: StepWriter, x: View, *steps: tuple[str, float]) -> View:
    result = w.temporary(x)
    for name, number in steps:
        x = w.add(name, result, x, w.real(number, x))
    return result


def _by_lines(w: StepWriter, function: Function, density: int, x: View, result: View) -> None:
    """The first and the last line are the asymptotes."""
    half = ENTRIES // 2
    keys = _apply(w, x, ("mul", density), ("max", -half), ("min", half), ("add", FIRST + half))
    middles = np.arange(-half, half + 1) / density
    middles[[0, -1]] *= 8
    low, high = function(middles - 0.5 / density), function(middles + 0.5 / density)
    slopes = bf16.nearest(np.round((high - low) * density, 9))
    heights = (2 * function(middles) + (low + high) / 2) / 3
    _look_up(w, keys, heights - slopes * middles, result)
    w.add("mac", result, _look_up(w, keys, slopes, keys), x)


def _exp(w: StepWriter, x: View, result: View) -> None:
    """The power of the nearest whole number, times that of the rest."""
    bounded = _apply(w, x, ("max", LEAST_EXPONENT), ("min", LEAST_EXPONENT + ENTRIES))
    keys = _apply(w, bounded, ("add", FIRST - LEAST_EXPONENT))
    whole = _apply(w, keys, ("add", LEAST_EXPONENT - FIRST))
    rest = _apply(
        w, w.add("sub", whole, bounded, whole), ("mul", ENTRIES), ("add", FIRST + ENTRIES // 2)
    )
    steps = np.arange(ENTRIES + 1.0)
    _look_up(w, keys, np.exp(steps + LEAST_EXPONENT) * (steps > 0), keys)
    w.add("mul", result, keys, _look_up(w, rest, np.exp(steps / ENTRIES - 0.5), rest))


def _by_exponent(w: StepWriter, function: Function, join: str, x: View, result: View) -> None:
    """The high byte is a signed power of four, and the low byte a factor from a half to two."""
    keys, each = w.add("copy", w.temporary(x), x), np.arange(256)
    factors = _look_up(w, keys, function(bf16.values(0x3F00 | each)))
    low = keys._replace(dtype="ui8")
    w.add("copy", low, low._replace(offset=1))
    powers = np.where(each & 0x7F, bf16.values(each << 8 | 0x80), 0)
    w.add(join, result, _look_up(w, keys, function(np.nan_to_num(powers)), keys), factors)
