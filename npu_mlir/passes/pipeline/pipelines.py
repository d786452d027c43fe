"""The named pipelines. The one-step compile is `compile`, and nothing more."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from npu_mlir.diagnostics import CompileError, suggest
from npu_mlir.ir.function import Function
from npu_mlir.ir.passes import Pass, Pipeline
from npu_mlir.passes.commands.lowering import LowerToCmd
from npu_mlir.passes.lower.fuse_activations import FuseActivations
from npu_mlir.passes.lower.fuse_quant import FuseQuant
from npu_mlir.passes.lower.fuse_residuals import FuseResiduals
from npu_mlir.passes.lower.lower_to_npu import LowerToNpu
from npu_mlir.passes.memory.fuse_in_cache import FuseInCache
from npu_mlir.passes.pipeline import stages
from npu_mlir.passes.pipeline.insertion import anchors, with_additions
from npu_mlir.passes.pipeline.option_checks import check_options
from npu_mlir.passes.pipeline.options import Options
from npu_mlir.passes.quantize.strip_quant import StripQuant
from npu_mlir.passes.simplify.canonicalize import Canonicalize
from npu_mlir.passes.simplify.fold_batch_norm import FoldBatchNorm
from npu_mlir.passes.simplify.recognize import Recognize
from npu_mlir.passes.simplify.sink_transposes import SinkTransposes

FUSIONS = (FoldBatchNorm.name, FuseActivations.name, FuseResiduals.name, FuseInCache.name)


@dataclass(frozen=True)
class Simplify(Pipeline):
    """The passes that tidy an imported graph, and change its results by float rounding at most."""

    name = "simplify"

    def stages(self) -> Iterator[Pass]:
        yield from (Canonicalize(), Recognize(), SinkTransposes(), Canonicalize())
        yield from (FoldBatchNorm(), Canonicalize())


@dataclass(frozen=True)
class Lower(Pipeline):
    """From tf and quant ops to fused npu ops, in integers wherever the casts allow."""

    name = "lower"

    def stages(self) -> Iterator[Pass]:
        yield from (LowerToNpu(), FuseActivations(), FuseQuant(), FuseActivations())


@dataclass(frozen=True)
class Compile(Options, Pipeline):
    """From an imported graph to placed npu ops, with the options of `npu_mlir.compile`."""

    name = "compile"

    def stages(self) -> Iterator[Pass]:
        if self.calibration is not None:
            from npu_mlir.data import Replay

            if not isinstance(self.calibration, Replay):
                yield from replace(self, calibration=Replay(self.calibration)).stages()
                return
        check_options(self)
        if self.precision in ("fp32", "fp16"):
            yield StripQuant()
        yield from stages.with_record(self, Simplify())
        yield from stages.pruning(self)
        yield from stages.with_camera_inputs(self, stages.quantization(self))
        yield Lower()
        yield from stages.arithmetic(self)
        if self.opt != "O0":
            yield FuseResiduals()
        yield from stages.storage(self)
        yield from stages.memory(self)
        yield from stages.scheduling(self)

    def expand(self) -> Sequence[Pass]:
        off = self.fusions_off.split(",") if isinstance(self.fusions_off, str) else self.fusions_off
        for name in off:
            if name and name not in FUSIONS:
                raise CompileError(f"fusions_off cannot be {name!r}; {suggest(name, FUSIONS)}")
        kept = [stage for stage in super().expand() if stage.name not in off]
        commands = LowerToCmd().expand()
        if anchors(self.before, self.after) & {stage.name for stage in commands}:
            kept += commands  # otherwise they run when the IR is emitted
        return with_additions(kept, self.before, self.after)

    def for_model(self, function: Function) -> "Compile":
        """The same pipeline, with calibration data that is camera bytes made the model's inputs."""
        if self.calibration is None or not self.reads_camera:
            return self
        from npu_mlir.passes.camera.inputs import camera_inputs
        from npu_mlir.passes.camera.samples import model_samples

        cameras = camera_inputs(function, self.aipp, self.input_source)
        return replace(self, calibration=model_samples(self.calibration, function, cameras))
