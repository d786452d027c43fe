"""Recognizes an activation by its algebra, however an exporter spelled it."""

import math
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise

import numpy as np

from npu_mlir.dialects import tf
from npu_mlir.ir.op import TensorOp, constant_value
from npu_mlir.ir.types import F32, Value, type_of
from npu_mlir.numerics.functions import BINARY, UNARY
from npu_mlir.numerics.quantization import Array
from npu_mlir.passes.simplify.matching import compact, float_scalar
from npu_mlir.passes.simplify.piecewise import TOLERANCE, Curve, Piece
from npu_mlir.passes.simplify.polynomials import Polynomial, equal, polynomial

Arithmetic = tf.Unary | tf.Binary | tf.Clamp | tf.SelectV2
Form = tuple[Polynomial, Curve | None]

LONGEST_SPELLING = 16
MOST_SLOPES = 4096

# Between these, each activation has one formula.
_KINKS = (-math.inf, -3.0, 0.0, 3.0, math.inf)
_CUBIC = polynomial(x=math.sqrt(8 / math.pi), xxx=0.044715 * math.sqrt(8 / math.pi))
_PARABOLA = polynomial(x=1 / 2, xx=1 / 6)
_FORMS: dict[type[tf.Unary], Sequence[Form]] = {
    tf.HardSwish: [({}, None), (_PARABOLA, None), (_PARABOLA, None), (polynomial(x=1), None)],
    tf.Swish: [(polynomial(gx=1), Curve("sigmoid", polynomial(x=1)))] * 4,
    tf.Gelu: [(polynomial(x=0.5, gx=0.5), Curve("erf", polynomial(x=math.sqrt(0.5))))] * 4,
    tf.GeluTanh: [(polynomial(gx=1), Curve("sigmoid", _CUBIC))] * 4,
}
# What the algebra says nothing of: the kinks themselves, NaN, and rounding that is meant.
_POINTS = np.array([*_KINKS, math.nan, 1 / 3], F32)


def name_activation(op: Arithmetic, b: tf.Builder) -> Value | None:
    for input, spelling in _spellings(op):
        # Each of these activations reads its input twice, which rules out most chains at once.
        reads = sum(operand is input for step in spelling for operand in step.operands)
        if reads > 1 and input.type == op.result.type and op.type.dtype == F32:
            b.location = op.location
            b.absorb(*spelling)
            if (named := _identify(input, spelling, b)) is not None:
                return named
    return None


def name_uniform_prelu(op: tf.PRelu, b: tf.Builder) -> Value | None:
    slope = float_scalar(op.rhs)
    if slope is None or op.lhs.type != op.result.type:
        return None
    return b(tf.LeakyRelu(op.lhs, slope))


def _spellings(last: TensorOp) -> Iterator[tuple[Value, list[TensorOp]]]:
    """Ever longer runs of ops that end in `last`, read one tensor, and serve nothing else."""
    ops, inputs = [last], _variables(last)
    while len(ops) < LONGEST_SPELLING:
        for value in inputs:
            producer = value.owner
            if isinstance(producer, Arithmetic) and all(u.operation in ops for u in value.uses):
                break
        else:
            return
        ops = [producer, *ops]
        inputs = [v for v in dict.fromkeys(inputs + _variables(producer)) if v is not value]
        if len(inputs) == 1:
            yield inputs[0], ops


def _variables(op: TensorOp) -> list[Value]:
    return [value for value in op.operands if constant_value(value) is None]


def _identify(input: Value, spelling: Sequence[TensorOp], b: tf.Builder) -> Value | None:
    known = {
        value: compact(array)
        for op in spelling
        for value in op.operands
        if (array := constant_value(value)) is not None
    }
    if np.prod(np.broadcast_shapes(*(array.shape for array in known.values()))) > MOST_SLOPES:
        return None
    forms = [_form(input, spelling, known, Piece(*ends)) for ends in pairwise(_KINKS)]
    if len(found := [form for form in forms if form]) < len(forms):
        return None
    known[input] = x = _POINTS.reshape(-1, *[1] * type_of(input).rank)
    for op in spelling:
        known[op.result] = op.run([known[value] for value in op.operands])
    y = known[spelling[-1].result]

    for kind, expected in _FORMS.items():
        if all(map(_is_same, found, expected)) and _agree(x, y, UNARY[kind.function](x, 0)):
            return b(kind(input))
    slopes = compact(np.asarray(found[0][0].get("x", 0) + 0.0, F32))
    named = BINARY["prelu"](x, slopes) if slopes.any() else np.maximum(x, 0)
    lines = [(polynomial(x=slope), None) for slope in (slopes, slopes, 1, 1)]
    if not all(map(_is_same, found, lines)) or not _agree(x, y, named):
        return None
    return b.with_constant(tf.PRelu, input, slopes) if slopes.any() else b.clamp(input, low=0)


def _form(
    input: Value, spelling: Sequence[TensorOp], constants: Mapping[Value, Array], piece: Piece
) -> Form | None:
    terms = {value: polynomial(one=array) for value, array in constants.items()}
    terms[input] = polynomial(x=1)
    for op in spelling:
        if (result := piece.apply(op, *(terms[value] for value in op.operands))) is None:
            return None
        terms[op.result] = result
    return terms[spelling[-1].result], piece.curve


def _is_same(found: Form, expected: Form) -> bool:
    (terms, curve), (wanted_terms, wanted_curve) = found, expected
    return equal(terms, wanted_terms, TOLERANCE) and (
        not wanted_curve or wanted_curve.matches(curve)
    )


def _agree(x: Array, spelled: Array, named: Array) -> bool:
    """Where a spelling makes NaN of an infinity, the activation may do better."""
    is_close = np.isclose(spelled, named, TOLERANCE, TOLERANCE * 3, equal_nan=True)
    return bool(np.all(is_close | (np.isinf(x) & np.isnan(spelled))))
