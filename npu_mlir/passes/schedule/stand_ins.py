"""Jobs for a search, which needs to know of a buffer only which memory it is in."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from xdsl.ir import Operation

from npu_mlir.dialects.cmd import Affine
from npu_mlir.dialects.cmd.calls import Call
from npu_mlir.dialects.npu import placement
from npu_mlir.ir.types import type_of
from npu_mlir.numerics.quantization import Array
from npu_mlir.passes.commands.calls import write_calls
from npu_mlir.passes.commands.views import View
from npu_mlir.passes.commands.writer import CallWriter
from npu_mlir.passes.schedule.job import Job


class StandIn(NamedTuple):
    number: int
    memory: str


def jobs_of(ops: Sequence[Operation], kept: Collection[Operation] = ()) -> tuple[Job, ...]:
    """The ops' calls with no trace of which layers they are, so equal layers are equal jobs."""
    w, jobs = _JobWriter(), []
    for op in ops:
        for value in map(placement.viewed, (*op.operands, *op.results)):
            buffer = StandIn(len(w.views), "shared" if value.owner in kept else "main")
            w.views.setdefault(value, View.dense(buffer, type_of(value)))
        w.calls = []
        w.begin(op, keeps_rows=len(ops) > 1)
        write_calls(op, w)
        jobs.append(Job(tuple(w.calls)))
    return tuple(jobs)


class _JobWriter(CallWriter):
    """Writes its loops out."""

    def __init__(self) -> None:
        super().__init__()
        self.calls: list[Call] = []
        self._constants = 0

    def buffer(self, array: Array) -> StandIn:
        self._constants += 1
        return StandIn(self._constants, "weights")

    @contextmanager
    def loop(self, count: int) -> Iterator[None]:
        outside, self.calls, depth = self.calls, [], self.depth
        self.depth += 1
        yield
        for index in range(count):

            def at_index(number: Affine, index: int = index) -> Affine:
                return Affine.of(number.start + number.step(depth) * index, number.steps[:depth])

            outside += [call.with_affines(at_index) for call in self.calls]
        self.calls, self.depth = outside, depth

    def emit(self, call: Call) -> None:
        self.calls.append(call)
