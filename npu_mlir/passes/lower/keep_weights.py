"""Float layers whose weights arrive quantized keep them in 4 or 8 bits."""

import numpy as np

from npu_mlir.diagnostics import note
from npu_mlir.dialects import npu
from npu_mlir.ir.function import Function
from npu_mlir.ir.locations import layer_name
from npu_mlir.ir.op import constant_value
from npu_mlir.ir.rewrite import rewrite
from npu_mlir.ir.types import F32, I16, U8, Value, type_of
from npu_mlir.numerics import compression
from npu_mlir.numerics.quantization import Array, Quant


def keep_weights(function: Function) -> None:
    unfit: dict[npu.Conv, str] = {}

    def compress(op: npu.Conv, b: npu.Builder) -> Value | None:
        if (found := _quantized_weights(op)) is None:
            return None
        stored, element = found
        is_depthwise = isinstance(op, npu.Depthwise)
        rows = stored.reshape(-1, stored.shape[-1]).T if is_depthwise else stored
        steps = rows.reshape(len(rows), -1) - np.array(element.zero_points, I16)[:, None]
        if (levels := _levels(int(steps.min()), int(steps.max()))) is None:
            unfit[op] = layer_name(op)
            return None
        bits, codes = len(levels).bit_length() - 1, (steps - int(levels[0])).astype(U8)
        packed = compression.pack_bits(codes.T if is_depthwise else codes, bits)
        scales = np.broadcast_to(element.scales, len(rows)).astype(F32)
        codebook = None if levels[0] == -len(levels) // 2 else levels
        if (
            packed.nbytes + 4 * (len(scales) + len(levels) * (codebook is not None))
            >= 4 * stored.size
        ):
            return None
        kind = npu.CompressedDepthwise if is_depthwise else npu.CompressedConv
        fields = op.field_values()
        fields.update(weights=b.constant(packed), multiplier=scales)
        return b(kind(**fields, weight_shape=stored.shape, weight_bits=bits, codebook=codebook))

    rewrite(function, compress)
    if unfit:
        note(
            f"weights with a zero point for each channel, as in '{next(iter(unfit.values()))}', "
            "are held as float32; quantize them symmetrically, or give weight_bits"
        )


def _quantized_weights(op: npu.Conv) -> tuple[Array, Quant] | None:
    cast = op.weights.owner
    if op.is_packed or not (isinstance(cast, npu.Convert) and cast.dequantizes) or cast.clamp:
        return None
    stored, element = constant_value(cast.input), type_of(cast.input).quant
    if stored is None or element is None or stored.itemsize > 1:
        return None
    is_by_channel = element.axis in (None, 2 if isinstance(op, npu.Depthwise) else 0)
    return (stored, element) if is_by_channel else None


def _levels(least: int, most: int) -> Array | None:
    """The fewest whole numbers in a row that hold the steps, centred if they can be."""
    for bits in (4, 8):
        levels = compression.linear_levels(bits)
        if most - least < len(levels):
            is_centred = levels[0] <= least and most <= levels[-1]
            return levels if is_centred else levels - levels[0] + least
    return None
