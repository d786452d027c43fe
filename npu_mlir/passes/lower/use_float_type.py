"""The `use-float-type` pass."""

from collections.abc import Sequence
from dataclasses import dataclass

from npu_mlir.diagnostics import warn
from npu_mlir.ir.function import Function
from npu_mlir.ir.passes import Pass
from npu_mlir.ir.types import type_of
from npu_mlir.passes.lower.to_fp16 import ToFp16
from npu_mlir.passes.pipeline.set_target import use_target
from npu_mlir.targets import TargetLike


@dataclass(frozen=True)
class UseFloatType(Pass):
    """Gives a float model the target's own float type. A quantized model stays as it is."""

    name = "use-float-type"
    changes_numbers = True
    target: TargetLike | None = None
    keep: str | Sequence[str] = ""

    def run(self, function: Function) -> None:
        is_quantized = any(type_of(value).quant for op in function.walk() for value in op.operands)
        if use_target(function, self.target).float_type == "fp16" and not is_quantized:
            ToFp16(self.keep, running_totals=True).run(function)
        elif self.keep:
            warn("keep_fp32 has no effect: a quantized model's floats are fp32 already")
