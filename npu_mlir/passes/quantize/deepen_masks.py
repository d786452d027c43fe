"""The `deepen-masks` pass."""

from dataclasses import dataclass

from npu_mlir.ir.function import Function
from npu_mlir.ir.passes import Pass
from npu_mlir.ir.rewrite import erase_dead
from npu_mlir.passes.quantize.masks import deepen_masks


@dataclass(frozen=True)
class DeepenMasks(Pass):
    """Makes the masks of `prepare-softmax` deep again, so that attention can skip hidden keys.

    They stay shallow if `insert-quant` has rounded any of them, or any sum with one.
    """

    name = "deepen-masks"

    def run(self, function: Function) -> None:
        deepen_masks(function)
        erase_dead(function.walk())
