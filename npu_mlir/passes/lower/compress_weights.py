"""The `compress-weights` pass."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from npu_mlir.diagnostics import CompileError, suggest, warn
from npu_mlir.dialects import npu
from npu_mlir.dialects.movement import Gather
from npu_mlir.ir.function import Function
from npu_mlir.ir.locations import error_at, names, remark
from npu_mlir.ir.op import constant_value
from npu_mlir.ir.passes import Pass
from npu_mlir.ir.rewrite import rewrite
from npu_mlir.ir.types import Value, shape_of
from npu_mlir.numerics import compression
from npu_mlir.numerics.blocks import row_blocks
from npu_mlir.numerics.quantization import Array
from npu_mlir.passes.lower.lower_gathers import gather_codes
from npu_mlir.passes.quantize.embeddings import embeddings


def _is_dense(op: npu.Conv) -> bool:
    return op.filter_shape[:2] == (1, 1) and shape_of(op.input)[2] == op.groups == 1


_KINDS: dict[str, Callable[[npu.Conv], bool]] = {
    "all": lambda op: True,
    "dense": _is_dense,
    "conv": lambda op: not _is_dense(op),
}


def _encoded_by_blocks(filters: Array, levels: Array, bits: int) -> tuple[Array, Array]:
    packed = np.empty((len(filters), compression.packed_length(filters.shape[1], bits)), np.uint8)
    scales = np.empty(len(filters), np.float32)
    for rows in row_blocks(*filters.shape):
        codes, scales[rows] = compression.encode(filters[rows], levels)
        packed[rows] = compression.pack_bits(codes, bits)
    return packed, scales


@dataclass(frozen=True)
class CompressWeights(Pass):
    """Stores the weights of float npu convolutions in 4 to 8 `bits`, with a scale for each channel.

    The levels lie evenly or, by the `gaussian` coding, closer where normal weights are common.
    `layers` is all, dense, conv, or a list of names. It needs no data. The first two take
    embedding tables too.
    """

    name = "compress-weights"
    changes_numbers = True
    bits: int = 8
    coding: Literal["linear", "gaussian"] = "linear"
    layers: str | Sequence[str] = "all"

    def __post_init__(self) -> None:
        if type(self.bits) is not int or self.bits not in compression.BITS:
            raise CompileError(f"weight_bits cannot be {self.bits!r}; choose from 4 to 8")
        if not isinstance(self.layers, Sequence):
            raise CompileError(
                f"compress_layers cannot be {self.layers!r}; give all, dense, conv or a list"
            )

    def run(self, function: Function) -> None:
        chosen = set(self._chosen([op for op in function.walk() if isinstance(op, npu.Conv)]))

        def compress(op: npu.Conv, b: npu.Builder) -> Value | None:
            if op not in chosen:
                return None
            chosen.remove(op)
            return self._compressed(op, b)

        tables = {op: table for op, table in embeddings(function).items() if self._takes(op)}

        def compress_table(op: npu.Gather, b: npu.Builder) -> Value | None:
            if op not in tables:
                return None
            packed, scales = _encoded_by_blocks(tables.pop(op), self._levels, self.bits)
            return gather_codes(op, b, packed, scales, self._levels)

        has_packed = any(isinstance(op, npu.Int4Conv) for op in function.walk())
        if not rewrite(function, compress, compress_table) and not has_packed:
            warn(
                "weight_bits has no effect: no chosen layer has float weights that it would shrink"
            )

    @property
    def _levels(self) -> Array:
        is_linear = self.coding == "linear"
        return (compression.linear_levels if is_linear else compression.gaussian_levels)(self.bits)

    def _takes(self, op: Gather) -> bool:
        """A table counts as a dense layer."""
        return self.layers in ("all", "dense") and op.source.rank == 2 and not op.axis

    def _chosen(self, products: list[npu.Conv]) -> list[npu.Conv]:
        if isinstance(self.layers, str) and self.layers in _KINDS:
            return list(filter(_KINDS[self.layers], products))
        wanted = self.layers.split(",") if isinstance(self.layers, str) else self.layers
        known = [name for op in products for name in names(op.location)]
        for name in map(str, wanted):
            if name not in known:
                warn(f"compress_layers: '{name}' is no layer with weights; {suggest(name, known)}")
        return [op for op in products if any(name in wanted for name in names(op.location))]

    def _compressed(self, op: npu.Conv, b: npu.Builder) -> Value | None:
        weights = constant_value(op.weights)
        if isinstance(op, npu.Int4Conv):
            return None
        if weights is None or op.on_integers or op.is_packed:
            remark(op, "is not compressed: its weights are no plain float constant")
            return None
        if not np.isfinite([weights.min(initial=0), weights.max(initial=0)]).all():
            raise error_at(op, "has weights that are not finite; leave it out of compress_layers")
        is_linear, is_depthwise = self.coding == "linear", isinstance(op, npu.Depthwise)
        levels = self._levels
        filters = op.as_filter(weights).reshape(-1, op.filter_shape[3]).T
        if is_depthwise:
            codes, scales = compression.encode(filters, levels)
            packed = compression.pack_bits(codes.T, self.bits)
        else:
            packed, scales = _encoded_by_blocks(filters, levels, self.bits)
        if packed.nbytes + scales.nbytes >= weights.nbytes:
            remark(op, "is not compressed: the scales would outweigh the saving")
            return None
        kind = npu.CompressedDepthwise if is_depthwise else npu.CompressedConv
        fields = op.field_values()
        fields.update(weights=b.constant(packed), multiplier=scales)
        codebook = None if is_linear else levels
        return b(
            kind(**fields, weight_shape=weights.shape, weight_bits=self.bits, codebook=codebook)
        )
