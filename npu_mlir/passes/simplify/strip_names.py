"""The `strip-names` pass."""

from dataclasses import dataclass

from xdsl.dialects.builtin import UNKNOWN_LOC

from npu_mlir.ir.function import Function
from npu_mlir.ir.passes import Pass


@dataclass(frozen=True)
class StripNames(Pass):
    """Forgets the layers' names, so that a shipped model does not hold them."""

    name = "strip-names"

    def run(self, function: Function) -> None:
        for op in function.walk():
            op.location = UNKNOWN_LOC
