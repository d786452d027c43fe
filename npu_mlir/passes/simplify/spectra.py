"""Lets a Fourier transform give magnitudes, so that its complex result is never stored."""

from collections.abc import Sequence
from itertools import permutations

import numpy as np

from npu_mlir.dialects import movement, tf
from npu_mlir.ir.op import constant_value
from npu_mlir.ir.types import Value
from npu_mlir.numerics.quantization import Array
from npu_mlir.passes.simplify.matching import private

MOST_MOVES = 12

_Places = tuple[tf.RFFT, Array]
"""A transform, and where in its result each element of some tensor comes from."""


def power_spectrum(op: tf.Sum | tf.AddV2, b: tf.Builder) -> Value | None:
    """The squares of the two parts may be moved about in any way before they are added."""
    found = _joined([_places(value, squared=True) for value in op.operands])
    if found is None:
        return None
    rfft, parts = found
    if isinstance(op, tf.Sum):
        parts = np.split(parts[0], 2, op.axes[0]) if parts[0].size == 2 * op.type.size else []
    if not parts or parts[0].shape != op.type.shape or (parts[0] % 2).any():
        return None
    if not np.array_equal(parts[0] + 1, parts[1]) or 2 * op.type.size != rfft.type.size:
        return None
    bins = np.arange(op.type.size).reshape(*rfft.type.shape[:2], -1)
    for order in permutations(range(3)):
        if np.array_equal(bins.transpose(order).ravel(), parts[0].ravel() // 2):
            b.absorb(rfft)
            return b.reshape(b.transpose(b(rfft.with_(form="power")), order), op.type.shape)
    return None


def magnitude_spectrum(op: tf.Sqrt, b: tf.Builder) -> Value | None:
    moves = []
    source = private(op.input)
    while isinstance(source, tf.Reshape | tf.Transpose):
        moves.append(source)
        source = private(source.input)
    if not isinstance(source, tf.RFFT) or source.form != "power":
        return None
    b.absorb(source)
    result = b(source.with_(form="magnitude"))
    for move in reversed(moves):
        result = b(move.with_(input=result))
    return result


def _places(value: Value, squared: bool, depth: int = MOST_MOVES) -> _Places | None:
    op = value.owner if depth else None
    if isinstance(op, tf.RFFT) and op.form == "complex" and not squared:
        return op, np.arange(op.type.size).reshape(op.type.shape)
    if squared and (isinstance(op, tf.Square) or (isinstance(op, tf.Mul) and op.lhs is op.rhs)):
        return _places(op.operands[0], False, depth - 1)
    if not isinstance(op, movement.Movement | movement.Concat) or isinstance(op, tf.PadV2):
        return None
    if isinstance(op, tf.ConcatV2) and len(op.inputs) != 2:
        return None
    indices = [constant_value(operand) for operand in op.operands[len(op.data_operands) :]]
    known = [array for array in indices if array is not None]
    found = _joined([_places(operand, squared, depth - 1) for operand in op.data_operands])
    return (
        found and (found[0], op.evaluate(*found[1], *known)) if len(known) == len(indices) else None
    )


def _joined(all: Sequence[_Places | None]) -> tuple[tf.RFFT, list[Array]] | None:
    found = [places for places in all if places is not None]
    if len(found) < len(all) or len({rfft for rfft, _ in found}) != 1:
        return None
    return found[0][0], [array for _, array in found]


PATTERNS = (power_spectrum, magnitude_spectrum)
