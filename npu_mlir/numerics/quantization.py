"""The affine map between real numbers and stored integers."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from npu_mlir.numerics.blocks import mapped

Array = NDArray[Any]

# A tensor that was zero on every sample still needs a scale that float32 can multiply by others.
SMALLEST_RANGE = 1e-8


@dataclass(frozen=True)
class Quant:
    """real = (stored - zero_point) * scale, for a whole tensor or for each index along `axis`.

    A narrow type has fewer `bits` than the `dtype` that holds it, or `bounds` within its bits.
    """

    dtype: np.dtype[Any]
    scales: tuple[float, ...]
    zero_points: tuple[int, ...]
    axis: int | None = None
    bits: int | None = None
    bounds: tuple[int, int] | None = None

    @classmethod
    def of(
        cls, dtype: DTypeLike, scale: ArrayLike, zero_point: ArrayLike = 0, axis: int | None = None
    ) -> Self:
        """Scales are rounded to float32, the width that every model format stores."""
        scales, zeros = np.broadcast_arrays(np.ravel(scale), np.ravel(zero_point))
        return cls(
            np.dtype(dtype),
            tuple(scales.astype(np.float32).tolist()),
            tuple(zeros.astype(np.int64).tolist()),
            axis if len(scales) > 1 else None,
        )

    @classmethod
    def covering(cls, low: float, high: float, dtype: DTypeLike, symmetric: bool = False) -> Self:
        """The finest steps that span a range and hold zero exactly. int16 is always symmetric."""
        limits = np.iinfo(np.dtype(dtype).name)
        low, high = min(low, 0.0), max(high, 0.0)
        if high - low < SMALLEST_RANGE:
            high = low + SMALLEST_RANGE
        if symmetric or limits.bits > 8:
            return cls.of(dtype, max(-low, high) / limits.max)
        scale = (high - low) / (limits.max - limits.min)
        return cls.of(dtype, scale, limits.min - round(low / scale))

    @property
    def scale(self) -> float:
        (scale,) = self.scales
        return scale

    @property
    def zero_point(self) -> int:
        (zero_point,) = self.zero_points
        return zero_point

    @property
    def limits(self) -> tuple[int, int]:
        """The least and the greatest stored value."""
        if self.bounds:
            return self.bounds
        count = 1 << (self.bits or 8 * self.dtype.itemsize)
        return (0, count - 1) if self.dtype.kind == "u" else (-count // 2, count // 2 - 1)

    @property
    def is_narrow(self) -> bool:
        return self.bits is not None or self.bounds is not None

    @property
    def storage(self) -> str:
        """As MLIR spells it, such as `u8`, `i4` or `i8<-127:127>`."""
        bounds = "<{}:{}>".format(*self.bounds) if self.bounds else ""
        return f"{self.dtype.kind}{self.bits or 8 * self.dtype.itemsize}{bounds}"

    def narrowed(self, bits: int | None = None, bounds: tuple[int, int] | None = None) -> Self:
        """The same map in other storage. What restricts nothing is left out, for `==`."""
        bits = None if bits == 8 * self.dtype.itemsize else bits
        whole = replace(self, bits=bits, bounds=None)
        return whole if bounds == whole.limits else replace(whole, bounds=bounds)

    def widened(self) -> Self:
        """The same map over all of `dtype`."""
        return self.narrowed()

    def rescaled(self, scale: ArrayLike, zero_point: ArrayLike, axis: int | None) -> Self:
        """Another map onto the same storage."""
        return self.of(self.dtype, scale, zero_point, axis).narrowed(self.bits, self.bounds)

    def along(self, axis: int) -> Self:
        """The same map after its channel axis has moved."""
        return self if self.axis is None else replace(self, axis=axis)

    def quantize(self, real: ArrayLike, ties_away: bool = False) -> Array:
        """Round to the nearest step and saturate. NaN becomes the lowest value."""
        values = np.asarray(real, np.float32)
        low, high = self.limits

        def rounded(values: Array, scales: Array, zeros: Array) -> Array:
            with np.errstate(over="ignore"):
                steps = nearest(values / scales, ties_away).astype(np.float64) + zeros
            return np.asarray(np.minimum(np.fmax(steps, low), high), self.dtype)

        return mapped(rounded, self.dtype, values, *self._spread(values.ndim))

    def dequantize(self, stored: Array) -> Array:
        def real(steps: Array, scales: Array, zeros: Array) -> Array:
            return np.asarray((steps - zeros).astype(np.float32) * scales)

        return mapped(real, np.float32, stored, *self._spread(stored.ndim))

    def _spread(self, rank: int) -> tuple[Array, Array]:
        shape = () if self.axis is None else (-1, *[1] * (rank - self.axis - 1))
        scales = np.array(self.scales, np.float32).reshape(shape)
        return scales, np.array(self.zero_points, np.int64).reshape(shape)


def nearest(x: Array, ties_away: bool = False) -> Array:
    """The nearest whole numbers. Ties go to even, or away from zero as in TFLite."""
    return np.asarray(
        np.trunc(x + np.copysign(0.5, x, dtype=np.float64)) if ties_away else np.rint(x)
    )
