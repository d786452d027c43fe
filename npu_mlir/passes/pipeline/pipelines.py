"""The named pipelines. The one-step compile is `compile`, and nothing more."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate

from npu_mlir.diagnostics import CompileError, silenced, suggest, warn
from npu_mlir.dialects import cmd
from npu_mlir.ir.function import Function
from npu_mlir.ir.passes import Pass, Pipeline
from npu_mlir.passes.commands.bufferize import Bufferize
from npu_mlir.passes.commands.lowering import LowerToCmd
from npu_mlir.passes.lower.fuse_activations import FuseActivations
from npu_mlir.passes.lower.fuse_quant import FuseQuant
from npu_mlir.passes.lower.fuse_residuals import FuseResiduals
from npu_mlir.passes.lower.lower_to_npu import LowerToNpu
from npu_mlir.passes.memory.fuse_in_cache import FuseInCache
from npu_mlir.passes.pipeline import stages
from npu_mlir.passes.pipeline.edits import Edits, StandIn, runs_of, unknown_pass
from npu_mlir.passes.pipeline.option_checks import (
    check_options,
    options_of,
    warn_of_dropped_options,
)
from npu_mlir.passes.pipeline.options import Options
from npu_mlir.passes.pipeline.set_target import SetTarget
from npu_mlir.passes.pipeline.xdsl_passes import expanded
from npu_mlir.passes.quantize.strip_quant import StripQuant
from npu_mlir.passes.simplify.canonicalize import Canonicalize
from npu_mlir.passes.simplify.expand_fft import ExpandFft
from npu_mlir.passes.simplify.fold_batch_norm import FoldBatchNorm
from npu_mlir.passes.simplify.recognize import Recognize
from npu_mlir.passes.simplify.sink_transposes import SinkTransposes
from npu_mlir.passes.simplify.tie_tables import TieTables
from npu_mlir.passes.transformer.fuse_attention import FuseAttention
from npu_mlir.passes.transformer.fuse_tokens import FuseTokens
from npu_mlir.program.backend import Levels, backend_for
from npu_mlir.targets import named_target

FUSIONS = tuple(
    kind.name
    for kind in (
        FoldBatchNorm,
        FuseActivations,
        FuseResiduals,
        FuseAttention,
        FuseTokens,
        FuseInCache,
    )
)
INSTRUCTIONS = "instructions"  # the level that a back end adds


@dataclass(frozen=True)
class Simplify(Pipeline):
    """The passes that tidy an imported graph, and change its results by float rounding at most."""

    name = "simplify"

    def stages(self) -> Iterator[Pass]:
        yield from (Canonicalize(), Recognize(), SinkTransposes(), Canonicalize())
        yield from (TieTables(), FoldBatchNorm(), Canonicalize())


@dataclass(frozen=True)
class Lower(Pipeline):
    """From tf and quant ops to fused npu ops, in integers wherever the casts allow."""

    name = "lower"
    keep_weights: bool = True
    keep_steps: bool = False

    def stages(self) -> Iterator[Pass]:
        yield from (
            LowerToNpu(),
            FuseActivations(),
            FuseQuant(self.keep_weights, self.keep_steps),
            FuseActivations(),
        )


@dataclass(frozen=True)
class Compile(Options, Pipeline):
    """From an imported graph to placed npu ops, with the options of `npu_mlir.compile`."""

    name = "compile"

    def stages(self) -> Iterator[Pass]:
        yield from self.steps()

    def run(self, function: Function) -> None:
        for step in self.with_target_of(function).steps():
            step.run(function)

    def steps(self) -> list[Pass]:
        """What runs. A pass that is replaced or skipped is still there by name, as a `StandIn`."""
        check_options(self)
        return self._edited(self.levels())

    def steps_from_placed(self, function: Function) -> list[Pass]:
        """What is left to run on IR that has a memory plan, or is commands already."""
        commands = [] if cmd.is_lowered(function) else LowerToCmd().expand()
        levels: Levels = {"placed": [], "cmd": commands}
        if backend := backend_for(self.machine):
            levels = {"placed": [], "cmd": commands[:1], INSTRUCTIONS: backend.lowering()}
        return self._edited(levels)

    def reaches(self, option: str) -> bool:
        """Whether a pass that runs is handed the option."""
        with silenced():
            return option in options_of(self.steps())

    def levels(self) -> Levels:
        """The standard passes that lead to each level from the one before."""
        if self.calibration is not None:
            from npu_mlir.data import Replay

            if not isinstance(self.calibration, Replay):
                return replace(self, calibration=Replay(self.calibration)).levels()
        levels: Levels = {
            "imported": [],
            "simplified": [
                SetTarget("host" if self.target is None else self.target),
                *[StripQuant()] * (self.precision in ("fp32", "fp16")),
                *[ExpandFft()] * (self.integer_io or self.machine.npu is not None),
                *stages.with_record(self, Simplify()),
            ],
            "quantized": [
                *stages.pruning(self),
                *stages.with_camera_inputs(self, stages.quantization(self)),
            ],
            "lowered": [
                Lower(
                    self.weight_bits is None, keep_steps=bool(self.io_type) and not self.integer_io
                ),
                *stages.arithmetic(self),
                *stages.dead_channels(self),
                *[FuseResiduals()] * (self.opt != "O0"),
                *stages.storage(self),
            ],
            "placed": [
                *[FuseAttention(self.saves_ram), FuseTokens(self.saves_ram)]
                * (self.opt != "O0" and self.machine.is_vector),
                *stages.memory(self),
                *stages.scheduling(self),
            ],
            "cmd": [LowerToCmd()],
        }
        if backend := backend_for(self.machine):
            own = {"cmd": [Bufferize()], INSTRUCTIONS: backend.lowering()}
            levels = backend.levels({level: expanded(p) for level, p in levels.items()} | own, self)
        off = self.fusions_off.split(",") if isinstance(self.fusions_off, str) else self.fusions_off
        for name in off:
            if name and name not in FUSIONS:
                raise CompileError(f"fusions_off cannot be {name!r}; {suggest(name, FUSIONS)}")
        return {
            level: [stage for stage in expanded(passes) if stage.name not in off]
            for level, passes in levels.items()
        }

    def _edited(self, levels: Levels) -> list[Pass]:
        edits, usual = Edits.of(self), [stage for passes in levels.values() for stage in passes]
        names = [stage.name for stage in usual]
        groups = edits.apply(usual, names)
        # The commands are otherwise made when the IR is emitted.
        names_commands = edits.named & {stage.name for stage in levels["cmd"]}
        last = INSTRUCTIONS if INSTRUCTIONS in levels else "cmd" if names_commands else "placed"
        end = self.stop_after or last
        ends = dict(zip(levels, accumulate(map(len, levels.values())), strict=True))
        steps = [step for group in groups for step in group]
        if end in ends:
            kept = sum(map(len, groups[: ends[end]]))
        elif runs := runs_of(end, usual):
            kept = sum(map(len, groups[: runs[-1] + 1]))
        else:
            return self._warned(usual, steps, _through_added(end, steps, [*levels, *names]))
        return self._warned(usual, steps, steps[:kept])

    def _warned(self, usual: list[Pass], whole: list[Pass], kept: list[Pass]) -> list[Pass]:
        standard = set(map(id, usual))
        warn_of_dropped_options(self, usual, [step for step in kept if id(step) in standard])
        if late := [step.name for step in whole[len(kept) :] if id(step) not in standard]:
            warn(f"the compile stops after '{self.stop_after}', and so before {', '.join(late)}")
        return kept

    def with_target_of(self, function: Function) -> "Compile":
        """The same pipeline for the function's own target, unless it names one itself."""
        return replace(self, target=named_target(function)) if self.target is None else self

    def for_model(self, function: Function) -> "Compile":
        """The same pipeline, with calibration data that is camera bytes made the model's inputs."""
        if self.calibration is None or not self.reads_camera:
            return self
        from npu_mlir.passes.camera.inputs import camera_inputs
        from npu_mlir.passes.camera.samples import model_samples

        cameras = camera_inputs(function, self.aipp, self.input_source)
        return replace(self, calibration=model_samples(self.calibration, function, cameras))


def _through_added(end: str, steps: Sequence[Pass], known: Sequence[str]) -> list[Pass]:
    """The steps up to a pass of the user's, which may be one of several that replace another."""
    flat = [(i, n, p) for i, step in enumerate(steps) for n, p in enumerate(step.expand(), 1)]
    passes = [stage for _, _, stage in flat]
    if not (runs := runs_of(end, passes)):
        raise unknown_pass("stop_after", end, passes, [*known, *(stage.name for stage in passes)])
    index, count, _ = flat[runs[-1]]
    last = steps[index]
    if isinstance(last, StandIn):
        last = StandIn(last.original, last.passes[:count])
    return [*steps[:index], last]
