"""The tables of Fourier transforms and mel cepstra."""

from typing import NamedTuple

import numpy as np

from npu_mlir.numerics.quantization import Array


def roots_of_unity(length: int) -> Array:
    """As pairs of floats, and exact on the axes."""
    roots = np.exp(-2j * np.pi * np.arange(length) / length).round(12)
    return roots.astype(np.complex64).view(np.float32)


class MelBands(NamedTuple):
    """From bin `first` on, each bin gives a share to its `lower` band, and the rest to the next."""

    first: int
    lower: Array
    shares: Array

    @staticmethod
    def of(bins: int, rate: float, low: float, high: float, bands: int) -> "MelBands":
        """Evenly spaced triangles on HTK's mel scale, over the bins that TensorFlow takes."""
        width = 0.5 * rate / (bins - 1)
        first, last = int(1.5 + low / width), int(high / width)
        least, most = np.log1p(np.array([low, high]) / 700)
        mels = np.log1p(np.arange(first, last + 1) * width / 700)
        places = (mels - least) / (most - least) * (bands + 1)
        upper = np.ceil(places).clip(1, bands + 1)
        return MelBands(first, upper.astype(np.int32) - 2, (upper - places).astype(np.float32))

    def apply(self, magnitudes: Array, bands: int) -> Array:
        matrix, bins = np.zeros((len(self.lower), bands + 2)), np.arange(len(self.lower))
        matrix[bins, self.lower + 1], matrix[bins, self.lower + 2] = self.shares, 1 - self.shares
        return np.asarray(magnitudes[..., self.first + bins] @ matrix[:, 1:-1])


def cosine_transform(coefficients: int, bands: int) -> Array:
    angles = np.outer(np.arange(coefficients), np.arange(bands) + 0.5) * np.pi / bands
    return np.asarray(np.sqrt(2 / bands) * np.cos(angles), np.float32)
