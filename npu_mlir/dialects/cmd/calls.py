"""What a command says, as plain values: which kernel runs on which bytes, and on which engine."""

from collections.abc import Callable, Iterator, Sequence
from operator import mul
from typing import Any, NamedTuple

from npu_mlir.runtime.parameters import Tensor

MAX_LOOP_DEPTH = 8
ENGINES = ("host", "load", "store", "matrix", "vector")
DMA_ENGINES = ("load", "store")
MEMORIES = ("main", "shared", "local", "weights", "stream")


class Affine(NamedTuple):
    """A number that moves by `steps` with the loops around it, the outermost first."""

    start: int = 0
    steps: tuple[int, ...] = ()

    @classmethod
    def of(cls, start: int, steps: Sequence[int]) -> "Affine":
        """Without the zeros at the end, so that equal numbers compare equal."""
        used = len(steps)
        while used and not steps[used - 1]:
            used -= 1
        return cls(start, tuple(steps[:used]))

    def at(self, indices: Sequence[int]) -> int:
        return self.start + sum(map(mul, self.steps, indices)) if self.steps else self.start

    def step(self, depth: int) -> int:
        return self.steps[depth] if depth < len(self.steps) else 0

    def plus(self, distance: int) -> "Affine":
        return Affine(self.start + distance, self.steps)

    def within(self, depth: int, step: int) -> "Affine":
        """Inside a new loop at `depth`, which moves it by `step`."""
        if not step and len(self.steps) <= depth:
            return self
        outer = self.steps[:depth] + (0,) * (depth - len(self.steps))
        return Affine.of(self.start, (*outer, step, *self.steps[depth:]))

    def extremes(self, counts: Sequence[int]) -> tuple[int, int]:
        moves = [step * (count - 1) for step, count in zip(self.steps, counts, strict=False)]
        down = sum(move for move in moves if move < 0)
        return self.start + down, self.start + sum(moves) - down


class Engine(NamedTuple):
    """Takes its commands in order, while all the other engines take theirs."""

    kind: str = "host"
    core: Affine = Affine()

    def at(self, indices: Sequence[int]) -> tuple[str, int]:
        return self.kind, self.core.at(indices)


HOST = Engine()


class Access(NamedTuple):
    """A tensor at `offset` bytes into a buffer. `place` counts modulo the buffer's places.

    In the IR `buffer` is a value. A search may put anything there that has a `memory`.
    """

    buffer: Any
    tensor: Tensor
    offset: Affine = Affine()
    place: Affine = Affine()


class Rows(NamedTuple):
    """Those that fall outside the tensor are left out."""

    first: Affine
    length: int


class Call(NamedTuple):
    """Runs a kernel over its output, or over some `rows` and `channels` of it.

    `parameters` is the kernel's struct, less the tensors, which the accesses give. A `variant`
    names the instruction set whose kernel runs, and `packed` says that the weights are in its form.
    `traits` are what a microcontroller's kernel may assume, as in runtime/c/mcu/traits.h.
    """

    kernel: str
    parameters: Any
    output: Access
    inputs: tuple[Access | None, ...]
    engine: Engine = HOST
    layer: Any = None
    rows: Rows | None = None
    channels: range | None = None
    scratch: Access | None = None
    small_channel: bool = False
    variant: str = ""
    packed: bool = False
    traits: tuple[str, ...] = ()

    def accesses(self) -> Iterator[Access]:
        """The inputs, the output and the scratch."""
        return filter(None, (*self.inputs, self.output, self.scratch))

    def with_accesses(self, change: Callable[[Access], Access]) -> "Call":
        inputs = tuple([access and change(access) for access in self.inputs])
        output, scratch = change(self.output), self.scratch and change(self.scratch)
        return self._replace(output=output, inputs=inputs, scratch=scratch)

    def affines(self) -> Iterator[Affine]:
        """All that may move with the loops, in the order in which `with_affines` takes it."""
        for access in self.accesses():
            yield access.offset
            yield access.place
        yield self.engine.core
        if self.rows:
            yield self.rows.first

    def with_affines(self, change: Callable[[Affine], Affine]) -> "Call":
        call = self.with_accesses(lambda a: Access(*a[:2], change(a.offset), change(a.place)))
        engine = Engine(self.engine.kind, change(self.engine.core))
        rows = self.rows and Rows(change(self.rows.first), self.rows.length)
        return call._replace(engine=engine, rows=rows)
