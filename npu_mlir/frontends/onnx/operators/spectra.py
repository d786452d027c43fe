"""Fourier transforms, as products with a table of sines and cosines."""

import numpy as np

from npu_mlir.diagnostics import CompileError
from npu_mlir.dialects import tf
from npu_mlir.dialects.movement import positive
from npu_mlir.frontends.onnx.call import Call, Table
from npu_mlir.ir.op import require
from npu_mlir.ir.types import Value, shape_of
from npu_mlir.numerics.quantization import Array

TABLE = Table()
_LONGEST = 4096  # whose table of real samples takes 64 MB
_LIMITS = f"a constant length of at most {_LONGEST}, computed as a matrix product"


@TABLE.add("DFT", limits=_LIMITS)
def fourier_transform(call: Call) -> Value:
    b, inverse, onesided = call.b, call.get("inverse", 0), call.get("onesided", 0)
    (axis,) = call.numbers("axis", 2) or [-2 if call.opset >= 20 else 1]
    axis = positive(axis, call[0])
    signal = b.move_axis(call[0], axis, -2)
    *outer, count, parts = shape_of(signal)
    (length,) = call.numbers("dft_length", 1) or [
        2 * (count - 1) if inverse and onesided else count
    ]
    impulses = _impulses(count, parts, length)
    if inverse and onesided:
        table = np.fft.irfft(impulses, length)[..., None]
    else:
        table = _pairs((np.fft.ifft if inverse else np.fft.fft)(impulses, length), onesided)
    product = b.matmul(b.reshape(signal, (*outer, -1)), b.constant(table.reshape(len(table), -1)))
    return b.move_axis(b.reshape(product, (*outer, *table.shape[1:])), -2, axis)


@TABLE.add("STFT", limits=_LIMITS)
def short_time_fourier_transform(call: Call) -> Value:
    b, (step,) = call.b, call.need_numbers("frame_step", 1)
    batch, samples, *last = shape_of(call[0])
    (parts,), window = last or [1], call.numbers("window", 2)
    (length,) = call.numbers("frame_length", 3) or [len(window) if window else samples]
    spectra = np.fft.fft(_impulses(length, parts, length) * np.array(window or 1.0))
    table = _pairs(spectra, call.get("onesided", 1))
    row, filter = b.reshape(call[0], (batch, 1, -1, parts)), table.reshape(1, length, parts, -1)
    frames = b(tf.Conv2D(row, b.constant(filter), strides=(1, step)))
    return b.reshape(frames, (batch, -1, *table.shape[1:]))


def _impulses(count: int, parts: int, length: int) -> Array:
    """The signal of each input number alone: a sample's real part, then any imaginary one."""
    require(parts in (1, 2), f"the last axis has length {parts}; make it 1, or 2 if complex")
    if max(count, length) > _LONGEST:
        raise CompileError(
            f"its length is {max(count, length)}, over {_LONGEST}; cut the graph after it"
        )
    return np.kron(np.eye(count), np.array([[1], [1j]])[:parts])


def _pairs(spectra: Array, onesided: int) -> Array:
    kept = spectra[:, : spectra.shape[1] // 2 + 1] if onesided else spectra
    return np.stack([kept.real, kept.imag], -1)
