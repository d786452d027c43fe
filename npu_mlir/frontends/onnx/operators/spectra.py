"""Fourier transforms."""

import numpy as np

from npu_mlir.dialects.movement import positive
from npu_mlir.frontends import spectra
from npu_mlir.frontends.onnx.call import Call, Table
from npu_mlir.ir.types import Value, shape_of

TABLE = Table()


@TABLE.add("DFT", limits="constant length and axis")
def fourier_transform(call: Call) -> Value:
    b, inverse, onesided = call.b, call.get("inverse", 0), call.get("onesided", 0)
    (axis,) = call.numbers("axis", 2) or [-2 if call.opset >= 20 else 1]
    signal = b.move_axis(call[0], axis := positive(axis, call[0]), -2)
    count = shape_of(signal)[-2]
    (length,) = call.numbers("dft_length", 1) or [
        2 * (count - 1) if inverse and onesided else count
    ]
    if not inverse:
        result = spectra.fft(b, signal, length, bool(onesided))
    elif onesided:
        result = b.expand_dims(spectra.inverse_rfft(b, signal, length), [-1])
    else:
        result = spectra.inverse_fft(b, signal, length)
    return b.move_axis(result, -2, axis)


@TABLE.add("STFT", limits="constant step, window and length")
def short_time_fourier_transform(call: Call) -> Value:
    b, (step,), window = call.b, call.need_numbers("frame_step", 1), call.numbers("window", 2)
    batch, samples, *_ = shape_of(call[0])
    (length,) = call.numbers("frame_length", 3) or [len(window) if window else samples]
    b.reserve(length)
    signal, weights = b.reshape(call[0], (batch, samples, -1)), np.broadcast_to(window or 1, length)
    return spectra.framed(b, signal, weights, step, length, bool(call.get("onesided", 1)))
