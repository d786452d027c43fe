"""The error in a copy of a signal, summed over many arrays."""

import math
from dataclasses import dataclass

import numpy as np

from npu_mlir.numerics.quantization import Array

EXACT_DB = 150.0


@dataclass
class Noise:
    """The energy of a signal, and that of the error in a copy of it."""

    signal: float = 0.0
    error: float = 0.0

    def add(self, expected: Array, actual: Array) -> None:
        """Infinities of the float model, such as masks, are left out."""
        is_finite = np.isfinite(expected)
        expected, actual = expected[is_finite], actual.reshape(is_finite.shape)[is_finite]
        self.signal += energy(expected)
        self.error += energy(expected.astype(np.float64) - actual)

    @property
    def sqnr(self) -> float:
        """In dB, between -150 and 150."""
        if not self.error:
            return EXACT_DB
        ratio = self.signal / self.error
        return min(max(10 * math.log10(ratio), -EXACT_DB), EXACT_DB) if ratio > 0 else -EXACT_DB


def energy(values: Array) -> float:
    total = float(np.square(values, dtype=np.float64).sum())
    return math.inf if math.isnan(total) else total
