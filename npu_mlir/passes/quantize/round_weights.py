"""The `round-weights` pass."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np

from npu_mlir.data import Samples
from npu_mlir.dialects import quant, tf
from npu_mlir.ir.function import Function
from npu_mlir.ir.op import TensorOp, constant_value, sole_user
from npu_mlir.ir.passes import Pass
from npu_mlir.ir.rewrite import erase_dead
from npu_mlir.ir.types import Value
from npu_mlir.numerics.blocks import by_columns
from npu_mlir.numerics.grids import Grid, grid_for, pair_excess
from npu_mlir.numerics.moments import Moments
from npu_mlir.numerics.quantization import Array, Quant
from npu_mlir.numerics.ranges import Range
from npu_mlir.numerics.rounding import round_compensating
from npu_mlir.passes.pipeline.per_layer import BITS, PerLayer, layer_bits
from npu_mlir.passes.quantize.choose_weights import MARK, form_of
from npu_mlir.passes.quantize.gather import Jobs, samples_for
from npu_mlir.passes.quantize.moments import float_layers, input_moments
from npu_mlir.passes.quantize.probe import has_casts
from npu_mlir.passes.quantize.quant_plan import exact_head
from npu_mlir.passes.simplify.tie_tables import is_tied
from npu_mlir.passes.sparsity.prunable import filter_of

WEIGHTS_TRIED = 1 << 18  # small layers can afford to try more scales
WIDEST_NARROW, ROWS_NARROW = 2400, 16384


class Rounded(NamedTuple):
    """The int8 steps for layers that share a filter, and what to add to their biases."""

    layers: Sequence[tf.Linear]
    grid: Grid
    steps: Array
    offset: Array | None

    def install(self) -> None:
        source = self.layers[0].filter.owner
        assert isinstance(source, tf.Const)
        b = tf.Builder(source)  # unnamed, so that the calibrated tensors keep their names
        filter = b.dequantize(b.constant(self.steps, self.grid.element(self.steps.ndim)))
        for op in self.layers:
            op.operands[1] = filter
            op.attributes.pop(MARK, None)
            if self.offset is not None:
                bias = quant.real_constant(op.bias)
                total = self.offset if bias is None else bias + self.offset
                op.operands = [op.input, filter, tf.Builder(op).constant(total)]
        erase_dead([source])


@dataclass(frozen=True)
class RoundWeights(Pass):
    """Rounds float weights to int8 for the least error in each layer's output on `data`.

    With `compensate`, each rounding makes up for those before it, within blocks of `widest` inputs
    and from `rows` windows, and up to `tries` scales compete. With `correct_bias`, the mean of the
    error that is left comes off the bias, and after `calibrate` that of the rounded input too.
    `exact_inputs` says that inputs, moved or normalized, are never rounded, as with camera bytes.
    Zeros stay zeros, so a sparse layer stays sparse. A layer that `choose-weights` has marked gets
    that form, from all of the data and in wider blocks.
    `safe_pairs` coarsens a channel's int8 scale until the products of no two neighbouring inputs
    can add up beyond int16, for x86 without VNNI.
    Transposed convolutions, layers in fp32 and models with quantized tensors are left alone.
    """

    name = "round-weights"
    changes_numbers = True
    data: str | Any
    compensate: bool = True
    correct_bias: bool = True
    rows: int = 8192
    widest: int = 600
    tries: int = 16
    precision: Literal["int8", "int16", "fp32"] = "int8"
    layer_precision: PerLayer = None
    budget: float | None = None
    jobs: Jobs = 1
    exact_inputs: bool = False
    safe_pairs: bool = False

    def run(self, function: Function) -> None:
        if has_casts(function):
            return
        pinned, default = layer_bits(function, self.layer_precision), BITS[self.precision]
        layers = [
            op
            for op in float_layers(function)
            if pinned.get(op, default) < BITS["fp32"]
            and (op.bias is None or constant_value(op.bias) is not None)
        ]
        for rounded in self.round(function, layers):
            rounded.install()
        erase_dead(function.walk())

    def round(
        self, function: Function, layers: Sequence[tf.Linear], samples: Samples | None = None
    ) -> Iterator[Rounded]:
        """The model is read before the first is given."""
        marked = [op for op in layers if form_of(op) != "int8"]
        samples = samples or samples_for(function, self.data, None if marked else self.budget)
        widest = dict.fromkeys(layers, self.widest if self.compensate else 1)
        widest |= {op: max(widest[op], WIDEST_NARROW * self.compensate) for op in marked}
        rows = max(self.rows, ROWS_NARROW) if marked else self.rows
        spans = self.input_spans(function, layers) if self.correct_bias else {}
        types = {op: Quant.covering(span.low, span.high, "int8") for op, span in spans.items()}
        moments = input_moments(function, samples, layers, rows, widest, self.jobs, types)
        sharing: dict[tuple[Value, int], list[tf.Linear]] = {}
        for op in layers:
            sharing.setdefault((op.filter, op.groups), []).append(op)
        for ops in sharing.values():
            total = moments.pop(ops[0])
            for op in ops[1:]:
                total.merge(moments.pop(op))
            if np.isfinite(total.second).all():
                yield self._rounded(ops, total)

    def input_spans(
        self, function: Function, layers: Sequence[tf.Linear]
    ) -> dict[tf.Linear, Range]:
        """What `insert-quant` will cover in int8 for these layers' inputs, where that is plain."""
        if not isinstance(recorded := function.op.attributes.get(quant.RANGES), quant.Ranges):
            return {}
        ranges, names = dict(recorded.data), function.value_names()
        pinned, default = layer_bits(function, self.layer_precision), BITS[self.precision]
        exact = exact_head(function, ()) if self.exact_inputs else ()
        narrow = (op for op in layers if pinned.get(op, default) == BITS["int8"])
        plain = (op for op in narrow if op.input not in exact and _has_own_type(op.input))
        return {op: span for op in plain if (span := ranges.get(names.get(op.input, "")))}

    def _rounded(self, ops: list[tf.Linear], moments: Moments) -> Rounded:
        weights, form = filter_of(ops[0]), form_of(ops[0])
        grid = grid_for(weights, form, None if form == "int8" else _importance(moments))
        steps, scales = self._steps(ops[0], grid, moments)
        while self.safe_pairs and form == "int8" and (excess := pair_excess(steps)).max() > 1:
            coarser = grid.scales * np.where(excess > 1, excess + 0.01, 1).astype(np.float32)
            steps, scales = self._steps(ops[0], grid := grid._replace(scales=coarser), moments)
        grid = grid._replace(scales=scales)
        drift = _drift(weights, steps, grid.element(weights.ndim), moments)
        return Rounded(ops, grid, steps, -drift if self.correct_bias else None)

    def _steps(self, op: tf.Linear, grid: Grid, moments: Moments) -> tuple[Array, Array]:
        """With the scales that it settles on."""
        weights = filter_of(op)
        if not self.compensate or is_tied(op):
            return grid.nearest(weights), grid.scales
        tries = max(min(WEIGHTS_TRIED * self.tries // 16 // weights.size, self.tries), 1)
        return round_compensating(weights, grid, moments, tries)


def _importance(moments: Moments) -> Array:
    """An input that the samples hardly stir may still matter on others."""
    power = moments.power
    return np.asarray(power + 0.01 * power.mean() + 1e-30)


def _drift(weights: Array, steps: Array, element: Quant, moments: Moments) -> Array:
    """The mean error of each output channel."""

    def of(weights: Array, steps: Array, scales: Array) -> Array:
        rounded = steps * scales
        drift = moments.mean_output(rounded - weights) + moments.mean_rounding_error(rounded)
        return np.asarray(drift)

    operands = weights, steps, np.array(element.scales, np.float32)
    return of(*operands) if moments.groups > 1 else by_columns(of, *operands)


def _has_own_type(value: Value) -> bool:
    """A copy of some of a shared tensor's values keeps that tensor's type instead."""
    op = value.owner
    if not isinstance(op, TensorOp) or not op.keeps_values or len(op.data_operands) > 1:
        return True
    return sole_user(op.operands[0]) is not None and _has_own_type(op.operands[0])
