"""Where each buffer's elements lie in main memory: by channels where its frame allows."""

from collections.abc import Collection, Sequence

from npu_mlir.cvi.isa.views import ITEM_SIZES, View
from npu_mlir.cvi.passes.select.frames import Frames, Region
from npu_mlir.cvi.passes.select.walks import Frame, Strided, Walk
from npu_mlir.ir.types import Value


class Layouts:
    """A buffer keeps its declared order if it is `pinned`, or a piece cuts across its frame."""

    def __init__(self, frames: Frames, pinned: Collection[Value]) -> None:
        self._frames, self._planar = frames, frames.keys() - pinned
        for region in (r for plan in frames.plans for piece in plan.pieces for r in piece.regions):
            if region.at.buffer in self._planar and not _planar(region, frames[region.at.buffer]):
                self._planar.remove(region.at.buffer)

    def view(self, region: Region, buffer: Value, dtype: str) -> View:
        """In the `buffer` that stands for the region's own."""
        at, size = region.at, ITEM_SIZES[dtype]
        if at.buffer in self._planar:
            at = _planar(region, self._frames[at.buffer]) or at
        usual = View.dense(buffer, region.shape, dtype)
        axes = zip(region.shape, at.strides, usual.strides[1:], strict=True)
        strides = (stride * size if length > 1 else other for length, stride, other in axes)
        return usual._replace(offset=at.offset * size, strides=(0, *strides))

    def whole(self, buffer: Value) -> Region:
        frame = self._frames[buffer]
        return Region(frame.shape, Strided(buffer, 0, frame.strides))


def _planar(region: Region, frame: Frame) -> Strided | None:
    """The region once its buffer is stored in the order of channels, rows and columns."""
    (_, rows, columns), at = frame.shape, region.at
    pitches = rows * columns, columns, 1
    if Walk(region.shape, (at,)).within(0, frame) is None:
        return None
    strides = []
    for length, stride in zip(region.shape, at.strides, strict=True):
        parts = Walk((length,), (at._replace(strides=(stride,)),)).within(0, frame)
        assert parts is not None
        parts = parts.squeezed()
        pairs = zip(parts.operands[0].strides, parts.tags(0, frame), strict=True)
        own = [
            0 if tag is None else step // frame.strides[tag] * pitches[tag] for step, tag in pairs
        ]
        if not _are_adjacent(parts.shape, own):
            return None
        strides.append(own[-1] if own else 0)
    offset = sum(map(int.__mul__, frame.position(at.offset), pitches))
    return Strided(at.buffer, offset, tuple(strides))


def _are_adjacent(shape: Sequence[int], strides: Sequence[int]) -> bool:
    return all(
        outer == length * inner
        for outer, length, inner in zip(strides, shape[1:], strides[1:], strict=False)
    )
