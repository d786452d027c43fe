"""Compiles one model many ways from one calibration."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

from xdsl.dialects.builtin import ModuleOp

from npu_mlir.api.building import build
from npu_mlir.api.model import Model
from npu_mlir.data import Replay, Samples, open_samples
from npu_mlir.diagnostics import CompileError, silenced
from npu_mlir.dialects import tf
from npu_mlir.ir.function import Function
from npu_mlir.ir.locations import layer_name
from npu_mlir.ir.op import Constant
from npu_mlir.ir.passes import Pass
from npu_mlir.passes.pipeline.edits import Edits
from npu_mlir.passes.pipeline.per_layer import BITS, LayerSettings, layer_bits
from npu_mlir.passes.pipeline.pipelines import Compile, Simplify
from npu_mlir.passes.quantize.round_weights import RoundWeights
from npu_mlir.passes.quantize.strip_quant import StripQuant

Raised = dict[str, str]
"""The precisions of some layers, as `layer_precision` takes them."""

_CHANGING_CHANNELS = ("permute-channels", "prune-2of4", "equalize")
_ROUNDING = ("split-inputs", "choose-weights", "round-weights")
_SPLIT = "/split"
# `opt` never changes integer results, and at O0 every layer keeps a tensor of its own.
_DRAFT: dict[str, Any] = {"opt": "O0", "ram_limit": None, "cpu_fallback": True}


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
    """Runs the passes that read data once, and the others anew for each set of options."""

    def __init__(self, module: ModuleOp, options: Compile) -> None:
        if any(stage.name == "insert-aipp" for stage in _stages(options)):
            raise CompileError(
                "the float model takes no camera bytes to compare on; leave out aipp and "
                "input_source here, and compile with them and the layer_precision found"
            )
        if options.calibration is not None:
            options = replace(options, calibration=Replay(options.calibration))
        self.options, self._source = options, module.clone()
        self._calibrated = module
        self._after: dict[str, Function] = {}
        for stage in _phases(options.steps()).calibration:
            stage.run(Function.main(module))
            if stage.name in _CHANGING_CHANNELS:
                self._after[stage.name] = Function.main(module.clone())
        self._rounded = {frozenset[str](): self._round(options)}

    @cached_property
    def floats(self) -> Function:
        """The float model, with its channels scaled, ordered and pruned as the compiled one's."""
        return list(self._after.values())[-1] if self._after else self.source

    @cached_property
    def source(self) -> Function:
        """The float model, only simplified."""
        function = Function.main(self._source.clone())
        with silenced():
            StripQuant().run(function)
            Simplify().run(function)
        return function

    @property
    def pruning(self) -> tuple[Function, Function] | None:
        """The float model just before it was pruned, and just after."""
        before, after = map(self._after.get, ("permute-channels", "prune-2of4"))
        return (before, after) if before and after else None

    @cached_property
    def reference(self) -> Model:
        """The source in fp32, which no pass for accuracy has touched."""
        with silenced():
            return build(self._source.clone(), Compile("host", precision="fp32").steps())

    @property
    def pinned(self) -> dict[str, str]:
        return LayerSettings("layer_precision", self.options.layer_precision).values

    def compile(self, **changes: Any) -> Model:
        return build(*self.start(**changes))

    def start(self, **changes: Any) -> tuple[ModuleOp, Sequence[Pass]]:
        """The model with its weights rounded, and the passes that are still to run on it."""
        options = replace(self.options, **changes)
        with silenced():
            rounded = self._rounded_for(options)
            function = Function.main(rounded.module.clone())
            _adopt_weights(function, rounded, options)
        return function.module, _phases(_stages(options)).rest

    def draft(self, **changes: Any) -> Model:
        """A model with the results of `compile`, but no effort spent on its speed or memory.

        The effort is spent if the user has named a pass that a draft would go without.
        """
        with silenced():
            levels = replace(self.options, **_DRAFT | changes).levels()
            has_all = Edits.of(self.options).fit([s for level in levels.values() for s in level])
            return self.compile(**(_DRAFT if has_all else {}) | changes)

    def open(self, data: Any) -> Samples:
        inputs = self.reference.inputs
        return open_samples(data, {name: (t.shape, t.dtype) for name, t in inputs.items()})

    def _rounded_for(self, options: Compile) -> _Rounded:
        """A first layer with a precision of its own is not split, and so has other weights."""
        settings = LayerSettings("layer_precision", options.layer_precision)
        names = map(layer_name, self._rounded[frozenset()].fp32.walk())
        split = (name.removesuffix(_SPLIT) for name in names if name.endswith(_SPLIT))
        whole = frozenset(name for name in split if settings.find([name]))
        if whole not in self._rounded:
            precisions = self.pinned | dict.fromkeys(whole, "int16")
            self._rounded[whole] = self._round(replace(self.options, layer_precision=precisions))
        return self._rounded[whole]

    def _round(self, options: Compile) -> _Rounded:
        module = self._calibrated.clone()
        rounded = _Rounded(module, Function.main(module))
        for stage in _phases(_stages(options)).weights:
            if isinstance(stage, RoundWeights):
                rounded = _Rounded(module, Function.main(module.clone()), stage)
            stage.run(Function.main(module))
        return rounded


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
