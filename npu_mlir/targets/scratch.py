"""The working memory that kernels need from their caller."""

import math
from collections.abc import Iterator

from xdsl.ir import Operation

from npu_mlir.dialects import npu
from npu_mlir.dialects.npu.rolling import rolling_of
from npu_mlir.ir.types import F16, shape_of
from npu_mlir.targets import mcu
from npu_mlir.targets.target import Target

# As in runtime/c/vector/layout.h, packed.h and pack_squares.h, for the widest vectors.
_BAND_BYTES, _BAND_PIXELS = 12 << 10, 192
_VECTOR, _TILE_VECTORS, _SLACK = 64, 4, 3072
_PIXEL_OFFSETS, _LEAST_SQUARES = 12, 12


def scratch_bytes(op: Operation, target: Target) -> int:
    """Vector convolutions stage a band of input rows, and a microcontroller's a few patches.

    The size suits every instruction set, so a plan does not depend on the machine that made it.
    """
    if isinstance(op, npu.TokenConv):
        return scratch_bytes(op.product, target) if target.is_vector else 0
    if isinstance(op, npu.Routine):
        return op.scratch_bytes
    if variant := mcu.variant_of(target):
        return mcu.scratch_bytes(op, mcu.LAYOUTS[variant])
    if not target.is_vector or not isinstance(op, npu.Conv) or not op.type.size:
        return 0
    if isinstance(op, npu.CompressedConv) or op.weight_type.dtype == F16:
        return 0
    return max(_band_bytes(op, side) for side in _square_sides(op))


def may_use_winograd(op: Operation) -> bool:
    return isinstance(op, npu.Conv) and max(_square_sides(op)) > 1


def _band_bytes(op: npu.Conv, side: int) -> int:
    height, width, depth = *op.type.shape[-3:-1], shape_of(op.input)[-1]
    window, is_depthwise = op.window, isinstance(op, npu.Depthwise)
    squares = math.ceil(width / side) if side > 1 else 0
    rows, columns = ((k - 1) * d + 1 for k, d in zip(window.kernel, window.dilations, strict=True))
    advance = window.strides[0]
    if is_depthwise and op.on_integers:
        rows = advance = math.ceil(window.kernel[0] / 2)
    if is_depthwise:
        pixel = min(4 * depth, _TILE_VECTORS * _VECTOR)
    else:
        pixel = depth * (2 if op.on_integers else 4)
    pitch = pixel * (columns + (max(width, side * squares) - 1) * window.strides[1])
    # Only the instruction sets with short vectors have small squares of integers.
    is_narrow = side == 2 and op.on_integers
    block = _VECTOR if is_narrow else _TILE_VECTORS * _VECTOR
    square = (side + 2) ** 2 * (pixel + -pixel % _VECTOR + block) + _VECTOR
    per_row = advance * pitch + _PIXEL_OFFSETS * width + squares * square // side
    band = max(_BAND_BYTES // per_row, 1 if is_depthwise else math.ceil(_BAND_PIXELS / width))
    band = min(band, height)
    band += -band % side
    return (1 + max(rows - advance, 0)) * pitch + band * per_row + _SLACK


def _square_sides(op: npu.Conv) -> Iterator[int]:
    """The sides of the Winograd squares that some instruction set may choose, and 1 for none."""
    yield 1
    (height, width, outputs), depth = op.type.shape[-3:], shape_of(op.input)[-1]
    window = op.window
    is_plain = (*window.kernel, *window.strides, *window.dilations, op.groups) == (3, 3, *[1] * 5)
    if not is_plain or isinstance(op, npu.Depthwise) or not 16 <= depth <= 1024 or outputs < 16:
        return
    if math.ceil(width / 2) * (height // 2) >= _LEAST_SQUARES:
        yield 2
    is_full = 16 * math.ceil(width / 4) * math.ceil(height / 4) < 1.4 * width * height
    if op.on_integers and is_full and not rolling_of(op):
        yield 4
