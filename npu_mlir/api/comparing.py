"""Sets a compiled model beside its float source."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from npu_mlir.api.compiler import prepare, require_whole
from npu_mlir.api.levels import is_placed
from npu_mlir.api.measuring import Outputs, first, output_noise, outputs_of
from npu_mlir.api.mixed_precision import raise_layers
from npu_mlir.api.self_check import wide_layers, with_layers
from npu_mlir.api.trials import Trials, is_camera_layer
from npu_mlir.data import Replay, Samples
from npu_mlir.diagnostics import CompileError, note
from npu_mlir.dialects import npu
from npu_mlir.files import dry_run
from npu_mlir.ir.function import Function
from npu_mlir.ir.types import Value
from npu_mlir.numerics.quantization import Array
from npu_mlir.reports.comparison import Comparison, Mend, Top1, precisions_to_mend
from npu_mlir.reports.layer_errors import LayerError, layer_errors
from npu_mlir.targets import TargetLike

WORST_SHOWN = 5
HARMLESS_DB = 100.0
_NARROW = (npu.Int4Conv.name, npu.SparseConv.name)


@dry_run()
def compare(
    source: Any,
    data: Any = None,
    target: TargetLike | None = None,
    *,
    labels: ArrayLike | None = None,
    layer_samples: int = 32,
    **options: Any,
) -> Comparison:
    """Compile `source` with the options of `compile`, and measure it against its float self.

    `data` is any source of samples, and by default the calibration data. `labels` has the right
    class of each. Layers are measured in numpy, so only on the first `layer_samples`.
    """
    if type(layer_samples) is not int or layer_samples < 1:
        raise CompileError(f"layer_samples cannot be {layer_samples!r}; give a number from 1 up")
    require_whole(options)
    module, pipeline, goal = prepare(source, target, **options)
    if is_placed(Function.main(module)):
        raise CompileError("the IR is compiled already, and has no float self; give its source")
    if data is None and pipeline.calibration is None:
        raise CompileError("there is nothing to run the models on; give data or calibration")
    if pipeline.calibration is not None:
        pipeline = replace(pipeline, calibration=Replay(pipeline.calibration))
    trials = Trials(module, with_layers(pipeline, {} if goal else wide_layers(module, pipeline)))
    if data is None:
        note("the models run on the calibration data, which hides clipping; give other data")
    samples = trials.open(trials.options.calibration if data is None else data)
    classes = None if labels is None else _classes(labels, len(samples))
    if goal:
        precisions = trials.pinned | raise_layers(trials, goal)
        trials.options = replace(trials.options, layer_precision=precisions)

    expected = list(outputs_of(trials.reference, samples))
    aim = trials.within_limit()
    actual = list(outputs_of(trials.compile(**aim), samples))
    few = first(samples, layer_samples)
    draft = trials.draft(rough=False, **aim)
    errors = layer_errors(trials.layered, Function.main(draft._module), few)
    return Comparison(
        len(samples),
        len(few),
        {name: noise.sqnr for name, noise in output_noise(expected, actual).items()},
        _top1(expected, actual, classes),
        tuple(errors.values()),
        tuple(_mends(trials, errors, samples, expected)),
        tuple(layer_errors(*pair, few).values()) if (pair := trials.pruning) else (),
    )


def _mends(
    trials: Trials, errors: Mapping[Value, LayerError], samples: Samples, expected: list[Outputs]
) -> Iterator[Mend]:
    """Each proposal is compiled and run, since a layer's own error may never reach an output."""
    harmful = [value for value, error in errors.items() if error.own_sqnr < HARMLESS_DB]
    tried: list[dict[str, Any]] = []
    for value in sorted(harmful, key=lambda value: errors[value].own_sqnr):
        changes = _remedy(trials, value, errors[value])
        if not changes or changes in tried:
            continue
        if len(tried) == WORST_SHOWN:
            return
        tried.append(changes)
        try:
            aimed = trials.within_limit(**changes)
        except CompileError:  # weight_limit leaves no room for it
            continue
        model = trials.reference if "precision" in changes else trials.draft(rough=False, **aimed)
        sqnr = min(n.sqnr for n in output_noise(expected, outputs_of(model, samples)).values())
        yield Mend(errors[value].name, errors[value].cause, changes, sqnr)


def _remedy(trials: Trials, value: Value, error: LayerError) -> dict[str, Any]:
    options = trials.options
    is_float = error.stored_as.startswith("fp") and error.op not in _NARROW
    if options.weight_bits and options.weight_bits < 8 and is_float and not trials.narrows:
        return {"weight_bits": options.weight_bits + 1}
    if options.calibration is None and options.calibration_table is None:
        return {"precision": "fp32"} | ({"weight_bits": None} if options.weight_bits else {})
    wider = precisions_to_mend(value, error, not options.integer_io)
    if trials.narrows and error.op in _NARROW and error.cause == "arithmetic":
        wider = dict.fromkeys(wider, options.precision or "int8")  # a named layer keeps eight bits
    elif not options.machine.runs("int16"):
        wider = {} if options.integer_io else dict.fromkeys(wider, "fp32")
    precisions = trials.pinned | {k: v for k, v in wider.items() if not is_camera_layer(k)}
    return {} if precisions == trials.pinned else {"layer_precision": precisions}


def _classes(labels: ArrayLike, count: int) -> Array:
    classes = np.asarray(labels)
    if classes.dtype.kind not in "iu" or classes.size != count:
        raise CompileError(
            f"the labels are {classes.dtype}{list(classes.shape)}; "
            f"give one whole number for each of the {count} samples"
        )
    return classes.ravel()


def _top1(
    expected: Sequence[Outputs], actual: Sequence[Outputs], classes: Array | None
) -> Top1 | None:
    """None unless the first output is one row of scores."""
    name, scores = next(iter(expected[0].items()))
    if not 1 < scores.size == max(scores.shape, default=1):
        if classes is None:
            return None
        raise CompileError(
            f"output '{name}' has shape {list(scores.shape)}, so labels cannot judge it; "
            "put a row of class scores first in outputs"
        )
    floats, compiled = (np.array([o[name].argmax() for o in runs]) for runs in (expected, actual))
    agreement = float(np.mean(floats == compiled))
    if classes is None:
        return Top1(agreement)
    if (wrong := classes[(classes < 0) | (classes >= scores.size)]).size:
        raise CompileError(
            f"label {wrong[0]} is no class of output '{name}'; use 0 to {scores.size - 1}"
        )
    return Top1(agreement, float(np.mean(floats == classes)), float(np.mean(compiled == classes)))
