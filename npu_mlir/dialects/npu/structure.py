"""Constants, loops and data movement in the npu dialect, and its builder."""

from collections.abc import Sequence

from npu_mlir.dialects import movement
from npu_mlir.ir import loop, op
from npu_mlir.ir.fields import Ints, ResultElement
from npu_mlir.ir.types import Type, Value, type_of
from npu_mlir.numerics.quantization import Array
from npu_mlir.numerics.reach import InputWindow


class Constant(op.Constant):
    name = "npu.constant"


class For(loop.Loop):
    name = "npu.for"


class Yield(loop.Yield):
    name = "npu.yield"


class Reshape(movement.Reshape):
    name = "npu.reshape"


class Transpose(movement.Transpose):
    name = "npu.transpose"


class Slice(movement.Slice):
    name = "npu.slice"


class Broadcast(movement.Broadcast):
    name = "npu.broadcast"


class Pad(movement.Pad):
    name = "npu.pad"


class Gather(movement.Gather):
    name = "npu.gather"


class Concat(movement.Concat):
    name = "npu.concat"


class Copy(movement.Movement):
    """The same tensor in other memory, which a state or a carried value sometimes needs."""

    name = "npu.copy"

    def infer(self) -> Type:
        return self.source

    def evaluate(self, *operands: Array) -> Array:
        return operands[0]

    def input_windows(self) -> Sequence[InputWindow]:
        return [self.alike_window(self.input)]


class Stream(movement.Movement):
    """An input's rows as they arrive, less the `skipped` ones at its top and its bottom."""

    name = "npu.stream"
    skipped: Ints = (0, 0)

    def infer(self) -> Type:
        shape = self.source.shape
        op.require(len(shape) == 4 and shape[0] == 1, f"takes one image, not {list(shape)}")
        fits = len(self.skipped) == 2 and min(self.skipped) >= 0 and sum(self.skipped) < shape[1]
        op.require(fits, f"cannot skip {list(self.skipped)} of {shape[1]} rows")
        return self.source.reshaped((1, shape[1] - sum(self.skipped), *shape[2:]))

    def evaluate(self, *operands: Array) -> Array:
        return operands[0][:, self.skipped[0] :][:, : self.type.shape[1]]

    @property
    def is_identity(self) -> bool:
        return False


class Bitcast(op.TensorOp):
    """Reads plain integers as quantized ones, or the reverse."""

    name = "npu.bitcast"
    input: Value
    element: ResultElement

    def infer(self) -> Type:
        result = type_of(self.input).holding(self.element)
        op.require(result.dtype == type_of(self.input).dtype, f"cannot give {result}")
        return result

    def evaluate(self, *operands: Array) -> Array:
        return operands[0]


View = Reshape | Bitcast
"""Ops whose result is their operand's memory."""


class Builder(movement.MovementBuilder):
    constant_op, loop_op, yield_op = Constant, For, Yield
    reshape_op, transpose_op, slice_op, broadcast_op = Reshape, Transpose, Slice, Broadcast
    pad_op, gather_op, concat_op = Pad, Gather, Concat
