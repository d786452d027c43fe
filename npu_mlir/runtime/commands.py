"""The command set: plain data that a .npum file stores and that emitted C spells out."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from npu_mlir.numerics.quantization import Array

MAX_LOOP_DEPTH = 8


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


@dataclass(frozen=True)
class Repeat:
    count: int
    body: Sequence["Command"]


Command = Call | Repeat


@dataclass(frozen=True)
class Program:
    """One plan of a model. `reset` zeroes the states, and `run` computes the outputs."""

    arena: int
    constants: Sequence[Array]
    inputs: Sequence[Address]
    outputs: Sequence[Address]
    reset: Sequence[Command]
    run: Sequence[Command]


def walk(commands: Sequence[Command]) -> Iterator[Command]:
    """Every command in order, a loop before its body."""
    for command in commands:
        yield command
        if isinstance(command, Repeat):
            yield from walk(command.body)


def calls(commands: Sequence[Command]) -> Iterator[Call]:
    return (command for command in walk(commands) if isinstance(command, Call))
