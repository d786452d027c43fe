"""A program's commands as text, one to a line."""

from collections.abc import Iterator, Sequence

from npu_mlir.runtime import operands
from npu_mlir.runtime.commands import Address, Call, Command, Memories, Program, Repeat, Signal


def disassemble(program: Program) -> Iterator[str]:
    for name, bounds in program.memories.bounds().items():
        if bounds:
            yield f"memory {name}: {len(bounds)} bytes"
    for name, commands in (("reset", program.reset), ("run", program.run)):
        if commands:
            yield f"{name}:"
            yield from _lines(commands, program.memories, 0)


def _lines(commands: Sequence[Command], memories: Memories, depth: int) -> Iterator[str]:
    indent = "  " * (depth + 1)
    for command in commands:
        if isinstance(command, Repeat):
            yield f"{indent}for i{depth} in 0..{command.count}:"
            yield from _lines(command.body, memories, depth + 1)
        elif isinstance(command, Call):
            yield f"{indent}{command.engine!s:9}{_call(command, memories)}"
        elif isinstance(command, Signal):
            yield f"{indent}{command.engine!s:9}signal {command.to}"
        else:
            yield f"{indent}{command.engine!s:9}wait {command.source}"


def _call(call: Call, memories: Memories) -> str:
    shape = "x".join(str(len(part)) for part in operands.box_of(call))
    inputs = ", ".join(_address(address, memories) for address in call.inputs if address)
    layer = f"  ; {call.layer!r}" if call.layer else ""
    return f"{call.kernel} {shape} {_address(call.output, memories)} <- {inputs}{layer}"


def _address(address: Address, memories: Memories) -> str:
    name = memories.name_of(address)
    steps = "".join(f"{step:+}*i{depth}" for depth, step in enumerate(address.steps) if step)
    if address.constant is not None:
        return f"constant{address.constant}[{address.offset}{steps}]"
    return f"{name}[{address.offset - memories.bounds()[name].start}{steps}]"
