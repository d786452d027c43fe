"""How close a compiled model's outputs are to those of the float model."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from npu_mlir.dialects import tf
from npu_mlir.dialects.movement import Movement
from npu_mlir.ir.function import Function
from npu_mlir.ir.types import Value, type_of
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
    expected: Sequence[Outputs],
    actual: Sequence[Outputs],
    steps: Mapping[str, float | None],
) -> Iterator[Accuracy]:
    """Each output of the float function, then its parts. `steps` has the scales of integer ones."""
    for name, output in function.outputs.items():
        wanted, got = (np.stack([each[name] for each in runs]) for runs in (expected, actual))
        yield _measure(name, "", output, wanted, got, steps[name])
        if len(parts := list(parts_of(output, function))) > 1:
            names = function.value_names()
            for value, mask in parts:
                yield _measure(
                    name, names[value], value, wanted[:, mask], got[:, mask], steps[name]
                )


def _measure(
    output: str, part: str, value: Value, wanted: Array, got: Array, step: float | None
) -> Accuracy:
    if wanted.dtype.kind != "f" and not _is_rounded_real(value):
        return Accuracy(output, part, agreement=float(np.mean(wanted == got)) if wanted.size else 1)
    wanted, got = wanted.astype(np.float64), got.astype(np.float64)
    whole, varying = Noise(), Noise()
    with np.errstate(invalid="ignore"):
        whole.add(wanted, got)
        varying.add(wanted - (mean := wanted.mean(0)), got - mean)
        error = np.abs(wanted - got).max(initial=step or 0)
    varies = len(wanted) >= FEWEST_TO_VARY and varying.signal > 0
    is_close = error < HARMLESS_CHANCE and np.all(abs(wanted) <= 1) and is_probability(value)
    is_harmless = bool(is_close) or not whole.signal
    return Accuracy(output, part, whole.sqnr, None, varying.sqnr if varies else None, is_harmless)


def _is_rounded_real(value: Value) -> bool:
    """Whether the integers are a cast of floats, as pixels and sound are."""
    while isinstance(op := value.owner, Movement | tf.Cast | tf.Clamp):
        if type_of(value := op.input).is_float:
            return op.type.is_plain_integer
    return False
