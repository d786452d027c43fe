"""The `expand-fft` pass."""

from dataclasses import dataclass

import numpy as np

from npu_mlir.dialects import tf
from npu_mlir.ir.function import Function
from npu_mlir.ir.locations import remark
from npu_mlir.ir.passes import Pass
from npu_mlir.ir.rewrite import rewrite
from npu_mlir.ir.types import Value

LONGEST = 4096  # whose weights take 64 MB


@dataclass(frozen=True)
class ExpandFft(Pass):
    """Makes each Fourier transform of up to 4096 samples a product with sines and cosines.

    That takes far more arithmetic, but an NPU runs it, and it has an integer form.
    """

    name = "expand-fft"

    def run(self, function: Function) -> None:
        rewrite(function, _as_product)


def _as_product(op: tf.RFFT, b: tf.Builder) -> Value | None:
    if op.length > LONGEST:
        remark(op, f"stays a transform, since its length is over {LONGEST}")
        return None
    (signals, frames, _), frame = op.type.shape, op.window.size
    table = np.fft.rfft(np.diag(op.window).astype(np.float64), op.length).view(np.float64)
    if frames == 1:
        bins = b.matmul(b.slice(op.input, {1: slice(frame)}), b.constant(table))
    else:
        row, filter = b.reshape(op.input, (signals, 1, -1, 1)), table.reshape(1, frame, 1, -1)
        bins = b(tf.Conv2D(row, b.constant(filter), strides=(1, op.step)))
    if op.form != "complex":
        bins = b.reduce(tf.Sum, b(tf.Square(b.reshape(bins, (signals, frames, -1, 2)))), [3])
    return b.reshape(b(tf.Sqrt(bins)) if op.form == "magnitude" else bins, op.type.shape)
