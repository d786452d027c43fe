"""Polynomials over symbols of one letter. None stands for anything else, and spreads."""

import numpy as np
from numpy.typing import ArrayLike

from npu_mlir.numerics.quantization import Array

Polynomial = dict[str, Array]
"""From a term's symbols, in alphabetical order, to its coefficient, which may vary by channel."""


def polynomial(**terms: ArrayLike) -> Polynomial:
    """The constant term is called `one`."""
    return {"" if name == "one" else name: np.asarray(c, np.float64) for name, c in terms.items()}


def plus(left: Polynomial | None, right: Polynomial | None) -> Polynomial | None:
    if left is None or right is None:
        return None
    return left | {symbols: np.asarray(left.get(symbols, 0) + c) for symbols, c in right.items()}


def minus(left: Polynomial | None, right: Polynomial | None) -> Polynomial | None:
    return plus(left, scaled(right, -1))


def scaled(terms: Polynomial | None, factor: ArrayLike) -> Polynomial | None:
    return terms and {symbols: c * np.asarray(factor) for symbols, c in terms.items()}


def times(left: Polynomial | None, right: Polynomial | None, degree: int) -> Polynomial | None:
    """None if the product goes past that degree."""
    if left is None or right is None:
        return None
    total: Polynomial | None = {}
    for symbols, factor in left.items():
        total = plus(total, {"".join(sorted(symbols + s)): factor * c for s, c in right.items()})
    return total if total and max(map(len, total)) <= degree else None


def equal(terms: Polynomial | None, expected: Polynomial, tolerance: float = 0.0) -> bool:
    """The tolerance is relative, so a term that should be absent must be."""
    return terms is not None and all(
        np.allclose(terms.get(symbols, 0), expected.get(symbols, 0), tolerance, 0)
        for symbols in {*terms, *expected}
    )
