"""Resizes as TOSA operators. Integers are gathered, since RESIZE weighs them otherwise."""

import math
from functools import partial, reduce

import numpy as np

from npu_mlir.dialects import npu
from npu_mlir.emitters.export.resizes import resize_matrices
from npu_mlir.emitters.export.writer import Tensor
from npu_mlir.emitters.tosa.movement import gather
from npu_mlir.emitters.tosa.writer import ONE, TosaWriter, convert
from npu_mlir.ir.types import (
    I8,
    I32,
)
from npu_mlir.numerics.integer_functions import RESIZE_BITS
from npu_mlir.numerics.quantization import Array
from npu_mlir.numerics.resampling import as_matrix
from npu_mlir.numerics.tosa import Stepping

_LARGEST_NUMERATOR = 1 << 11


@convert.register
def _(op: npu.Resize, w: TosaWriter) -> Tensor:
    image, is_nearest = w.read(op.input), op.rows.shape[1] == op.columns.shape[1] == 1
    if not op.on_integers and (resized := _as_one_operator(op, w, is_nearest)):
        return w.clamped(op, resized)
    if is_nearest:
        for axis, (indices, _) in enumerate(op.tables, 1):
            image = _picked(w, image, indices[:, 0], axis)
        return w.clamped(op, image)
    sums = w.cast(image, I32) if op.on_integers else image
    for axis, (indices, weights) in enumerate(op.tables, 1):
        spread = weights.T.reshape(len(weights.T), -1, *[1] * (3 - axis))
        first, *others = (
            w.apply("MUL", _picked(w, sums, picks, axis), w.constant(weight, weight.dtype))
            for picks, weight in zip(indices.T, spread, strict=True)
        )
        sums = reduce(partial(w.apply, "ADD"), others, first)
    if not op.on_integers:
        return w.clamped(op, sums)
    sums = w.apply("ADD", sums, w.shift_right(sums, 31))  # so that ties go away from zero
    stored = w.rescale(w.shift_right(sums, 2 * RESIZE_BITS, round=True), I8, *ONE)
    stored.type = op.type
    return w.clamped(op, stored)


def _picked(w: TosaWriter, image: Tensor, indices: Array, axis: int) -> Tensor:
    shape = tuple(len(indices) if i == axis else n for i, n in enumerate(image.type.shape))
    return w.reshape(gather(w, image, w.constant(indices, I32), axis), shape)


def _as_one_operator(op: npu.Resize, w: TosaWriter, is_nearest: bool) -> Tensor | None:
    matrices = resize_matrices(op)
    rows, columns = (_stepping(matrix, is_nearest) for matrix in matrices)
    if rows is None or columns is None:
        return None
    borders = [rows.border(*matrices[0].T.shape), columns.border(*matrices[1].T.shape)]
    shapes = map(w.shape, [[*rows[:2], *columns[:2]], [rows.offset, columns.offset], borders])
    mode = "NEAREST_NEIGHBOR" if is_nearest else "BILINEAR"
    return w.add("RESIZE", [w.read(op.input), *shapes], op.type, mode=mode)


def _stepping(matrix: Array, is_nearest: bool) -> Stepping | None:
    """The one with these weights, if RESIZE allows it."""
    size, length = matrix.shape
    candidates = [(2 * size, 2 * length, offset) for offset in (length - size, 0, -size)]
    if min(size, length) > 1:  # with the corners aligned
        candidates += [(2 * size - 2, 2 * length - 2, offset) for offset in (0, 1 - size)]
    for numbers in candidates:
        step = Stepping(*(number // math.gcd(*numbers) for number in numbers))
        unit, border = step.numerator, step.border(length, size)
        fits = unit <= _LARGEST_NUMERATOR and step.denominator < 16 * unit and border < unit
        theirs = as_matrix(*step.taps(length, size, is_nearest), length) / unit
        if fits and border >= -16 * unit and np.abs(theirs - matrix).max() < 1e-6:
            return step
    return None
