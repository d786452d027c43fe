"""Finds the named function behind a table, by computing the tables of the candidates."""

from typing import NamedTuple

import numpy as np

from npu_mlir.dialects import npu
from npu_mlir.dialects.npu.compute import quant_of
from npu_mlir.emitters.export.formulas import FORMULAS
from npu_mlir.ir.types import I8, shape_of
from npu_mlir.numerics.functions import UNARY
from npu_mlir.numerics.micro_activations import micro_table
from npu_mlir.numerics.quantization import Array
from npu_mlir.numerics.resampling import Sampler

_SAMPLERS = [
    sampler
    for coordinates in ("half_pixel", "asymmetric", "align_corners")
    for sampler in (
        Sampler("nearest", coordinates, "round_prefer_ceil"),
        Sampler("nearest", coordinates, "floor"),
        Sampler("linear", coordinates),
        Sampler("cubic", coordinates),
    )
]
# A table is shorter than these functions' formulas. The slope of a leaky ReLU is found apart.
_UNNAMED = (*FORMULAS, "round_to_half", "round_to_bfloat16", "logical_not", "leaky_relu")


class Named(NamedTuple):
    """A function of `numerics.functions.UNARY`."""

    function: str
    alpha: float = 0.0


def micro_function(op: npu.Lookup) -> Named | None:
    """The activation for which TFLite Micro gives these very bytes."""
    source, output = quant_of(op.input), quant_of(op.result)
    if not source.dtype == output.dtype == I8:
        return None
    candidates = [Named(name) for name in ("sigmoid", "tanh", "hard_swish", "abs")]
    if source.zero_point == -128:  # a negative input would stop the interpreter
        candidates.append(Named("rsqrt"))
    for named in (*candidates, *(Named("leaky_relu", alpha) for alpha in _slopes(op))):
        table = micro_table(*named, source, output)
        if table is not None and np.array_equal(table, op.table):
            return named
    return None


def _slopes(op: npu.Lookup) -> list[float]:
    """Slopes of a leaky ReLU whose table has the right sum, round ones first."""
    low, high, wanted = 0.0, 4.0, int(op.table.sum())
    for _ in range(26):
        alpha = (low + high) / 2
        table = micro_table("leaky_relu", alpha, quant_of(op.input), quant_of(op.result))
        if table is None or table.sum() == wanted:
            break
        low, high = (alpha, high) if table.sum() > wanted else (low, alpha)
    return [float(np.float32(round(alpha, digits))) for digits in range(1, 10)]


def nearest_function(op: npu.Lookup) -> Named | None:
    """The real function that the table holds, but for its rounding."""
    source, output = quant_of(op.input), quant_of(op.result)
    inputs = np.linspace(*source.limits, 1021).round().astype(source.dtype)
    reals, results = source.dequantize(inputs), op.run([inputs]).astype(np.int64)
    candidates = [Named(name, 1.0) for name in UNARY if name not in _UNNAMED]
    if reals[0] < 0:
        candidates.append(Named("leaky_relu", float(output.dequantize(results)[0] / reals[0])))
    with np.errstate(all="ignore"):
        errors = {
            named: np.abs(output.quantize(UNARY[named.function](reals, named.alpha)) - results)
            for named in candidates
        }
    best = min(errors, key=lambda named: errors[named].sum())
    allowed = 1 if I8 in (source.dtype, output.dtype) else 9  # the lines of an int16 table
    return best if errors[best].max() <= allowed and errors[best].mean() < allowed / 4 else None


def resize_matrices(op: npu.Resize) -> list[Array]:
    """For rows and for columns, the weight of each input in each output."""
    lengths = shape_of(op.input)[1:3]
    return [as_matrix(*taps, length) for taps, length in zip(op.tables, lengths, strict=True)]


def as_matrix(indices: Array, weights: Array, length: int) -> Array:
    matrix = np.zeros((len(indices), length))
    np.add.at(matrix, (np.arange(len(indices))[:, None], indices), weights)
    return matrix


def resize_sampler(op: npu.Resize) -> Sampler | None:
    """The rule whose weights these are, but for their rounding."""
    matrices = [matrix / matrix.sum(1, keepdims=True) for matrix in resize_matrices(op)]
    for sampler in _SAMPLERS:
        theirs = (as_matrix(*sampler.taps(*m.shape[::-1]), m.shape[1]) for m in matrices)
        if all(np.abs(a - b).max() < 2e-3 for a, b in zip(matrices, theirs, strict=True)):
            return sampler
    return None
