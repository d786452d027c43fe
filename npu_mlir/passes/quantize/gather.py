"""Streams samples through a model into statistics, in one process or on any executor."""

import copy
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from dataclasses import dataclass
from itertools import chain, count, islice
from typing import Any, Generic, Protocol, Self, TypeVar

from npu_mlir.data import Samples, open_samples, progress
from npu_mlir.data.samples import Sample
from npu_mlir.data.spool import kept
from npu_mlir.diagnostics import CompileError, note
from npu_mlir.ir.function import Function
from npu_mlir.ir.types import Value, type_of
from npu_mlir.numerics.quantization import Array
from npu_mlir.passes.quantize.probe import Probe, Run, make_probe, work

Jobs = int | Executor
"""A number of threads, or an executor of any kind."""

# Batches never depend on the workers and merge in order, so even float sums come out the same.
BATCH = 32
BATCHES_IN_FLIGHT = 16
FEWEST_SAMPLES, FEWEST_STEPS = 32, 256


class Statistic(Protocol):
    def add(self, array: Array, sample: int) -> None:
        """Take in a tensor as it was on the sample of that number."""

    def settle(self) -> None:
        """Digest whatever `add` has only set aside."""

    def merge(self, other: Self) -> None:
        """Take in another that has settled."""


S = TypeVar("S", bound=Statistic)


def samples_for(function: Function, data: Any, budget: float | None = None) -> Samples:
    """The data, thinned until it costs about `budget` billion multiply-accumulates.

    A model with states needs an unbroken stream, which is cut short instead.
    """
    types = {name: type_of(value) for name, value in function.inputs.items()}
    every = open_samples(data, {name: (t.shape, t.dtype) for name, t in types.items()})
    if function.states and every.is_shuffled:
        raise CompileError("states need the data in time order; give the loader shuffle=False")
    if budget is None:
        return every
    affordable = int(budget * 1e9) // work(function)
    if function.states:
        length = min(max(affordable, FEWEST_STEPS), len(every))
        return Samples(lambda: islice(every, length), length)
    step = max(len(every) // max(affordable, FEWEST_SAMPLES), 1)
    return Samples(lambda: islice(every, 0, None, step), -(-len(every) // step))


def gather(
    function: Function,
    samples: Samples,
    watched: Sequence[tuple[Value, S]],
    jobs: Jobs = 1,
    label: str = "measuring",
) -> list[S]:
    """Each empty statistic in `watched`, filled with what its tensor holds on all the samples."""
    if not isinstance(jobs, Executor) and (type(jobs) is not int or jobs < 1):
        raise CompileError(f"jobs cannot be {jobs!r}; give a number from 1 up, or an Executor")
    if not watched:
        return []
    readers: dict[Value, list[int]] = {}
    for index, (value, _) in enumerate(watched):
        readers.setdefault(value, []).append(index)
    probe = make_probe(function, list(readers), len(samples))
    job = _Job(probe, list(readers.values()), [empty for _, empty in watched])
    if function.states and jobs != 1:
        note(f"{label}: states make the data one stream in time order, so jobs has no effect")
        jobs = 1
    totals = copy.deepcopy(job.empty)
    for parts in _results(job, _batches(progress(samples, label)), jobs):
        for total, part in zip(totals, parts, strict=True):
            total.merge(part)
    return totals


_Batch = tuple[int, Iterable[Sample]]
"""The number of the first sample, and the samples."""


@dataclass(frozen=True)
class _Job(Generic[S]):
    probe: Probe
    readers: list[list[int]]
    empty: list[S]

    def __call__(self, batch: _Batch, run: Run | None = None) -> list[S]:
        run, statistics = run or self.probe.open(), copy.deepcopy(self.empty)
        first, samples = batch
        for number, sample in enumerate(samples, first):

            def observe(tensor: int, array: Array, number: int = number) -> None:
                for index in self.readers[tensor]:
                    statistics[index].add(array, number)

            run(sample, observe)
        for statistic in statistics:
            statistic.settle()
        return statistics


def _batches(samples: Iterable[Sample]) -> Iterator[_Batch]:
    """Each is read as it runs, so it must be used up before the next."""
    rest = iter(samples)
    for first in count(0, BATCH):
        if not (head := list(islice(rest, 1))):
            return
        yield first, chain(head, islice(rest, BATCH - 1))


def _results(job: _Job[S], batches: Iterator[_Batch], jobs: Jobs) -> Iterator[list[S]]:
    if isinstance(jobs, Executor):
        yield from _submitted(job, batches, jobs, BATCHES_IN_FLIGHT)
    elif jobs > 1:
        with ThreadPoolExecutor(jobs) as threads:
            yield from _submitted(job, batches, threads, jobs + 1)
    else:
        run = job.probe.open()
        yield from (job(batch, run) for batch in batches)


def _submitted(
    job: _Job[S], batches: Iterator[_Batch], executor: Executor, limit: int
) -> Iterator[list[S]]:
    """Unlike `Executor.map`, this reads no further ahead than `limit`."""
    pending: deque[Future[list[S]]] = deque()
    for first, samples in batches:
        pending.append(executor.submit(job, (first, kept(samples))))
        if len(pending) >= limit:
            yield pending.popleft().result()
    while pending:
        yield pending.popleft().result()
