"""Convolutions whose weights are stored in a smaller form, which the kernel reads as it is."""

import math
from dataclasses import field

import numpy as np

from npu_mlir.dialects.npu.products import Conv, Depthwise
from npu_mlir.ir.fields import Ints
from npu_mlir.ir.op import constant_value, require
from npu_mlir.ir.types import F32, I8, U8, Shape, Type, shape_of, type_of
from npu_mlir.numerics import compression, int4, sparsity
from npu_mlir.numerics.quantization import Array


class SparseConv(Conv):
    """Weights that are 2:4 along `depth` inputs: two values of every four, and their `indices`."""

    name = "npu.sparse_conv"
    is_packed = is_sparse = True
    depth: int = field(kw_only=True)
    indices: Array = field(kw_only=True)

    @property
    def weight_type(self) -> Type:
        values = type_of(self.weights)
        return values.reshaped((*values.shape[:-1], self.depth))

    @property
    def weight_table(self) -> Array:
        return self.indices

    def unpacked(self, weights: Array) -> Array:
        return sparsity.unpack(weights, self.indices, self.depth, self.weight_zero_point)

    def output_shape(self) -> Shape:
        shape, values = super().output_shape(), type_of(self.weights)
        count = 2 * sparsity.group_count(self.depth)
        require(values.shape[3] == count, f"needs {count} values for {self.depth} inputs")
        rows = (values.shape[0], compression.packed_length(math.prod(values.shape[1:]), 2))
        fits = (self.indices.dtype, self.indices.shape) == (U8, rows)
        require(fits, f"needs {list(rows)} bytes of indices")
        require(not np.any(self.indices & self.indices >> 1 & 0x55), "an index is above 2")
        return shape


class Int4Conv(Conv):
    """int8 weights along `depth` inputs, stored as codes from -8 to 7, two to a byte.

    With `factors`, each 32 codes are multiplied by one of them.
    """

    name = "npu.int4_conv"
    is_packed = True
    depth: int = field(kw_only=True)
    factors: Array | None = field(default=None, kw_only=True)

    @property
    def weight_type(self) -> Type:
        packed = type_of(self.weights)
        return packed.reshaped((*packed.shape[:-1], self.depth))

    @property
    def weight_table(self) -> Array | None:
        return self.factors

    def unpacked(self, weights: Array) -> Array:
        codes = int4.unpack(weights, self.depth)
        return codes if self.factors is None else codes * int4.spread(self.factors, self.depth)

    def output_shape(self) -> Shape:
        shape, (*taps, length) = super().output_shape(), shape_of(self.weights)
        require(self.on_integers and not self.weight_zero_point, "takes symmetric int8 weights")
        require(length == (self.depth + 1) // 2, f"{length} bytes do not hold {self.depth} codes")
        if self.factors is not None:
            blocks = (*taps, int4.block_count(self.depth))
            fits = (self.factors.dtype, self.factors.shape) == (I8, blocks)
            require(fits, f"needs {list(blocks)} int8 factors")
            if (known := constant_value(self.weights)) is not None:
                require(int4.fit_bytes(known, self.factors), "a code times its factor exceeds int8")
        return shape


class CompressedConv(Conv):
    """Float weights of `weight_shape`, as rows of codes of `weight_bits` each.

    A weight is its channel's `multiplier` times a level: the code's entry in `codebook` or, with
    none, the code less half the number of codes. A row of bytes holds the filter of one channel.
    """

    name = "npu.compressed_conv"
    is_packed = True
    weight_shape: Ints = field(kw_only=True)
    weight_bits: int = field(kw_only=True)
    codebook: Array | None = field(default=None, kw_only=True)

    @property
    def weight_type(self) -> Type:
        return Type(self.weight_shape, F32)

    @property
    def weight_table(self) -> Array | None:
        return self.codebook

    @property
    def row_length(self) -> int:
        return math.prod(self.weight_shape[1:])

    def scaled(self, levels: Array, scales: Array) -> Array:
        return np.asarray(levels * scales[:, None])

    def unpacked(self, weights: Array) -> Array:
        codes = compression.unpack_bits(weights, self.weight_bits, self.row_length)
        linear = compression.linear_levels(self.weight_bits)
        levels = linear if self.codebook is None else self.codebook
        assert self.multiplier is not None
        return self.scaled(levels[codes], self.multiplier).reshape(self.weight_shape)

    def require_float_form(self) -> None:
        bits, codes, channels = self.weight_bits, type_of(self.weights), self.filter_shape[3]
        require(bits in compression.BITS, f"weight_bits must be 4 to 8, not {bits}")
        length = compression.packed_length(self.row_length, bits)
        rows = (math.prod(self.weight_shape) // self.row_length, length)
        require((codes.dtype, codes.shape) == (U8, rows), f"needs {list(rows)} bytes of codes")
        require(_are_floats(self.multiplier, channels), "needs a multiplier for each channel")
        fits = self.codebook is None or _are_floats(self.codebook, 1 << bits)
        require(fits, f"needs a codebook of {1 << bits} floats")


class CompressedDepthwise(CompressedConv, Depthwise):
    """As `npu.compressed_conv`, but a row of bytes holds one tap of every channel."""

    name = "npu.compressed_depthwise"

    @property
    def row_length(self) -> int:
        return self.weight_shape[2]

    def scaled(self, levels: Array, scales: Array) -> Array:
        return np.asarray(levels * scales)


def _are_floats(table: Array | None, length: int) -> bool:
    return table is not None and (table.dtype, table.shape) == (F32, (length,))
