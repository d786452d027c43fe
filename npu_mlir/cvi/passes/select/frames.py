"""Sees each buffer as an image, and each job as pieces over channels, rows and columns.

Convolutions and pools fix the frames of their operands. Other jobs hand frames on, so that
neighbours agree on which axis lies across the lanes, and can share local memory.
"""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from npu_mlir.cvi.isa.rules import LONGEST_SIDE
from npu_mlir.cvi.passes.select.tasks import Job, Task, strided
from npu_mlir.cvi.passes.select.walks import AXES, Frame, Strided, Tags, Walk, lane_factor
from npu_mlir.dialects import cmd
from npu_mlir.dialects.cmd import kernels, tensors
from npu_mlir.ir.types import Value
from npu_mlir.runtime.parameters import Product

MOST_PIECES = 64  # for the sake of a frame; one that needs more is given up
DENSE_WINDOW = 512  # a dense layer takes a row of lanes at once, and a lane must hold that filter

Axes = list[int | None]


class Region(NamedTuple):
    """Channels, rows and columns of a buffer."""

    shape: tuple[int, ...]
    at: Strided


class Piece(NamedTuple):
    """What one sequence of instructions computes. The result is the last of its `regions`."""

    job: Job
    regions: tuple[Region, ...]


class Plan(NamedTuple):
    """With `is_whole`, each piece writes a box of its buffer's frame."""

    pieces: Sequence[Piece]
    is_whole: bool


class Frames(dict[Value, Frame]):
    def __init__(self, tasks: Sequence[Task], lanes: int) -> None:
        self._lanes = lanes
        accesses = (at for task in tasks for op in task.commands for at in op.call.accesses())
        self.sizes = {
            at.buffer: cmd.buffer_of(at.buffer).size // tensors.itemsize(at.tensor)
            for at in accesses
        }
        jobs = {id(task): [] if task.slides else task.jobs() for task in tasks}
        for task in tasks:
            if task.slides or task.call.kernel.startswith("resize"):
                self._seed(task)
        for task in tasks:
            self._hand_on(jobs[id(task)], forward=True, reduces=task.reduces)
        for task in reversed(tasks):
            self._hand_on([] if task.reduces else jobs[id(task)], forward=False)
        self.plans = [self._plan(task, jobs[id(task)]) for task in tasks]

    def _seed(self, task: Task) -> None:
        source, result = next(task.call.accesses()), task.call.output
        for access in (result, source)[: 2 - _is_dense(task)]:
            _, width, channels = tensors.shape(access.tensor)
            self.setdefault(
                access.buffer, Frame.of_pixels(self.sizes[access.buffer], width, channels)
            )

    def _hand_on(self, jobs: Sequence[Job], forward: bool, reduces: bool = False) -> None:
        """From a job's inputs to its result, or back."""
        found: dict[Value, list[Frame]] = {}
        for job in jobs[:MOST_PIECES]:
            inputs = range(len(job.walk.operands) - 1)
            for known, other in ((i, -1) if forward else (-1, i) for i in inputs):
                frame = self.get(job.walk.operands[known].buffer)
                buffer = job.walk.operands[other].buffer
                if frame and buffer not in self and (walk := job.walk.within(known, frame)):
                    tags = walk.tags(known, frame)
                    if reduces:
                        walk, axes = self._arrange_reduction(job.walk)
                        tags = _tags(walk, axes)
                    if None not in tags or reduces:
                        derived = walk.frame_for(other, tags, self.sizes[buffer])
                        found.setdefault(buffer, []).extend([derived] if derived else [])
        for buffer, frames in found.items():
            counts = {frame: _piece_count(jobs, buffer, frame) for frame in dict.fromkeys(frames)}
            if counts and min(counts.values()) <= MOST_PIECES * len(jobs):
                self[buffer] = min(counts, key=counts.__getitem__)

    def _plan(self, task: Task, jobs: Sequence[Job]) -> Plan:
        if task.slides:
            return Plan(list(self._images(task)), True)
        self._hand_on(jobs, forward=True, reduces=task.reduces)
        buffer, pieces = task.call.output.buffer, []
        is_whole = buffer in self and _piece_count(jobs, buffer, self[buffer]) <= MOST_PIECES * len(
            jobs
        )
        for job in jobs:
            walk, axes = (
                self._arrange_reduction(job.walk)
                if task.reduces
                else self._arrange(job.walk, is_whole)
            )
            frame = walk.frame_for(-1, _tags(walk, axes), self.sizes[buffer])
            if len(jobs) == 1 and frame:
                self.setdefault(buffer, frame)
            pieces += [Piece(job, _regions(piece, task.reduces)) for piece in walk.pieces(axes)]
        return Plan(pieces, is_whole and not task.reduces)

    def _arrange(self, walk: Walk, is_whole: bool) -> tuple[Walk, Axes]:
        """The first operand whose frame suits says which axis is which. The rest may split them."""
        guide, chosen = None, None
        for index in [-1] * is_whole + [*range(len(walk.operands) - 1)]:
            frame = self.get(walk.operands[index].buffer)
            if frame and (finer := walk.within(index, frame)):
                finer, leader = finer.squeezed(), guide or (index, frame)
                axes = finer.longest(tags := finer.tags(*leader))
                if (is_whole or None not in tags) and (
                    index < 0 or finer.piece_count(axes) <= MOST_PIECES
                ):
                    walk, guide, chosen = finer, leader, axes
        return (walk, chosen) if chosen else self._arrange_freely(walk)

    def _arrange_freely(self, walk: Walk) -> tuple[Walk, Axes]:
        """The three longest axes, nested as in the result. A part of one may feed the lanes."""
        by_length = sorted(range(len(walk.shape)), key=walk.shape.__getitem__, reverse=True)
        if 0 < len(by_length) < len(AXES):
            longest = by_length[0]
            walk = walk.split(
                longest, walk.shape[longest] // lane_factor(walk.shape[longest], self._lanes)
            )
            others = _nested(walk, [axis for axis in range(len(walk.shape)) if axis != longest], -1)
            return walk, [longest, *[None] * (2 - len(others)), *others]
        return walk, [*_nested(walk, by_length[:3], -1), None, None, None][:3]

    def _arrange_reduction(self, walk: Walk) -> tuple[Walk, Axes]:
        """No instruction combines lanes, so they get the outermost axis that stays."""
        frame = self.get(walk.operands[0].buffer)
        if frame and (finer := walk.within(0, frame)):
            tags = (finer := finer.squeezed()).tags(0, frame)
            axes = _reduction_axes(
                finer, sorted(range(len(tags)), key=lambda axis: tags[axis] or 0)
            )
            if len(axes) == len(AXES) and finer.piece_count(axes) <= MOST_PIECES:
                return finer, axes
        for axis in reversed(range(len(walk.shape))):
            length, stays = walk.shape[axis], walk.operands[-1].strides[axis]
            if not stays and length > LONGEST_SIDE:
                walk = walk.split(axis, max(n for n in range(1, LONGEST_SIDE) if length % n == 0))
            elif stays and len(walk.shape) < len(AXES):
                walk = walk.split(axis, length // lane_factor(length, self._lanes))
        return walk, _reduction_axes(walk, _nested(walk, range(len(walk.shape)), 0))

    def _images(self, task: Task) -> Iterator[Piece]:
        """Each image of a batch is a piece. A dense layer's window is its input's whole frame."""
        for op in task.commands:
            call, loops = op.call, op.loops
            residual = call.inputs[kernels.RESIDUAL : kernels.RESIDUAL + 1]
            accesses = [*filter(None, (call.inputs[0], *residual)), call.output]
            batch = Walk((*loops, 1, 1, 1), tuple(strided(at, len(loops)) for at in accesses))
            shapes = [(c, h, w) for h, w, c in (tensors.shape(at.tensor) for at in accesses)]
            for image in batch.pieces([len(loops) + axis for axis in (2, 0, 1)]):
                regions = [*map(Region, shapes, image.operands)]
                if _is_dense(task):
                    regions[0] = self._unflattened(regions[0])
                yield Piece(Job(op, image), tuple(regions))

    def _unflattened(self, vector: Region) -> Region:
        (length, _, _), (buffer, offset, _) = vector
        frame = self.get(buffer)
        if frame is None or self.sizes[buffer] != length or not _suits_dense(frame):
            channels = max(lane_factor(length, self._lanes), length // dense_window(length))
            frame = Frame((channels, 1, width := length // channels), (width, width, 1))
        return Region(frame.shape, Strided(buffer, offset, frame.strides))


def dense_window(length: int) -> int:
    """The longest channel into which a vector can be cut."""
    return max(n for n in range(1, DENSE_WINDOW + 1) if length % n == 0)


def _suits_dense(frame: Frame) -> bool:
    channels, rows, columns = frame.shape
    return channels <= LONGEST_SIDE and rows * columns <= DENSE_WINDOW


def _is_dense(task: Task) -> bool:
    """Whether it is a product of one pixel."""
    q = task.call.parameters
    source = next(task.call.accesses()).tensor
    result = task.call.output.tensor
    is_one = (
        tensors.shape(source)[:2] == tensors.shape(result)[:2] == (1, 1)
        and source.channel_stride == 1
    )
    return (
        is_one
        and isinstance(q, Product)
        and q.groups == 1
        and all(a.size == 1 for a in q.window)
        and "conv" in task.call.kernel
    )


def _piece_count(jobs: Sequence[Job], buffer: Value, frame: Frame) -> float:
    count = 0.0
    for job in jobs:
        for index, at in enumerate(job.walk.operands):
            if at.buffer is buffer:
                walk = job.walk.within(index, frame)
                count += (
                    walk.piece_count(walk.longest(walk.tags(index, frame))) if walk else math.inf
                )
    return count


def _tags(walk: Walk, axes: Axes) -> Tags:
    return [axes.index(axis) if axis in axes else None for axis in range(len(walk.shape))]


def _nested(walk: Walk, axes: Sequence[int], index: int) -> list[int]:
    """The outermost in an operand first."""
    return sorted(axes, key=walk.operands[index].strides.__getitem__, reverse=True)


def _reduction_axes(walk: Walk, order: Sequence[int]) -> Axes:
    """More than three if too many are reduced."""
    stays = walk.operands[-1].strides
    kept: Axes = [axis for axis in order if stays[axis]]
    across, *others = kept or [None]
    reduced = [axis for axis in order if not stays[axis]]
    within = [axis for axis in order if axis in reduced + others[::-1][: max(2 - len(reduced), 0)]]
    return [across, *[None] * (2 - len(within)), *within]


def _regions(walk: Walk, reduces: bool) -> tuple[Region, ...]:
    *inputs, result = (Region(walk.shape, at) for at in walk.operands)
    kept = tuple(
        n if stride or not reduces else 1
        for n, stride in zip(*(result.shape, result.at.strides), strict=True)
    )
    return (*inputs, Region(kept, result.at))
