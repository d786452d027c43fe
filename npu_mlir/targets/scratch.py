"""The working memory that kernels need from their caller."""

import math

from xdsl.ir import Operation

from npu_mlir.dialects import npu
from npu_mlir.ir.types import shape_of
from npu_mlir.targets.target import Target

# As in runtime/c/vector/layout.h and packed.h.
_BAND_BYTES, _BAND_PIXELS, _PIXEL_OFFSETS, _SLACK = 12 << 10, 192, 12, 1024


def scratch_bytes(op: Operation, target: Target) -> int:
    """Vector convolutions stage a band of input rows; the portable kernels need nothing.

    The size suits every instruction set, so a plan does not depend on the machine that made it.
    """
    if not target.is_vector or not isinstance(op, npu.Conv) or not op.type.size:
        return 0
    height, width, _ = op.type.shape[-3:]
    window, is_depthwise = op.window, isinstance(op, npu.Depthwise)
    rows, columns = ((k - 1) * d + 1 for k, d in zip(window.kernel, window.dilations, strict=True))
    advance, columns = window.strides[0], columns + (width - 1) * window.strides[1]
    if is_depthwise and op.on_integers:
        rows = advance = math.ceil(window.kernel[0] / 2)
    pitch = columns * shape_of(op.input)[-1] * (2 if op.on_integers and not is_depthwise else 4)
    per_row = advance * pitch + _PIXEL_OFFSETS * width
    band = max(_BAND_BYTES // per_row, 1 if is_depthwise else math.ceil(_BAND_PIXELS / width))
    return (1 + max(rows - advance, 0)) * pitch + min(band, height) * per_row + _SLACK
