"""Holds compiled models against a float one, on samples."""

from collections.abc import Iterator

from npu_mlir.api.measuring import Outputs, first, outputs_of
from npu_mlir.api.model import Model
from npu_mlir.data import Samples
from npu_mlir.diagnostics import silenced
from npu_mlir.ir.function import Function
from npu_mlir.ir.types import Value, type_of
from npu_mlir.numerics.quantization import Array
from npu_mlir.passes.quantize.probe import make_probe, pays_to_build
from npu_mlir.reports.accuracy import Accuracy, accuracies


class Judge:
    """Runs the float function on the first `count` samples, once."""

    def __init__(self, function: Function, samples: Samples, count: int) -> None:
        self.function, self.samples = function, list(first(samples, count))
        self._expected = list(self._run())

    def __call__(self, model: Model) -> list[Accuracy]:
        is_long = pays_to_build(self.function, len(self.samples))
        with silenced():
            actual = list(outputs_of(model, self.samples, "native" if is_long else "reference"))
        steps = {name: tensor.scale for name, tensor in model.outputs.items()}
        return list(accuracies(self.function, self._expected, actual, steps))

    def worst(self, model: Model) -> Accuracy:
        return min(self(model), key=lambda accuracy: accuracy.score)

    def _run(self) -> Iterator[Outputs]:
        outputs = self.function.outputs
        values = list(dict.fromkeys(outputs.values()))
        run = make_probe(self.function, values, len(self.samples)).open()
        seen: dict[Value, Array] = {}

        def observe(index: int, array: Array) -> None:
            element = type_of(values[index]).quant
            seen[values[index]] = element.dequantize(array) if element else array.copy()

        for sample in self.samples:
            run(sample, observe)
            yield {name: seen[value] for name, value in outputs.items()}
