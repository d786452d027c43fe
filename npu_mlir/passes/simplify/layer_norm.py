"""Recognizes layer norm by its algebra.

With `m` for the mean of `x` and `r` for `1 / sqrt(variance + epsilon)`, every spelling multiplies
out to `scale * x * r - scale * m * r + offset`. `s` is the mean of `x * x`.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from xdsl.ir import Operation

from npu_mlir.dialects import tf
from npu_mlir.ir.types import Value, shape_of
from npu_mlir.passes.simplify.matching import float_constant, float_scalar
from npu_mlir.passes.simplify.polynomials import (
    Polynomial,
    equal,
    minus,
    plus,
    polynomial,
    scaled,
    times,
)

DEEPEST = 12

_SQUARED_DEVIATION = polynomial(xx=1, mx=-2, mm=1)
_VARIANCE = polynomial(s=1, mm=-1)


def name_layer_norm(op: tf.AddV2 | tf.Sub | tf.Mul | tf.RealDiv, b: tf.Builder) -> Value | None:
    if not any(isinstance(step, tf.Sqrt | tf.Rsqrt | tf.Pow) for step in _upstream(op, 4)):
        return None
    for mean in _upstream(op, 4):
        if not isinstance(mean, tf.Mean) or mean.input.type != op.result.type:
            continue
        algebra = _Algebra(mean.input, mean.axes)
        terms = algebra.expand(op.result, DEEPEST)
        if not terms or terms.keys() - {""} != {"rx", "mr"} or algebra.epsilon is None:
            continue
        if np.all(terms["rx"] == -terms["mr"]):
            b.absorb(*_between(mean.input, op))
            normal = b(tf.LayerNorm(mean.input, mean.axes, algebra.epsilon))
            product = b.with_constant(tf.Mul, normal, terms["rx"])
            return b.with_constant(tf.AddV2, product, terms.get("", 0))
    return None


@dataclass
class _Algebra:
    """Multiplies out arithmetic on a tensor and its moments. None stands for anything else."""

    input: Value
    axes: tuple[int, ...]
    epsilon: float | None = None

    def expand(self, value: Value, depth: int) -> Polynomial | None:
        if value is self.input:
            return polynomial(x=1)
        if (known := float_constant(value)) is not None:
            return {"": known}
        op, depth = value.owner, depth - 1
        if depth < 0:
            return None
        if isinstance(op, tf.Reshape) and _keeps_broadcast(op):
            return self.expand(op.input, depth + 1)
        if isinstance(op, tf.Mean) and op.axes == self.axes:
            return self._mean(self.expand(op.input, depth))
        if isinstance(op, tf.Rsqrt):
            return self._inverse_root(op.input, depth)
        if isinstance(op, tf.Reciprocal):
            return self._inverse(op.input, depth)
        if isinstance(op, tf.Relu | tf.Maximum) and _clamps_at_zero(op):
            terms = self.expand(op.operands[0], depth)  # only rounding makes a variance negative
            return terms if equal(terms, _VARIANCE) else None
        if isinstance(op, tf.Neg):
            return scaled(self.expand(op.input, depth), -1)
        if isinstance(op, tf.Square):
            return _square(self.expand(op.input, depth))
        return self._binary(op, depth) if isinstance(op, tf.Binary) else None

    def _binary(self, op: tf.Binary, depth: int) -> Polynomial | None:
        if isinstance(op, tf.Pow) and float_scalar(op.rhs) == -0.5:
            return self._inverse_root(op.lhs, depth)
        if (left := self.expand(op.lhs, depth)) is None:
            return None
        if isinstance(op, tf.Pow):
            return _square(left) if float_scalar(op.rhs) == 2 else None
        if isinstance(op, tf.RealDiv):
            return _product(left, self._inverse(op.rhs, depth))
        right = self.expand(op.rhs, depth)
        if isinstance(op, tf.SquaredDifference):
            return _square(minus(left, right))
        if isinstance(op, tf.Sub):
            return minus(left, right)
        if isinstance(op, tf.Mul):
            return _product(left, right)
        return plus(left, right) if isinstance(op, tf.AddV2) else None

    def _mean(self, terms: Polynomial | None) -> Polynomial | None:
        if equal(terms, _SQUARED_DEVIATION):
            return _VARIANCE
        if equal(terms, polynomial(x=1, m=-1)):
            return polynomial(one=0)
        if equal(terms, polynomial(xx=1)):
            return polynomial(s=1)
        return polynomial(m=1) if equal(terms, polynomial(x=1)) else None

    def _inverse(self, value: Value, depth: int) -> Polynomial | None:
        op = value.owner
        if isinstance(op, tf.Sqrt) or (isinstance(op, tf.Pow) and float_scalar(op.rhs) == 0.5):
            return self._inverse_root(op.operands[0], depth)
        return None

    def _inverse_root(self, value: Value, depth: int) -> Polynomial | None:
        terms = dict(self.expand(value, depth) or {})
        epsilon = terms.pop("", np.zeros(()))
        if not equal(terms, _VARIANCE) or epsilon.size != 1 or not epsilon >= 0:
            return None
        if self.epsilon not in (None, epsilon.item()):
            return None
        self.epsilon = epsilon.item()
        return polynomial(r=1)


def _product(left: Polynomial | None, right: Polynomial | None) -> Polynomial | None:
    return times(left, right, degree=2)


def _square(terms: Polynomial | None) -> Polynomial | None:
    return _product(terms, terms)


def _clamps_at_zero(op: tf.Relu | tf.Maximum) -> bool:
    return isinstance(op, tf.Relu) or float_scalar(op.rhs) == 0


def _keeps_broadcast(op: tf.Reshape) -> bool:
    """Whether the reshape only adds or drops leading axes of length one."""
    short, long = sorted((op.shape, shape_of(op.input)), key=len)
    return long == (1,) * (len(long) - len(short)) + short


def _upstream(op: Operation, depth: int) -> Iterator[Operation]:
    """The ops within `depth` steps of arithmetic before this one."""
    for producer in (value.owner for value in op.operands):
        if isinstance(producer, Operation):
            yield producer
            if depth > 1 and isinstance(producer, tf.Binary | tf.Unary | tf.Reshape):
                yield from _upstream(producer, depth - 1)


def _between(input: Value, op: Operation) -> Iterator[Operation]:
    """The ops that lead from `input` to `op`, each after those it reads."""
    for value in op.operands:
        if value is not input and isinstance(value.owner, Operation) and value.owner.operands:
            yield from _between(input, value.owner)
    yield op
