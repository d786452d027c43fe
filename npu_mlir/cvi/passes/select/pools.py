"""The instructions of pools and reductions."""

import math
from collections.abc import Iterator, Sequence
from itertools import groupby, product

import numpy as np

from npu_mlir.cvi.isa import bf16
from npu_mlir.cvi.isa.instructions import Instruction
from npu_mlir.cvi.isa.rules import MOST_PADDING
from npu_mlir.cvi.isa.views import Scalar, View
from npu_mlir.cvi.passes.select.additions import real
from npu_mlir.cvi.passes.select.filters import Filter, write_rescaled
from npu_mlir.cvi.passes.select.frames import Piece
from npu_mlir.cvi.passes.select.tasks import Task, refusal
from npu_mlir.cvi.passes.select.writer import Source, StepWriter
from npu_mlir.dialects import cmd
from npu_mlir.numerics.functions import REDUCTIONS
from npu_mlir.numerics.reach import Reach

_LOWEST = {"i8": -128, "bf16": 0x8000 | bf16.LARGEST}
_MEAN_BITS = 8  # that a pool's factor leaves for the fraction of its mean
_TAP = 64  # a weight that makes the first of a mean's two roundings too fine to matter


def write_pool(w: StepWriter, piece: Piece, inputs: Sequence[Source], result: View) -> None:
    op, q = piece.job.op, piece.job.op.call.parameters
    source = w.view(inputs[0], piece.regions[0].shape, result.dtype)
    name, reaches = list(REDUCTIONS)[q.function], [Reach(*axis) for axis in q.window]
    if Task([op]).reduces:
        reaches = [*map(Reach, map(int.__floordiv__, source.shape[2:], result.shape[2:]))]
    if name not in ("max", "sum", "mean"):
        raise refusal(op, f"the chip has no {name} over windows")
    if any(reach.dilation > 1 for reach in reaches):
        raise refusal(op, "the chip's pools have no dilation, which cvi-expand sees to")
    if max(reach.padding for reach in reaches) > MOST_PADDING:
        raise refusal(op, f"the chip pads a mean by at most {MOST_PADDING}")
    kernel = {"b_h": reaches[0].size, "b_w": reaches[1].size}
    if name == "max":
        w.put_window(
            Instruction.of("max_pool", result, source, **kernel), reaches, _LOWEST[source.dtype]
        )
    for areas in (
        product(*map(_areas, reaches, source.shape[2:], result.shape[2:])) if name != "max" else ()
    ):
        outputs, read, own, counts = zip(*areas, strict=True)
        pool = Instruction.of(
            "avg_pool", result.part(None, *outputs), source.part(None, *read), **kernel
        )
        divisor = math.prod(counts) if name == "mean" else None
        if source.dtype == "bf16":
            w.put_window(
                pool._replace(inputs=(pool.source, w.real(1 / (divisor or 1), source))), own, 0
            )
        else:
            _sum_bytes(w, op, pool, own, divisor)
    w.clamp(result, result, q.bounds)


def _areas(reach: Reach, length: int, count: int) -> Iterator[tuple[range, range, Reach, int]]:
    """Outputs whose windows have equally many taps inside: what they read, how, and that number."""
    for taps, run in groupby(range(count), lambda n: len(reach.inputs(range(n, n + 1), length))):
        outputs = range((each := list(run))[0], each[-1] + 1)
        inputs = range(length) if len(outputs) == count else reach.inputs(outputs, length)
        yield outputs, inputs, reach._replace(padding=reach.padding_of(outputs, length)), taps


def _sum_bytes(
    w: StepWriter, op: cmd.Command, pool: Instruction, reaches: Sequence[Reach], divisor: int | None
) -> None:
    """By a depthwise filter of one constant, whose multiplier has 31 bits to a pool's 8."""
    factor, (source, result) = op.call.parameters.factor, op.call.accesses()
    zeros, tap, ratio = (source.tensor.zero_point, result.tensor.zero_point), 1, real(factor) or 1.0
    if divisor:
        tap, ratio = _TAP, (ratio * 2**_MEAN_BITS if factor.multiplier else 1) / divisor / _TAP
        zeros = (
            zeros if factor.multiplier else (0, 0)
        )  # a mean in its own scale is that of the bytes

    def write(filter: Filter, written: View) -> None:
        records = filter.records(w, "i8")
        records = records._replace(
            shape=(*written.shape[:2], *records.shape[2:]), strides=(0, 0, *records.strides[2:])
        )
        inputs = pool.source, Scalar(int(filter.weights.flat[0])), records
        depthwise = pool._replace(name="depthwise", result=written, inputs=inputs)
        w.put_window(depthwise.with_(relu=written.dtype == "ui8"), reaches, zeros[0])

    filter = Filter(np.full((1, *pool.kernel, 1), tap), np.zeros(1), np.array([ratio]))
    write_rescaled(w, filter, zeros, pool.result, write)
