"""Fourier transforms as ONNX operators."""

import numpy as np

from npu_mlir.dialects import npu
from npu_mlir.emitters.export.writer import Tensor
from npu_mlir.emitters.onnx.writer import OnnxWriter, convert


@convert.register
def _(op: npu.Rfft, w: OnnxWriter) -> Tensor:
    """ONNX's frames are as long as its transform, so the window and the signal get zeros."""
    (signals, samples), spare = w.read(op.input).type.shape, op.length - op.window.size
    shape = (signals, op.type.shape[1], op.length // 2 + 1, 2)
    inputs = [w.read(op.input, (signals, samples, 1)), w.ints([0, 0, 0, 0, spare, 0])]
    signal = w.compute("Pad", inputs, (signals, samples + spare, 1))
    window = w.constant(np.pad(op.window, (0, spare)), op.type.dtype)
    bins = w.compute("STFT", [signal, w.ints(op.step), window], shape)
    if op.form == "complex":
        return w.reshape(bins, op.type.shape)
    kind = "ReduceSumSquare" if op.form == "power" else "ReduceL2"
    return w.compute(kind, [bins, w.ints([3])], op.type.shape, keepdims=0)
