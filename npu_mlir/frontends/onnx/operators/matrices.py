"""Matrix products, and Einsum as a chain of them."""

import math
from string import ascii_letters
from typing import NamedTuple

import numpy as np

from npu_mlir.dialects import tf
from npu_mlir.frontends.onnx.call import Call, Table
from npu_mlir.frontends.onnx.operators.elementwise import scaled
from npu_mlir.ir.op import constant_value, require
from npu_mlir.ir.types import Value, shape_of, type_of

TABLE = Table()


@TABLE.add("MatMul")
def matmul(call: Call) -> Value:
    return call.b.matmul(call[0], call[1])


@TABLE.add("Gemm")
def gemm(call: Call) -> Value:
    b, alpha, beta = call.b, call.get("alpha", 1.0), call.get("beta", 1.0)
    lhs, rhs = (
        b.swap_last(call[i]) if call.get(flag, 0) and type_of(call[i]).rank > 1 else call[i]
        for i, flag in enumerate(("transA", "transB"))
    )
    bias = None if call.optional(2) is None or beta == 0 else scaled(b, call[2], beta)
    if bias is not None and shape_of(bias) == (1, shape_of(rhs)[-1]):
        bias = b.squeeze(bias, [0])
    if alpha == 1 or constant_value(rhs) is not None:
        return b.matmul(lhs, scaled(b, rhs, alpha), bias)
    product = scaled(b, b.matmul(lhs, rhs), alpha)
    return product if bias is None else b(tf.AddV2(product, bias))


class Term(NamedTuple):
    """A tensor with a label for each axis."""

    value: Value
    labels: str

    def lengths(self, labels: str) -> list[int]:
        return [shape_of(self.value)[self.labels.index(label)] for label in labels]

    def ordered(self, b: tf.Builder, labels: str) -> Value:
        return b.transpose(self.value, [self.labels.index(label) for label in labels])


@TABLE.add("Einsum")
def einsum(call: Call) -> Value:
    b = call.b
    inputs, output = _parse(call.need("equation"), [type_of(v).rank for v in call.values])
    terms = [_diagonal(b, Term(*pair)) for pair in zip(call.values, inputs, strict=True)]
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


def _diagonal(b: tf.Builder, term: Term) -> Term:
    labels = "".join(dict.fromkeys(term.labels))
    if labels == term.labels:
        return term
    positions = np.arange(type_of(term.value).size).reshape(shape_of(term.value))
    axes = [labels.index(label) for label in term.labels]
    picked = np.einsum(positions, axes, list(range(len(labels))))
    return Term(b.gather(b.reshape(term.value, [-1]), picked, 0), labels)


def _summed(b: tf.Builder, term: Term, kept: str) -> Term:
    axes = [axis for axis, label in enumerate(term.labels) if label not in kept]
    return Term(b.reduce(tf.Sum, term.value, axes), "".join(c for c in term.labels if c in kept))


def _contract(b: tf.Builder, left: Term, right: Term, kept: str) -> Term:
    batch = "".join(c for c in left.labels if c in right.labels and c in kept)
    inner = "".join(c for c in left.labels if c in right.labels and c not in kept)
    rows = "".join(c for c in left.labels if c not in right.labels)
    columns = "".join(c for c in right.labels if c not in left.labels)

    def matrices(term: Term, down: str, across: str) -> Value:
        sides = math.prod(term.lengths(down)), math.prod(term.lengths(across))
        return b.reshape(term.ordered(b, batch + down + across), (*term.lengths(batch), *sides))

    lhs, rhs = matrices(left, rows, inner), matrices(right, inner, columns)
    product = b.matmul(lhs, rhs) if inner else b(tf.Mul(lhs, rhs))
    shape = (*shape_of(product)[:-2], *left.lengths(rows), *right.lengths(columns))
    return Term(b.reshape(product, shape), batch + rows + columns)
