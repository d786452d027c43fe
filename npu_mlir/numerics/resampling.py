"""Every way to resize an image, reduced to a table of source indices and weights for each axis."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from npu_mlir.numerics.quantization import Array

Method = Literal["nearest", "linear", "cubic"]
Coordinates = Literal[
    "half_pixel",
    "asymmetric",
    "align_corners",
    "pytorch_half_pixel",
    "half_pixel_symmetric",
    "tf_half_pixel_for_nn",
]
Rounding = Literal["floor", "ceil", "round_prefer_floor", "round_prefer_ceil"]


@dataclass(frozen=True)
class Sampler:
    """A resize rule, in the vocabulary of ONNX, which spans that of the other formats."""

    method: Method
    coordinates: Coordinates = "half_pixel"
    rounding: Rounding = "floor"
    cubic_coefficient: float = -0.75
    exclude_outside: bool = False
    antialias: bool = False
    subpixels: int = 0  # if set, positions are rounded to so many steps a pixel

    def taps(self, length: int, size: int, scale: float | None = None) -> tuple[Array, Array]:
        """Indices and weights, each (size, taps), that take `length` samples to `size`."""
        scale = scale or size / length
        return self.taps_at(self._centres(length, size, scale), length, scale)

    def taps_at(self, centres: Array, length: int, scale: float) -> tuple[Array, Array]:
        """The same for samples at any positions."""
        if self.method == "nearest":
            centres = np.round(centres, 6)  # one that should be a tie must not miss it by an ulp
            return self._nearest(centres, length), np.ones((len(centres), 1), np.float32)
        if self.subpixels:
            centres = np.rint(centres * self.subpixels) / self.subpixels
        squeeze = min(scale, 1.0) if self.antialias else 1.0
        radius = int(np.ceil((1 if self.method == "linear" else 2) / squeeze))
        indices = np.floor(centres).astype(np.int32)[:, None] + np.arange(1 - radius, radius + 1)
        weights = self._filter(np.abs(indices - centres[:, None]) * squeeze)
        if self.exclude_outside:
            weights *= (indices >= 0) & (indices < length)
        weights /= weights.sum(1, keepdims=True)
        return np.clip(indices, 0, length - 1).astype(np.int32), weights.astype(np.float32)

    def nearest_in_float32(self, length: int, size: int, scale: float) -> Array:
        """The index of each nearest sample, with positions rounded as ONNX Runtime rounds them."""
        if scale == 1:
            return np.arange(size, dtype=np.int32)
        centres = self._centres(length, size, scale, np.float32).astype(np.float64)
        slack = {"round_prefer_ceil": 1e-6, "round_prefer_floor": -1e-6}  # within it, all is a tie
        return np.asarray(self._nearest(centres + slack.get(self.rounding, 0), length)[:, 0])

    def _centres(self, length: int, size: int, scale: float, dtype: type = np.float64) -> Array:
        position: Array = np.arange(size, dtype=dtype)
        match self.coordinates:
            case "asymmetric":
                return position / scale
            case "align_corners":
                return np.asarray(position * (length - 1) / max(length * scale - 1, 1e-9))
            case "tf_half_pixel_for_nn":
                return (position + 0.5) / scale
            case "pytorch_half_pixel" if size == 1:
                return position
            case "half_pixel_symmetric":
                return (position + 0.5) / scale - 0.5 + (length - size / scale) / 2
        return (position + 0.5) / scale - 0.5

    def _nearest(self, centres: Array, length: int) -> Array:
        indices = {
            "floor": np.floor(centres),
            "ceil": np.ceil(centres),
            "round_prefer_floor": np.ceil(centres - 0.5),
            "round_prefer_ceil": np.floor(centres + 0.5),
        }[self.rounding]
        return np.asarray(np.clip(indices, 0, length - 1), np.int32)[:, None]

    def _filter(self, distance: Array) -> Array:
        if self.method == "linear":
            return np.asarray(np.maximum(1 - distance, 0))
        a = self.cubic_coefficient
        near = np.polyval([a + 2, -a - 3, 0, 1], distance)
        far = np.polyval([a, -5 * a, 8 * a, -4 * a], distance)
        return np.select([distance <= 1, distance < 2], [near, far])


def as_matrix(indices: Array, weights: Array, length: int) -> Array:
    """A table of taps as the weight of each input in each output."""
    matrix = np.zeros((len(indices), length))
    np.add.at(matrix, (np.arange(len(indices))[:, None], indices), weights)
    return matrix


def resample(image: Array, rows: tuple[Array, Array], columns: tuple[Array, Array]) -> Array:
    """Apply a table of taps down the rows of an NHWC image, and another across its columns."""
    tall = np.einsum("nhkwc,hk->nhwc", image[:, rows[0]], rows[1])
    return np.asarray(np.einsum("nhwkc,wk->nhwc", tall[:, :, columns[0]], columns[1]))
