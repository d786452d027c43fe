"""How close a compiled model's outputs are to those of the float model."""

import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from npu_mlir.dialects import tf
from npu_mlir.dialects.movement import Movement
from npu_mlir.ir.function import Function
from npu_mlir.ir.types import Value, type_of
from npu_mlir.numerics.blocks import BLOCK, column_blocks
from npu_mlir.numerics.noise import EXACT_DB, Noise
from npu_mlir.numerics.quantization import Array
from npu_mlir.reports.output_parts import is_probability, parts_of

# Probabilities that are all near zero have no signal to speak of. This much error does no harm.
HARMLESS_CHANCE = 0.05
# An output that is this close to a constant says little, whatever its offset.
FLAT_DB = 10.0
FEWEST_TO_VARY = 8

Outputs = Mapping[str, Array]


@dataclass(frozen=True)
class Accuracy:
    """Of an output, or of the `part` that one layer gives to a concatenated output.

    Real numbers have an `sqnr` in dB. Plain integers have the share of them in `agreement`.
    `varying` is the SQNR of only what differs from sample to sample.
    """

    output: str
    part: str = ""
    sqnr: float | None = None
    agreement: float | None = None
    varying: float | None = None
    is_harmless: bool = False

    @property
    def score(self) -> float:
        """In dB, for decisions. An agreement of 80% counts as 15, and one of 40% as 3."""
        if self.is_harmless or self.agreement == 1:
            return EXACT_DB
        if self.agreement is not None:
            return -25 * math.log10(1 - self.agreement) - 2.5
        assert self.sqnr is not None
        return self.sqnr

    @property
    def varying_score(self) -> float:
        return (
            self.score
            if self.varying is None or self.is_harmless
            else min(self.score, self.varying)
        )

    @property
    def figure(self) -> str:
        if self.sqnr is None:
            return f"{self.agreement:.1%} agree"
        is_flat = self.varying_score < FLAT_DB <= self.sqnr
        return f"{self.sqnr:.1f} dB" + (f", {self.varying:.1f} less its mean" if is_flat else "")

    def __str__(self) -> str:
        part = f"part '{self.part}' of " if self.part else ""
        return f"{part}output '{self.output}' ({self.figure})"


def accuracies(
    function: Function,
    expected: Iterable[Outputs],
    actual: Iterable[Outputs],
    steps: Mapping[str, float | None],
) -> Iterator[Accuracy]:
    """Each output of the float function, then its parts. `steps` has the scales of integer ones.

    The outputs are read several times, a few samples at once.
    """
    for name, output in function.outputs.items():
        runs = _Runs(expected, actual, name, max(BLOCK // max(type_of(output).size, 1), 1))
        yield _measure("", output, runs, steps[name])
        if len(parts := list(parts_of(output, function))) > 1:
            names = function.value_names()
            for value, mask in parts:
                yield _measure(names[value], value, replace(runs, mask=mask), steps[name])


@dataclass(frozen=True)
class _Runs:
    """The wanted values of an output and those that it got, as rows, `group` samples at a time."""

    expected: Iterable[Outputs]
    actual: Iterable[Outputs]
    name: str
    group: int
    mask: Array | None = None

    def __iter__(self) -> Iterator[tuple[Array, Array]]:
        return zip(self.rows(self.expected), self.rows(self.actual), strict=True)

    def rows(self, runs: Iterable[Outputs]) -> Iterator[Array]:
        arrays = (each[self.name] for each in runs)
        while group := list(islice(arrays, self.group)):
            stack = np.stack(group) if group[1:] else group[0][None]
            yield stack.reshape(len(stack), -1) if self.mask is None else stack[:, self.mask]


def _measure(part: str, value: Value, runs: _Runs, step: float | None) -> Accuracy:
    if next(runs.rows(runs.expected)).dtype.kind != "f" and not _is_rounded_real(value):
        equal, size = map(sum, zip(*((int((a == b).sum()), a.size) for a, b in runs), strict=True))
        return Accuracy(runs.name, part, agreement=equal / size if size else 1)
    whole, varying, error, is_small = Noise(), Noise(), step or 0.0, True
    with np.errstate(invalid="ignore"):
        mean, count = _mean(runs.rows(runs.expected))
        for pair in runs:
            for columns in column_blocks(pair[0].shape):
                wanted, got = (rows[:, columns].astype(np.float64) for rows in pair)
                whole.add(wanted, got)
                varying.add(wanted - mean[columns], got - mean[columns])
                error = np.abs(wanted - got).max(initial=error)
                is_small &= bool(np.all(abs(wanted) <= 1))
    varies = count >= FEWEST_TO_VARY and varying.signal > 0
    is_close = error < HARMLESS_CHANCE and is_small and is_probability(value)
    is_harmless = bool(is_close) or not whole.signal
    sqnr = varying.sqnr if varies else None
    return Accuracy(runs.name, part, whole.sqnr, None, sqnr, is_harmless)


def _mean(groups: Iterator[Array]) -> tuple[Array, int]:
    """Of the rows, and their count."""
    total, count = (first := next(groups)).sum(0, np.float64), len(first)
    for rows in groups:
        total += rows.sum(0, np.float64) if len(rows) > 1 else rows[0]
        count += len(rows)
    total /= count
    return total, count


def _is_rounded_real(value: Value) -> bool:
    """Whether the integers are a cast of floats, as pixels and sound are."""
    while isinstance(op := value.owner, Movement | tf.Cast | tf.Clamp):
        if type_of(value := op.input).is_float:
            return op.type.is_plain_integer
    return False
