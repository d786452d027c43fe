"""Tensors with a scale for each block along an axis, as in ONNX Runtime's 4-bit models."""

import numpy as np

from npu_mlir.dialects import tf
from npu_mlir.dialects.movement import positive
from npu_mlir.frontends import stored_weights
from npu_mlir.frontends.onnx.call import Call, Table
from npu_mlir.frontends.onnx.tensors import NIBBLES
from npu_mlir.ir.op import constant_value, require
from npu_mlir.ir.types import F32, I16, I32, U8, Value, shape_of, type_of
from npu_mlir.numerics import compression
from npu_mlir.numerics.quantization import Array, Quant

TABLE = Table()
_LIMITS = "constant weights, scales and zero points; 2, 4 or 8 bits"


@TABLE.add("com.microsoft.MatMulNBits", limits=_LIMITS)
def matmul_of_blocks(call: Call) -> Value:
    bits, size, depth, channels = _bits(call), *map(call.need, ("block_size", "K", "N"))
    require(size > 0, f"block_size cannot be {size}")
    count = -(-depth // size)
    steps = _unpacked(call.known(1, "B").reshape(channels, -1), bits, depth)
    scales = call.known(2, "scales").reshape(channels, count)
    zeros = np.full_like(scales, 1 << bits - 1, U8)
    if call.optional(3) is not None:
        zeros = call.known(3, "zero_points").reshape(channels, -1)
        zeros = _unpacked(zeros, bits, count) if zeros.dtype == U8 else zeros
    blocks = np.arange(depth) // size if call.optional(4) is None else call.known(4, "g_idx")
    weights = _weights(call, steps.T, scales.T, zeros.T, blocks[:depth], 0)
    return call.b.matmul(call[0], weights, call.optional(5))


@TABLE.add("com.microsoft.GatherBlockQuantized", limits=_LIMITS)
def gather_of_blocks(call: Call) -> Value:
    """The table stays packed, and only the rows that are read become floats."""
    b, bits, steps, scales = call.b, _bits(call), call.known(0, "data"), call.known(2, "scales")
    along, axis = (
        positive(call.get(*a), call[0]) for a in (("gather_axis", 0), ("quantize_axis", 1))
    )
    zeros = None if call.optional(3) is None else call.known(3, "zero_points")
    middle = 0
    if call.surroundings.element_code(call.inputs[0]) in NIBBLES:
        bits = 4
    else:
        require(steps.dtype == U8, f"a table of {steps.dtype} is not supported; use int4 or uint8")
        steps, middle = _unpacked(steps, bits, steps.shape[-1] * 8 // bits), 1 << bits - 1
        zeros = None if zeros is None else _unpacked(zeros, bits, scales.shape[-1])
    blocks = _blocks(steps.shape, scales.shape, call.get("block_size", 128), axis)
    # Unlike Gather, it gives zeros for an index that is outside.
    length = steps.shape[along]
    is_inside = b(tf.Equal(indices := b.clamp(call[1], -length, length - 1), call[1]))
    is_inside = b.reshape(is_inside, (*shape_of(indices), *[1] * (steps.ndim - 1 - along)))
    if along == axis or along == steps.ndim - 1:
        zeros = np.full_like(scales, middle, steps.dtype) if zeros is None else zeros
        rows = b.gather(_weights(call, steps, scales, zeros, blocks, axis), indices, along)
    else:

        def spread(values: Value) -> Value:
            return b.gather(values, blocks, axis - steps.ndim)

        levels = _packed_rows(b, steps.astype(I16) - middle * (zeros is None), bits, indices, along)
        if zeros is not None:
            levels = b(tf.Sub(levels, spread(_packed_rows(b, zeros, bits, indices, along))))
        rows = b(tf.Mul(b(tf.Cast(levels, F32)), spread(b.gather(call[2], indices, along))))
    return b(tf.SelectV2(is_inside, rows, b.constant(0, F32)))


def quantize(call: Call, element: Quant) -> Value:
    """QuantizeLinear by blocks, into plain integers within the limits of `element`."""
    b = call.b
    counted = b(tf.Round(b(tf.RealDiv(call[0], _spread(call, 1)))))
    steps = b(tf.Cast(b.clamp(counted, -(1 << 24), 1 << 24), I32))
    if call.optional(2) is not None:
        steps = b(tf.AddV2(steps, b(tf.Cast(_spread(call, 2), I32))))
    return b(tf.Cast(b.clamp(steps, *element.limits), element.dtype))


def dequantize(call: Call) -> Value:
    """DequantizeLinear of plain integers, by blocks or with scales that are computed."""
    b, zero = call.b, call.optional(2)
    steps, scales, zeros = (constant_value(value) for value in (call[0], call[1], zero))
    size = call.get("block_size", 0)
    if size and steps is not None and scales is not None and (zero is None or zeros is not None):
        axis = positive(call.get("axis", 1), call[0])
        zeros = np.zeros_like(scales, steps.dtype) if zeros is None else zeros
        return _weights(
            call, steps, scales, zeros, _blocks(steps.shape, scales.shape, size, axis), axis
        )
    real = b(tf.Cast(call[0], F32))
    if zero is not None:
        real = b(tf.Sub(real, b(tf.Cast(_spread(call, 2), F32))))
    return b(tf.Mul(real, _spread(call, 1)))


def _spread(call: Call, index: int) -> Value:
    """Scales or zero points, in a shape that broadcasts to the first operand's."""
    b, value, shape = call.b, call[index], shape_of(call[0])
    size, axis = call.get("block_size", 0), call.get("axis", 1)
    if type_of(value).size == 1:
        return b.reshape(value, ())
    axis = positive(axis, call[0])
    if size:
        return b.gather(value, _blocks(shape, shape_of(value), size, axis), axis)
    return b.reshape(value, (shape[axis], *[1] * (len(shape) - 1 - axis)))


def _blocks(shape: tuple[int, ...], scales: tuple[int, ...], size: int, axis: int) -> Array:
    """The block of each position along the axis."""
    require(size > 0, f"block_size cannot be {size}")
    fits = scales == (*shape[:axis], -(-shape[axis] // size), *shape[axis + 1 :])
    require(fits, f"scales of {list(scales)} do not fit {list(shape)} in blocks of {size}")
    return np.arange(shape[axis]) // size


def _weights(
    call: Call, steps: Array, scales: Array, zeros: Array, blocks: Array, axis: int
) -> Value:
    if scales.shape[axis] == 1 and (
        held := stored_weights.by_channel(call.b, steps, scales, zeros)
    ):
        return held
    if call.surroundings.readers(call.outputs[0]) != {"QuantizeLinear"}:
        call.surroundings.note_once(stored_weights.IN_BLOCKS)
    each = (np.take(values, blocks, axis) for values in (scales, zeros))
    return stored_weights.as_floats(call.b, steps, *each)


def _bits(call: Call) -> int:
    bits: int = call.get("bits", 4)
    require(bits in (2, 4, 8), f"bits={bits} is not supported; quantize to 2, 4 or 8 bits")
    return bits


def _unpacked(packed: Array, bits: int, count: int) -> Array:
    """The first `count` codes along the last axis."""
    fits = packed.dtype == U8 and count * bits <= 8 * packed.shape[-1]
    require(fits, f"{list(packed.shape)} of {packed.dtype} does not hold rows of {count} codes")
    codes = np.stack([packed >> shift & (1 << bits) - 1 for shift in range(0, 8, bits)], -1)
    return codes.reshape(*packed.shape[:-1], -1)[..., :count]


def _packed_rows(b: tf.Builder, table: Array, bits: int, indices: Value, axis: int) -> Value:
    """A gather from a table that is stored in `bits` bits. A second one unpacks each byte."""
    *outer, length = table.shape
    least, codes = int(table.min()), table.reshape(-1, length).astype(I16)
    packed = compression.pack_bits((codes - least).astype(U8), bits).reshape(*outer, -1)
    each_byte = _unpacked(np.arange(256, dtype=U8)[:, None], bits, 8 // bits).astype(I16) + least
    rows = b.gather(b.constant(packed), indices, axis)
    levels = b.gather(b.constant(each_byte, I32), b(tf.Cast(rows, I32)), 0)
    return b.slice(b.reshape(levels, (*shape_of(rows)[:-1], -1)), {-1: slice(length)})
