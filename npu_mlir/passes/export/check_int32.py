"""The `check-int32` pass."""

from dataclasses import dataclass
from typing import Literal

from npu_mlir.diagnostics import CompileError
from npu_mlir.dialects import npu
from npu_mlir.ir.function import Function
from npu_mlir.ir.locations import error_at
from npu_mlir.ir.passes import Pass
from npu_mlir.ir.types import type_of
from npu_mlir.numerics.fixed_point import INT32_MAX, INT32_MIN
from npu_mlir.passes.export.intervals import intervals, is_long


@dataclass(frozen=True)
class CheckInt32(Pass):
    """Refuses int64 arithmetic that 32 bits might not hold, and empty inputs and outputs.

    `format` is the one that the message names.
    """

    name = "check-int32"
    format: Literal["TFLite", "TOSA"] = "TFLite"

    def run(self, function: Function) -> None:
        format = self.format
        for name, value in (function.inputs | function.outputs).items():
            if not type_of(value).size:
                raise CompileError(f"'{name}' is empty, which {format} does not allow; emit onnx")
        found = intervals(function)
        for op in function.walk():
            ends = [end for v in (*op.operands, *op.results) if is_long(v) for end in found[v]]
            way_out = "clip them, cast them to int32 first, or emit onnx"
            if isinstance(op, npu.Reduce) and op.function == "mean" and op.on_plain_integers:
                ends += [op.extents[1] * end for end in found[op.input]]  # it sums in 64 bits
                way_out = "clip them, or emit onnx"
            if op.operands and not all(INT32_MIN <= end <= INT32_MAX for end in ends):
                raise error_at(op, f"its integers may need more than {format}'s 32 bits; {way_out}")
