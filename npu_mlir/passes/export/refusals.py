"""What the refusals of the two integer formats share."""

from npu_mlir.diagnostics import CompileError
from npu_mlir.ir.locations import error_at
from npu_mlir.ir.op import TensorOp

WAY_OUT = "cut the graph there with inputs and outputs, or emit onnx"
# A model that came quantized keeps its scales, whatever the options say.
FROM_FLOATS = "compile the float model with precision int8 and integer_io, or emit onnx"


def too_fine(op: TensorOp, format: str) -> CompileError:
    return error_at(op, f"has a scale too fine for {format}'s multipliers; {FROM_FLOATS}")
