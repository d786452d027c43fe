"""What calibration learns about a tensor."""

import math
from collections.abc import Sequence
from typing import NamedTuple, Self


class Range(NamedTuple):
    """`low` to `high` is what 8 bits should cover; `least` to `most` is all that was seen."""

    low: float
    high: float
    least: float
    most: float

    @classmethod
    def from_numbers(cls, numbers: Sequence[float]) -> Self:
        """From two numbers, which clip nothing, or from all four."""
        if len(numbers) not in (2, 4) or not all(map(math.isfinite, numbers)):
            raise ValueError("a range is two or four finite numbers")
        if numbers[0] > numbers[1] or numbers[-2] > numbers[-1]:
            raise ValueError("a range has its lower end first")
        return cls(*map(float, (*numbers[:2], *numbers[-2:])))

    def union(self, other: "Range") -> "Range":
        return Range(
            min(self.low, other.low),
            max(self.high, other.high),
            min(self.least, other.least),
            max(self.most, other.most),
        )
