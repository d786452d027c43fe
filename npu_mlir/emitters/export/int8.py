"""What the two integer formats ask of a model."""

from xdsl.dialects.builtin import ModuleOp

from npu_mlir.diagnostics import CompileError, note
from npu_mlir.dialects import npu
from npu_mlir.emitters.export.comparisons import compare_ranks
from npu_mlir.emitters.export.intervals import require_int32
from npu_mlir.emitters.export.plain_integers import cast_through_signed, spell_integers
from npu_mlir.emitters.export.rescales import largest_shifted, tabulate_rescale
from npu_mlir.emitters.export.unfuse import unfused
from npu_mlir.ir.function import Function
from npu_mlir.ir.locations import error_at, layer_name
from npu_mlir.ir.op import TensorOp
from npu_mlir.ir.rewrite import rewrite
from npu_mlir.ir.types import I8, I16, I32, I64, U8, Type, type_of

WAY_OUT = "cut the graph there with inputs and outputs, or emit onnx"
# A model that came quantized keeps its scales, whatever the options say.
FROM_FLOATS = "compile the float model with precision int8 and integer_io, or emit onnx"


def integer_graph(module: ModuleOp, format: str) -> Function:
    """A copy of the model without what neither format can say."""
    function = unfused(module)
    for name, value in (function.inputs | function.outputs).items():
        if not type_of(value).size:
            raise CompileError(f"'{name}' is empty, which {format} does not allow; emit onnx")
    require_int32(function, format)
    rewrite(function, compare_ranks, tabulate_rescale)
    spell_integers(function)
    rewrite(function, cast_through_signed)
    return function


def require_int8(op: TensorOp, format: str, rescale_bits: int) -> None:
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
    if largest_shifted(op) >= 2**rescale_bits:
        raise too_fine(op, format)


def too_fine(op: TensorOp, format: str) -> CompileError:
    return error_at(op, f"has a scale too fine for {format}'s multipliers; {FROM_FLOATS}")


def _only_widens(op: TensorOp) -> bool:
    """Whether it holds the same steps in int16, so that the layer after it sums in 64 bits."""
    if not isinstance(op, npu.Convert) or op.factor:
        return False
    return bool(op.source.quant and op.type.quant) and (op.source.dtype, op.type.dtype) == (I8, I16)


def narrowed(type: Type) -> Type:
    return type.holding(I32) if type.dtype == I64 else type


def note_narrowed_ends(function: Function, format: str) -> None:
    for name, value in (function.inputs | function.outputs).items():
        if type_of(value).dtype == I64:
            note(f"'{name}' is int32 in the {format} file, not int64")
