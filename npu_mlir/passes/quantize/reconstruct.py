"""The `reconstruct` pass."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from npu_mlir.data import Samples
from npu_mlir.dialects import quant, tf
from npu_mlir.ir.function import Function
from npu_mlir.ir.types import F32, Value
from npu_mlir.numerics.ranges import Range
from npu_mlir.passes.pipeline.per_layer import LayerSettings, PerLayer
from npu_mlir.passes.quantize.calibrate import estimator_named
from npu_mlir.passes.quantize.choose_weights import form_of
from npu_mlir.passes.quantize.gather import samples_for
from npu_mlir.passes.quantize.reconstruction import TRAINING, Student, for_training, teach
from npu_mlir.passes.quantize.round_weights import Rounded, RoundWeights
from npu_mlir.passes.sparsity.prunable import has_plain_weights


@dataclass(frozen=True)
class Reconstruct(RoundWeights):
    """As `round-weights`, with `training` billion multiply-accumulates of gradient descent.

    The float model teaches a copy of itself whose layers read int8 tensors. What learns is the
    ranges of those tensors, the biases, the rounded weights of layers that `choose-weights` has
    marked, and the others' float weights, which are rounded last. An eighth of `data` is held out,
    and what does not gain on it is dropped. A range stays if `estimator` or `layer_estimator`
    names its estimator. It needs PyTorch.
    """

    name = "reconstruct"
    training: float = TRAINING
    estimator: str | None = None
    layer_estimator: PerLayer = None

    def round(
        self, function: Function, layers: Sequence[tf.Linear], samples: Samples | None = None
    ) -> Iterator[Rounded]:
        samples = samples or samples_for(function, self.data)
        marked = [op for op in layers if form_of(op) != "int8"]
        others = [op for op in layers if op not in marked]
        narrow = list(super().round(function, marked, for_training(function, samples)))
        students = [*map(_student, narrow), *Student.all_of(filter(has_plain_weights, others))]
        spans = {op.input: span for op, span in self.input_spans(function, layers).items()}
        settings = LayerSettings("layer_estimator", self.layer_estimator)
        names = function.value_names()
        fixed = {v for v in spans if self.estimator or estimator_named(settings, v, names)}
        if teach(function, samples, students, spans, self.training, fixed):
            _record(function, spans)
            narrow = [_rounded(student) for student in students[: len(narrow)]]
            for student in students:
                student.install()
        yield from super().round(function, others, samples)
        yield from narrow


def _student(rounded: Rounded) -> Student:
    student = Student.unchanged(rounded.layers)
    student.grid, student.weights = rounded.grid, (rounded.steps * rounded.grid.scales).astype(F32)
    if rounded.offset is not None:
        student.offset = rounded.offset.astype(F32)
    return student


def _rounded(student: Student) -> Rounded:
    """Without the offset, which the student installs."""
    assert student.grid
    return Rounded(student.layers, student.grid, student.grid.nearest(student.weights), None)


def _record(function: Function, spans: dict[Value, Range]) -> None:
    if isinstance(recorded := function.op.attributes.get(quant.RANGES), quant.Ranges):
        names = function.value_names()
        ranges = dict(recorded.data) | {names[value]: span for value, span in spans.items()}
        function.op.attributes[quant.RANGES] = quant.Ranges(tuple(ranges.items()))
