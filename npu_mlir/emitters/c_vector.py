"""Turns a program's calls into those of this machine's vector kernels, with packed weights."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from npu_mlir.diagnostics import note
from npu_mlir.runtime import npum
from npu_mlir.runtime.build import NotNative
from npu_mlir.runtime.commands import Address, Call, Command, Program, Repeat, calls
from npu_mlir.runtime.native import PORTABLE, NativeEngine, VectorCall
from npu_mlir.runtime.parameters import TYPES

PREFIX = "vector_"
PACKING = ("conv_int", "conv_real", "depthwise_int", "depthwise_real")
PACKED = np.dtype("uint32")  # no other constant has this type


def vectorize(program: Program) -> tuple[Program, str]:
    """The program as the native engine runs it, and the name of its instruction set."""
    loadable = replace(program, run=list(_without_custom_kernels(program.run)))
    content = npum.write(program.constants, b"", [npum.encode_plan(loadable)])
    try:
        engine = NativeEngine(content, {}, {})
    except NotNative as missing:
        note(f"the C source gets the portable kernels, since {missing}")
        return program, PORTABLE
    constants, numbers, position = list(program.constants), dict[bytes, int](), -1

    def packed(call: Call, found: VectorCall) -> Call:
        if not found.packed:
            return replace(call, kernel=PREFIX + call.kernel)
        if call.kernel not in PACKING:  # the source keeps the smaller form of the weights
            return call
        if found.scratch > (call.scratch.size if call.scratch else 0):
            note(f"layer '{call.layer}' gets a portable kernel, since it has too little scratch")
            return call
        if numbers.setdefault(found.packed, len(constants)) == len(constants):
            constants.append(np.frombuffer(found.packed, PACKED))
        weights = Address(0, len(found.packed), numbers[found.packed])
        is_wide = TYPES[call.parameters.input.type] == np.int16  # long sums finish portably
        factors = call.inputs[2:5] if is_wide else (None,) * 3
        inputs = (call.inputs[0], weights, *factors, *call.inputs[5:])
        return replace(call, kernel=PREFIX + call.kernel, inputs=inputs)

    def rewritten(commands: Sequence[Command]) -> Iterator[Command]:
        nonlocal position
        for command in commands:
            position += 1
            if isinstance(command, Repeat):
                yield Repeat(command.count, list(rewritten(command.body)))
            elif isinstance(command, Call) and (found := engine.vector_call(position)):
                yield packed(command, found)
            else:
                yield command

    run = list(rewritten(program.run))
    is_vector = any(call.kernel.startswith(PREFIX) for call in calls(run))
    return replace(program, constants=constants, run=run), engine.variant if is_vector else PORTABLE


def _without_custom_kernels(commands: Sequence[Command]) -> Iterator[Command]:
    """The runtime cannot load them. An empty loop keeps the other commands' numbers."""
    for command in commands:
        if isinstance(command, Repeat):
            yield Repeat(command.count, list(_without_custom_kernels(command.body)))
        else:
            yield Repeat(1, []) if isinstance(command, Call) and command.source else command
