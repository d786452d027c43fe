"""How a kernel is told to read a camera's frames."""

import numpy as np

from npu_mlir.dialects import npu
from npu_mlir.numerics.camera import FRACTION_BITS
from npu_mlir.numerics.window import Window
from npu_mlir.passes.commands.views import View
from npu_mlir.runtime import parameters as p


def planes(op: npu.ReadsCamera, frames: View) -> tuple[View, View | None]:
    """The crop of the frames and, for NV12, of their pairs of chroma."""
    top, left, height, width = op.kept
    crop = frames.sliced(1, range(top, top + height)).sliced(2, range(left, left + width))
    if op.format != "nv12":
        return crop, None
    first, pairs = op.frame_size[0] + top // 2, (-(-height // 2), -(-width // 2))
    chroma = frames.sliced(1, range(first, first + pairs[0])).sliced(2, range(left, left + width))
    return crop, chroma.with_axes((frames.shape[0], *pairs, 2), (*frames.strides[:2], 2, 1))


def over_margins(op: npu.ReadsCamera, window: Window) -> Window:
    """A window on the image as one on the crop."""
    padding = tuple(map(sum, zip(window.padding, op.margins, strict=True)))
    return Window(window.kernel, window.strides, window.dilations, padding)


def camera_parameters(op: npu.ReadsCamera) -> p.Camera:
    axes = map(p.CameraAxis, op.margins[::2], op.margins[1::2])
    mixes = [
        p.Mix(*row.tolist())._replace(offset=(bias << FRACTION_BITS) - int(row @ op.input_bias))
        for row, bias in zip(np.reshape(op.matrix, (-1, 3)), op.output_bias, strict=False)
    ]
    (rows, columns), order = axes, p.Channels(*op.channel_order)
    return p.Camera(p.Tensor(), rows, columns, order, int(bool(mixes)), *mixes)
