"""Which channels stay: the live ones, and the dead ones that a tensor's form calls for."""

from collections.abc import Callable

import numpy as np

from npu_mlir.dialects import npu
from npu_mlir.ir.op import constant_value
from npu_mlir.ir.types import Value
from npu_mlir.numerics.quantization import Array
from npu_mlir.passes.lower.dead_channels.liveness import Liveness


def kept_channels(
    liveness: Liveness, multiple: int, block_of: Callable[[npu.Conv], int]
) -> dict[Value, Array]:
    """Masks for the tensors that lose channels. A layer's inputs stay in whole blocks."""
    kept = {value: live.copy() for value, live in liveness.live.items()}
    layers = [f.op for f in liveness.filters.values() if not isinstance(f.op, npu.Depthwise)]
    blocks = {op: block_of(op) for op in layers if op.input in kept and not kept[op.input].all()}

    def count() -> int:
        return sum(map(np.count_nonzero, kept.values()))

    while True:
        before = count()
        _spread(liveness, kept)
        if count() > before:
            continue
        for op, block in blocks.items():
            _fill_blocks(kept[op.input].reshape(op.groups, -1), block)
        if count() > before:
            continue
        for op in layers:
            _top_up(kept[op.result].reshape(op.groups, -1), multiple)
            if op in blocks:
                _top_up(kept[op.input].reshape(op.groups, -1), 1)
        if count() == before:
            return {value: mask for value, mask in kept.items() if not mask.all()}


def _spread(liveness: Liveness, kept: dict[Value, Array]) -> None:
    """A channel that passes through an op stays on both sides, or on neither."""
    for op in (*liveness.links, *reversed(liveness.links)):
        result = kept[op.result]
        for index, inputs, outputs in liveness.links[op]:
            if (operand := kept.get(op.operands[index])) is not None:
                operand[inputs[result[outputs]]] = True
                result[outputs] |= operand[inputs]
            elif constant_value(op.operands[index]) is None:
                result[outputs] = True


def _fill_blocks(groups: Array, block: int) -> None:
    starts = np.arange(0, groups.shape[1], block)
    groups |= np.logical_or.reduceat(groups, starts, 1).repeat(block, 1)[:, : groups.shape[1]]


def _top_up(groups: Array, multiple: int) -> None:
    """Every group gets as many channels as the fullest, and that is a multiple."""
    counts = groups.sum(1, keepdims=True)
    wanted = -(-max(int(counts.max()), 1) // multiple) * multiple
    groups |= np.cumsum(~groups, 1) <= wanted - counts
