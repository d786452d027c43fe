"""Sliding windows over NHWC images: convolution and pooling."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from npu_mlir.numerics.blocks import row_blocks
from npu_mlir.numerics.quantization import Array
from npu_mlir.numerics.reach import Reach

MOST_GATHERED = 1 << 23  # elements of the patches that one matrix product copies


@dataclass(frozen=True)
class Window:
    """Pairs are (height, width); padding is (top, bottom, left, right)."""

    kernel: tuple[int, ...]
    strides: tuple[int, ...] = (1, 1)
    dilations: tuple[int, ...] = (1, 1)
    padding: tuple[int, ...] = (0, 0, 0, 0)

    @property
    def extent(self) -> tuple[int, ...]:
        """The rows and columns that one window spans."""
        return tuple((k - 1) * d + 1 for k, d in zip(self.kernel, self.dilations, strict=True))

    @property
    def reaches(self) -> tuple[Reach, ...]:
        """Along the rows, and along the columns."""
        return tuple(map(Reach, self.kernel, self.strides, self.dilations, self.padding[::2]))

    def output_size(self, size: Sequence[int]) -> tuple[int, ...]:
        return tuple(
            (size[i] + sum(self.padding[2 * i : 2 * i + 2]) - self.extent[i]) // self.strides[i] + 1
            for i in range(2)
        )

    def patches(self, image: Array, fill: float = 0) -> Array:
        """A view of shape (batch, rows, columns, kernel rows, kernel columns, channels)."""
        if any(self.padding):
            widths = ((0, 0), self.padding[:2], self.padding[2:], (0, 0))
            image = np.pad(image, widths, constant_values=fill)
        view = np.lib.stride_tricks.sliding_window_view(image, self.extent, axis=(1, 2))
        (down, across), (row_gap, column_gap) = self.strides, self.dilations
        return np.moveaxis(view[:, ::down, ::across, :, ::row_gap, ::column_gap], 3, -1)

    def taps(self, image: Array, fill: float = 0) -> Iterator[Array]:
        """For each kernel position in turn, the pixels that it sees."""
        patches = self.patches(image, fill)
        return (patches[:, :, :, row, column] for row, column in np.ndindex(*self.kernel))


def same_padding(
    size: Sequence[int],
    kernel: Sequence[int],
    strides: Sequence[int],
    dilations: Sequence[int] = (1, 1),
) -> tuple[int, ...]:
    """TensorFlow's SAME rule, which puts an odd pixel last."""
    padding: list[int] = []
    for length, k, stride, dilation in zip(size, kernel, strides, dilations, strict=True):
        total = max((-(-length // stride) - 1) * stride + (k - 1) * dilation + 1 - length, 0)
        padding += [total // 2, total - total // 2]
    return tuple(padding)


def convolve(image: Array, filters: Array, window: Window) -> Array:
    """Filters are (rows, columns, inputs of a group, outputs); the shapes imply the groups."""
    depth, outputs = filters.shape[2:]
    groups = image.shape[3] // depth
    if depth == 1 and groups > 1:
        spread = image if groups == outputs else np.repeat(image, outputs // groups, axis=3)
        return np.einsum("nhwijc,ijc->nhwc", window.patches(spread), filters[:, :, 0])  # type: ignore[no-any-return]
    patches = window.patches(image)
    if patches.size <= MOST_GATHERED:
        return _products(patches, filters, groups)
    result = np.empty((*patches.shape[:3], outputs), np.result_type(image, filters))
    for index, own in enumerate(patches):
        for rows in row_blocks(len(own), own[0].size, MOST_GATHERED):
            result[index, rows] = _products(own[None, rows], filters, groups)[0]
    return result


def _products(patches: Array, filters: Array, groups: int) -> Array:
    pairs = zip(np.split(patches, groups, 5), np.split(filters, groups, 3), strict=True)
    parts = [np.tensordot(pixels, weights, 3) for pixels, weights in pairs]
    return parts[0] if groups == 1 else np.concatenate(parts, 3)


def convolve_transposed(image: Array, filters: Array, window: Window) -> Array:
    """Scatter each pixel through the filters, then crop by the padding (or grow, if negative)."""
    batch, height, width, channels = image.shape
    down, across = window.strides
    shape = (batch, (height - 1) * down + 1, (width - 1) * across + 1, channels)
    spread = np.zeros(shape, image.dtype)
    spread[:, ::down, ::across] = image
    margins = [window.extent[i // 2] - 1 - crop for i, crop in enumerate(window.padding)]
    top, bottom, left, right = (max(-margin, 0) for margin in margins)
    full = Window(window.kernel, (1, 1), window.dilations, tuple(max(m, 0) for m in margins))
    result = convolve(spread, filters[::-1, ::-1], full)
    return result[:, top : result.shape[1] - bottom, left : result.shape[2] - right]


def max_pool(image: Array, window: Window) -> Array:
    lowest = -np.inf if image.dtype.kind == "f" else np.iinfo(image.dtype).min
    taps = window.taps(image, lowest)
    result = next(taps).copy()
    for tap in taps:
        np.maximum(result, tap, out=result)
    return result


def sum_pool(image: Array, window: Window) -> tuple[Array, Array]:
    """The sum under each window, and how many of its taps lie inside the image."""
    inside = np.ones((1, *image.shape[1:3], 1), image.dtype)
    return window.patches(image).sum((3, 4)), window.patches(inside).sum((3, 4))
