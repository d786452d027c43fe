"""Chooses gains for channels, so that activations and the weights that read them both round well.

A gain lifts a weak channel out of the activation's rounding noise, and sinks its weights into
theirs. Channels that must share a gain have the same class, and class `FIXED` keeps a gain of 1.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from npu_mlir.numerics.quantization import Array

FIXED = 0
LARGEST_GAIN = 64.0
MARGIN, SCARCITY = 1.3, 8.0  # a channel's extremes are uncertain, the more so from few values
WEIGHT_NOISE = 0.4  # the share that compensated rounding leaves
TINY = 1e-30


class Reader:
    """What matters here of a layer's filter, as (groups, inputs of a group, outputs of a group)."""

    def __init__(self, filter: Array, groups: int) -> None:
        taps = filter.reshape(-1, filter.shape[-2], groups, filter.shape[-1] // groups)
        self._taps = len(taps)
        self._largest = np.abs(taps).max(0).transpose(1, 0, 2)
        self.energy = np.einsum("tigo,tigo->gi", taps, taps).reshape(-1).astype(np.float64)

    def weight_noise(self, gains: Array) -> Array:
        """The noise at the output for each unit of power in each input channel, after its gain."""
        groups, depth, _ = self._largest.shape
        steps = (self._largest / gains.astype(np.float32).reshape(groups, depth, 1)).max(1) / 127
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
    power: Array
    count: int
    readers: list[Reader] = field(default_factory=list)
    bounded: bool = False

    def span(self, gains: Array) -> float:
        return float((self.most * gains).max() - (self.least * gains).min())

    def room(self, widening: float) -> Array:
        """The gain at which each channel would reach the ends of the whole tensor."""
        shortest = 0 if self.bounded else widening * self.span(np.ones(1))
        high, low = max(self.most.max(), shortest, TINY), min(self.least.min(), -shortest, -TINY)
        margin = MARGIN + SCARCITY / self.count**0.5
        filled = np.maximum(self.most / high, self.least / low) * margin
        return np.asarray(1 / np.maximum(filled, 1 / LARGEST_GAIN))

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
    """The gains of each tensor's channels, and the factor by which they cut the noise."""
    classes = np.unique(np.concatenate([[FIXED], *(t.classes for t in tensors)]))
    places = [np.searchsorted(classes, t.classes) for t in tensors]
    pairs = list(zip(tensors, places, strict=True))
    balance, is_live = _balance(pairs, len(classes))
    is_live[0] = False
    candidates = [np.ones(len(classes))]
    is_signed = any(t.least.any() and t.most.any() and t.readers for t in tensors)
    for widening in (0, 0.15, 0.5) if is_signed else (0,):
        room = np.where(is_live, LARGEST_GAIN, 1)
        for tensor, place in pairs:
            np.minimum.at(room, place, tensor.room(widening))
        candidates += [np.minimum(k * balance, room).clip(1) for k in (0.5, 1, 2, 4, 16)]
    noises = [sum(t.noise(gains[place], bits) for t, place in pairs) for gains in candidates]
    best = int(np.argmin(noises))
    return [candidates[best][place] for place in places], noises[0] / max(noises[best], TINY)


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
