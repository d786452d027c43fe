"""The `pack-sparse` pass."""

from dataclasses import dataclass

from npu_mlir.diagnostics import warn
from npu_mlir.dialects import npu
from npu_mlir.ir.function import Function
from npu_mlir.ir.locations import remark
from npu_mlir.ir.op import constant_value
from npu_mlir.ir.passes import Pass
from npu_mlir.ir.rewrite import rewrite
from npu_mlir.ir.types import Value
from npu_mlir.numerics import sparsity


@dataclass(frozen=True)
class PackSparse(Pass):
    """Stores npu weights that are 2:4 along the input channels as two values and their indices.

    With `required`, it warns if no layer's are.
    """

    name = "pack-sparse"
    required: bool = True

    def run(self, function: Function) -> None:
        rewrite(function, _pack)
        if self.required and not any(isinstance(op, npu.SparseConv) for op in function.walk()):
            warn(
                "sparsity has no effect: no layer is 2:4 sparse along its input channels; "
                "sparsity 'prune' makes float layers so"
            )


def _pack(op: npu.Conv, b: npu.Builder) -> Value | None:
    weights = constant_value(op.weights)
    if weights is None or op.is_packed or isinstance(op, npu.Depthwise):
        return None
    if not sparsity.is_2of4(weights, op.weight_zero_point):
        remark(op, "stays dense: some four input channels have more than two weights")
        return None
    values, indices = sparsity.pack(weights, op.weight_zero_point)
    if values.nbytes + indices.nbytes >= weights.nbytes:
        remark(op, "stays dense: it has too few input channels to shrink")
        return None
    fields = op.field_values()
    fields["weights"] = b.constant(values, op.weight_type.element)
    return b(npu.SparseConv(**fields, depth=weights.shape[3], indices=indices))
