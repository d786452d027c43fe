"""Fourier and Hadamard transforms, and mel cepstra."""

from typing import Literal

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from npu_mlir.dialects.routines.routine import Routine, float_shape
from npu_mlir.ir.op import require
from npu_mlir.ir.types import F32, I16, I32, Type, Value, shape_of, type_of
from npu_mlir.numerics import fixed_fft, hadamard
from npu_mlir.numerics.quantization import Array
from npu_mlir.numerics.spectra import MelBands, cosine_transform

LONGEST = 1 << 20


class Rfft(Routine):
    """From (signals, samples) to (signals, frames, bins), by Fourier transforms of `length`.

    A frame starts every `step` samples. It is multiplied by the `window`, and filled up with zeros.
    In the `complex` form, each bin is two numbers.
    """

    input: Value
    window: Array
    length: int
    step: int = 1
    form: Literal["complex", "magnitude", "power"] = "complex"

    def infer(self) -> Type:
        (signals, samples), frame = float_shape(self.input, 2, "the signals"), self.window.size
        require(0 < self.length <= LONGEST, f"its length must be from 1 to {LONGEST}")
        fits = (self.window.ndim, self.window.dtype) == (1, F32) and 0 < frame <= self.length
        require(fits and self.step > 0, "needs a positive step, and a window within its length")
        require(frame <= samples, f"a frame of {frame} does not fit {samples} samples")
        bins = (self.length // 2 + 1) * (1 + (self.form == "complex"))
        return Type((signals, (samples - frame) // self.step + 1, bins), F32)

    def evaluate(self, *operands: Array) -> Array:
        frames = sliding_window_view(operands[0], self.window.size, -1)[:, :: self.step]
        bins = np.fft.rfft((frames * self.window).astype(np.float64), self.length)
        if self.form == "complex":
            return np.ascontiguousarray(bins).view(np.float64)
        return np.asarray(np.abs(bins) ** (1 + (self.form == "power")))

    @property
    def scratch_bytes(self) -> int:
        return 8 * self.length * (1 + self.length % 2)


class Mfcc(Routine):
    """TensorFlow's mel cepstra of power spectra, (signals, frames, bins). Frequencies are in Hz."""

    input: Value
    rate: float
    low: float
    high: float
    bands: int
    coefficients: int

    @property
    def mel_bands(self) -> MelBands:
        return MelBands.of(shape_of(self.input)[2], self.rate, self.low, self.high, self.bands)

    def infer(self) -> Type:
        *outer, bins = float_shape(self.input, 3, "the spectra")
        fits = bins > 1 and 0 <= self.low < self.high < self.rate / 2 * bins / (bins - 1) < np.inf
        require(fits, f"{self.low} to {self.high} Hz lie outside a rate of {self.rate} Hz")
        fits = 0 < self.coefficients <= self.bands <= 4096 and self.mel_bands.lower.size > 0
        require(fits, f"cannot take {self.coefficients} coefficients of {self.bands} bands")
        return Type((*outer, self.coefficients), F32)

    def evaluate(self, *operands: Array) -> Array:
        bands = self.mel_bands.apply(np.sqrt(operands[0]), self.bands)
        cosines = cosine_transform(self.coefficients, self.bands)
        return np.asarray(np.log(np.maximum(bands, 1e-12)) @ cosines.T)

    @property
    def scratch_bytes(self) -> int:
        return 4 * (self.bands + 2)


class FixedFft(Routine):
    """TFLite Micro's real Fourier transform of int16 or int32 lines, divided by their length.

    That is a power of two. Each bin is two numbers.
    """

    exact = True
    input: Value
    inverse: bool = False

    @property
    def transform(self) -> fixed_fft.FixedFft:
        source = type_of(self.input)
        return fixed_fft.FixedFft(source.shape[-1] // 2 - self.inverse, source.dtype, self.inverse)

    def infer(self) -> Type:
        source = type_of(self.input)
        is_fixed = source.is_plain_integer and source.dtype in (I16, I32) and source.rank
        require(is_fixed, f"takes lines of int16 or int32, not {source}")
        length = source.shape[-1] - 2 * self.inverse
        fits = 1 < length <= LONGEST and length.bit_count() == 1
        require(fits, f"a length of {length} is not supported for integers; use a power of two")
        return source.reshaped((*source.shape[:-1], length + 2 * (not self.inverse)))

    def evaluate(self, *operands: Array) -> Array:
        return self.transform.apply(operands[0])

    @property
    def scratch_bytes(self) -> int:
        return 4 * self.transform.points * self.type.dtype.itemsize


class Hadamard(Routine):
    """Multiplies the last axis by `factors`, and each `block` of it by Sylvester's matrix."""

    exact = True
    input: Value
    factors: Array
    block: int

    def infer(self) -> Type:
        source = type_of(self.input)
        *_, length = float_shape(self.input, max(source.rank, 1), "the input")
        require((self.factors.dtype, self.factors.shape) == (F32, (length,)), "needs its factors")
        fits = self.block.bit_count() == 1 and 0 < self.block <= hadamard.block_for(length)
        require(fits, f"block must be a power of two up to 128 that divides {length}")
        return source

    def evaluate(self, *operands: Array) -> Array:
        return hadamard.transform(operands[0] * self.factors, self.block)
