"""How a kernel is told to read a camera's frames."""

import numpy as np

from npu_mlir.dialects import npu
from npu_mlir.numerics.camera import FRACTION_BITS
from npu_mlir.runtime import parameters as p


def camera_parameters(op: npu.ReadsCamera) -> p.Camera:
    chroma_row = op.frame_size[0] if op.format == "nv12" else 0
    rows, columns = map(p.Crop, op.kept[:2], op.kept[2:], op.margins[::2], op.image_size)
    mixes = [
        p.Mix(*row.tolist())._replace(offset=(bias << FRACTION_BITS) - int(row @ op.input_bias))
        for row, bias in zip(np.reshape(op.matrix, (-1, 3)), op.output_bias, strict=False)
    ]
    order = p.Channels(*op.channel_order)
    return p.Camera(chroma_row, int(bool(mixes)), order, rows, columns, *mixes)
