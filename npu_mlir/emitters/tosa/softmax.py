"""`integer_functions.softmax`, step by step in TOSA's int32 operators."""

from functools import partial, reduce

from npu_mlir.dialects import npu
from npu_mlir.emitters.export.writer import Tensor
from npu_mlir.emitters.tosa.writer import ONE, TosaWriter, convert
from npu_mlir.ir.types import I8
from npu_mlir.numerics.fixed_point import INT32_MAX
from npu_mlir.numerics.quantization import Array, Quant


@convert.register
def _(op: npu.Softmax, w: TosaWriter) -> Tensor:
    assert op.table is not None
    scores = w.centred(w.read(op.input, op.extents))
    below = w.apply("SUB", w.reduce("REDUCE_MAX", scores, 1), scores)
    powers = _look_up(w, w.rescale(below, Quant.of(I8, 1, -128), *ONE), op.table)
    total = _total(w, powers)
    headroom = w.apply("CLZ", total)
    mantissa = w.apply("LOGICAL_LEFT_SHIFT", total, w.apply("SUB", headroom, 1))
    shares = w.apply("MUL", powers, _reciprocal(w, mantissa), shift=31)
    # The whole shift can exceed 31 bits, which one operator may not.
    coarse = w.shift_right(w.shift_right(shares, 22), w.apply("SUB", 12, headroom))
    return w.clamped(op, w.rescale(w.shift_right(coarse, 1, round=True), op.element, *ONE))


def _total(w: TosaWriter, powers: Tensor) -> Tensor:
    """In Q19. From 2048 on every share rounds to zero, so a sum that could overflow stops there."""
    terms, length = w.shift_right(powers, 12, round=True), powers.type.shape[1]
    if length >= 4096:
        rough = w.reduce("REDUCE_SUM", w.shift_right(powers, 20), 1)
        terms = w.apply("SELECT", w.apply("GREATER", rough, 2048 << 11), (1 << 30) // length, terms)
    return w.reduce("REDUCE_SUM", terms, 1)


def _look_up(w: TosaWriter, positions: Tensor, table: Array) -> Tensor:
    """A table of int32 as four of bytes."""
    parts = []
    for bits in range(0, 32, 8):
        entries = w.constant((table >> bits & 0xFF) - 128, I8)
        found = w.add("TABLE", [positions, entries], positions.type)
        parts.append(w.apply("LOGICAL_LEFT_SHIFT", w.centred(found), bits))
    return reduce(partial(w.apply, "ADD"), parts)


def _reciprocal(w: TosaWriter, half: Tensor) -> Tensor:
    """`one_over_one_plus`, given half of its denominator."""

    def times(lhs: Tensor, rhs: Tensor | int) -> Tensor:
        return w.apply("MUL", lhs, rhs, shift=31)

    estimate = w.apply("ADD", times(half, round(2**29 * -32 / 17)), round(2**29 * 48 / 17))
    for _ in range(3):
        error = times(estimate, w.apply("SUB", 1 << 29, times(half, estimate)))
        estimate = w.apply("ADD", estimate, w.apply("MUL", error, 4))
    return w.apply(
        "ADD", estimate, w.apply("MINIMUM", estimate, w.apply("SUB", INT32_MAX, estimate))
    )
