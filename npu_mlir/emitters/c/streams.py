"""Streamed inputs in C: a run takes a callback for each, and asks it for one row at a time."""

import math
from collections.abc import Iterator

from npu_mlir.dialects import cmd
from npu_mlir.dialects.cmd.syntax import spell_affine
from npu_mlir.emitters.c import syntax
from npu_mlir.program import Program
from npu_mlir.program.summary import Summary, TensorInfo


class Streams:
    """`parameters` are those that a run takes after its model."""

    def __init__(self, prefix: str, program: Program, summary: Summary) -> None:
        self._prefix, self._program, self._tensors = prefix, program, summary.inputs
        self._tails = dict(zip(summary.inputs, syntax.identifiers(summary.inputs), strict=True))
        self._names = {value: name for name, value in program.function.inputs.items()}
        tails = [tail for name, tail in self._tails.items() if summary.inputs[name].rows]
        callbacks = "".join(f", {prefix}_pull_{tail} *pull_{tail}" for tail in tails)
        self.parameters = callbacks and f"{callbacks}, void *context"

    def callback_types(self) -> Iterator[str]:
        for name, tensor in self._tensors.items():
            if tensor.rows:
                yield (
                    f"\n/* A run calls it for each row of {syntax.quoted(name)}, once, from 0 up."
                    f"\n * It gets the run's context, and writes {row_length(tensor)} values. */\n"
                    f"typedef void {self._prefix}_pull_{self._tails[name]}(void *context, "
                    f"int32_t row, {syntax.type_name(tensor.dtype)} *values);\n"
                )

    def statement(self, op: cmd.Pull) -> Iterator[str]:
        call, port = op.call, op.source.buffer.owner
        assert call.rows is not None
        name, ring = self._names[port.argument], call.output.tensor
        start = spell_affine(self._program.address(call.output, call.engine.core))
        slots = ring.ring or ring.height
        place = f"ram + {start}" + f" + row % {slots} * {op.row_bytes}" * (slots > 1)
        values = f"({syntax.type_name(self._tensors[name].dtype)} *)(void *)({place})"
        number = f"{op.skipped} + row" if op.skipped else "row"
        yield "{"
        yield f"    const int32_t row = {spell_affine(call.rows.first)};"
        yield f"    if (row >= 0 && row < {ring.height})"
        yield f"        pull_{self._tails[name]}(context, {number}, {values});"
        yield "}"


def row_length(tensor: TensorInfo) -> int:
    return math.prod(tensor.shape) // tensor.rows
