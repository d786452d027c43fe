"""Turns a program's convolutions into those for a Cortex-M, with weights and biases made ready."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from npu_mlir.numerics.quantization import Array
from npu_mlir.runtime.commands import Address, Call, Command, Program, Repeat
from npu_mlir.targets.cortex_m import Block

PREFIX = "cortex_m_"


def specialize(program: Program, block: Block) -> Program:
    """The calls that these kernels can serve are those that were given scratch."""
    constants = list(program.constants)

    def stored(values: Array) -> Address:
        constants.append(values)
        return Address(0, values.nbytes, len(constants) - 1)

    def prepared(call: Call) -> Call:
        input, weights, bias, *others = call.inputs
        assert weights and bias and weights.constant is not None and bias.constant is not None
        channels = call.parameters.output.channels
        if call.kernel == "depthwise_int":
            filters = constants[weights.constant].reshape(-1, channels).T
        else:
            filters = constants[weights.constant].reshape(channels, -1)
            weights = stored(_in_blocks(filters, block))
        excess = call.parameters.input.zero_point * filters.sum(1, dtype=np.int64)
        bias = stored((constants[bias.constant].reshape(-1) - excess).astype(np.int32))
        return replace(call, kernel=PREFIX + call.kernel, inputs=(input, weights, bias, *others))

    def rewritten(commands: Sequence[Command]) -> Iterator[Command]:
        for command in commands:
            if isinstance(command, Repeat):
                yield Repeat(command.count, list(rewritten(command.body)))
            elif isinstance(command, Call) and command.kernel in ("conv_int", "depthwise_int"):
                yield prepared(command) if command.scratch else command
            else:
                yield command

    return replace(program, run=list(rewritten(program.run)), constants=constants)


def _in_blocks(filters: Array, block: Block) -> Array:
    """As words, so that C aligns them."""
    counts = [math.ceil(n / step) for n, step in zip(filters.shape, block[:2], strict=True)]
    padded = np.zeros((counts[0] * block.channels, counts[1] * block.depth), np.int8)
    padded[: filters.shape[0], : filters.shape[1]] = filters
    blocks = padded.reshape(counts[0], block.channels, counts[1], block.depth).swapaxes(1, 2)
    return np.ascontiguousarray(blocks).view("<i4")
