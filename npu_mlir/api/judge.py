"""Holds compiled models against a float one, on samples."""

from collections.abc import Iterator
from itertools import islice

from npu_mlir.api.measuring import Outputs, outputs_of
from npu_mlir.api.model import Engine, Model
from npu_mlir.data import Samples
from npu_mlir.data.spool import kept
from npu_mlir.diagnostics import silenced
from npu_mlir.dialects.quant import real_constant
from npu_mlir.ir.function import Function
from npu_mlir.ir.types import type_of
from npu_mlir.numerics.quantization import Array
from npu_mlir.passes.quantize.probe import make_probe, pays_to_build
from npu_mlir.reports.accuracy import Accuracy, accuracies


class Judge:
    """Runs the float function once, on `count` samples: spread out, or the first of a stream."""

    def __init__(self, function: Function, samples: Samples, count: int) -> None:
        step = 1 if function.states else max(len(samples) // count, 1)
        self.function, self.samples = function, kept(islice(samples, 0, count * step, step))
        self._expected = kept(self._run())
        self._is_native = pays_to_build(function, len(samples))  # as calibration has found

    def __call__(self, model: Model) -> list[Accuracy]:
        with silenced():
            engine: Engine = "native" if self._is_native else "reference"
            actual = kept(outputs_of(model, self.samples, engine))
        steps = {name: tensor.scale for name, tensor in model.outputs.items()}
        return list(accuracies(self.function, self._expected, actual, steps))

    def _run(self) -> Iterator[Outputs]:
        outputs = self.function.outputs
        known = ((value, real_constant(value)) for value in outputs.values())
        seen = {value: array for value, array in known if array is not None}
        values = [value for value in dict.fromkeys(outputs.values()) if value not in seen]
        run = make_probe(self.function, values, len(self.samples)).open()

        def observe(index: int, array: Array) -> None:
            element = type_of(values[index]).quant
            seen[values[index]] = element.dequantize(array) if element else array.copy()

        for sample in self.samples:
            run(sample, observe)
            yield {name: seen[value] for name, value in outputs.items()}
