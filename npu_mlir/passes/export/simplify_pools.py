"""The `simplify-pools` pass."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

from npu_mlir.dialects import npu
from npu_mlir.dialects.npu.compute import quant_of
from npu_mlir.ir.function import Function
from npu_mlir.ir.passes import Pass
from npu_mlir.ir.rewrite import rewrite
from npu_mlir.ir.types import Value, shape_of
from npu_mlir.passes.export.building import joined_slices
from npu_mlir.passes.export.padding import padding_mode


@dataclass(frozen=True)
class SimplifyPools(Pass):
    """Restates pools with dilation, or with padding as wide as the window, as plain ones.

    With `same-padding`, an integer pool also loses padding that is neither SAME nor VALID.
    """

    name = "simplify-pools"
    same_padding: bool = False

    def run(self, function: Function) -> None:
        rewrite(function, _undilate, *[_unpad] * self.same_padding)


def _undilate(op: npu.Pool, b: npu.Builder) -> Value | None:
    is_narrow = all(width < op.ksize[i // 2] for i, width in enumerate(op.padding))
    return None if max(op.dilations) == 1 and is_narrow else _by_regions(op, b)


def _unpad(op: npu.Pool, b: npu.Builder) -> Value | None:
    if not op.on_integers or padding_mode(shape_of(op.input), op.window) != "EXPLICIT":
        return None
    if op.function == "mean":
        return _by_regions(op, b)
    source, (top, bottom, left, right) = quant_of(op.input), op.padding
    lowest = (source.limits[0] - source.zero_point) * source.scale
    image = b.pad(op.input, (0, top, left, 0), (0, bottom, right, 0), lowest)
    return b(op.with_(input=image, padding=(0, 0, 0, 0)))


def _by_regions(op: npu.Pool, b: npu.Builder) -> Value:
    """A pool without padding or dilation for each region whose windows see as many pixels."""
    bands = []
    for rows, height, down in _regions(op, 0):
        band, parts = _take(b, op.input, rows, 1), []
        for columns, width, across in _regions(op, 1):
            window = {"ksize": (height, width), "strides": (down, across), "dilations": (1, 1)}
            parts.append(b(op.with_(input=_take(b, band, columns, 2), padding=(0,) * 4, **window)))
        bands.append(b.concat(parts, 2))
    return b.concat(bands, 1)


def _regions(op: npu.Pool, axis: int) -> list[tuple[list[int], int, int]]:
    """Along one axis: the pixels to pick, and the window and stride to pool them with."""
    length, stride, gap = shape_of(op.input)[1 + axis], op.strides[axis], op.dilations[axis]
    starts = (i * stride - op.padding[2 * axis] for i in range(op.type.shape[1 + axis]))
    windows = (range(start, start + op.window.extent[axis], gap) for start in starts)
    regions = []
    for size, group in groupby(([i for i in w if 0 <= i < length] for w in windows), len):
        taps = list(group)
        if gap == 1 and size == op.ksize[axis]:
            regions.append((list(range(taps[0][0], taps[-1][-1] + 1)), size, stride))
        else:
            regions.append(([i for window in taps for i in window], size, size))
    return regions


def _take(b: npu.Builder, value: Value, indices: Sequence[int], axis: int) -> Value:
    return joined_slices(b, value, indices, axis) or b.gather(value, indices, axis)
