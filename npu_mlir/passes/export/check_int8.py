"""The `check-int8` pass."""

from dataclasses import dataclass
from typing import Literal

from npu_mlir.diagnostics import CompileError
from npu_mlir.dialects import npu
from npu_mlir.ir.function import Function
from npu_mlir.ir.locations import error_at, layer_name
from npu_mlir.ir.op import TensorOp
from npu_mlir.ir.passes import Pass
from npu_mlir.ir.types import F32, I8, I16, U8, type_of
from npu_mlir.passes.export.refusals import FROM_FLOATS, WAY_OUT, too_fine
from npu_mlir.passes.export.rescales import TFLITE_BITS, TOSA_BITS, largest_shifted


@dataclass(frozen=True)
class CheckInt8(Pass):
    """Refuses float and int16 tensors, and rescales that `format` lacks or would overflow on.

    TFLite may have the casts that an imported file has at its float ends.
    """

    name = "check-int8"
    format: Literal["TFLite", "TOSA"] = "TFLite"

    def run(self, function: Function) -> None:
        for op in function.walk():
            if not isinstance(op, TensorOp) or isinstance(op, npu.Constant | npu.Reshape):
                continue
            if not (self.format == "TFLite" and _is_float_end(op)):
                _require_int8(op, self.format)
        if self.format == "TOSA":
            _require_integer_ends(function)


def _require_int8(op: TensorOp, format: str) -> None:
    for type in map(type_of, (*op.data_operands, op.result)):
        if type.is_float or (type.quant and type.dtype not in (I8, U8)):
            # The cast of an input belongs to no layer.
            ops = (op, *(use.operation for use in op.result.uses))
            raise error_at(
                next(filter(layer_name, ops), op),
                f"its sums could overflow {format}'s 32 bits; {WAY_OUT}"
                if _only_widens(op)
                else f"works on {type}, but {format} is written in int8; {FROM_FLOATS}",
            )
    if isinstance(op, npu.Conv) and op.shift is None:
        raise error_at(op, f"rescales by a float, which {format} cannot; compile for target host")
    if largest_shifted(op) >= 2 ** (TOSA_BITS if format == "TOSA" else TFLITE_BITS):
        raise too_fine(op, format)


def _require_integer_ends(function: Function) -> None:
    """No layer touches such an end, or that would have been refused."""
    names, values = function.argument_names + function.result_names, function.arguments
    for name, value in zip(names, (*values, *function.returned), strict=True):
        if type_of(value).is_float:
            raise CompileError(
                f"'{name}' is a float, but TOSA is written in int8; "
                "leave it out with inputs and outputs, or emit tosa-mlir or onnx"
            )


def _only_widens(op: TensorOp) -> bool:
    """Whether it holds the same steps in int16, so that the layer after it sums in 64 bits."""
    if not isinstance(op, npu.Convert) or op.factor:
        return False
    return bool(op.source.quant and op.type.quant) and (op.source.dtype, op.type.dtype) == (I8, I16)


def _is_float_end(op: TensorOp) -> bool:
    """A cast that rounds as TFLite's do, such as those at the ends of an imported file."""
    if not isinstance(op, npu.Convert) or op.clamp:
        return False
    sizes = {type_of(op.input).dtype.itemsize, op.type.dtype.itemsize}
    return sizes == {1, F32.itemsize} and (op.dequantizes or (op.quantizes and op.ties_away))
