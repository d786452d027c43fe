"""What the teacher makes of the samples, and of variations of them."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

import numpy as np

from npu_mlir.data import Samples
from npu_mlir.data.samples import Sample
from npu_mlir.ir.function import Function
from npu_mlir.ir.types import Value, type_of
from npu_mlir.numerics import augmentation
from npu_mlir.numerics.quantization import Array
from npu_mlir.passes.quantize.probe import make_probe
from npu_mlir.passes.quantize.reconstruction import held_out

MOST_BYTES = 1 << 30  # of the samples, or of a stream's examples, that are held
FEWEST_HELD = 16

Batch = dict[Value, Array]


class Examples:
    """Batches of the chosen tensors. Some samples are held out, to judge the training by."""

    def __init__(
        self, function: Function, samples: Samples, values: Sequence[Value], runs: int
    ) -> None:
        self._values, self._rng = values, np.random.default_rng(0)
        self._run = make_probe(function, values, runs).open()
        self._is_stream = bool(function.states)
        held = values if self._is_stream else function.inputs.values()
        most = max(MOST_BYTES // sum(type_of(value).nbytes for value in held), FEWEST_HELD)
        pool = list(islice(map(self._taught, samples) if self._is_stream else samples, most))
        unseen = held_out(len(samples))
        if unseen.start >= len(pool):
            unseen = held_out(len(pool))
        self._held_out = [sample for number, sample in enumerate(pool) if number in unseen]
        self._pool = [sample for number, sample in enumerate(pool) if number not in unseen]

    def held_out(self, size: int) -> Iterator[Batch]:
        for start in range(0, len(self._held_out), size):
            yield self._batch(self._held_out[start : start + size])

    def drawn(self, size: int) -> Batch:
        pairs = self._rng.integers(len(self._pool), size=(size, 2))
        return self._batch(self._varied(self._pool[a], self._pool[b]) for a, b in pairs)

    def _varied(self, sample: Sample, other: Sample) -> Sample:
        if self._is_stream or any(x.dtype.kind != "f" for x in sample.values()):
            return sample
        seed = self._rng.integers(1 << 62)  # so that all the inputs vary alike
        return {
            name: augmentation.blended(x, other[name], np.random.default_rng(seed))
            for name, x in sample.items()
        }

    def _batch(self, samples: Iterable[Sample]) -> Batch:
        taught = list(samples if self._is_stream else map(self._taught, samples))
        return {v: np.stack([each[str(i)] for each in taught]) for i, v in enumerate(self._values)}

    def _taught(self, sample: Sample) -> Sample:
        seen: dict[str, Array] = {}
        self._run(sample, lambda index, array: seen.update({str(index): array.copy()}))
        return seen
