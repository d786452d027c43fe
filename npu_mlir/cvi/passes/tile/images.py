"""What each step reads and writes, as boxes of images, and what a part of its result needs."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from npu_mlir.cvi import dialect as cvi
from npu_mlir.cvi.isa.instructions import Instruction
from npu_mlir.cvi.isa.views import Scalar, View
from npu_mlir.dialects import cmd
from npu_mlir.ir.types import Value
from npu_mlir.numerics.reach import Reach

Box = tuple[range, ...]
"""Channels, rows and columns."""


@dataclass(eq=False)
class Image:
    """A tensor that is held in local memory as one, whole or a box at a time. `frame` is its home.

    It `is_stored` if anything reads it there, whatever the groups.
    """

    frame: View
    role: str  # result, temporary, input or constant
    readers: list[int] = field(default_factory=list)
    is_stored: bool = False

    @property
    def box(self) -> Box:
        return tuple(map(range, self.frame.shape[1:]))


class Axis(NamedTuple):
    """Positions along an image. A step of 0 repeats one."""

    start: int
    step: int
    length: int

    def part(self, indices: range) -> "Axis":
        return Axis(self.start + indices.start * self.step, self.step, len(indices))

    @property
    def span(self) -> range:
        return range(self.start, self.start + (self.length - 1) * self.step + 1)

    def indices_in(self, wanted: range) -> range:
        first, end = (-((self.start - at) // self.step) for at in (wanted.start, wanted.stop))
        return range(max(first, 0), min(end, self.length))


class Ref(NamedTuple):
    """An operand as a box of an image. It may be of one `plane`, or one `byte` of each element."""

    image: Image
    axes: tuple[Axis, ...]
    dtype: str
    planes: int = 1
    plane: int = 0
    byte: int = 0

    @classmethod
    def of(cls, image: Image, box: Box) -> "Ref":
        axes = tuple(Axis(indices.start, 1, len(indices)) for indices in box)
        return cls(image, axes, image.frame.dtype, image.frame.planes)

    def part(self, box: Box) -> "Ref":
        return self._replace(axes=tuple(map(Axis.part, self.axes, box)))

    @property
    def box(self) -> Box:
        return tuple([axis.span for axis in self.axes])

    @property
    def at_home(self) -> View:
        """In main memory."""
        frame = self.image.frame
        pairs = list(zip(self.axes, frame.strides[1:], strict=True))
        offset = frame.offset + self.byte + sum(axis.start * pitch for axis, pitch in pairs)
        shape, strides = zip(
            *((axis.length, axis.step * pitch) for axis, pitch in pairs), strict=True
        )
        return frame._replace(
            offset=offset, shape=(1, *shape), strides=(0, *strides), dtype=self.dtype
        )


class Access(NamedTuple):
    """An instruction with its operands as boxes, the result last, and its window's `reaches`."""

    instruction: Instruction
    refs: tuple[Ref | Scalar, ...]
    reaches: tuple[Reach, ...]

    @property
    def result(self) -> Ref:
        last = self.refs[-1]
        assert isinstance(last, Ref)
        return last

    def cut(self, part: Box) -> "Access":
        """What computes these indices of its result."""
        (first, *others, result), reaches, name = self.refs, self.reaches, self.instruction.name
        assert isinstance(first, Ref) and isinstance(result, Ref)
        boxes = [part] * len(self.refs)
        if reaches:
            lengths = [axis.length for axis in first.axes]
            rows, columns = map(_window, reaches, part[1:], lengths[1:])
            boxes[0] = range(lengths[0]) if name == "conv" else part[0], rows, columns
            pairs = zip(reaches, part[1:], lengths[1:], strict=True)
            reaches = tuple(
                [reach._replace(padding=reach.padding_of(own, n)) for reach, own, n in pairs]
            )
        for index, table in enumerate(others if reaches or name == "lookup" else (), 1):
            if isinstance(table, Ref):
                channels, *rest = (range(axis.length) for axis in table.axes)
                boxes[index] = part[0] if reaches else channels, *rest
        refs = [
            x.part(box) if isinstance(x, Ref) else x
            for x, box in zip(self.refs, boxes, strict=True)
        ]
        return Access(self.instruction, tuple(refs), reaches)


def _window(reach: Reach, outputs: range, length: int) -> range:
    """It takes the last rows along, which a stride may pass over, so that tiles stay whole."""
    inputs = reach.inputs(outputs, length)
    return range(inputs.start, length) if length - inputs.stop < reach.stride else inputs


@dataclass(eq=False)
class Step:
    """It reads the step `barrier` in main memory, so no group holds both."""

    op: cvi.Step
    image: Image
    accesses: list[Access] = field(default_factory=list)
    barrier: int = -1

    def cut(self, box: Box) -> tuple[list[Access], dict[Image, Box]]:
        """The instructions for a box of the result, and the box of each image that they touch."""
        needs, found = {self.image: box}, []
        for access in reversed(self.accesses):
            wanted = needs.get(access.result.image)
            if wanted and all(part := tuple(map(Axis.indices_in, access.result.axes, wanted))):
                found.append(own := access.cut(part))
                for ref in own.refs[:-1]:
                    if isinstance(ref, Ref):
                        needs[ref.image] = hull(needs.get(ref.image), ref.box)
        return found[::-1], needs

    def inputs(self, needs: dict[Image, Box]) -> dict[Image, Box]:
        """Those of what `cut` gives that come from other steps, or from outside."""
        return {
            x: box
            for x, box in needs.items()
            if x.role in ("result", "input") and x is not self.image
        }

    @cached_property
    def only_copies(self) -> bool:
        """Such a step needs no tile of its own: it may load, store or do nothing."""
        return all(
            x.instruction.name == "copy"
            and x.result.image is self.image
            and x.refs[0].dtype == x.result.dtype
            for x in self.accesses
        )

    @cached_property
    def overwritable(self) -> list[Image]:
        """The inputs that it reads in step with its result, and before it writes any of that."""
        first = next(n for n, x in enumerate(self.accesses) if x.result.image is self.image)
        own, fits = self.image.frame, dict[Image, bool]()
        for index, access in enumerate(self.accesses):
            for ref in (x for x in access.refs[:-1] if isinstance(x, Ref)):
                is_alike = (
                    ref.image.frame.shape == own.shape and ref.image.frame.itemsize == own.itemsize
                )
                in_step = ref.axes == access.result.axes == Ref.of(self.image, self.image.box).axes
                is_early = (
                    index <= first and not access.reaches and access.instruction.name != "copy"
                )
                fits[ref.image] = fits.get(ref.image, True) and is_alike and in_step and is_early
        return [
            image for image, holds in fits.items() if holds and image.role in ("result", "input")
        ]


def hull(first: Box | None, second: Box) -> Box:
    if first is None:
        return second
    return tuple(
        [
            range(min(a.start, b.start), max(a.stop, b.stop))
            for a, b in zip(first, second, strict=True)
        ]
    )


def split_rows(box: Box, previous: Box | None) -> tuple[Box | None, Box | None]:
    """The first rows of a box, which the previous tile has had, and the rest. Each may be None."""
    channels, rows, columns = box
    has_them = previous and previous[::2] == box[::2] and rows.start in previous[1]
    count = previous[1].stop - rows.start if previous and has_them else 0
    old, new = (
        (channels, part, columns) if part else None for part in (rows[:count], rows[count:])
    )
    return old, new


def read_steps(ops: Sequence[cvi.Step]) -> list[Step]:
    steps: list[Step] = []
    writers, apart = defaultdict[Value, list[int]](list), dict[View, Image]()
    for index, op in enumerate(ops):
        step = Step(op, Image(op.view, "result"))
        users = (use.operation for use in op.view.buffer.uses)
        step.image.is_stored = not all(isinstance(user, cvi.Command | cvi.Step) for user in users)
        own = [step.image]

        def source(view: View, step: Step = step, own: list[Image] = own) -> Ref:
            earlier = [steps[n] for n in writers[view.buffer]]
            found = (ref_in(image, view) for image in (*own, *(x.image for x in earlier)))
            if boxes := [ref for ref in found if ref]:
                return min(boxes, key=lambda ref: ref.image.frame.nbytes)
            for writer in earlier:
                writer.image.is_stored = True
            step.barrier = max([step.barrier, *writers[view.buffer]])
            return _apart(view, apart)

        for command in cvi.commands_in(op):
            instruction, result = command.instruction, command.instruction.result
            inputs = [source(x) if isinstance(x, View) else x for x in instruction.inputs]
            if result.buffer.owner.parent is op.body and all(
                x.frame.buffer is not result.buffer for x in own
            ):
                own.append(_temporary(result.buffer, op))
            if not (written := next(filter(None, (ref_in(image, result) for image in own)), None)):
                raise command.error("writes outside its step's view and temporaries")
            reaches = instruction.reaches if instruction.slides else ()
            step.accesses.append(Access(instruction, (*inputs, written), reaches))
            for ref in (x for x in inputs if isinstance(x, Ref) and x.image not in own):
                ref.image.readers.append(index)
        if not any(access.result.image is step.image for access in step.accesses):
            raise op.error("writes nothing of its view")
        writers[op.view.buffer].append(index)
        steps.append(step)
    return steps


def _temporary(buffer: Value, step: cvi.Step) -> Image:
    """Some instruction covers all of it, or one of its planes."""
    views = (view for op in cvi.commands_in(step) for view in op.instruction.views())
    first = max((x for x in views if x.buffer is buffer), key=lambda x: math.prod(x.shape))
    frame = View.dense(buffer, first.shape[1:], first.dtype)
    planes = cmd.buffer_of(buffer).size // frame.nbytes
    return Image(
        frame._replace(planes=planes, plane_stride=frame.nbytes * (planes > 1)), "temporary"
    )


def _apart(view: View, known: dict[View, Image]) -> Ref:
    """A view that is a box of no result is an image of its own, with one of all that it repeats."""
    shape = tuple(n if stride else 1 for n, stride in zip(view.shape, view.strides, strict=True))
    frame = view._replace(shape=shape)
    role = "constant" if cmd.memory_of(view.buffer) == "weights" else "input"
    ref = ref_in(known.setdefault(frame, Image(frame, role)), view)
    assert ref is not None
    return ref


def ref_in(image: Image, view: View) -> Ref | None:
    frame = image.frame
    if view.buffer is not frame.buffer or view.offset < frame.offset or view.shape[0] > 1:
        return None
    plane, rest = divmod(view.offset - frame.offset, frame.plane_stride or 1 << 62)
    axes = [Axis(0, 1, 1)] * 3
    for index in sorted(range(3), key=lambda index: -frame.strides[1 + index]):
        whole, pitch = frame.shape[1 + index], frame.strides[1 + index]
        length, stride = view.shape[1 + index], view.strides[1 + index]
        start, rest = divmod(rest, pitch) if whole > 1 else (0, rest)
        step, left = divmod(stride, pitch or 1) if length > 1 else (1, 0)
        axes[index] = Axis(start, step, length)
        if left or axes[index].span.stop > whole or (length > 1 and stride and not pitch):
            return None
    if rest + view.itemsize > frame.itemsize:
        return None
    return Ref(image, tuple(axes), view.dtype, view.planes, plane, rest)
