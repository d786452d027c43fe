"""Elementwise operators and reductions."""

import numpy as np

from npu_mlir.diagnostics import warn
from npu_mlir.dialects import quant, tf
from npu_mlir.dialects.movement import positive
from npu_mlir.frontends import casts, composites
from npu_mlir.frontends.fake_quant import fake_quantize
from npu_mlir.frontends.tflite.call import CLAMPS, Call, Converter, quant_of
from npu_mlir.ir.types import BOOL, F32, I8, I16, U8, Value, type_of
from npu_mlir.numerics.counting import Counting
from npu_mlir.numerics.quantization import Quant

_UNARY: dict[str, type[tf.Unary]] = {
    "ABS": tf.Abs,
    "CEIL": tf.Ceil,
    "COS": tf.Cos,
    "ELU": tf.Elu,
    "EXP": tf.Exp,
    "FLOOR": tf.Floor,
    "HARD_SWISH": tf.HardSwish,
    "LOG": tf.Log,
    "LOGICAL_NOT": tf.LogicalNot,
    "LOGISTIC": tf.Sigmoid,
    "NEG": tf.Neg,
    "ROUND": tf.Round,
    "RSQRT": tf.Rsqrt,
    "SIGN": tf.Sign,
    "SIN": tf.Sin,
    "SQRT": tf.Sqrt,
    "SQUARE": tf.Square,
    "TANH": tf.Tanh,
}
_BINARY: dict[str, type[tf.Binary]] = {
    "ADD": tf.AddV2,
    "DIV": tf.RealDiv,
    "EQUAL": tf.Equal,
    "FLOOR_DIV": tf.FloorDiv,
    "FLOOR_MOD": tf.FloorMod,
    "GREATER": tf.Greater,
    "GREATER_EQUAL": tf.GreaterEqual,
    "LESS": tf.Less,
    "LESS_EQUAL": tf.LessEqual,
    "LOGICAL_AND": tf.LogicalAnd,
    "LOGICAL_OR": tf.LogicalOr,
    "MAXIMUM": tf.Maximum,
    "MINIMUM": tf.Minimum,
    "MUL": tf.Mul,
    "NOT_EQUAL": tf.NotEqual,
    "POW": tf.Pow,
    "PRELU": tf.PRelu,
    "SQUARED_DIFFERENCE": tf.SquaredDifference,
    "SUB": tf.Sub,
}
_REDUCTIONS: dict[str, type[tf.Reduction]] = {
    "MEAN": tf.Mean,
    "REDUCE_ALL": tf.Min,
    "REDUCE_ANY": tf.Max,
    "REDUCE_MAX": tf.Max,
    "REDUCE_MIN": tf.Min,
    "REDUCE_PROD": tf.Prod,
    "SUM": tf.Sum,
}


def _unary(call: Call) -> Value:
    return call.b(_UNARY[call.node.kind](call[0]))


def _binary(call: Call) -> Value:
    return call.activate(call.b(_BINARY[call.node.kind](call[0], call[1])))


def _clamp(call: Call) -> Value:
    return call.b.clamp(call[0], *CLAMPS[call.node.kind])


def _reduction(call: Call) -> Value:
    kind = _REDUCTIONS[call.node.kind]
    return call.b.reduce(kind, call[0], call.ints(1), bool(call.options["keep_dims"]))


def _arg_extreme(call: Call) -> Value:
    kind = tf.ArgMax if call.node.kind == "ARG_MAX" else tf.ArgMin
    axes = (positive(call.integer(1), call[0]),)
    return call.b.squeeze(call.b(kind(call[0], axes, call.result_dtype)), axes)


def _select(call: Call) -> Value:
    b, condition, rank = call.b, call[0], type_of(call[1]).rank
    if call.node.kind == "SELECT" and type_of(condition).rank == 1:
        condition = b.expand_dims(condition, range(1, rank))  # it picks whole rows
    return b(tf.SelectV2(b(tf.Cast(condition, BOOL)), call[1], call[2]))


def _sum_of_all(call: Call) -> Value:
    """Partial sums of int8 terms get sixteen bits, in which equal scales lose nothing."""
    b, (total, *terms) = call.b, call.values
    grids = [steps for steps in map(quant_of, call.values) if steps and steps.dtype == I8]
    partial = None
    if len(grids) == len(call.values):
        partial = Quant.of(I16, max(g.scale for g in grids) * 2.0 ** (len(terms).bit_length() - 7))
        if grids[0].zero_point:
            warn(
                f"layer '{call.node.name}' gives the true sum, whereas TFLite Micro "
                "subtracts the zero point once too often"
            )
    for count, term in enumerate(terms):
        total = b(tf.AddV2(call.rounded(total, partial if count else None), term))
    return total


def _cumulative_sum(call: Call) -> Value:
    exclusive, reverse = (bool(call.options[name]) for name in ("exclusive", "reverse"))
    return composites.cumulative_sum(call.b, call[0], call.integer(1), exclusive, reverse)


def _fake_quant(call: Call) -> Value:
    options = call.options
    first, last = int(options["narrow_range"]), 2 ** options["num_bits"] - 1
    low, high = F32.type(options["min"]), F32.type(options["max"])
    scale = (high - low) / (last - first)
    zero = int(np.clip(np.floor(first - low / scale + 0.5), first, last))
    dtype, least = (U8, 0) if last < 256 else (I16, -32768)
    element, steps = Quant.of(dtype, scale, zero + least), range(first + least, last + least + 1)
    counting = Counting((first - zero) * scale, 0.0, 1 / scale)
    return fake_quantize(call.b, call[0], element, steps, counting, ties_up=True)


def _cast(call: Call) -> Value:
    """A cast reads and writes the stored integers of a quantized tensor."""
    b, value, target = call.b, call[0], call.result.quant
    if source := call.scope.tensors[call.node.inputs[0]].quant:
        value = b(tf.Round(b.with_constant(tf.RealDiv, value, source.scale)))
        value = b.with_constant(tf.AddV2, value, source.zero_point)
    if target is None:
        return casts.cast(b, value, call.result_dtype, call.result.type_name)
    steps = b(tf.Cast(b(tf.Cast(value, target.dtype)), F32))
    return b.with_constant(tf.Mul, b.with_constant(tf.Sub, steps, target.zero_point), target.scale)


def _quantize(call: Call) -> Value:
    """Ties matter here: pixels scaled to [-1, 1] all lie halfway between two steps."""
    if call.result.quant is None or quant_of(call[0]):
        return call[0]
    return call.b.dequantize(call.b(quant.QCast(call[0], call.result.quant, ties_away=True)))


def _same(call: Call) -> Value:
    """Operands are floats already, and every result is rounded as its tensor says."""
    return call[0]


ARITHMETIC: dict[str, Converter] = {
    **dict.fromkeys(_UNARY, _unary),
    **dict.fromkeys(_BINARY, _binary),
    **dict.fromkeys(_REDUCTIONS, _reduction),
    **dict.fromkeys(CLAMPS.keys() - {"NONE"}, _clamp),
    **dict.fromkeys(("ARG_MAX", "ARG_MIN"), _arg_extreme),
    **dict.fromkeys(("SELECT", "SELECT_V2"), _select),
    **dict.fromkeys(("DEQUANTIZE", "DENSIFY"), _same),
    **dict.fromkeys(("READ_VARIABLE", "ASSIGN_VARIABLE"), _same),
    "ADD_N": _sum_of_all,
    "CAST": _cast,
    "QUANTIZE": _quantize,
    "CUMSUM": _cumulative_sum,
    "FAKE_QUANT": _fake_quant,
    "GELU": lambda call: call.b((tf.GeluTanh if call.options["approximate"] else tf.Gelu)(call[0])),
    "LEAKY_RELU": lambda call: call.b(tf.LeakyRelu(call[0], float(call.options["alpha"]))),
}
