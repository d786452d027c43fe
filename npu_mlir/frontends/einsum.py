"""Einsum, as a chain of matrix products."""

import math
from collections.abc import Sequence
from string import ascii_letters
from typing import NamedTuple

import numpy as np

from npu_mlir.dialects import tf
from npu_mlir.ir.op import require
from npu_mlir.ir.types import Value, shape_of, type_of


class _Term(NamedTuple):
    """A tensor with a label for each axis."""

    value: Value
    labels: str

    def lengths(self, labels: str) -> list[int]:
        return [shape_of(self.value)[self.labels.index(label)] for label in labels]

    def ordered(self, b: tf.Builder, labels: str) -> Value:
        return b.transpose(self.value, [self.labels.index(label) for label in labels])


def einsum(b: tf.Builder, equation: str, values: Sequence[Value]) -> Value:
    inputs, output = _parse(equation, [type_of(value).rank for value in values])
    terms = [_diagonal(b, _Term(*pair)) for pair in zip(values, inputs, strict=True)]
    result = terms.pop(0)
    while terms:
        right = terms.pop(0)
        later = output + "".join(term.labels for term in terms)
        left = _summed(b, result, later + right.labels)
        result = _contract(b, left, _summed(b, right, later + left.labels), later)
    return _summed(b, result, output).ordered(b, output)


def _parse(equation: str, ranks: list[int]) -> tuple[list[str], str]:
    """The labels of each input and of the output, with digits for the axes of an ellipsis."""
    given, arrow, output = equation.replace(" ", "").partition("->")
    terms = given.split(",")
    is_plain = set(given + output) <= set(ascii_letters + ".,")
    require(is_plain and len(terms) == len(ranks), f"'{equation}' does not fit the inputs")
    hidden = [rank - len(term.replace("...", "")) for term, rank in zip(terms, ranks, strict=True)]
    digits = "0123456789"[: max(hidden)]
    if not arrow:
        output = "..." + "".join(sorted(c for c in ascii_letters if given.count(c) == 1))
    inputs = [
        t.replace("...", digits[len(digits) - n :]) for t, n in zip(terms, hidden, strict=True)
    ]
    require(list(map(len, inputs)) == ranks, f"'{equation}' does not fit inputs of ranks {ranks}")
    return inputs, output.replace("...", digits)


def _diagonal(b: tf.Builder, term: _Term) -> _Term:
    labels = "".join(dict.fromkeys(term.labels))
    if labels == term.labels:
        return term
    positions = np.arange(type_of(term.value).size).reshape(shape_of(term.value))
    axes = [labels.index(label) for label in term.labels]
    picked = np.einsum(positions, axes, list(range(len(labels))))
    return _Term(b.gather(b.reshape(term.value, [-1]), picked, 0), labels)


def _summed(b: tf.Builder, term: _Term, kept: str) -> _Term:
    axes = [axis for axis, label in enumerate(term.labels) if label not in kept]
    return _Term(b.reduce(tf.Sum, term.value, axes), "".join(c for c in term.labels if c in kept))


def _contract(b: tf.Builder, left: _Term, right: _Term, kept: str) -> _Term:
    batch = "".join(c for c in left.labels if c in right.labels and c in kept)
    inner = "".join(c for c in left.labels if c in right.labels and c not in kept)
    rows = "".join(c for c in left.labels if c not in right.labels)
    columns = "".join(c for c in right.labels if c not in left.labels)

    def matrices(term: _Term, down: str, across: str) -> Value:
        sides = math.prod(term.lengths(down)), math.prod(term.lengths(across))
        return b.reshape(term.ordered(b, batch + down + across), (*term.lengths(batch), *sides))

    lhs, rhs = matrices(left, rows, inner), matrices(right, inner, columns)
    product = b.matmul(lhs, rhs) if inner else b(tf.Mul(lhs, rhs))
    shape = (*shape_of(product)[:-2], *left.lengths(rows), *right.lengths(columns))
    return _Term(b.reshape(product, shape), batch + rows + columns)
