"""A compile with calibration data measures its own result, and mends or refuses a ruined one."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import Any

from xdsl.dialects.builtin import ModuleOp

from npu_mlir.api.building import build
from npu_mlir.api.judge import Judge
from npu_mlir.api.model import Model
from npu_mlir.api.trials import Raised
from npu_mlir.api.widening import widen
from npu_mlir.data import Replay
from npu_mlir.diagnostics import CompileError, listing, note, silenced, warn
from npu_mlir.dialects import tf
from npu_mlir.ir.function import Function
from npu_mlir.ir.passes import Pass
from npu_mlir.ir.reachability import precedes_products
from npu_mlir.ir.types import shape_of
from npu_mlir.passes.memory.plan_memory import PlanMemory
from npu_mlir.passes.pipeline.per_layer import LayerSettings
from npu_mlir.passes.pipeline.pipelines import Compile, Lower
from npu_mlir.passes.quantize.gather import samples_for
from npu_mlir.reports.accuracy import Accuracy

NOISE_DB, POOR_DB = 3.0, 15.0
# A logarithm makes any error of a small value a large one, so more is asked of its model.
POOR_LOGARITHM_DB = 30.0
# A first look takes a tenth of the samples. Nothing is changed or refused without a second.
FIRST_LOOK, SECOND_LOOK = range(8, 33), 64


def compile_checked(module: ModuleOp, options: Compile) -> Model:
    options = replace(options, calibration=Replay(options.calibration))
    source, result = module.clone(), _Result(module, options)
    if not result.is_measurable:
        note("accuracy is not checked, since an added pass has changed the model's ends")
        return result.model
    if raised := result.mend():
        result = _Result(source, _with_layers(options, raised))
        result.model.raised = raised
    if result.worst.score < NOISE_DB:
        raise _refusal(result, options)
    result.model.accuracy = result.reported()
    if (worst := _worst(result.model.accuracy)).score < POOR_DB:
        warn(f"{worst} is far from the float model; `npuc compare` finds the layers at fault")
    return result.model


def as_widened(module: ModuleOp, options: Compile) -> Compile:
    """The options, with the layers that a compile would keep wide. Nothing is refused."""
    if not options.checks_itself or not _may_widen(options):
        return options
    options = replace(options, calibration=Replay(options.calibration))
    with silenced():
        result = _Result(module.clone(), replace(options, calibration_table=None))
    return _with_layers(options, result.mend()) if result.is_measurable else options


def _may_widen(options: Compile) -> bool:
    return options.cpu_fallback and not options.integer_io


def _with_layers(options: Compile, raised: Raised) -> Compile:
    pinned = LayerSettings("layer_precision", options.layer_precision).values
    return replace(options, layer_precision=pinned | raised or None)


class _Result:
    """A compiled model, and the function as it was at some stages on its way there."""

    def __init__(self, module: ModuleOp, options: Compile) -> None:
        self._options, self._before = options, dict[str, Function]()
        self.model = build(module, self._stages(module))

    def _stages(self, module: ModuleOp) -> Iterator[Pass]:
        for stage in self._options.expand():
            if stage.name in ("permute-channels", "prepare-softmax"):
                self._before.setdefault(stage.name, Function.main(module.clone()))
            yield stage
            if stage.name == "insert-quant" and self._is_altered:
                self._before["lower"] = Function.main(module.clone())

    @property
    def _is_altered(self) -> bool:
        """Whether later passes may give the model other inputs, or another meaning."""
        return self._options.reads_camera or bool(self._options.before or self._options.after)

    @property
    def is_measurable(self) -> bool:
        ends = [
            [(name, shape_of(value)) for name, value in (*f.inputs.items(), *f.outputs.items())]
            for f in self._before.values()
        ]
        return all(each == ends[0] for each in ends)

    @cached_property
    def _measured(self) -> Model:
        if not self._is_altered:
            return self.model
        with silenced():
            return build(self._before["lower"].module, [*Lower().expand(), PlanMemory()])

    @cached_property
    def _look(self) -> tuple[Judge, list[Accuracy]]:
        """Against the float model that was quantized, which pruning may have changed."""
        function = self._before["prepare-softmax"]
        samples = samples_for(function, self._options.calibration)
        count = min(max(len(samples) // 10, FIRST_LOOK[0]), FIRST_LOOK[-1])
        for look in (SECOND_LOOK,) if function.states else (count, SECOND_LOOK):
            judge = Judge(function, samples, look)
            figures = judge(self._measured)
            if _worst(figures).score >= self._least or len(samples) <= look:
                break
        return judge, figures

    @property
    def judge(self) -> Judge:
        return self._look[0]

    @property
    def worst(self) -> Accuracy:
        return _worst(self._look[1])

    def mend(self) -> Raised:
        """The layers to keep wide, if the model is poor and they would help."""
        if self.worst.score >= self._least or not _may_widen(self._options):
            return {}
        if raised := widen(self.judge, self._options, self.worst.score):
            listed = listing([f"{name}={precision}" for name, precision in raised.items()])
            note(f"rounding would ruin {self.worst}, so these layers stay wide: {listed}")
        return raised

    @cached_property
    def _least(self) -> float:
        logarithms = (op for op in self._before["prepare-softmax"].walk() if isinstance(op, tf.Log))
        return (
            POOR_DB if all(precedes_products(op.input) for op in logarithms) else POOR_LOGARITHM_DB
        )

    def reported(self) -> list[Accuracy]:
        """Against the source, so that the cost of pruning shows too."""
        if (source := self._before.get("permute-channels")) is None:
            return self._look[1]
        samples = samples_for(source, self._options.calibration)
        return Judge(source, samples, len(self.judge.samples))(self._measured)


def _worst(figures: list[Accuracy]) -> Accuracy:
    return min(figures, key=lambda accuracy: accuracy.score)


def _refusal(result: _Result, options: Compile) -> CompileError:
    """It blames the first layer that the default options would keep wide, or else the output's."""
    worst, function = result.worst, result.judge.function
    strict: dict[str, Any] = {
        "integer_io": False,
        "precision": None,
        "layer_precision": None,
        "cpu_fallback": True,
    }
    given = [name for name, usual in strict.items() if getattr(options, name) != usual]
    raised = widen(result.judge, replace(options, **strict), worst.score) if given else {}
    last = worst.part or function.value_names()[function.outputs[worst.output]]
    ways = [f"drop {' and '.join(given)}"] if given else ["use precision fp32"]
    if worst.part and options.integer_io and not raised:
        ways.insert(0, "make each part an output of its own, with outputs")
    return CompileError(
        f"rounding leaves only noise of {worst}; {', or '.join(ways)}. "
        "check_accuracy=False compiles it all the same",
        layer=next(iter(raised), last),
    )
