"""The `strip-placement` pass."""

from dataclasses import dataclass

from npu_mlir.diagnostics import note
from npu_mlir.dialects import npu
from npu_mlir.ir.function import Function
from npu_mlir.ir.locations import layer_name
from npu_mlir.ir.passes import Pass
from npu_mlir.ir.rewrite import rewrite
from npu_mlir.ir.types import Value


@dataclass(frozen=True)
class StripPlacement(Pass):
    """Removes the memory plan and the schedule: their marks, the copies made for them, and streams.

    The target stays, and so do marks with a prefix of the user's own.
    """

    name = "strip-placement"

    def run(self, function: Function) -> None:
        for op in (function.op, *function.walk()):
            for name in [name for name in op.attributes if name.startswith("npu.")]:
                if name != "npu.target":
                    del op.attributes[name]
        rewrite(function, _drop_copy, _drop_stream)


def _drop_copy(op: npu.Copy, b: npu.Builder) -> Value:
    return op.input


def _drop_stream(op: npu.Stream, b: npu.Builder) -> Value:
    note(f"input '{layer_name(op)}' becomes a whole tensor, since only emitted C streams rows")
    return b.slice(op.input, {1: slice(op.skipped[0], op.skipped[0] + op.type.shape[1])})
