"""The instructions of convolutions."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from npu_mlir.cvi.isa.instructions import READS_SUMS, WRITES_SUMS, Instruction
from npu_mlir.cvi.isa.rules import LONGEST_AXIS
from npu_mlir.cvi.isa.views import View
from npu_mlir.cvi.passes.select.additions import Term, write_addition
from npu_mlir.cvi.passes.select.filters import Filter, write_rescaled
from npu_mlir.cvi.passes.select.frames import Piece
from npu_mlir.cvi.passes.select.writer import Source, StepWriter
from npu_mlir.dialects.cmd import kernels
from npu_mlir.numerics.reach import Reach

FILTER_SHARE = 4  # a channel's filter that takes more of a lane than one in so many is cut up


def write_product(w: StepWriter, piece: Piece, inputs: Sequence[Source], result: View) -> None:
    (first, *residual), op, (shape, at) = inputs, piece.job.op, piece.regions[0]
    call, q, filter = op.call, op.call.parameters, Filter.of(op)
    declared, zero = next(call.accesses()).tensor, call.output.tensor.zero_point
    source = w.view(first, shape, "bf16" if call.kernel.endswith("real") else "i8")
    reaches = [Reach(*axis) for axis in q.window]
    if shape[0] != declared.channels:  # a dense layer, whose window is a whole image
        places = np.tensordot(at.strides, np.indices(shape), 1).transpose(1, 2, 0)
        filter = filter._replace(weights=filter.weights[:, 0, 0][:, places])
        reaches = [*map(Reach, shape[1:])]
    relu = source.dtype == "bf16" and q.bounds.real_low == 0 and not residual
    product = _Product(w, source, reaches, declared.zero_point, relu)
    own = w.temporary(result, result.dtype) if residual else result
    if result.dtype != "bf16":
        zeros = declared.zero_point, q.residual.zero_point if residual else zero
        write_rescaled(w, filter, zeros, own, product.write)
    else:
        product.write(
            filter if source.dtype == "bf16" else filter.without_zero_points(declared.zero_point),
            own,
        )
    if residual and result.dtype == "bf16":
        w.add("add", result, own, w.real(residual[0], result))
    elif residual:
        added = call.inputs[kernels.RESIDUAL]
        assert added is not None
        terms = Term(own, q.residual.zero_point), Term(residual[0], added.tensor.zero_point)
        write_addition(w, terms, q.residual.alignment, result, zero)
    w.clamp(result, result, q.bounds._replace(real_low=-np.inf) if relu else q.bounds)


@dataclass(frozen=True)
class _Product:
    """The input of a convolution, and how it is read."""

    w: StepWriter
    source: View
    reaches: Sequence[Reach]
    pad_value: int
    relu: bool

    def write(self, filter: Filter, result: View) -> None:
        """Groups too narrow to fill the lanes are joined, with zeros between their filters.

        So are those of a dilated depthwise filter, whose dilation the simulator would ignore.
        """
        (outputs, *taps, depth), w, dtype = filter.weights.shape, self.w, self.source.dtype
        groups = self.source.shape[1] // depth
        is_dilated = any(reach.dilation > 1 for reach in self.reaches)
        is_depthwise = 1 < groups == outputs and depth == 1 and not is_dilated
        if is_depthwise and result.itemsize > self.source.itemsize:
            self._write_in_floats(filter, result)
            return
        if is_depthwise:
            weights = w.constant(filter.weights[..., 0], dtype)
            self._put(
                Instruction.of("depthwise", result, self.source, weights, filter.records(w, dtype))
            )
            return
        width = outputs // groups
        joined = next(
            n for n in range(1, w.lanes + 1) if n * width % w.lanes == 0 or n * width >= 2 * w.lanes
        )
        for first in range(0, groups, joined):
            count = min(joined, groups - first)
            own = filter.part(slice(first * width, (first + count) * width))
            if count > 1:
                blocks = own.weights.reshape(count, width, *taps, depth)
                spread = np.einsum("goyxi,gh->goyxhi", blocks, np.eye(count, dtype=blocks.dtype))
                own = own._replace(weights=spread.reshape(count * width, *taps, -1))
            read, written = (range(first * n, (first + count) * n) for n in (depth, width))
            self._write_group(own, self.source.part(read), result.part(written))

    def _write_in_floats(self, filter: Filter, result: View) -> None:
        """A depthwise filter has no partial sums, but bf16 holds every byte. It pads with zero."""
        w, zero = self.w, self.pad_value
        source = w.add("copy", w.temporary(self.source), self.source)
        source = w.add("add", source, source, w.real(-zero, source)) if zero else source
        filter = filter._replace(bias=filter.bias + zero * filter.weights.sum((1, 2, 3)))
        replace(self, source=source, pad_value=0).write(filter, result)
        w.add("mul", result, result, w.real(filter.multipliers.reshape(-1, 1, 1), result))

    def _write_group(self, filter: Filter, source: View, result: View) -> None:
        """A deep filter goes in slices, through partial sums. So do bytes that leave as floats."""
        w, depth = self.w, source.shape[1]
        each = filter.weights[0, :, :, 0].size * source.itemsize
        most = min(w.lane_bytes // FILTER_SHARE // each, LONGEST_AXIS)
        most = most // w.lanes * w.lanes or w.lanes
        widens, sums = result.itemsize > source.itemsize, result
        if widens or depth > most:
            sums = w.temporary(result, source.dtype, 4 // source.itemsize)
        for plane in range(4 * widens):
            bias = (filter.bias >> 8 * plane).reshape(-1, 1, 1)
            w.add("copy", sums.plane(plane, "ui8"), w.constant(bias, "ui8", result.shape[1:]))
        for start in range(0, depth, most):
            weights = filter.weights[..., start : start + most]
            finishes = start + most >= depth and not widens
            double = source.dtype != "bf16" and weights.shape[3] >= 3
            weights = np.pad(weights, [(0, 0)] * 3 + [(0, weights.shape[3] % 2 * double)])
            inputs = [
                source.part(range(depth)[start : start + most]),
                w.constant(weights.reshape(*weights.shape[:2], -1), source.dtype),
                *([filter.records(w, source.dtype)] if finishes else []),
            ]
            partial = READS_SUMS * (widens or start > 0) + WRITES_SUMS * (not finishes)
            written = sums._replace(dtype=result.dtype) if finishes else sums
            self._put(Instruction.of("conv", written, *inputs, double=double, partial=partial))
        if widens:
            w.add(
                "mul",
                result,
                _as_floats(w, sums),
                w.real(filter.multipliers.reshape(-1, 1, 1), result),
            )
        elif sums != result:
            w.add("copy", result, sums.plane(0, result.dtype))

    def _put(self, instruction: Instruction) -> None:
        relu = (self.relu or instruction.result.dtype == "ui8") and len(instruction.inputs) == 3
        self.w.put_window(instruction.with_(relu=relu), self.reaches, self.pad_value)


def _as_floats(w: StepWriter, sums: View) -> View:
    """From the top byte down, so that nothing is rounded before the sum is large."""
    total = w.add("copy", w.temporary(sums), sums.plane(3, "i8"))
    for plane in (2, 1, 0):
        lower = w.add("copy", w.temporary(sums), sums.plane(plane, "ui8"))
        total = w.add("mac", lower, total, w.real(256, sums))
    return total
