"""How close a compiled model's outputs are to those of the float model."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from npu_mlir.ir.function import Function
from npu_mlir.ir.types import Value
from npu_mlir.numerics.noise import EXACT_DB, Noise
from npu_mlir.numerics.quantization import Array
from npu_mlir.reports.output_parts import is_probability, parts_of

# Probabilities that are all near zero have no signal to speak of. This much error does no harm.
HARMLESS_CHANCE = 0.05
# With it, a fifth of wrong answers counts as 15 dB.
AGREEMENT_DB = 8.0

Outputs = Mapping[str, Array]


@dataclass(frozen=True)
class Accuracy:
    """Of an output, or of the `part` that one layer gives to a concatenated output.

    Real numbers have an `sqnr` in dB. Plain integers have the share of them in `agreement`.
    """

    output: str
    part: str = ""
    sqnr: float | None = None
    agreement: float | None = None
    is_harmless: bool = False

    @property
    def score(self) -> float:
        """In dB, for decisions."""
        if self.is_harmless or self.agreement == 1:
            return EXACT_DB
        if self.agreement is not None:
            return AGREEMENT_DB - 10 * math.log10(1 - self.agreement)
        assert self.sqnr is not None
        return self.sqnr

    @property
    def figure(self) -> str:
        return f"{self.agreement:.1%} agree" if self.sqnr is None else f"{self.sqnr:.1f} dB"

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
        if len(parts := parts_of(output, function)) > 1:
            names = function.value_names()
            for value, mask in parts.items():
                yield _measure(
                    name, names[value], value, wanted[:, mask], got[:, mask], steps[name]
                )


def _measure(
    output: str, part: str, value: Value, wanted: Array, got: Array, step: float | None
) -> Accuracy:
    if wanted.dtype.kind != "f":
        return Accuracy(output, part, agreement=float(np.mean(wanted == got)) if wanted.size else 1)
    (noise := Noise()).add(wanted, got)
    is_close = (
        is_probability(value) and np.abs(wanted - got).max(initial=step or 0) < HARMLESS_CHANCE
    )
    return Accuracy(output, part, noise.sqnr, is_harmless=bool(is_close) or not noise.signal)
