"""Views as numpy arrays, over bytes or over anything that is kept for each byte."""

from collections.abc import Iterator

import numpy as np

from npu_mlir.cvi.isa.views import LANE_BYTES, View
from npu_mlir.numerics.quantization import Array


def pieces(
    view: View, memory: Array, address: int, lanes: int | None
) -> Iterator[tuple[slice, Array]]:
    """Runs of channels, each with its axes: planes, n, rows of lanes, lanes, h, w and bytes.

    Main memory is as one lane. Local memory is its lanes one after the other.
    """
    (n, channels, h, w), (n_stride, c_stride, h_stride, w_stride) = view.shape, view.strides
    strides = view.plane_stride, n_stride, c_stride, LANE_BYTES, h_stride, w_stride, 1
    scaled = tuple(stride * memory.itemsize for stride in strides)
    lane, offset = divmod(address, LANE_BYTES) if lanes else (0, address)
    done, lanes = 0, lanes or 1
    while done < channels:
        width = min(lanes - lane, channels - done)
        rows = (channels - done) // lanes if width == lanes else 1
        shape = view.planes, n, rows, width, h, w, view.itemsize
        start = lane * LANE_BYTES + offset
        array = np.ndarray(shape, memory.dtype, memory, start * memory.itemsize, scaled)
        yield slice(done, done + rows * width), array
        done, lane, offset = done + rows * width, 0, offset + rows * c_stride
