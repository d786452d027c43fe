"""The `clip-inputs` pass."""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from xdsl.ir import Operation

from npu_mlir.data import Samples
from npu_mlir.diagnostics import note
from npu_mlir.dialects import tf
from npu_mlir.ir.function import Function
from npu_mlir.ir.locations import named
from npu_mlir.ir.op import TensorOp
from npu_mlir.ir.passes import Pass
from npu_mlir.ir.reachability import reachable
from npu_mlir.ir.types import Value, type_of
from npu_mlir.numerics.histogram import Histogram
from npu_mlir.numerics.noise import Noise
from npu_mlir.numerics.quantization import Array, Quant
from npu_mlir.passes.pipeline.io_types import IoType, byte_inputs
from npu_mlir.passes.pipeline.per_layer import LayerSettings, PerLayer, layer_bits
from npu_mlir.passes.quantize.gather import gather, samples_for
from npu_mlir.passes.quantize.probe import Probe, has_casts, make_probe
from npu_mlir.passes.simplify.matching import float_scalar

Span = tuple[float, float]

KEPT = (0.8, 0.6, 0.45, 0.33, 0.2, 0.1)  # of one end of the range
MOST_CLIPPED = 0.01  # of the values


@dataclass(frozen=True)
class ClipInputs(Pass):
    """Cuts an input's range short of its rare extremes, where the outputs gain by finer steps.

    Silence in MFCCs is far below all else, and says as much when it is clipped. Each range is tried
    in int8 on `data`, with the rest of the model in floats, and one must gain `above` dB. A Clamp
    then shows it to `calibrate`. Inputs that `layer_estimator` names stay as they are, and so do
    those that are read in more bits: by a layer that `layer_precision` widens or, without
    `integer_io`, by anything but a product. Those to which `io_type` gives eight bits are always
    tried, and without `floats` no others are.
    """

    name = "clip-inputs"
    changes_numbers = True
    data: str | Any
    above: float = 2.0
    layer_estimator: PerLayer = None
    budget: float | None = None
    layer_precision: PerLayer = None
    integer_io: bool = False
    io_type: IoType = None
    floats: bool = True

    def run(self, function: Function) -> None:
        if has_casts(function):
            return
        settings = LayerSettings("layer_estimator", self.layer_estimator)
        floats = {n: v for n, v in function.inputs.items() if type_of(v).is_float and v.uses}
        inputs = {n: v for n, v in floats.items() if type_of(v).size and not settings.find([n])}
        pinned = layer_bits(function, self.layer_precision)
        narrow = byte_inputs(function, self.io_type)
        narrow += [v for v in inputs.values() if self.floats and self._is_int8(v, pinned)]
        if not (inputs := {name: value for name, value in inputs.items() if value in narrow}):
            return
        samples = samples_for(function, self.data)
        seen = gather(function, samples, [(value, Histogram()) for value in inputs.values()])
        for (name, value), histogram in zip(inputs.items(), seen, strict=True):
            whole = min(float(histogram.least), 0), max(float(histogram.most), 0)
            if np.isfinite(whole).all() and (spans := list(_shorter(whole, histogram))):
                sqnr = _judge(function, samples_for(function, self.data, self.budget), name)
                figures = {span: sqnr(span) for span in (whole, *spans)}
                best = max(figures, key=figures.__getitem__)
                if (gain := figures[best] - figures[whole]) > self.above:
                    note(
                        f"input '{name}' saturates outside {best[0]:.4g} to {best[1]:.4g}, which "
                        f"cuts its noise in the outputs by {gain:.0f} dB; equalize=False undoes it"
                    )
                    _clamp(value, name, best)

    def _is_int8(self, value: Value, pinned: Mapping[Operation, int]) -> bool:
        readers = [use.operation for copy in reachable([value], _copies) for use in copy.uses]
        computing = (op for op in readers if isinstance(op, TensorOp) and not _is_copy(op))
        is_rounded = self.integer_io or all(op.macs for op in computing)
        return is_rounded and all(pinned.get(op, 8) == 8 for op in readers)


def _copies(value: Value) -> Iterator[Value]:
    return (use.operation.results[0] for use in value.uses if _is_copy(use.operation))


def _is_copy(op: Operation) -> bool:
    """Up to one factor or offset, which rounding follows."""
    if isinstance(op, tf.Mul | tf.AddV2 | tf.Sub | tf.RealDiv):
        return float_scalar(op.rhs) is not None
    return isinstance(op, TensorOp) and op.moves_data


def _shorter(whole: Span, histogram: Histogram) -> Iterator[Span]:
    """Those that lose few values, and are short enough to be worth a try."""
    (low, high), (values, counts) = whole, histogram.bins()
    for kept in KEPT:
        for span in ((kept * low, high), (low, kept * high), (kept * low, kept * high)):
            clipped = counts[(values < span[0]) | (values > span[1])].sum()
            if clipped <= MOST_CLIPPED * counts.sum() and 0 < span[1] - span[0] < 0.7 * (
                high - low
            ):
                yield span


def _judge(function: Function, samples: Samples, name: str) -> Callable[[Span], float]:
    """Gives the SQNR of the worst output, when that input is int8 over a span."""
    outputs = list(dict.fromkeys(function.outputs.values()))
    probe = make_probe(function, outputs, len(KEPT) * len(samples))

    def sqnr(span: Span) -> float:
        element, noises = Quant.covering(*span, "int8"), [Noise() for _ in outputs]
        exact, rounded = _runner(probe), _runner(probe)
        for sample in samples:
            x = element.dequantize(element.quantize(sample[name])).astype(sample[name].dtype)
            expected, actual = exact(sample), rounded({**sample, name: x})
            for index, noise in enumerate(noises):
                noise.add(expected[index], actual[index])
        return min((n.sqnr for n in noises if not math.isnan(n.sqnr)), default=0)

    return sqnr


def _runner(probe: Probe) -> Callable[[Mapping[str, Array]], dict[int, Array]]:
    run = probe.open()

    def results(feed: Mapping[str, Array]) -> dict[int, Array]:
        found: dict[int, Array] = {}
        run(feed, lambda index, array: found.update({index: array.astype(np.float32)}))
        return found

    return results


def _clamp(value: Value, name: str, span: Span) -> None:
    readers = set(value.uses)
    clamped = tf.Builder.after(value, named(f"{name}/clip")).clamp(value, *span)
    value.replace_uses_with_if(clamped, readers.__contains__)
