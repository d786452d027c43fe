"""How a framework's fake quantization counts steps, down to the last bit, which settles ties."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from npu_mlir.numerics.quantization import Array


class Counting(NamedTuple):
    """Steps are `(x - origin) * gain - offset` in float32. Without a gain, the scale divides."""

    origin: ArrayLike
    offset: ArrayLike
    gain: ArrayLike | None = None

    def start(self, scale: ArrayLike) -> Array:
        """The step at which the count is zero, where real zero is step zero."""
        return _single(np.rint(_single(self.origin) / _single(scale)) + _single(self.offset))

    def rounded(self, x: Array, scale: ArrayLike, ties_up: bool) -> Array:
        """The real value of each element's step."""
        moved = x - _single(self.origin)
        steps = moved / _single(scale) if self.gain is None else moved * _single(self.gain)
        steps = steps - _single(self.offset)
        whole = np.floor(steps + 0.5) if ties_up else np.rint(steps)
        return _single((whole + self.start(scale)) * _single(scale))


def _single(numbers: ArrayLike) -> Array:
    return np.asarray(numbers, np.float32)
