"""The `make-views` pass."""

import math
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from xdsl.ir import Operation

from npu_mlir.dialects import npu
from npu_mlir.dialects.npu import placement
from npu_mlir.dialects.npu.rolling import rolling_of
from npu_mlir.dialects.npu.strides import needing_dense
from npu_mlir.ir.function import Function
from npu_mlir.ir.op import TensorOp
from npu_mlir.ir.passes import Pass
from npu_mlir.ir.types import Value, shape_of
from npu_mlir.memory.problem import Buffer, live_bytes
from npu_mlir.passes.memory.lifetimes import Lifetimes


@dataclass(frozen=True)
class MakeViews(Pass):
    """Lets slices be read where they lie, and the parts of a concat be written straight into it.

    A view keeps the larger tensor alive for longer, so it is made only if the peak does not rise.
    """

    name = "make-views"

    def run(self, function: Function) -> None:
        placement.forget(function.op)
        finder = _ViewFinder(function)
        for op in function.walk():
            if isinstance(op, npu.Concat) and not rolling_of(op):
                finder.try_concat(op)
        for op in function.walk():
            if isinstance(op, npu.Slice) and not rolling_of(op):
                finder.try_slice(op)


class _ViewFinder:
    def __init__(self, function: Function) -> None:
        self._lifetimes = lifetimes = Lifetimes(function)
        self._wholes = {placement.viewed(part.whole) for part in lifetimes.parts.values()}
        self._live = live_bytes(lifetimes.buffers.values(), len(lifetimes.steps))
        self._peak = self._live.max()

    def try_concat(self, op: npu.Concat) -> None:
        if not self._is_own_home(op.result):
            return
        roots = [placement.viewed(value) for value in op.inputs]
        counts, is_contiguous = Counter(roots), math.prod(op.type.shape[: op.axis]) == 1
        indices = [
            index
            for index, (value, root) in enumerate(zip(op.inputs, roots, strict=True))
            if counts[root] == 1
            and self._is_own_home(root)
            and isinstance(root.owner, TensorOp)
            and root.owner.parent is op.parent
            and (is_contiguous or (root not in self._wholes and _may_be_strided(value)))
        ]
        if indices and self._merge(op.result, [roots[index] for index in indices]):
            self._share(op, indices)

    def try_slice(self, op: npu.Slice) -> None:
        source = self._lifetimes.layout(op.input)
        is_computed = isinstance(source.home.owner, TensorOp) and self._is_own_home(source.home)
        if not is_computed or not self._is_own_home(op.result) or min(op.strides, default=1) < 0:
            return
        if source.home.owner.parent is not op.parent:
            return
        strides = tuple(a * b for a, b in zip(source.strides, op.strides, strict=True))
        is_contiguous = placement.is_dense(op.shape, strides)
        fits = is_contiguous or (strides[-1] == 1 and _may_be_strided(op.result))
        if fits and self._merge(source.home, [op.result]):
            self._share(op, [0])

    def _is_own_home(self, value: Value) -> bool:
        return value in self._lifetimes.buffers and self._lifetimes.home(value) is value

    def _merge(self, home: Value, parts: list[Value]) -> bool:
        buffers = self._lifetimes.buffers
        old = [buffers[value] for value in (home, *parts)]
        new = Buffer(min(b.start for b in old), max(b.end for b in old), old[0].size)
        self._count(old, -1)
        fits = bool(self._live[new.start : new.end].max() + new.size <= self._peak)
        self._count([new] if fits else old, 1)
        if fits:
            buffers[home] = new
        return fits

    def _count(self, buffers: Iterable[Buffer], sign: int) -> None:
        for buffer in buffers:
            self._live[buffer.start : buffer.end] += sign * buffer.size

    def _share(self, op: Operation, indices: list[int]) -> None:
        parts = self._lifetimes.share(op, indices)
        self._wholes |= {placement.viewed(part.whole) for part in parts.values()}


def _may_be_strided(value: Value) -> bool:
    return shape_of(value) != () and not needing_dense(value)
