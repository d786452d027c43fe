"""The `set-io-layout` pass."""

from dataclasses import dataclass

from xdsl.rewriter import Rewriter

from npu_mlir.dialects import tf
from npu_mlir.ir.function import Function
from npu_mlir.ir.passes import Pass
from npu_mlir.ir.types import U8, Value, shape_of, type_of
from npu_mlir.passes.simplify.canonicalize import Canonicalize
from npu_mlir.passes.simplify.sink_transposes import SinkTransposes


@dataclass(frozen=True)
class SetIoLayout(Pass):
    """Makes a model's NCHW `inputs` or `outputs` NHWC, with the channels padded to a multiple.

    Each option is that multiple; 0 leaves those ends as they are. Camera bytes always stay.
    """

    name = "set-io-layout"
    changes_numbers = True
    inputs: int = 0
    outputs: int = 0

    def run(self, function: Function) -> None:
        if not self.inputs and not self.outputs:
            return
        for value in function.inputs.values():
            if self.inputs and type_of(value).rank == 4 and type_of(value).dtype != U8:
                _change_input(function, value, self.inputs)
        end, fed = function.terminator, function.states.values()
        for index, value in enumerate(list(end.operands)):
            if self.outputs and index not in fed and type_of(value).rank == 4:
                b, extra = tf.Builder(end), -shape_of(value)[1] % self.outputs
                end.operands[index] = b.pad(b.move_axis(value, 1, 3), (0,) * 4, (0, 0, 0, extra))
        function.update_type()
        SinkTransposes().run(function)
        Canonicalize().run(function)


def _change_input(function: Function, old: Value, multiple: int) -> None:
    batch, channels, height, width = shape_of(old)
    type = type_of(old).reshaped((batch, height, width, channels + -channels % multiple))
    new = Rewriter.replace_value_with_new_type(old, type.to_attribute())
    readers, b = list(new.uses), tf.Builder(function.body.first_op or function.body)
    original = b.move_axis(b.slice(new, {3: slice(channels)}), 3, 1)
    for use in readers:
        use.operation.operands[use.index] = original
