"""Padding by the names that TensorFlow and TFLite have for it."""

from collections.abc import Sequence

from npu_mlir.numerics.window import Window, same_padding


def padding_mode(image: Sequence[int], window: Window) -> str:
    """A transposed convolution's padding is negative for rows that no window reaches."""
    widths = tuple(max(width, 0) for width in window.padding)
    if not any(widths):
        return "VALID"
    same = same_padding(tuple(image[1:3]), window.kernel, window.strides, window.dilations)
    return "SAME" if widths == tuple(same) else "EXPLICIT"
