"""The `split-padding` pass."""

from dataclasses import dataclass

from npu_mlir.dialects import tf
from npu_mlir.ir.function import Function
from npu_mlir.ir.passes import Pass
from npu_mlir.ir.rewrite import rewrite
from npu_mlir.ir.types import Value, shape_of
from npu_mlir.passes.export.padding import padding_mode


@dataclass(frozen=True)
class SplitPadding(Pass):
    """Pads ahead of each `tf.Conv2D` whose padding is neither SAME nor VALID.

    Older readers know no other, and TensorFlow crashes on it in a depthwise layer.
    """

    name = "split-padding"

    def run(self, function: Function) -> None:
        rewrite(function, _pad_apart)


def _pad_apart(op: tf.Conv2D, b: tf.Builder) -> Value | None:
    if padding_mode(shape_of(op.input), op.window) != "EXPLICIT":
        return None
    top, bottom, left, right = op.padding
    padded = b.pad(op.input, (0, top, left, 0), (0, bottom, right, 0))
    return b(op.with_(input=padded, padding=(0, 0, 0, 0)))
