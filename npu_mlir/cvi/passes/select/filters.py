"""Weights and their records, and the way around zero points, which the chip does not have."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from npu_mlir.cvi.isa.arithmetic import RECORD
from npu_mlir.cvi.isa.views import Scalar, View
from npu_mlir.cvi.passes.select.tasks import table
from npu_mlir.cvi.passes.select.writer import StepWriter
from npu_mlir.dialects import cmd
from npu_mlir.dialects.cmd import kernels
from npu_mlir.numerics import fixed_point as fixed
from npu_mlir.numerics.quantization import Array

# A channel with a smaller multiplier would need more than 31 bits to reach its zero point.
LEAST_MULTIPLIER = 2.0**-21


class Filter(NamedTuple):
    """Weights are (outputs, rows, columns, inputs of a group). Only bytes use the `multipliers`."""

    weights: Array
    bias: Array
    multipliers: Array

    @classmethod
    def of(cls, op: cmd.Command) -> "Filter":
        q, channels = op.call.parameters, op.call.output.tensor.channels
        is_float = op.call.kernel.endswith("real")
        weights = table(op, kernels.WEIGHTS, np.float32 if is_float else np.int8)
        if op.call.kernel.startswith("depthwise"):
            weights = weights.reshape(-1, channels).T
        weights = weights.reshape(channels, q.window.rows.size, q.window.columns.size, -1)
        if is_float:
            return cls(weights, table(op, kernels.BIAS, np.float32), np.ones(channels))
        if q.rounding:
            multipliers = table(op, kernels.MULTIPLIERS, np.float32).astype(np.float64)
        else:
            shifts = table(op, kernels.SHIFTS, np.int8) - 31
            multipliers = np.ldexp(table(op, kernels.MULTIPLIERS, np.int32), shifts)
        bias = table(op, kernels.BIAS, np.int32).astype(np.int64)
        return cls(weights.astype(np.int16) - q.weight_zero_point, bias, multipliers)

    def part(self, outputs: slice) -> "Filter":
        return Filter(*(array[outputs] for array in self))

    def without_zero_points(self, input_zero: int, result_zero: int = 0) -> "Filter":
        """Both join the bias, the result's as the nearest whole sum.

        A channel is rounded again if its weights need nine bits, or its multiplier is too small.
        """
        weights, bias, old = self
        excess = np.maximum(weights.max((1, 2, 3)) / 127, weights.min((1, 2, 3)) / -128).clip(1)
        new = np.maximum(old * excess, LEAST_MULTIPLIER if result_zero else math.ulp(0))
        if (ratios := old / new).min() < 1:
            weights = np.rint(weights * ratios[:, None, None, None])
        bias = bias * ratios + result_zero / new - input_zero * weights.sum((1, 2, 3))
        return Filter(weights, fixed.saturate(np.rint(bias)).astype(np.int64), new)

    def records(self, w: StepWriter, dtype: str) -> View:
        """For bf16, the two halves of a float32 bias."""
        if dtype == "bf16":
            bits = self.bias.astype(np.float32).view(np.uint32).reshape(-1, 1, 1)
            return w.planes(np.stack([bits >> 16, bits]).astype(np.uint16), dtype)
        records = np.zeros(len(self.bias), RECORD)
        multipliers, shifts = fixed.split(self.multipliers)
        records["bias"], records["multiplier"], records["shift"] = self.bias, multipliers, -shifts
        return w.constant(records.view(np.uint8).reshape(len(records), 1, -1), "i8")


def write_rescaled(
    w: StepWriter,
    filter: Filter,
    zeros: tuple[int, int],
    result: View,
    write: Callable[[Filter, View], None],
) -> None:
    """Sums of bytes, between the input's and the result's zero points. `write` makes one pass.

    To be exact, the result's zero point is added last. Up to 255 steps then lie on one side of
    zero, which only an unsigned pass reaches. Those on the other side take a signed pass besides.
    """
    input_zero, zero = zeros
    if not (w.is_exact and zero):
        write(filter.without_zero_points(input_zero, zero), result)
        return
    sign = -1 if zero > 0 else 1
    filter = Filter(sign * filter.weights, sign * filter.bias, filter.multipliers)
    filter = filter.without_zero_points(input_zero)
    if zero == -128:
        write(filter, steps := result._replace(dtype="ui8"))
        w.add("xor", steps, steps, w.constant([[[128]]], "ui8", result.shape[1:]))
        return
    write(filter, above := w.temporary(result, "ui8"))
    write(filter, below := w.temporary(result, "i8"))
    total = w.add(
        "mul", w.temporary(result, "i8", 2), w.add("min", below, below, Scalar(0)), Scalar(sign)
    )
    w.add("add", result, w.add("mac", total, above, Scalar(sign)), Scalar(zero, "i16"))
