"""The working memory that kernels need from their caller."""

import math

from xdsl.ir import Operation

from npu_mlir.dialects import npu
from npu_mlir.ir.types import F16, shape_of
from npu_mlir.targets import cortex_m
from npu_mlir.targets.target import Target

# As in runtime/c/vector/layout.h and packed.h, for the widest vectors.
_BAND_BYTES, _BAND_PIXELS = 12 << 10, 192
_VECTOR, _TILE_VECTORS, _SLACK = 64, 4, 3072
_PIXEL_OFFSETS = 12


def scratch_bytes(op: Operation, target: Target) -> int:
    """Vector convolutions stage a band of input rows; the portable kernels need nothing.

    The size suits every instruction set, so a plan does not depend on the machine that made it.
    """
    if target.kernels in cortex_m.BLOCKS:
        return cortex_m.scratch_bytes(op, cortex_m.BLOCKS[target.kernels])
    if not target.is_vector or not isinstance(op, npu.Conv) or not op.type.size:
        return 0
    if isinstance(op, npu.CompressedConv) or op.weight_type.dtype == F16:
        return 0
    height, width, _ = op.type.shape[-3:]
    window, is_depthwise = op.window, isinstance(op, npu.Depthwise)
    channels, squares = shape_of(op.input)[-1], _winograd_squares(op)
    rows, columns = ((k - 1) * d + 1 for k, d in zip(window.kernel, window.dilations, strict=True))
    advance = window.strides[0]
    if is_depthwise and op.on_integers:
        rows = advance = math.ceil(window.kernel[0] / 2)
    if is_depthwise:
        pixel = min(4 * channels, _TILE_VECTORS * _VECTOR)
    else:
        pixel = channels * (2 if op.on_integers else 4)
    pitch = pixel * (columns + (max(width, 2 * squares) - 1) * window.strides[1])
    # With VNNI, plain int8 weights go by the byte dot product, so only AVX2 has squares of them.
    block = _VECTOR if op.on_integers and not op.weight_zero_point else _TILE_VECTORS * _VECTOR
    square = 16 * (pixel + -pixel % _VECTOR + block) + _VECTOR
    per_row = advance * pitch + _PIXEL_OFFSETS * width + squares * square // 2
    band = max(_BAND_BYTES // per_row, 1 if is_depthwise else math.ceil(_BAND_PIXELS / width))
    band = min(band, height)
    band += band % 2 if squares else 0
    return (1 + max(rows - advance, 0)) * pitch + band * per_row + _SLACK


def _winograd_squares(op: npu.Conv) -> int:
    """The squares of four outputs in a row, if some instruction set would compute them so."""
    (height, width, outputs), depth = op.type.shape[-3:], shape_of(op.input)[-1]
    window, squares = op.window, math.ceil(width / 2)
    is_plain = (*window.kernel, *window.strides, *window.dilations, op.groups) == (3, 3, *[1] * 5)
    is_large = 16 <= depth <= 1024 and outputs >= 16 and squares * (height // 2) >= 12
    return squares if is_plain and is_large and not isinstance(op, npu.Depthwise) else 0
