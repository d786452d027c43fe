"""A chain: consecutive ops that take turns, a few rows each, and the arithmetic of their rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby, pairwise

import numpy as np
from xdsl.ir import Block

from npu_mlir.dialects.npu.placement import viewed
from npu_mlir.dialects.npu.rolling import (
    Rolling,
    is_global_pool,
    rolling_of,
    row_count,
)
from npu_mlir.ir.op import TensorOp
from npu_mlir.ir.types import Value, shape_of, type_of
from npu_mlir.numerics.reach import Reach

Reads = Sequence[tuple[Value, Reach | None]]

MOST_PERIODS = 6  # each is one more nested loop
TOTAL_BYTES = 8  # a global pool's running total for one channel


@dataclass(frozen=True)
class Chain:
    rolling: dict[TensorOp, Rolling]
    reads: dict[TensorOp, Reads]

    @classmethod
    def schedule(cls, number: int, reads: dict[TensorOp, Reads], band: int = 1) -> "Chain | None":
        """The turns for these ops that keep the fewest rows, if they can take turns at all.

        With a `band` of several rows, that many of the last op and all that they need are one turn.
        """
        readers: dict[TensorOp, list[tuple[TensorOp, Reach]]] = {op: [] for op in reads}
        for op, operands in reads.items():
            for value, reach in operands:
                if isinstance(writer := viewed(value).owner, TensorOp) and writer in readers:
                    if reach is None or value is not writer.result or is_global_pool(writer):
                        return None
                    readers[writer].append((op, reach))
        if (periods := _periods(readers)) is None or (band > 1 and any(map(is_global_pool, reads))):
            return None
        rolling: dict[TensorOp, Rolling] = {}
        for op in reversed(readers):
            # The first and last row that each reader wants, beyond this op's turn of the same time.
            spans = [(rolling[by], reach) for by, reach in readers[op]]
            firsts = [r.stride * (by.lead - by.rows) + 1 - r.padding for by, r in spans]
            lasts = [
                first + r.span(by.rows) - 1 for first, (by, r) in zip(firsts, spans, strict=True)
            ]
            lead = max(lasts, default=0)
            rows = band * max(periods.values()) // periods[op] if band > 1 else 1
            ring = max(lead - min(firsts, default=0) + 1, rows)  # threads write them in any order
            is_inner = all(use.operation in readers for use in op.result.uses)
            is_ring = is_inner and readers[op] and ring < op.type.shape[1]
            period = 1 if band > 1 else periods[op]
            rolling[op] = Rolling(number, period, lead, ring if is_ring else 0, rows)
        return cls({op: rolling[op] for op in reads}, reads)

    @staticmethod
    def marked_in(block: Block) -> list[list[TensorOp]]:
        marked = [
            (op, r.chain) for op in block.ops if isinstance(op, TensorOp) and (r := rolling_of(op))
        ]
        return [[op for op, _ in run] for _, run in groupby(marked, key=lambda pair: pair[1])]

    def lead(self, writer: TensorOp, source: Value) -> int | None:
        """How many bytes before `source` a result must start, to overwrite only its dead rows."""
        if (own := self.rolling[writer]).ring or own.rows > 1 or is_global_pool(writer):
            return None
        rows, order = np.arange(row_count(writer)), list(self.rolling)
        turn_ends = (rows - own.lead + 1) * own.period
        needed = np.full(len(rows), type_of(source).nbytes)
        for reader, value, reach in self._readers.get(source, ()):
            if reach is None:
                return None
            is_earlier, theirs = order.index(reader) < order.index(writer), self.rolling[reader]
            pending = np.maximum((turn_ends - (not is_earlier)) // theirs.period + theirs.lead, 0)
            first = np.maximum(pending * reach.stride - reach.padding, 0) * row_bytes(value)
            needed = np.where(pending < row_count(reader), np.minimum(needed, first), needed)
        return max(int(((rows + 1) * row_bytes(writer.result) - needed).max()), 0)

    @cached_property
    def _readers(self) -> dict[Value, list[tuple[TensorOp, Value, Reach | None]]]:
        """The ops that read each tensor, with the view of it that they take."""
        readers: dict[Value, list[tuple[TensorOp, Value, Reach | None]]] = {}
        for op, operands in self.reads.items():
            for value, reach in operands:
                readers.setdefault(viewed(value), []).append((op, value, reach))
        return readers

    def best_overlap(
        self, dying: Sequence[Value], born: Sequence[TensorOp]
    ) -> tuple[int, Value, Value, int] | None:
        """The most bytes that a result can share with an operand, the two, and the lead."""
        options = [
            (min(writer.type.nbytes - lead, type_of(source).nbytes), writer.result, source, lead)
            for writer in born
            if not self.rolling[writer].ring
            for source in dying
            if (lead := self.lead(writer, source)) is not None and lead < writer.type.nbytes
        ]
        return max(options, key=lambda option: option[0], default=None)


def row_bytes(value: Value) -> int:
    return type_of(value).nbytes // shape_of(value)[1]


def _periods(readers: dict[TensorOp, list[tuple[TensorOp, Reach]]]) -> dict[TensorOp, int] | None:
    """A reader with stride s takes a turn for every s of its writer's, and comes after it."""
    links = [(op, by, reach.stride) for op, uses in readers.items() for by, reach in uses]
    periods, known = {next(iter(readers)): 1}, 0
    while known < len(periods) < len(readers):
        known = len(periods)
        for writer, reader, stride in links:
            if writer in periods:
                periods.setdefault(reader, periods[writer] * stride)
            elif reader in periods:
                periods[writer] = max(periods[reader] // stride, 1)  # checked below
    if len(periods) < len(readers) or len(set(periods.values())) > MOST_PERIODS:
        return None
    consistent = all(periods[reader] == periods[writer] * s for writer, reader, s in links)
    nested = all(periods[later] % periods[earlier] == 0 for earlier, later in pairwise(readers))
    return periods if consistent and nested else None
