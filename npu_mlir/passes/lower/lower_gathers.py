"""Gathers as npu ops. A table stays in the form in which it is stored, and only entries widen."""

import numpy as np

from npu_mlir.dialects import npu, tf
from npu_mlir.ir.op import constant_value
from npu_mlir.ir.types import F32, I32, Value, shape_of, type_of
from npu_mlir.numerics.quantization import Array, Quant


def lower_gather(op: tf.GatherV2, b: npu.Builder) -> Value:
    """A constant matrix gets its entries as rows, which is how a dense layer holds it too."""
    indices, cast = b(npu.Convert(op.indices, element=I32)), op.input.owner
    source = cast.input if isinstance(cast, npu.Convert) and cast.dequantizes else op.input
    table, quant = constant_value(source), type_of(source).quant
    is_by_entry = quant is not None and quant.axis == op.axis and source is not op.input
    if table is None or not (is_by_entry or (quant is None and op.axis == table.ndim - 1 == 1)):
        return b(npu.Gather(op.input, indices, op.axis))
    rows, flat = np.moveaxis(table, op.axis, 0), b.reshape(indices, [-1])
    entries = b.gather(b.constant(rows, quant and Quant.of(quant.dtype, 1)), flat, 0)
    if quant is not None:
        entries = b(npu.Convert(entries, element=F32))
        if any(quant.zero_points):
            entries = _by_entry(b, "sub", entries, np.array(quant.zero_points), flat)
        entries = _by_entry(b, "mul", entries, np.array(quant.scales), flat)
    order = [*range(1, op.axis + 1), 0, *range(op.axis + 1, table.ndim)]
    return b.reshape(b.transpose(entries, order), op.type.shape)


def gather_codes(
    op: npu.Gather, b: npu.Builder, packed: Array, scales: Array, levels: Array
) -> Value:
    """Rows of a table that `numerics.compression` has packed. A code lies within two bytes."""

    def apply(function: str, value: Value, numbers: Array | int) -> Value:
        return b(npu.Binary(value, b.constant(numbers, I32), function, element=I32))

    bits, flat = len(levels).bit_length() - 1, b.reshape(op.indices, [-1])
    rows = b(npu.Convert(b.gather(b.constant(packed), flat, 0), element=I32))
    places, shifts = np.divmod(np.arange(shape_of(op.input)[1]) * bits, 8)
    low, high = (b.gather(rows, np.minimum(places + n, packed.shape[1] - 1), 1) for n in range(2))
    pairs = b(npu.Binary(low, apply("mul", high, 256), "add", element=I32))
    codes = apply("floor_mod", apply("floor_div", pairs, 1 << shifts), len(levels))
    entries = _by_entry(b, "mul", b.gather(b.constant(levels), codes, 0), scales, flat)
    return b.reshape(entries, op.type.shape)


def _by_entry(
    b: npu.Builder, function: str, entries: Value, numbers: Array, indices: Value
) -> Value:
    column = numbers.astype(F32).reshape(-1, *[1] * (type_of(entries).rank - 1))
    return b(npu.Binary(entries, b.gather(b.constant(column), indices, 0), function, element=F32))
