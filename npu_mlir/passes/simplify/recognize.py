"""The `recognize` pass."""

from dataclasses import dataclass

from npu_mlir.ir.function import Function
from npu_mlir.ir.passes import Pass
from npu_mlir.ir.rewrite import rewrite
from npu_mlir.passes.simplify.activations import name_activation, name_uniform_prelu
from npu_mlir.passes.simplify.layer_norm import name_layer_norm


@dataclass(frozen=True)
class Recognize(Pass):
    """Turn spelled-out activations and layer norms into their own ops.

    Hard-swish, swish, GELU in its erf and tanh forms, leaky ReLU and PReLU are known by their
    algebra, not by their spelling: arithmetic on one tensor is multiplied out between the
    activation's kinks, and must have its coefficients, to within what rounded constants explain,
    and its values at the kinks, at infinity and for NaN. So a guard or a sentinel stays. Layer norm
    is known by its algebra too, and leaves its scale and offset behind as a Mul and an Add.

    Nothing is recognized across a quantizing cast, so a quantized model keeps its rounding. Run
    this before `fold-batch-norm`, which may take an activation's last factor into the next layer.
    """

    name = "recognize"

    def run(self, function: Function) -> None:
        rewrite(function, name_activation, name_uniform_prelu, name_layer_norm)
