"""Compiles one model many ways from one calibration."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation

from npu_mlir.api.building import build
from npu_mlir.api.model import Model
from npu_mlir.api.weight_limit import compile_within
from npu_mlir.data import Replay, Samples, open_samples
from npu_mlir.diagnostics import silenced
from npu_mlir.dialects import quant, tf
from npu_mlir.ir.function import Function
from npu_mlir.ir.locations import layer_name
from npu_mlir.ir.op import Constant, TensorOp
from npu_mlir.ir.passes import Pass
from npu_mlir.ir.types import Value
from npu_mlir.passes.pipeline.edits import Edits
from npu_mlir.passes.pipeline.per_layer import BITS, LayerSettings, layer_bits
from npu_mlir.passes.pipeline.pipelines import Compile, Simplify
from npu_mlir.passes.pipeline.stages import with_record
from npu_mlir.passes.quantize.round_weights import RoundWeights
from npu_mlir.passes.quantize.strip_quant import StripQuant

if TYPE_CHECKING:
    from npu_mlir.passes.camera.insert_aipp import InsertAipp

Raised = dict[str, str]
"""The precisions of some layers, as `layer_precision` takes them."""

_CHANGING_CHANNELS = ("permute-channels", "prune-2of4", "equalize")
_FOLD = "fold-normalization"
_ROUNDING = ("split-inputs", "choose-weights", "round-weights", "reconstruct")
_SPLIT = "/split"
# `opt` never changes integer results, and at O0 every layer keeps a tensor of its own.
_DRAFT: dict[str, Any] = {"opt": "O0", "ram_limit": None, "cpu_fallback": True}
_DRAFT |= {"stream_rows": False, "stream_inputs": ""}


class _Phases(NamedTuple):
    calibration: Sequence[Pass]
    weights: Sequence[Pass]
    rest: Sequence[Pass]


@dataclass(frozen=True)
class _Rounded:
    """A model that `stage` has rounded, and the weights and biases that other precisions leave."""

    module: ModuleOp
    fp32: Function
    stage: RoundWeights | None = None

    @cached_property
    def int16(self) -> Function:
        """It costs another reading of the data, so it waits until a layer is raised."""
        if self.stage is None or self.stage.precision == "int16":
            return Function.main(self.module)
        wide = Function.main(self.fp32.module.clone())
        replace(self.stage, precision="int16").run(wide)
        return wide


class Trials:
    """Runs the passes that read data once, and the others anew for each set of options.

    With camera inputs, `source`, `reference` and what `open` gives take frames, as the results do.
    """

    def __init__(self, module: ModuleOp, options: Compile) -> None:
        if options.calibration is not None:
            options = replace(options, calibration=Replay(options.calibration))
        self.options, self._source = options, module.clone()
        self._calibrated = module
        self._after: dict[str, Function] = {}
        for stage in _phases(options.steps()).calibration:
            stage.run(function := Function.main(module))
            has_folded = stage.name == _FOLD and any(map(_is_folded, function.walk()))
            if has_folded or stage.name in _CHANGING_CHANNELS:
                self._after[stage.name] = Function.main(module.clone())
        self._first = self._round(options)
        self._rounded = {(frozenset[str](), True): self._first}
        self._chosen: tuple[object, _Rounded] = (_choice(options), self._first)
        self._unfolded: dict[frozenset[str], Trials] = {}

    @cached_property
    def floats(self) -> Function:
        """The float model, with its channels scaled, ordered and pruned as the compiled one's."""
        return list(self._after.values())[-1] if self._after else _stripped(self._source)

    @cached_property
    def source(self) -> Function:
        """The float model, only simplified."""
        return _stripped(self._filmed)

    @property
    def layered(self) -> Function:
        """`floats`, behind the cameras."""
        return self._behind_cameras(self.floats) if self._after else self.source

    @property
    def pruning(self) -> tuple[Function, Function] | None:
        """The float model just before it was pruned, and just after."""
        before, after = map(self._after.get, ("permute-channels", "prune-2of4"))
        if not before or not after:
            return None
        return self._behind_cameras(before), self._behind_cameras(after)

    @cached_property
    def reference(self) -> Model:
        """The source in fp32, which no pass for accuracy has touched."""
        with silenced():
            return build(self._filmed.clone(), Compile("host", precision="fp32").steps())

    @property
    def pinned(self) -> dict[str, str]:
        return LayerSettings("layer_precision", self.options.layer_precision).values

    @property
    def narrows(self) -> bool:
        """Whether some layers are chosen for fewer bits than eight, unless they are named."""
        return self.options.has_int4_weights or self.options.weight_limit is not None

    def compile(self, **changes: Any) -> Model:
        return build(*self.start(**changes))

    def start(self, *, rough: bool = False, **changes: Any) -> tuple[ModuleOp, Sequence[Pass]]:
        """The model with its weights rounded, and the passes that are still to run on it.

        Naming a layer changes which others get four bits, so all are chosen and rounded again.
        With `rough` the others stay as they are, which takes no time.
        """
        options = replace(self.options, **changes)
        with silenced():
            function = self._calibrated_for(options)._with_weights(options, rough)
        return function.module, _phases(_stages(options)).rest

    def draft(self, *, rough: bool = True, **changes: Any) -> Model:
        """A model with the results of `start`, but no effort spent on its speed or memory.

        The effort is spent if the user has named a pass that a draft would go without.
        """
        with silenced():
            levels = replace(self.options, **_DRAFT).levels()
            has_all = Edits.of(self.options).fit([s for level in levels.values() for s in level])
            module, steps = self.start(rough=rough, **(_DRAFT if has_all else {}) | changes)
            # Its masks stay as shallow as those of `floats`, against which it is measured.
            return build(module, [step for step in steps if step.name != "deepen-masks"])

    def within_limit(self, **changes: Any) -> dict[str, Any]:
        """The changes, with the lower aim by which a compile would keep its `weight_limit`."""
        if self.options.weight_limit is None:
            return changes

        def compile(_: ModuleOp, options: Compile) -> Model:
            changes["weight_limit"] = options.weight_limit
            return self.compile(**changes)

        with silenced():
            compile_within(ModuleOp([]), self.options, compile)
        return changes

    def open(self, data: Any) -> Samples:
        if self._aipp is None:
            inputs = self.reference.inputs
            return open_samples(data, {name: (t.shape, t.dtype) for name, t in inputs.items()})
        from npu_mlir.passes.camera.samples import camera_samples

        with silenced():
            cameras = self._aipp.cameras(self._before_cameras)
        return camera_samples(data, self._before_cameras, cameras)

    @cached_property
    def _aipp(self) -> "InsertAipp | None":
        if not self.options.reads_camera:
            return None
        from npu_mlir.passes.camera.insert_aipp import InsertAipp

        passes = (each for stage in _stages(self.options) for each in stage.expand())
        return next((stage for stage in passes if isinstance(stage, InsertAipp)), None)

    @cached_property
    def _before_cameras(self) -> Function:
        """A camera without a config takes the scale of a rounded input, so the casts stay."""
        function = Function.main(self._source.clone())
        with silenced():
            for stage in with_record(self.options, Simplify())[:2]:  # not the record's weights
                stage.run(function)
        return function

    @cached_property
    def _filmed(self) -> ModuleOp:
        return self._behind_cameras(self._before_cameras).module if self._aipp else self._source

    def _behind_cameras(self, function: Function) -> Function:
        if self._aipp is not None:
            with silenced():
                self._aipp.run(function := Function.main(function.module.clone()))
        return function

    def _calibrated_for(self, options: Compile) -> "Trials":
        """A wide first layer does not take the camera's scales, and so has other ranges."""
        if _FOLD not in self._after:
            return self
        bits = layer_bits(self.floats, options.layer_precision)
        names = frozenset(layer_name(op) for op in bits if bits[op] > 8 and _is_folded(op))
        if not names:
            return self
        if names not in self._unfolded:
            precisions = self.pinned | dict.fromkeys(names, "int16")
            own = replace(self.options, layer_precision=precisions)
            if own.calibration is not None:  # a trial must not write the table again
                own = replace(own, calibration_table=None)
            self._unfolded[names] = Trials(self._source.clone(), own)
        return self._unfolded[names]

    def _with_weights(self, options: Compile, rough: bool) -> Function:
        if self.narrows and not rough:
            if self._chosen[0] != _choice(options):
                self._chosen = _choice(options), self._round(options)
            return Function.main(self._chosen[1].module.clone())
        rounded = self._rounded_for(options)
        function = Function.main(rounded.module.clone())
        if self.narrows:
            rounded = self._rounded_for(options, narrows=False)
            _adopt_int8(function, rounded, options)
        _adopt_weights(function, rounded, options)
        return function

    def _rounded_for(self, options: Compile, narrows: bool = True) -> _Rounded:
        """A first layer with a precision of its own is not split, and so has other weights."""
        settings = LayerSettings("layer_precision", options.layer_precision)
        names = map(layer_name, self._first.fp32.walk())
        split = (name.removesuffix(_SPLIT) for name in names if name.endswith(_SPLIT))
        whole = frozenset(name for name in split if settings.find([name]))
        if (whole, narrows) not in self._rounded:
            own = replace(self.options, layer_precision=self.pinned | dict.fromkeys(whole, "int16"))
            if not narrows:  # the user's edits may name passes that then do not run
                own = replace(own, weight_bits=None, weight_limit=None, before=None, after=None)
                own = replace(own, **Edits.of(own).among(own.levels()["quantized"]))
            self._rounded[whole, narrows] = self._round(own)
        return self._rounded[whole, narrows]

    def _round(self, options: Compile) -> _Rounded:
        module = self._calibrated.clone()
        rounded = _Rounded(module, Function.main(module))
        for stage in _phases(_stages(options)).weights:
            if isinstance(stage, RoundWeights):
                rounded = _Rounded(module, Function.main(module.clone()), stage)
            stage.run(Function.main(module))
        return rounded


def is_camera_layer(name: str) -> bool:
    """Such a layer is not the source's, and has no precision to set."""
    return name.endswith("/aipp")


def _is_folded(op: Operation) -> bool:
    source = op.input.owner if isinstance(op, tf.Conv2D) else None
    return isinstance(source, TensorOp) and is_camera_layer(layer_name(source))


def _choice(options: Compile) -> object:
    """What the choice of narrow layers depends on, among the options that trials change."""
    return LayerSettings("layer_precision", options.layer_precision).values, options.weight_limit


def _stripped(module: ModuleOp) -> Function:
    function = Function.main(module.clone())
    with silenced():
        StripQuant().run(function)
        Simplify().run(function)
    return function


def _stages(options: Compile) -> Sequence[Pass]:
    with silenced():
        return options.steps()


def _phases(stages: Sequence[Pass]) -> _Phases:
    names = [stage.name for stage in stages]
    rest = next(i for i, name in enumerate(names) if name in ("insert-quant", "lower-to-npu"))
    weights = next((i for i, name in enumerate(names) if name in _ROUNDING), rest)
    return _Phases(stages[:weights], stages[weights:rest], stages[rest:])


def _adopt_weights(function: Function, rounded: _Rounded, options: Compile) -> None:
    """A layer raised since the rounding gets its float weights back, or the bias for int16."""
    bits = layer_bits(function, options.layer_precision)
    has_wide = BITS["int16"] in bits.values()
    functions = (function, rounded.fp32, rounded.int16 if has_wide else function)
    layers = ([op for op in f.walk() if isinstance(op, tf.Linear)] for f in functions)
    for op, original, wide in zip(*layers, strict=True):
        weights = [v.owner for v in original.operands[1:] if isinstance(v.owner, Constant)]
        if bits.get(op) == BITS["fp32"] and len(weights) == len(original.operands) - 1:
            b = tf.Builder(op)
            op.operands = [op.input, *(b.constant(w.value, w.element) for w in weights)]
        bias = None if wide.bias is None else wide.bias.owner
        if bits.get(op) == BITS["int16"] and isinstance(bias, Constant):
            op.operands[2] = tf.Builder(op).constant(bias.value, bias.element)


def _adopt_int8(function: Function, rounded: _Rounded, options: Compile) -> None:
    """A layer named since the rounding gets its weights and bias from the model in int8."""
    named, functions = (
        layer_bits(function, options.layer_precision),
        (function, Function.main(rounded.module)),
    )
    layers = ([op for op in f.walk() if isinstance(op, tf.Linear)] for f in functions)
    for op, wide in zip(*layers, strict=True):
        if op in named:
            copies = [_copy(value, tf.Builder(op)) for value in wide.operands[1:]]
            if all(copies):
                op.operands = [op.input, *filter(None, copies)]


def _copy(value: Value, b: tf.Builder) -> Value | None:
    """Of a constant, which may be quantized."""
    if isinstance(op := value.owner, quant.DCast):
        return (steps := _copy(op.input, b)) and b.dequantize(steps)
    return b.constant(op.value, op.element) if isinstance(op, Constant) else None
