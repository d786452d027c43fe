"""The algebra of elementwise ops on one tensor `x`, while it stays within an interval.

There, each clamp, select and absolute value must provably take one branch. What is left multiplies
out to a polynomial in `x` and in `g`, one curve of another polynomial. An exponential is `e` until
`1 / (1 + e)` makes a sigmoid of it.
"""

import math
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from npu_mlir.dialects import tf
from npu_mlir.ir.op import TensorOp
from npu_mlir.numerics.quantization import Array
from npu_mlir.passes.simplify.polynomials import (
    Polynomial,
    equal,
    minus,
    plus,
    polynomial,
    scaled,
    times,
)

DEGREE = 4
# Admits constants that are written to five digits.
TOLERANCE = 4e-5

_ONE = polynomial(one=1)
_SIDES = {tf.Greater: 1, tf.GreaterEqual: 1, tf.Less: -1, tf.LessEqual: -1}

Kind = Literal["sigmoid", "erf", "exp"]


class Curve(NamedTuple):
    kind: Kind
    argument: Polynomial

    def matches(self, other: "Curve | None") -> bool:
        is_alike = other is not None and other.kind == self.kind
        return is_alike and equal(other and other.argument, self.argument, TOLERANCE)


@dataclass
class Piece:
    """`x` lies strictly between `low` and `high`. A truth is the constant 0 or 1."""

    low: float
    high: float
    curve: Curve | None = None

    def apply(self, op: TensorOp, *operands: Polynomial) -> Polynomial | None:
        match op:
            case tf.Clamp(bounds=(low, high)):
                (x,) = operands
                floored = self._larger(x, polynomial(one=low)) if low > -math.inf else x
                return self._smaller(floored, polynomial(one=high)) if high < math.inf else floored
            case tf.Unary():
                return self._unary(op, *operands)
            case tf.Binary():
                return self._binary(op, *operands)
            case tf.SelectV2():
                return _either(_constant(operands[0]), *operands[1:])
        return None

    def _unary(self, op: TensorOp, x: Polynomial) -> Polynomial | None:
        match op:
            case tf.Neg():
                return scaled(x, -1)
            case tf.Square():
                return times(x, x, DEGREE)
            case tf.Abs():
                return self._larger(x, scaled(x, -1))
            case tf.LeakyRelu():
                return _either(self._is_positive(x), x, scaled(x, op.alpha))
            case tf.Reciprocal():
                return self._quotient(_ONE, x)
            case tf.Sigmoid():
                return self._curve("sigmoid", x)
            case tf.Tanh():
                return minus(scaled(self._curve("sigmoid", scaled(x, 2)), 2), _ONE)
            case tf.Erf():
                return self._curve("erf", x)
            case tf.Erfc():
                return minus(_ONE, self._curve("erf", x))
            case tf.Exp():
                return self._curve("exp", x)
        return None

    def _binary(self, op: TensorOp, lhs: Polynomial, rhs: Polynomial) -> Polynomial | None:
        match op:
            case tf.AddV2():
                return plus(lhs, rhs)
            case tf.Sub():
                return minus(lhs, rhs)
            case tf.Mul():
                return times(lhs, rhs, DEGREE)
            case tf.RealDiv():
                return self._quotient(lhs, rhs)
            case tf.Pow() if equal(rhs, polynomial(one=2)):
                return times(lhs, lhs, DEGREE)
            case tf.Pow() if equal(rhs, polynomial(one=3)):
                return times(times(lhs, lhs, DEGREE), lhs, DEGREE)
            case tf.Maximum():
                return self._larger(lhs, rhs)
            case tf.Minimum():
                return self._smaller(lhs, rhs)
            case tf.PRelu():
                return _either(self._is_positive(lhs), lhs, times(lhs, rhs, DEGREE))
            case tf.Comparison() if type(op) in _SIDES:
                truth = self._is_positive(scaled(minus(lhs, rhs), _SIDES[type(op)]), jumps=True)
                return None if truth is None else polynomial(one=truth)
        return None

    def _larger(self, lhs: Polynomial | None, rhs: Polynomial | None) -> Polynomial | None:
        return _either(self._is_positive(minus(lhs, rhs)), lhs, rhs)

    def _smaller(self, lhs: Polynomial | None, rhs: Polynomial | None) -> Polynomial | None:
        return _either(self._is_positive(minus(lhs, rhs)), rhs, lhs)

    def _is_positive(self, line: Polynomial | None, jumps: bool = False) -> Array | None:
        """For each channel, if a line keeps its sign. Only a kink may lie just inside an end."""
        if line is None or any(c.any() for term, c in line.items() if term not in ("", "x")):
            return None
        slope, start = line.get("x", np.zeros(())), line.get("", np.zeros(()))
        inset = 0 if jumps else TOLERANCE
        ends = (
            self.low * (1 + inset * np.sign(self.low)),
            self.high * (1 - inset * np.sign(self.high)),
        )
        first, last = (np.where(slope, slope * end, 0) + start for end in ends)
        above, below = (first >= 0) & (last >= 0), (first <= 0) & (last <= 0)
        is_settled = above ^ below if jumps else above | below
        return np.asarray(above) if is_settled.all() else None

    def _curve(self, kind: Kind, argument: Polynomial | None) -> Polynomial | None:
        """Its argument is made to rise, where the curve has a symmetry."""
        if argument is None or self.curve is not None:
            return None
        if kind != "exp" and np.all(argument.get("x", 0) < 0):
            mirrored = self._curve(kind, scaled(argument, -1))
            return minus(polynomial(one=kind == "sigmoid"), mirrored)
        self.curve = Curve(kind, argument)
        return polynomial(e=1) if kind == "exp" else polynomial(g=1)

    def _quotient(self, lhs: Polynomial, rhs: Polynomial) -> Polynomial | None:
        if (divisor := _constant(rhs)) is not None:
            return scaled(lhs, 1 / divisor)
        curve = self.curve
        if curve is None or curve.kind != "exp" or not equal(rhs, polynomial(one=1, e=1)):
            return None
        self.curve = None
        return times(lhs, self._curve("sigmoid", scaled(curve.argument, -1)), DEGREE)


def _constant(terms: Polynomial) -> Array | None:
    return terms.get("") if len(terms) == 1 else None


def _either(
    truth: Array | None, chosen: Polynomial | None, otherwise: Polynomial | None
) -> Polynomial | None:
    if truth is None or chosen is None or otherwise is None:
        return None
    terms = {*chosen, *otherwise}
    return {t: np.where(truth, chosen.get(t, 0.0), otherwise.get(t, 0.0)) for t in terms}
