"""Chooses among the forms that a custom operator has."""

from collections.abc import Mapping

from xdsl.ir import Operation

from npu_mlir.diagnostics import note
from npu_mlir.dialects import quant
from npu_mlir.dialects.custom import CustomOp
from npu_mlir.ir.function import Function
from npu_mlir.ir.locations import error_at, layer_name
from npu_mlir.ir.types import type_of
from npu_mlir.passes.pipeline.per_layer import BITS

_PRECISIONS = {bits: name for name, bits in BITS.items()}


def custom_bits(
    function: Function, pinned: Mapping[Operation, int], usual: int, integers_only: bool
) -> dict[Operation, int]:
    """For each op with an integer form: the bits asked for, or else more, or else its most."""
    chosen: dict[Operation, int] = {}
    for op in function.walk():
        if not isinstance(op, CustomOp) or not op.integer_bits or not op.type.is_float:
            continue
        if not any(type_of(value).is_float for value in op.data_operands):
            continue
        has_floats = "fp32" in op.precisions and not integers_only
        offered, wanted = op.integer_bits + [BITS["fp32"]] * has_floats, pinned.get(op, usual)
        bits = chosen[op] = next((bits for bits in offered if bits >= wanted), offered[-1])
        if bits != wanted:
            note(
                f"layer '{layer_name(op) or op.name}' computes in {_PRECISIONS[bits]}, "
                f"since {op.name} has no {_PRECISIONS[wanted]} form"
            )
        for value, name in zip(op.operands, op.weight_names(), strict=True):
            if name and bits in op.integer_bits and quant.real_constant(value) is None:
                raise error_at(
                    op,
                    f"cannot quantize the weights '{name}', which are no constant; "
                    "freeze them, or take them out of weight_operands",
                )
    return chosen
