"""Automatic mixed precision: raises as few layers as it can until the model meets a goal."""

from bisect import bisect_left
from collections.abc import Mapping, Sequence
from dataclasses import replace

from xdsl.dialects.builtin import ModuleOp

from npu_mlir.api.goal import Goal
from npu_mlir.api.judge import Judge
from npu_mlir.api.measuring import first, output_noise, outputs_of
from npu_mlir.api.model import Model
from npu_mlir.api.trials import Raised, Trials, is_camera_layer
from npu_mlir.data import progress
from npu_mlir.diagnostics import CompileError, note, silenced
from npu_mlir.dialects import tf
from npu_mlir.dialects.custom import CustomOp
from npu_mlir.ir.locations import layer_name
from npu_mlir.ir.op import TensorOp
from npu_mlir.ir.passes import Pass
from npu_mlir.passes.pipeline.per_layer import layer_bits
from npu_mlir.passes.pipeline.pipelines import Compile
from npu_mlir.passes.quantize.insert_quant import InsertQuant

SAMPLES_TO_RANK = 32


def compile_to_goal(module: ModuleOp, options: Compile, goal: Goal) -> Model:
    _require_calibration(options)
    trials = Trials(module, options)
    raised = raise_layers(trials, goal)
    model = trials.compile(layer_precision=trials.pinned | raised)
    model.raised = raised
    if options.check_accuracy:
        with silenced():
            samples = trials.open(trials.options.calibration)
        model.accuracy = Judge(trials.source, samples, SAMPLES_TO_RANK)(model)
    return model


def start_for_goal(
    module: ModuleOp, options: Compile, goal: Goal
) -> tuple[ModuleOp, Sequence[Pass]]:
    """For a compile that stops early: the model with its layers raised, and what is left to run."""
    _require_calibration(options)
    trials = Trials(module, replace(options, stop_after=None))
    raised = trials.pinned | raise_layers(trials, goal)
    return trials.start(layer_precision=raised, stop_after=options.stop_after)


def raise_layers(trials: Trials, goal: Goal) -> Raised:
    """The layers to raise. They stay in integers unless int16 everywhere falls short."""
    _require_calibration(trials.options)
    search = _Search(trials, goal)
    raised = search.run()
    listed = ",".join(f"{name}={precision}" for name, precision in raised.items())
    changes = f"{len(raised)} of {len(search.layers)} layers raised: {listed}"
    note(f"{search.describe(raised)} with {changes if raised else 'no layer raised'}")
    return raised


class _Search:
    def __init__(self, trials: Trials, goal: Goal) -> None:
        self._trials, self._goal = trials, goal
        self._samples = trials.open(trials.options.calibration)
        self._expected = list(outputs_of(trials.reference, self._samples))
        self._scores: dict[tuple[frozenset[tuple[str, str]], bool], dict[str, float]] = {}
        self.layers = _free_layers(trials)
        self._is_rough = False

    def run(self) -> Raised:
        if self._suffices({}):
            return {}
        options = self._trials.options
        tries_int16 = options.precision != "int16" and options.machine.runs("int16")
        # To name a layer is to keep its weights in eight bits.
        ladder: list[str] = [options.precision or "int8"] * self._trials.narrows
        ladder += ["int16"] * tries_int16 + ["fp32"] * (not options.integer_io)
        best: Raised = {}
        for step, precision in enumerate(ladder):
            if self._suffices(best := dict.fromkeys(self.layers, precision)):
                return self._fewest(precision, ladder[:step])
        widest = ladder[-1] if ladder else options.precision or "int8"
        way_out = "lower it" + ", or drop integer_io" * options.integer_io
        raise CompileError(
            f"the goal of {_describe(self._targets)} is out of reach: with every free layer in "
            f"{widest} the model has {self.describe(best)}; {way_out}"
        )

    def describe(self, raised: Raised) -> str:
        return _describe(self._score(raised))

    def _fewest(self, precision: str, lower: Sequence[str]) -> Raised:
        """Narrow weights take long to choose, so the search is rough, and its result checked."""
        self._is_rough = self._trials.narrows
        harm = {name: self._harm(name, precision) for name in progress(self.layers, "ranking")}
        ranked = sorted(self.layers, key=harm.__getitem__, reverse=True)
        raised = self._trim(self._shortest_prefix(ranked, precision), lower)
        self._is_rough = False
        for layer in (name for name in ranked if raised.get(name) != precision):
            if self._suffices(raised):
                break
            raised[layer] = precision
        return {name: raised[name] for name in self.layers if name in raised}

    def _shortest_prefix(self, ranked: Sequence[str], precision: str) -> Raised:
        def prefix(count: int) -> Raised:
            return dict.fromkeys(ranked[:count], precision)

        return prefix(
            bisect_left(range(len(ranked)), True, key=lambda n: self._suffices(prefix(n)))
        )

    def _harm(self, layer: str, precision: str) -> float:
        """The outputs' relative noise when this layer alone is left low."""
        model = self._draft({name: precision for name in self.layers if name != layer})
        actual = outputs_of(model, first(self._samples, SAMPLES_TO_RANK))
        noise = output_noise(self._expected[:SAMPLES_TO_RANK], actual)
        return sum(10 ** (-each.sqnr / 10) for each in noise.values())

    def _trim(self, raised: Raised, lower: Sequence[str]) -> Raised:
        """Drop layers until none can be spared, then lower those that can do with less."""
        count = None
        while count != (count := len(raised)):
            for layer in reversed(list(raised)):
                if self._suffices(rest := {k: v for k, v in raised.items() if k != layer}):
                    raised = rest
        for precision in lower:
            for layer in reversed(list(raised)):
                if self._suffices(lowered := raised | {layer: precision}):
                    raised = lowered
        return raised

    @property
    def _targets(self) -> dict[str, float]:
        targets = {"sqnr": self._goal.target_sqnr, "metric": self._goal.target_metric}
        return {name: value for name, value in targets.items() if value is not None}

    def _suffices(self, raised: Raised) -> bool:
        return all(self._score(raised)[name] >= least for name, least in self._targets.items())

    def _score(self, raised: Raised) -> dict[str, float]:
        if (key := (frozenset(raised.items()), self._is_rough)) not in self._scores:
            model, scores = self._draft(raised), {}
            if self._goal.target_sqnr is not None:
                noise = output_noise(self._expected, outputs_of(model, self._samples))
                scores["sqnr"] = min(each.sqnr for each in noise.values())
            if self._goal.metric is not None:
                scores["metric"] = _number(self._goal.metric(model))
            self._scores[key] = scores
        return self._scores[key]

    def _draft(self, raised: Raised) -> Model:
        return self._trials.draft(
            layer_precision=self._trials.pinned | raised, rough=self._is_rough
        )


def _require_calibration(options: Compile) -> None:
    if options.calibration is None:
        raise CompileError("a goal for accuracy needs samples; give calibration data")
    if options.precision in ("fp32", "fp16"):
        raise CompileError(
            f"a goal for accuracy conflicts with precision {options.precision}; use int8 or int16"
        )
    with silenced():
        if not any(isinstance(step, InsertQuant) for step in options.steps()):
            raise CompileError(
                "a goal for accuracy is met by insert-quant, which does not run here; drop the "
                "goal, or let that pass run"
            )


def _free_layers(trials: Trials) -> list[str]:
    """The layers that read the model's own precision, less those that the user has set."""
    with silenced():
        pinned = layer_bits(trials.floats, trials.options.layer_precision)
    found = [
        layer_name(op)
        for op in trials.floats.walk()
        if isinstance(op, TensorOp) and op.operands and op not in pinned
        if op.macs
        or (isinstance(op, CustomOp) and op.integer_bits)
        or (trials.options.integer_io and not (op.keeps_values or type(op) is tf.Clamp))
    ]
    names = (name for name in dict.fromkeys(found) if name and not is_camera_layer(name))
    return [name for name in names if name not in trials.pinned]


def _number(value: object) -> float:
    try:
        return float(value)  # type: ignore[arg-type]
    except (TypeError, ValueError):
        raise CompileError(f"metric gave {value!r}; it must give one number") from None


def _describe(scores: Mapping[str, float]) -> str:
    formats = {"sqnr": "an SQNR of {:.1f} dB", "metric": "a metric of {:g}"}
    return " and ".join(formats[name].format(value) for name, value in scores.items())
