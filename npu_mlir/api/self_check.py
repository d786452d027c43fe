"""A compile with calibration data measures its own result, and mends or refuses a ruined one."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import takewhile
from typing import Any

from xdsl.dialects.builtin import ModuleOp

from npu_mlir.api.building import build
from npu_mlir.api.candidates import choosers, stop_at_choices
from npu_mlir.api.judge import Judge
from npu_mlir.api.levels import has_foreign_ops
from npu_mlir.api.model import Model
from npu_mlir.api.trials import Raised
from npu_mlir.api.widening import widen
from npu_mlir.data import Replay
from npu_mlir.diagnostics import CompileError, listing, note, silenced, warn
from npu_mlir.dialects import tf
from npu_mlir.files import dry_run
from npu_mlir.ir.function import Function
from npu_mlir.ir.locations import layer_name
from npu_mlir.ir.passes import Pass
from npu_mlir.ir.reachability import precedes_products
from npu_mlir.ir.types import shape_of
from npu_mlir.passes.memory.plan_memory import PlanMemory
from npu_mlir.passes.pipeline.per_layer import LayerSettings
from npu_mlir.passes.pipeline.pipelines import Compile, Lower
from npu_mlir.passes.quantize.calibration_table import add_wide_layers, read_wide_layers
from npu_mlir.passes.quantize.gather import samples_for
from npu_mlir.passes.quantize.insert_quant import InsertQuant
from npu_mlir.passes.quantize.prepare_softmax import PrepareSoftmax
from npu_mlir.passes.quantize.probe import pays_to_build
from npu_mlir.passes.sparsity.permute_channels import PermuteChannels
from npu_mlir.reports.accuracy import FLAT_DB, Accuracy

NOISE_DB, POOR_DB = 3.0, 15.0
# A logarithm makes any error of a small value a large one, so more is asked of its model.
POOR_LOGARITHM_DB = 30.0
# Samples for a first look. Nothing is changed or refused without a second.
FIRST_LOOK, SECOND_LOOK = 8, 64
SLOW_LOOK = 2  # of a large model whose instructions numpy must run
FIRST_STEPS, SECOND_STEPS = 64, 4096  # of a model with states


def compile_checked(module: ModuleOp, options: Compile) -> Model:
    options = replace(options, calibration=Replay(options.calibration))
    source, result = module.clone(), _Result(module, options)
    if obstacle := result.obstacle:
        note(f"accuracy is not checked, since {obstacle}")
        return result.model
    if raised := result.mend():
        result = _Result(source, with_layers(options, raised))
        result.model.raised = raised
        if options.calibration_table:
            add_wide_layers(options.calibration_table, raised)
    if refusal := _refusal(result, options):
        raise refusal
    if result.choosers:
        note(f"accuracy is that of the candidates from which '{result.choosers[0]}' chooses")
    result.model.accuracy = result.reported()
    if (worst := _worst(result.model.accuracy, POOR_DB)).score < POOR_DB:
        warn(f"{worst} is far from the float model; `npuc compare` finds the layers at fault")
    return result.model


def wide_layers(module: ModuleOp, options: Compile) -> Raised:
    """The layers that a whole compile would keep wide. Nothing is refused."""
    if not options.checks_itself or not _may_widen(options):
        return {}
    whole = replace(options, stop_after=None)
    try:
        with silenced(), dry_run():
            result = _Result(module.clone(), whole, needs_model=False)
    except CompileError as error:  # the passes that fail may lie beyond an early stop
        note(f"accuracy is not checked, since a whole compile fails: {error}")
        return {}
    if obstacle := result.obstacle:
        note(f"accuracy is not checked, since {obstacle}")
        return {}
    return result.mend()


def with_tables_layers(options: Compile) -> Compile:
    """For a compile from a table alone: with the layers that the table says must stay wide."""
    table = options.calibration_table
    if table is None or options.stays_float or not (raised := read_wide_layers(table)):
        return options
    if not _may_widen(options):
        raise CompileError(
            f"{table}: rounding ruins the model unless {_listed(raised)}; drop integer_io and "
            "allow cpu_fallback, or delete those lines of the table"
        )
    note(f"as {table} says, these layers stay wide: {_listed(raised)}")
    return with_layers(options, raised)


def _listed(raised: Raised) -> str:
    return listing([f"{name}={precision}" for name, precision in raised.items()])


def _may_widen(options: Compile) -> bool:
    return options.cpu_fallback and not options.integer_io


def with_layers(options: Compile, raised: Raised) -> Compile:
    pinned = LayerSettings("layer_precision", options.layer_precision).values
    return replace(options, layer_precision=raised | pinned or None)


class _Result:
    """A compiled model, and its function as it was before pruning, before rounding and after."""

    _unpruned: Function | None = None
    _unrounded: Function
    _rounded: Function | None = None
    choosers: Sequence[str] = ()

    def __init__(self, module: ModuleOp, options: Compile, needs_model: bool = True) -> None:
        self._options = options
        stages = self._stages(module)
        if needs_model or not self._is_altered:
            self.model = build(module, stages)
            return
        for stage in takewhile(lambda _: self._rounded is None, stages):
            stage.run(Function.main(module))

    def _stages(self, module: ModuleOp) -> Iterator[Pass]:
        for stage in self._options.steps():
            if stage.name == PermuteChannels.name:
                self._unpruned = _measurable(module)
            elif stage.name == PrepareSoftmax.name:
                self.choosers = list(map(layer_name, choosers(Function.main(module))))
                self._unrounded = _measurable(module)
            yield stage
            if stage.name == InsertQuant.name and (self._is_altered or self.choosers):
                self._rounded = _measurable(module)

    @property
    def _is_altered(self) -> bool:
        """Whether later passes may give the model other inputs, or another meaning."""
        o = self._options
        return o.reads_camera or bool(o.before or o.after or o.replace)

    @property
    def obstacle(self) -> str | None:
        """Why the model cannot be held against its float self, if it cannot."""
        functions = list(filter(None, (self._unpruned, self._unrounded, self._rounded)))
        if any(has_foreign_ops(function.module) for function in functions):
            return "the model has ops of a plugin's dialect when it is quantized"
        ends = [
            [(name, shape_of(value)) for name, value in (*f.inputs.items(), *f.outputs.items())]
            for f in functions
        ]
        is_changed = any(each != ends[0] for each in ends)
        return "an added pass has changed the model's ends" if is_changed else None

    @cached_property
    def _measured(self) -> Model:
        if self._rounded is None:
            return self.model
        with silenced():
            return build(self._rounded.module, [*Lower().expand(), PlanMemory("host")])

    @cached_property
    def _look(self) -> tuple[Judge, list[Accuracy]]:
        """Against the float model that was quantized, which pruning may have changed."""
        function = self._unrounded
        samples = samples_for(function, self._options.calibration)
        is_slow = self._options.machine.backend and pays_to_build(function, SECOND_LOOK)
        first = SLOW_LOOK if is_slow else FIRST_LOOK
        for look in (FIRST_STEPS, SECOND_STEPS) if function.states else (first, SECOND_LOOK):
            judge = Judge(function, samples, look)
            figures = judge(self._measured)
            if len(samples) <= look or not self._is_poor(_worst(figures, self._poor_db)):
                break
        return judge, figures

    @property
    def judge(self) -> Judge:
        return self._look[0]

    @property
    def worst(self) -> Accuracy:
        return _worst(self._look[1], self._poor_db)

    def mend(self) -> Raised:
        """The layers to keep wide, if the model is poor and they would help."""
        if not self._is_poor(self.worst) or not _may_widen(self._options):
            return {}
        if raised := self.wide_layers(self._options) or {}:
            note(f"rounding would ruin {self.worst}, so these layers stay wide: {_listed(raised)}")
        return raised

    def wide_layers(self, options: Compile) -> Raised | None:
        """Samples that are all alike also flatten an output, so only a front end is blamed."""
        is_only_flat = self.worst.score >= self._poor_db
        return widen(self.judge, options, self.worst.varying_score, is_only_flat)

    def _is_poor(self, accuracy: Accuracy) -> bool:
        return accuracy.score < self._poor_db or accuracy.varying_score < FLAT_DB

    @cached_property
    def _poor_db(self) -> float:
        logarithms = (op for op in self._unrounded.walk() if isinstance(op, tf.Log))
        return (
            POOR_DB if all(precedes_products(op.input) for op in logarithms) else POOR_LOGARITHM_DB
        )

    def reported(self) -> list[Accuracy]:
        """Against the source, so that the cost of pruning shows too."""
        if self._unpruned is None:
            return self._look[1]
        samples = samples_for(self._unpruned, self._options.calibration)
        return Judge(self._unpruned, samples, len(self.judge.samples))(self._measured)


def _measurable(module: ModuleOp) -> Function:
    function = Function.main(module.clone())
    stop_at_choices(function)
    return function


def _worst(figures: list[Accuracy], poor: float) -> Accuracy:
    """The lowest if any is poor, and otherwise the flattest."""
    lowest = min(figures, key=lambda accuracy: accuracy.score, default=Accuracy("", agreement=1))
    return (
        lowest
        if lowest.score < poor
        else min(figures, key=lambda a: a.varying_score, default=lowest)
    )


def _refusal(result: _Result, options: Compile) -> CompileError | None:
    """It blames the first layer that the default options would keep wide, or else the output's."""
    worst, function = result.worst, result.judge.function
    if worst.varying_score >= NOISE_DB:
        return None
    usual: dict[str, Any] = {
        "integer_io": False,
        "precision": None,
        "layer_precision": None,
        "cpu_fallback": True,
    }
    given = [name for name, value in usual.items() if getattr(options, name) != value]
    raised = result.wide_layers(replace(options, **usual)) if given else None
    if worst.score >= NOISE_DB and raised is None:
        return None
    last = worst.part or function.value_names()[function.outputs[worst.output]]
    ways = [f"drop {' and '.join(given)}"] if given else ["use precision fp32"]
    if worst.part and options.integer_io and not raised:
        ways.insert(0, "make each part an output of its own, with outputs")
    return CompileError(
        f"rounding leaves only noise of {worst}; {', or '.join(ways)}. "
        "check_accuracy=False compiles it all the same",
        layer=next(iter(raised or ()), last),
    )
