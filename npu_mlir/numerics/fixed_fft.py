"""Real Fourier transforms of int16 or int32, which round as TFLite Micro's do.

A complex number is a last axis of two. runtime/c/kernels/fixed_fft.c has the same steps.
"""

from typing import Any, NamedTuple

import numpy as np

from npu_mlir.numerics.quantization import Array


class FixedFft(NamedTuple):
    """Of twice as many real samples as `points`, which is a power of two."""

    points: int
    dtype: np.dtype[Any]
    inverse: bool

    def tables(self) -> tuple[Array, Array]:
        """The roots of the stages, and those that part even from odd samples."""
        stages = np.arange(self.points) * (-2 * np.pi) / self.points
        split = -np.pi * (np.arange(self.points // 2 + 1) / self.points + 0.5)
        return self._roots(stages), self._roots(split)

    def apply(self, lines: Array) -> Array:
        pairs = lines.reshape(-1, lines.shape[-1] // 2, 2)
        pairs = (
            self._stages(self._split(pairs)) if self.inverse else self._split(self._stages(pairs))
        )
        return pairs.reshape(*lines.shape[:-1], -1)

    def _roots(self, angles: Array) -> Array:
        pairs = np.stack([np.cos(angles), np.sin(-angles if self.inverse else angles)], -1)
        return np.asarray(np.floor(0.5 + np.iinfo(self.dtype).max * pairs), self.dtype)

    def _rotate(self, x: Array, by: Array) -> Array:
        (a, b), (c, d) = (np.moveaxis(pair.astype(np.int64), -1, 0) for pair in (x, by))
        bits = 8 * self.dtype.itemsize - 1
        product = np.stack([a * c - b * d, a * d + b * c], -1)
        return np.asarray((product + (1 << bits - 1)) >> bits).astype(self.dtype)

    def _shrink(self, x: Array, divisor: int) -> Array:
        return self._rotate(x, np.array([np.iinfo(self.dtype).max // divisor, 0]))

    def _stages(self, pairs: Array) -> Array:
        size, (roots, _) = 1, self.tables()
        while size < self.points:
            radix = 4 if (self.points // size).bit_length() % 2 else 2
            count = self.points // size // radix
            parts = self._shrink(pairs.reshape(len(pairs), size, radix, count, 2), radix)
            turns = np.arange(size).reshape(-1, 1) * count
            x = [self._rotate(parts[:, :, q], roots[q * turns]) for q in range(1, radix)]
            if radix == 2:
                joined = [parts[:, :, 0] + x[0], parts[:, :, 0] - x[0]]
            else:
                even, odd = parts[:, :, 0] + x[1], x[0] + x[2]
                rest, turned = parts[:, :, 0] - x[1], _conjugate((x[0] - x[2])[..., ::-1])
                turned = -turned if self.inverse else turned
                joined = [even + odd, rest + turned, even - odd, rest - turned]
            pairs, size = np.stack(joined, 1), size * radix
        return pairs.reshape(len(pairs), -1, 2)

    def _split(self, pairs: Array) -> Array:
        """Between the transform of pairs of samples and that of the samples, either way."""
        n, k = self.points, np.arange(1, self.points // 2 + 1)
        result = np.zeros((len(pairs), n + (not self.inverse), 2), self.dtype)
        if self.inverse:
            first, last = pairs[:, 0, 0], pairs[:, n, 0]
            result[:, 0] = self._shrink(np.stack([first + last, first - last], -1), 2)
        else:
            first, last = self._shrink(pairs[:, 0], 2).T
            result[:, 0, 0], result[:, n, 0] = first + last, first - last
        a, b = self._shrink(pairs[:, k], 2), self._shrink(_conjugate(pairs[:, n - k]), 2)
        even, odd = (a + b).astype(np.int32), self._rotate(a - b, self.tables()[1][k])
        result[:, k] = (even + odd) >> (not self.inverse)
        result[:, n - k] = _conjugate(even - odd) >> (not self.inverse)
        return result


def _conjugate(x: Array) -> Array:
    return np.asarray(x * np.array([1, -1], x.dtype))
