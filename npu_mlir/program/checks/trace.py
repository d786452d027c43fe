"""Every read and write of one run, in the order in which the program lists them.

A long loop whose steps differ only in their addresses is abridged. It runs twice, and each access
then stands for those of all its steps: the second round shows what the first one overwrote.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from enum import Enum
from itertools import product
from typing import NamedTuple

from xdsl.ir import Operation

from npu_mlir.dialects import cmd
from npu_mlir.dialects.cmd import kernels, tensors
from npu_mlir.dialects.cmd.calls import Call
from npu_mlir.ir.types import Value
from npu_mlir.memory.footprints import Footprint
from npu_mlir.program.layout import Program
from npu_mlir.runtime.parameters import Tensor

MOST_STEPS = 1 << 20  # of the loops of a trace that is not abridged

Queue = tuple[str, int]  # an engine's kind and core
Mode = Enum("Mode", "READ WRITE ALIAS")


class Step(NamedTuple):
    """`other` is the engine that a signal or a wait names."""

    op: Operation
    engine: Queue
    other: Queue | None = None


class Touch(NamedTuple):
    """`step` is an index into the steps, and `at` lies in the arena.

    `life` numbers the buffer, which in a loop is a new one at every step. `part` is its core and
    place, and `row` the row that it means, if the buffer is a ring.
    """

    step: int
    mode: Mode
    at: Footprint
    buffer: Value
    life: int
    part: tuple[int, int] = (0, 0)
    row: int | None = None


class _Pattern(NamedTuple):
    """A touch, relative to its access."""

    mode: Mode
    access: cmd.Access
    at: Footprint
    row: int | None = None


class _Abridged(NamedTuple):
    depth: int
    steps: int
    is_second_round: bool


class Trace:
    def __init__(self, program: Program, abridges: bool) -> None:
        self.program, self._abridges, self._left_out = program, abridges, 0
        self.steps: list[Step] = []
        self.touches: list[Touch] = []
        self._lives: dict[Value, int] = {}
        self._born = 0
        self._known: dict[object, list[tuple[_Pattern, cmd.Affine, cmd.Buffer]]] = {}
        inputs = [op.result for op in program.run if isinstance(op, cmd.Input)]
        for buffer in inputs:
            self._begin_life(buffer)
        self._touch_ends(program.function.op, inputs, Mode.WRITE, Mode.READ)
        self._visit(program.run, (), (), in_launch=False)
        outputs = [op.buffer for op in program.run if isinstance(op, cmd.Output)]
        self._touch_ends(program.function.terminator, outputs, Mode.READ)

    @property
    def can_be_unabridged(self) -> bool:
        return 0 < self._left_out < MOST_STEPS

    def _begin_life(self, buffer: Value) -> None:
        self._lives[buffer] = self._born = self._born + 1

    def _touch_ends(self, op: Operation, buffers: Sequence[Value], *modes: Mode) -> None:
        for mode in modes:
            for buffer in buffers:
                at = Footprint(*self.program.region(buffer))
                touch = Touch(len(self.steps), mode, at, buffer, self._lives[buffer])
                self.touches += [touch] * bool(at.length)
        self.steps.append(Step(op, cmd.HOST.at(())))

    def _visit(
        self,
        ops: Sequence[Operation],
        indices: tuple[int, ...],
        abridged: tuple[_Abridged, ...],
        in_launch: bool,
    ) -> None:
        for op in ops:
            if isinstance(op, cmd.Command):
                self._command(op, indices, abridged)
            elif isinstance(op, cmd.Synchronization):
                own, other = op.engines
                self.steps.append(Step(op, own.at(indices), other.at(indices)))
            elif isinstance(op, cmd.Launch):
                self._visit(list(op.body.ops), indices, abridged, in_launch=True)
            elif isinstance(op, cmd.For):
                body = list(op.body.ops)
                if self._abridges and not in_launch and _can_be_abridged(op):
                    before = len(self.steps) + self._left_out
                    for is_second in (False, True)[: 1 + (len(list(op.walk())) > 2)]:
                        loop = _Abridged(len(indices), op.count, is_second)
                        self._visit(body, (*indices, 0), (*abridged, loop), in_launch)
                    self._left_out += (len(self.steps) + self._left_out - before) * op.count // 2
                    continue
                for index in range(op.count):
                    self._visit(body, (*indices, index), abridged, in_launch)
            elif type(op) is cmd.Alloc:
                self._begin_life(op.result)

    def _command(
        self, op: cmd.Command, indices: tuple[int, ...], abridged: tuple[_Abridged, ...]
    ) -> None:
        call, step = op.call, len(self.steps)
        self.steps.append(Step(op, engine := call.engine.at(indices)))
        key = op, abridged, call.rows and call.rows.first.at(indices)
        if (known := self._known.get(key)) is None:
            patterns = _over_loops(_patterns(op, kernels.box_of(call, indices)), abridged)
            known = self._known[key] = [
                (x, self.program.address(x.access, call.engine.core), cmd.buffer_of(x.access[0]))
                for x in patterns
            ]
        for (mode, access, at, row), address, (memory, size, places) in known:
            place = access.place.at(indices) % places
            at, buffer = at.moved(address.at(indices) + place * size), access.buffer
            part = engine[1] if memory == "local" else 0, place
            self.touches.append(Touch(step, mode, at, buffer, self._lives[buffer], part, row))


def _can_be_abridged(loop: cmd.For) -> bool:
    """Only addresses may move with it, and each step must use up the signals that it raises."""
    depth, signals = len(loop.loops), Counter[object]()
    for op in loop.walk():
        if isinstance(op, cmd.Command):
            call = op.call
            fixed = [call.engine.core, *(access.place for access in call.accesses())]
            fixed += [call.rows.first] if call.rows else []
            if any(number.step(depth) for number in fixed):
                return False
        elif isinstance(op, cmd.Synchronization):
            if any(engine.core.step(depth) for engine in op.engines):
                return False
            for indices in product(*[[0]] * (depth + 1), *map(range, op.loops[depth + 1 :])):
                own, other = (engine.at(indices) for engine in op.engines)
                is_signal = isinstance(op, cmd.Signal)
                signals[(own, other) if is_signal else (other, own)] += 1 if is_signal else -1
    return loop.count > 2 and not any(signals.values())


def _patterns(op: cmd.Command, box: kernels.Box) -> Iterator[_Pattern]:
    """A kernel may write anywhere in its part before it reads, unless it reads in step."""
    call, rows = op.call, box[kernels.ROWS]
    if not rows:
        return
    *inputs, output = kernels.operands(call)
    inputs = [x for x in inputs if cmd.memory_of(x.access.buffer) != "weights"]
    in_step = [x for x in inputs if isinstance(op, cmd.Alias) or _is_read_in_step(call, x, output)]
    scratch = call.scratch and kernels.Operand(0, call.scratch, (kernels.WHOLE,) * 3)
    totals = kernels.keeps_totals(call)
    writes = not totals or rows.stop == kernels.height_of(call)
    for mode, operands in (
        (Mode.READ, [*in_step, scratch if totals and rows.start else None]),
        (Mode.ALIAS if isinstance(op, cmd.Alias) else Mode.WRITE, [scratch, *[output] * writes]),
        (Mode.READ, [*(x for x in inputs if x not in in_step), scratch]),
    ):
        for operand in filter(None, operands):
            for at, row in _footprints(operand.access.tensor, operand.ranges(box)):
                yield _Pattern(mode, operand.access, at, row)


def _is_read_in_step(call: Call, operand: kernels.Operand, output: kernels.Operand) -> bool:
    """Each element or line is read just before any that would lie on it is written."""

    def layout(tensor: Tensor) -> object:
        axes = zip(tensors.shape(tensor), tensors.strides(tensor), strict=True)
        return tensors.itemsize(tensor), tensor.ring, [axis for axis in axes if axis[0] > 1]

    ours, theirs = operand.access, output.access
    starts = {
        at.offset.plus(at.buffer.owner.offset or 0) if at.place == theirs.place else None
        for at in (ours, theirs)
    }
    follows = operand.axes == kernels.ALIKE or kernels.reads(call) == "lines"
    return follows and layout(ours.tensor) == layout(theirs.tensor) and len(starts) == 1


def _footprints(tensor: Tensor, parts: list[range]) -> Iterator[tuple[Footprint, int | None]]:
    """One, or one for each row of a ring."""
    if not all(parts):
        return
    size = tensors.itemsize(tensor)
    steps = [stride * size for stride in tensors.strides(tensor)]
    axes = [(len(part), step) for part, step in zip(parts, steps, strict=True)]
    within_a_row = parts[1].start * steps[1] + parts[2].start * steps[2]
    if not tensor.ring:
        yield Footprint.strided(parts[0].start * steps[0] + within_a_row, size, axes), None
        return
    first_row = Footprint.strided(within_a_row, size, axes[1:])
    for row in parts[0]:
        yield first_row.moved(row % tensor.ring * steps[0]), row


def _over_loops(patterns: Iterator[_Pattern], abridged: Sequence[_Abridged]) -> Iterator[_Pattern]:
    """A step writes only its own part of a sequence, and needs the rest to have stayed."""
    for pattern in patterns:
        offset, at = pattern.access.offset, pattern.at
        moving = [loop for loop in abridged if offset.step(loop.depth)]
        if moving:
            axes = [(loop.steps, offset.step(loop.depth)) for loop in moving]
            pattern = pattern._replace(at=Footprint.strided(*at[:2], [*at.axes, *axes]))
        if pattern.mode is Mode.WRITE and any(loop.is_second_round for loop in moving):
            yield pattern._replace(mode=Mode.READ)
        yield pattern
