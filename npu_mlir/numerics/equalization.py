"""Chooses gains for channels, so that activations and the weights that read them both round well.

A gain lifts a weak channel out of the activation's rounding noise, and sinks its weights into
theirs. Channels that must share a gain have the same class, and class `FIXED` keeps a gain of 1.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import reduce

import numpy as np

from npu_mlir.numerics.blocks import row_blocks
from npu_mlir.numerics.quantization import Array

FIXED = 0
LARGEST_GAIN = 64.0
MARGIN, SCARCITY = 1.3, 8.0  # a channel's extremes are uncertain, the more so from few values
# Further margins, for channels that are quiet but for rare peaks. Such a peak has a few values.
CAUTIONS, PEAK_VALUES = (1, 2, 4, 8, 16), 4
TOLERANCE = 0.5  # of the rounding noise without gains: so much clipping a rehearsal may show
WEIGHT_NOISE = 0.4  # the share that compensated rounding leaves
TINY = 1e-30


class Reader:
    """What matters here of a layer's filter, as (groups, inputs of a group, outputs of a group)."""

    def __init__(self, filter: Array, groups: int) -> None:
        taps = filter.reshape(-1, filter.shape[-2], groups, filter.shape[-1] // groups)
        self._taps = len(taps)
        # A dense layer's weights serve as they are, signs and all, which spares a copy.
        largest = taps[0] if len(taps) == 1 else np.maximum(taps.max(0), -taps.min(0))
        self._largest = largest.transpose(1, 0, 2)
        self.energy = np.einsum("tigo,tigo->gi", taps, taps).reshape(-1).astype(np.float64)

    def weight_noise(self, gains: Array) -> Array:
        """The noise at the output for each unit of power in each input channel, after its gain."""
        groups, depth, outputs = self._largest.shape
        divisors = gains.astype(np.float32).reshape(groups, depth, 1)
        parts = row_blocks(depth, groups * outputs)
        peaks = (np.abs(self._largest[:, rows] / divisors[:, rows]).max(1) for rows in parts)
        steps = reduce(np.maximum, peaks) / 127
        noise = np.square(steps, dtype=np.float64).sum(1) * self._taps * WEIGHT_NOISE / 12
        return np.repeat(noise, depth)

    @property
    def is_per_channel(self) -> bool:
        """Whether each weight scale serves one input channel, and so follows its gain."""
        return bool(self._largest.shape[1] == 1)


@dataclass(frozen=True)
class Tensor:
    """A tensor by channel. If it is `bounded`, its range must not grow at all."""

    classes: Array
    least: Array
    most: Array
    runners_up: tuple[Array, Array]
    power: Array
    count: int
    readers: list[Reader] = field(default_factory=list)
    bounded: bool = False

    def span(self, gains: Array) -> float:
        return float((self.most * gains).max() - (self.least * gains).min())

    def ends(self, widening: float) -> tuple[float, float]:
        shortest = 0 if self.bounded else widening * self.span(np.ones(1))
        return min(self.least.min(), -shortest, -TINY), max(self.most.max(), shortest, TINY)

    def room(self, widening: float, is_rehearsal: bool) -> Array:
        """The gain at which each channel would reach the ends of the whole tensor."""
        (low, high), margin = self.ends(widening), MARGIN + SCARCITY / self.count**0.5
        least, most = self.runners_up if is_rehearsal else (self.least, self.most)
        return np.asarray(1 / np.maximum(np.maximum(most / high, least / low) * margin, TINY))

    def clipping(self, gains: Array, widening: float) -> float:
        """As `noise`, from the extremes that these gains would lift out of the tensor's range."""
        low, high = self.ends(widening)
        excess = np.maximum(self.most - high / gains, low / gains - self.least).clip(0)
        errors = np.square(excess, dtype=np.float64) * PEAK_VALUES / self.count
        return sum(float(reader.energy @ errors) / self.signal(reader) for reader in self.readers)

    def noise(self, gains: Array, bits: int) -> float:
        """The rounding noise at each reader's output, relative to its signal, summed."""
        step = self.span(gains) / (2**bits - 1)
        return sum(
            float(
                reader.energy @ gains**-2 * step**2 / 12
                + reader.weight_noise(gains) @ (self.power * gains**2)
            )
            / self.signal(reader)
            for reader in self.readers
        )

    def signal(self, reader: Reader) -> float:
        return float(reader.energy @ self.power) + TINY


def choose_gains(tensors: Sequence[Tensor], bits: int) -> tuple[list[Array], float]:
    """The gains of each tensor's channels, and the factor by which they cut the noise.

    New data will pass the extremes that were seen. So each choice is rehearsed without each
    channel's furthest sample, and is dropped if it would then clip much of that one.
    """
    classes = np.unique(np.concatenate([[FIXED], *(t.classes for t in tensors)]))
    places = [np.searchsorted(classes, t.classes) for t in tensors]
    pairs = list(zip(tensors, places, strict=True))
    balance, is_live = _balance(pairs, len(classes))
    is_live[0] = False

    def room(widening: float, caution: float, is_rehearsal: bool) -> Array:
        gains = np.where(is_live, LARGEST_GAIN, 1)
        for tensor, place in pairs:
            np.minimum.at(gains, place, tensor.room(widening, is_rehearsal) / caution)
        return gains

    def noise(gains: Array) -> float:
        return sum(tensor.noise(gains[place], bits) for tensor, place in pairs)

    best = np.ones(len(classes))
    least = plain = noise(best)
    is_signed = any(t.least.any() and t.most.any() and t.readers for t in tensors)
    for widening in (0, 0.15, 0.5) if is_signed else (0,):
        for caution in CAUTIONS:
            rooms, clips = [room(widening, caution, flag) for flag in (False, True)], False
            for k in (0.5, 1, 2, 4, 16):
                gains = np.minimum(k * balance, rooms[0]).clip(1)
                rehearsed = np.minimum(k * balance * np.sqrt(rooms[1] / rooms[0]), rooms[1]).clip(1)
                clipping = sum(t.clipping(rehearsed[place], widening) for t, place in pairs)
                clips |= (is_risky := clipping > TOLERANCE * plain)
                if not is_risky and (own := noise(gains)) < least:
                    best, least = gains, own
            if not clips:
                break
    return [best[place] for place in places], plain / max(least, TINY)


def _balance(pairs: list[tuple[Tensor, Array]], count: int) -> tuple[Array, Array]:
    """The gain at which a class's two noises would be equal, and whether it was ever seen."""
    falling, rising, power = np.zeros((3, count))
    for tensor, place in pairs:
        ones = np.ones(len(place))
        np.add.at(power, place, tensor.power * bool(tensor.readers))
        for reader in tensor.readers:
            signal, step = tensor.signal(reader), tensor.span(ones) / 255
            np.add.at(falling, place, reader.energy * step**2 / 12 / signal)
            if not reader.is_per_channel:
                np.add.at(rising, place, reader.weight_noise(ones) * tensor.power / signal)
    return (falling / (rising + TINY)) ** 0.25, power > 0
