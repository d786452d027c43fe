"""The command set: plain data that a .npum file stores and that emitted C spells out."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from npu_mlir.numerics.quantization import Array

MAX_LOOP_DEPTH = 8
ENGINES = ("host", "load", "store", "matrix", "vector")


class Engine(NamedTuple):
    """Takes its commands in order, while all the other engines take theirs."""

    kind: str = "host"
    core: int = 0

    def __str__(self) -> str:
        return self.kind if self.kind == "host" else f"{self.kind}{self.core}"


HOST = Engine()


@dataclass(frozen=True)
class Address:
    """Where an operand starts, in the arena or else in one of the program's constants.

    `size` is the bytes from there to the end of its buffer. `steps` are the bytes that it moves
    with each iteration of the loops around it, the outermost first; missing steps are zero.
    """

    offset: int
    size: int
    constant: int | None = None
    steps: tuple[int, ...] = ()


@dataclass(frozen=True)
class Call:
    """Runs a kernel over some rows and channels of its output. The rows may move with the loops."""

    kernel: str
    parameters: Any
    output: Address
    inputs: tuple[Address | None, ...]
    rows: range
    channels: range
    row_steps: tuple[int, ...] = ()
    scratch: Address | None = None
    layer: str = ""
    source: str = ""
    """For the kernel "custom": its C statements, which only emitted C can hold."""
    row_limit: int = 0
    """If set, the call leaves out its rows below zero, and those from this one on."""
    engine: Engine = HOST
    small_channel: bool = False
    op: Any = field(default=None, compare=False, repr=False)  # whose call it is, for reports


@dataclass(frozen=True)
class Repeat:
    count: int
    body: Sequence["Command"]


@dataclass(frozen=True)
class Signal:
    """Ends one wait of engine `to`, once this engine has done all its earlier commands."""

    engine: Engine
    to: Engine


@dataclass(frozen=True)
class Wait:
    engine: Engine
    source: Engine


Step = Call | Signal | Wait
Command = Step | Repeat


class Memories(NamedTuple):
    """The bytes of the arena's parts, in order. Each core of an NPU has a `local` buffer."""

    main: int = 0
    shared: int = 0
    local: int = 0
    cores: int = 1

    @property
    def size(self) -> int:
        return self.local_start(self.cores)

    def local_start(self, core: int) -> int:
        return self.main + self.shared + core * self.local

    def bounds(self) -> dict[str, range]:
        starts = [0, self.main, *map(self.local_start, range(self.cores + 1))]
        names = ["main", "shared", *(f"local{core}" for core in range(self.cores))]
        return dict(zip(names, map(range, starts, starts[1:]), strict=True))

    def name_of(self, address: Address) -> str:
        if address.constant is not None:
            return "weights"
        if self.local and address.offset >= self.local_start(0):
            return f"local{(address.offset - self.local_start(0)) // self.local}"
        return "shared" if self.shared and address.offset >= self.main else "main"


@dataclass(frozen=True)
class Program:
    """One plan of a model. `reset` zeroes the states, and `run` computes the outputs."""

    arena: int
    constants: Sequence[Array]
    inputs: Sequence[Address]
    outputs: Sequence[Address]
    reset: Sequence[Command]
    run: Sequence[Command]
    memories: Memories = field(default=Memories(), kw_only=True)


def walk(commands: Sequence[Command]) -> Iterator[Command]:
    """Every command in order, a loop before its body."""
    for command in commands:
        yield command
        if isinstance(command, Repeat):
            yield from walk(command.body)


def calls(commands: Sequence[Command]) -> Iterator[Call]:
    return (command for command in walk(commands) if isinstance(command, Call))


def unroll(
    commands: Sequence[Command], depth: int = 0, indices: tuple[int, ...] = ()
) -> Iterator[Step]:
    """Every step of every loop in order. Addresses still move with the `depth` loops outside."""
    for command in commands:
        if isinstance(command, Repeat):
            for index in range(command.count):
                yield from unroll(command.body, depth, (*indices, index))
        elif indices and isinstance(command, Call):
            yield _at_iteration(command, depth, indices)
        else:
            yield command


def _at_iteration(call: Call, depth: int, indices: tuple[int, ...]) -> Call:
    def distance(steps: tuple[int, ...]) -> int:
        return sum(step * index for step, index in zip(steps[depth:], indices, strict=False))

    def moved(at: Address) -> Address:
        return Address(at.offset + distance(at.steps), at.size, at.constant, at.steps[:depth])

    down = distance(call.row_steps)
    return replace(
        call,
        output=moved(call.output),
        inputs=tuple(address and moved(address) for address in call.inputs),
        rows=range(call.rows.start + down, call.rows.stop + down),
        row_steps=call.row_steps[:depth],
    )
