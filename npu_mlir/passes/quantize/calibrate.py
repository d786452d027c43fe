"""The `calibrate` pass."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from xdsl.ir import Operation

from npu_mlir.diagnostics import CompileError, warn
from npu_mlir.dialects import quant, tf
from npu_mlir.files import write_later
from npu_mlir.ir.function import Function
from npu_mlir.ir.locations import names
from npu_mlir.ir.op import TensorOp, sole_user
from npu_mlir.ir.passes import Pass
from npu_mlir.ir.types import Value, type_of
from npu_mlir.numerics.estimators import Estimator, with_unseen_tails
from npu_mlir.passes.pipeline.io_types import IoType
from npu_mlir.passes.pipeline.per_layer import LayerSettings, PerLayer
from npu_mlir.passes.quantize.calibration_table import format_table
from npu_mlir.passes.quantize.gather import Jobs, gather, samples_for
from npu_mlir.passes.quantize.masks import with_infinities
from npu_mlir.passes.quantize.quant_plan import float_head
from npu_mlir.passes.quantize.softmax_inputs import watch


@dataclass(frozen=True)
class Calibrate(Pass):
    """Streams `data` through the model, and chooses each tensor's range with `estimator`.

    `layer_estimator` gives other estimators to the tensors that some layers yield, or to inputs.
    With `headroom`, an input that has shown few values gets room for those that it has not, and so
    does what exact arithmetic makes of it, unless `io_type` gives it eight bits.
    The ranges stay on the function for `insert-quant`, and also go to the file `table` if given.
    """

    name = "calibrate"
    data: str | Any
    table: str | None = None
    estimator: str = "minmax"
    layer_estimator: PerLayer = None
    budget: float | None = None
    jobs: Jobs = 1
    headroom: bool = False
    io_type: IoType = None

    def run(self, function: Function) -> None:
        tensors = {v: name for v, name in function.value_names().items() if _needs_range(v)}
        estimators = self._estimators(tensors)
        masked = with_infinities(function)
        watched = [(v, watch(v, estimators[v].statistic(), v in masked)) for v in tensors]
        samples = samples_for(function, self.data, self.budget)
        seen = gather(function, samples, watched, self.jobs, "calibrating")
        rows, head = {}, float_head(function, (), self.io_type) if self.headroom else set()
        for (value, name), watcher in zip(tensors.items(), seen, strict=True):
            if not np.isfinite([watcher.inner.least, watcher.inner.most]).all():
                raise CompileError(
                    "is not finite on the calibration data; check its preprocessing", layer=name
                )
            rows[name] = estimators[value].estimate(watcher.inner)
            if value in head and estimators[value] == Estimator.parse(self.estimator):
                rows[name] = with_unseen_tails(rows[name], watcher.inner)
        for name, value in function.inputs.items():
            if value in tensors and (span := rows[tensors[value]]).least == span.most == 0:
                warn(f"input '{name}' is 0 in every calibration sample; give it real values")
        function.op.attributes[quant.RANGES] = quant.Ranges(tuple(rows.items()))
        if self.table:
            write_later(Path(self.table), format_table(rows).encode())

    def _estimators(self, tensors: Mapping[Value, str]) -> dict[Value, Estimator]:
        settings = LayerSettings("layer_estimator", self.layer_estimator)
        parsed = {text: _parse("layer_estimator", text) for text in settings.values.values()}
        default = _parse("estimator", self.estimator)
        known = {value: [name, *_layer_names(value)] for value, name in tensors.items()}
        settings.require_known(dict.fromkeys(name for own in known.values() for name in own))
        return {v: parsed.get(estimator_named(settings, v, tensors) or "", default) for v in known}


def estimator_named(
    settings: LayerSettings, value: Value, tensors: Mapping[Value, str]
) -> str | None:
    """A tensor that is only moved takes the range of its copy, so the copy takes its estimator."""
    own = settings.find([tensors[value], *_layer_names(value)])
    if own is None and isinstance(op := value.owner, TensorOp) and op.moves_data:
        sources = op.data_operands
        if len(sources) == 1 and sources[0] in tensors and sole_user(sources[0]):
            return estimator_named(settings, sources[0], tensors)
    return own


def _parse(option: str, text: object) -> Estimator:
    try:
        return Estimator.parse(str(text))
    except ValueError as error:
        raise CompileError(f"{option} cannot be {text!r}; {error}") from None


def _needs_range(value: Value) -> bool:
    return type_of(value).is_float and type_of(value).size > 0 and not _is_fused(value)


def _is_fused(value: Value) -> bool:
    """Whether only a ReLU or the like sees the value, so that it is never stored."""
    terms = value.owner.operands if isinstance(value.owner, tf.AddV2) else [value]
    is_summed = any(isinstance(term.owner, tf.Linear) for term in terms)
    return is_summed and isinstance(sole_user(value), tf.Clamp)


def _layer_names(value: Value) -> list[str]:
    if not isinstance(op := value.owner, Operation):
        return []
    inner = [name for v in op.operands if _is_fused(v) for name in _layer_names(v)]
    return [*inner, *names(op.location)]
