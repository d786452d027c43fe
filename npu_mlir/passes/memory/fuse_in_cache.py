"""The `fuse-in-cache` pass."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from xdsl.ir import Operation

from npu_mlir.dialects import npu
from npu_mlir.dialects.npu.placement import SHARES, forget
from npu_mlir.dialects.npu.rolling import ROLLING, is_global_pool, reaches
from npu_mlir.ir.function import Function
from npu_mlir.ir.locations import remark
from npu_mlir.ir.op import TensorOp, sole_user
from npu_mlir.ir.passes import Pass
from npu_mlir.ir.types import type_of
from npu_mlir.passes.memory.chains import Chain, Reads, row_bytes
from npu_mlir.targets.scratch import may_use_winograd

LEAST_BAND = 2  # rows, so that threads can share a turn


@dataclass(frozen=True)
class FuseInCache(Pass):
    """Lets a producer and its consumer take turns, if the tensor between them outgrows the cache.

    Each turn is a band of rows, and that tensor becomes a ring that holds one band. `cache` is in
    bytes. A chain's rings and weights together stay within it.
    """

    name = "fuse-in-cache"
    cache: int = 1 << 20

    def run(self, function: Function) -> None:
        forget(function.op, ROLLING, SHARES)
        ops = [op for op in function.body.ops if not isinstance(op, npu.Constant)]
        for number, chain in enumerate(self._chains(ops)):
            for op, rolling in chain.rolling.items():
                rolling._replace(chain=number).mark(op)

    def _chains(self, ops: Sequence[Operation]) -> Iterator[Chain]:
        reads: dict[TensorOp, Reads] = {}
        chain = None
        for op in ops:
            own = {op: r} if isinstance(op, TensorOp) and (r := _banded_reads(op)) else {}
            if own and reads and self._is_large(producer := next(reversed(reads)), op):
                if longer := self._fit(reads | own):
                    reads, chain = reads | own, longer
                    continue
                remark(producer, "is not fused with its consumer: a band would outgrow the cache")
            if chain:
                yield chain
            reads, chain = dict(own), None

    def _is_large(self, producer: TensorOp, consumer: Operation) -> bool:
        return sole_user(producer.result) is consumer and producer.type.nbytes > self.cache

    def _fit(self, reads: dict[TensorOp, Reads]) -> Chain | None:
        """With the tallest band that fits, of the powers of two."""
        weights = sum(type_of(v).nbytes for read in reads.values() for v, r in read if r is None)
        best, band = None, LEAST_BAND
        while chain := Chain.schedule(0, reads, band):
            rings = [r.ring * row_bytes(op.result) for op, r in chain.rolling.items()][:-1]
            if not all(rings) or weights + sum(rings) > self.cache:
                break
            best, band = chain, 2 * band
        return best


def _banded_reads(op: TensorOp) -> Reads | None:
    """Winograd's layers are bound by arithmetic, and bands would cut their squares."""
    is_simple = op.elementwise or isinstance(op, npu.Conv | npu.Pool)
    if not is_simple or is_global_pool(op) or may_use_winograd(op):
        return None
    return reaches(op)
