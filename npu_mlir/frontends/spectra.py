"""Fourier transforms, all by way of the real one. A complex number is a last axis of two."""

import numpy as np

from npu_mlir.dialects import tf
from npu_mlir.ir.op import require
from npu_mlir.ir.types import F32, Value, shape_of, type_of
from npu_mlir.numerics.quantization import Array


def framed(
    b: tf.Builder, signal: Value, window: Array, step: int, length: int, onesided: bool
) -> Value:
    """From (..., samples, 1 or 2) to (..., frames, bins, 2)."""
    *outer, samples, parts = shape_of(signal)
    require(parts in (1, 2), f"the last axis has length {parts}; make it 1, or 2 if complex")
    spectra = []
    for part in b.unstack(signal, -1):
        bins = b(tf.RFFT(b.reshape(part, (-1, samples)), window.astype(F32), length, step))
        pairs = b.reshape(bins, (*outer, -1, length // 2 + 1, 2))
        spectra.append(pairs if onesided else _mirrored(b, pairs, length))
    if parts == 1:
        return spectra[0]
    turned = b.with_constant(tf.Mul, b.slice(spectra[1], {-1: slice(None, None, -1)}), [-1, 1])
    return b(tf.AddV2(spectra[0], turned))


def fft(b: tf.Builder, signal: Value, length: int, onesided: bool = False) -> Value:
    """Of (..., samples, 1 or 2), which is cut or filled up to the length."""
    signal = b.slice(signal, {-2: slice(length)})
    return b.squeeze(framed(b, signal, np.ones(shape_of(signal)[-2]), 1, length, onesided), [-3])


def rfft(b: tf.Builder, signal: Value, length: int) -> Value:
    return fft(b, b.expand_dims(signal, [-1]), length, onesided=True)


def rfft2d(b: tf.Builder, image: Value, rows: int, columns: int) -> Value:
    spectra = rfft(b, b.slice(image, {-2: slice(rows)}), columns)
    return spectra if rows == 1 else b.move_axis(fft(b, b.move_axis(spectra, -3, -2), rows), -2, -3)


def inverse_fft(b: tf.Builder, spectrum: Value, length: int) -> Value:
    backward = b.gather(fft(b, spectrum, length), -np.arange(length) % length, -2)
    return b.with_constant(tf.Mul, backward, 1 / length)


def inverse_rfft(b: tf.Builder, spectrum: Value, length: int) -> Value:
    """By the Hartley transform, which is real and its own inverse."""
    widths = [0] * type_of(spectrum).rank
    half = b.pad(spectrum, widths, [*widths[2:], length // 2 + 1 - shape_of(spectrum)[-2], 0])
    is_real = np.arange(length // 2 + 1) * 2 % length == 0
    half = b.with_constant(tf.Mul, half, np.stack([np.ones_like(is_real), ~is_real], 1))
    hartley = b(tf.Sub(*b.unstack(_mirrored(b, half, length), -1)))
    again = b(tf.Sub(*b.unstack(fft(b, b.expand_dims(hartley, [-1]), length), -1)))
    return b.with_constant(tf.Mul, again, 1 / length)


def magnitude(b: tf.Builder, pairs: Value) -> Value:
    return b(tf.Sqrt(b.reduce(tf.Sum, b(tf.Square(pairs)), [-1])))


def product(b: tf.Builder, lhs: Value, rhs: Value) -> Value:
    (a, bi), (c, di) = b.unstack(lhs, -1), b.unstack(rhs, -1)
    real = b(tf.Sub(b(tf.Mul(a, c)), b(tf.Mul(bi, di))))
    return b.stack([real, b(tf.AddV2(b(tf.Mul(a, di)), b(tf.Mul(bi, c))))], -1)


def quotient(b: tf.Builder, lhs: Value, rhs: Value) -> Value:
    power = b.reduce(tf.Sum, b(tf.Square(rhs)), [-1], keep_dims=True)
    return product(b, lhs, b(tf.RealDiv(b.with_constant(tf.Mul, rhs, [1, -1]), power)))


def exponential(b: tf.Builder, pairs: Value) -> Value:
    real, angle = b.split(pairs, [1, 1], -1)
    return b(tf.Mul(b.concat([b(tf.Cos(angle)), b(tf.Sin(angle))], -1), b(tf.Exp(real))))


def from_real(b: tf.Builder, value: Value) -> Value:
    column, zeros = b.expand_dims(b(tf.Cast(value, F32)), [-1]), [0] * type_of(value).rank
    return b.pad(column, [*zeros, 0], [*zeros, 1])


def audio_spectrogram(b: tf.Builder, audio: Value, size: int, stride: int, squared: bool) -> Value:
    """TensorFlow's, from (samples, channels) to (channels, frames, bins)."""
    b.reserve(size)
    window, length = np.hanning(size + 1)[:-1].astype(F32), 1 << (size - 1).bit_length()
    return b(
        tf.RFFT(b.swap_last(audio), window, length, stride, "power" if squared else "magnitude")
    )


def _mirrored(b: tf.Builder, half: Value, length: int) -> Value:
    """The whole spectrum of a real signal."""
    upper = b.slice(half, {-2: slice((length - 1) // 2, 0, -1)})
    return b.concat([half, b.with_constant(tf.Mul, upper, [1, -1])], -2)
