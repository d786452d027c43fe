"""The `split-inputs` pass."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from npu_mlir.diagnostics import note
from npu_mlir.dialects import quant, tf
from npu_mlir.ir.function import Function
from npu_mlir.ir.locations import layer_name, named
from npu_mlir.ir.op import sole_user
from npu_mlir.ir.passes import Pass
from npu_mlir.ir.rewrite import erase_dead
from npu_mlir.ir.types import Value
from npu_mlir.numerics.moments import Moments
from npu_mlir.numerics.quantization import Array, Quant
from npu_mlir.numerics.ranges import Range
from npu_mlir.passes.pipeline.io_types import IoType
from npu_mlir.passes.pipeline.per_layer import PerLayer, layer_bits
from npu_mlir.passes.quantize.gather import Jobs, samples_for
from npu_mlir.passes.quantize.moments import float_layers, input_moments
from npu_mlir.passes.quantize.probe import has_casts, work
from npu_mlir.passes.quantize.quant_plan import float_head

# The remainder gets four bits as an activation, which leaves four for its weights.
REMAINDER_GAIN = 16.0


@dataclass(frozen=True)
class SplitInputs(Pass):
    """Gives a first layer the remainder of its rounded input, as further int8 channels.

    This is for inputs such as MFCCs, where one channel holds values of very unequal size. It runs
    after `calibrate`, on layers that int8 inputs would leave under `below` dB. It doubles their
    work, so they must have at most `share` of the model's. An input to which `io_type` gives eight
    bits has no remainder.
    """

    name = "split-inputs"
    data: str | Any
    below: float = 33.0
    share: float = 0.2
    layer_precision: PerLayer = None
    budget: float | None = None
    jobs: Jobs = 1
    io_type: IoType = None

    def run(self, function: Function) -> None:
        recorded = function.op.attributes.get(quant.RANGES)
        if not isinstance(recorded, quant.Ranges) or has_casts(function):
            return
        ranges, names = dict(recorded.data), function.value_names()
        layers = self._candidates(function)
        samples = samples_for(function, self.data, self.budget)
        added: dict[Value, Range] = {}
        for op, moments in input_moments(function, samples, layers, 4096, 1024, self.jobs).items():
            span, weights = ranges[names[op.input]], quant.real_constant(op.filter)
            assert weights is not None
            element = Quant.covering(span.low, span.high, "int8")
            if (quality := _decibels(weights, moments, element.scale)) < self.below:
                note(
                    f"'{layer_name(op)}' would keep {quality:.0f} dB of an int8 input, so it also "
                    "reads the remainder, at twice the work; equalize=False turns this off"
                )
                whole = Quant.covering(span.least, span.most, "int8")
                _split(op, weights, whole.scale)
                added[op.input] = Range.from_numbers([n - whole.zero_point for n in whole.limits])
        erase_dead(function.walk())
        names = function.value_names()
        ranges |= {names[value]: span for value, span in added.items()}
        function.op.attributes[quant.RANGES] = quant.Ranges(tuple(ranges.items()))

    def _candidates(self, function: Function) -> list[tf.Linear]:
        pinned = layer_bits(function, self.layer_precision)
        head = float_head(function, pinned, self.io_type)
        total = work(function, overhead=0)
        layers = [
            op
            for op in float_layers(function)
            if op.input in head and op.groups == 1 and sole_user(op.filter) and op not in pinned
        ]
        return layers if sum(op.macs for op in layers) <= self.share * total else []


def _decibels(filter: Array, moments: Moments, step: float) -> float:
    """The variance of a typical output channel, over the noise from its rounded input."""
    weights = moments.split(filter).astype(np.float64)
    power = np.einsum("bio,bio->o", weights, moments.second @ weights)
    variance = power - np.square(np.einsum("bi,bio->bo", moments.mean, weights)).sum(0)
    noise = np.square(weights).sum((0, 1)) * step**2 / 12
    ratios = variance[noise > 0] / noise[noise > 0]
    typical = float(np.median(ratios)) if ratios.size else 0
    return 10 * math.log10(typical) if typical > 0 else math.inf


def _split(op: tf.Linear, weights: Array, step: float) -> None:
    b = tf.Builder(op, named(f"{layer_name(op)}/split"))
    steps = b.with_constant(tf.Mul, op.input, 1 / step)
    whole = b(tf.Round(steps))
    remainder = b.with_constant(tf.Mul, b(tf.Sub(steps, whole)), REMAINDER_GAIN)
    op.operands[0] = b.concat([whole, remainder], -1)
    op.operands[1] = b.constant(np.concatenate([weights, weights / REMAINDER_GAIN], -2) * step)
