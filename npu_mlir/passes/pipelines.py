"""The named pipelines. The one-step compile is `compile`, and nothing more."""

from collections.abc import Iterator, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, replace

from npu_mlir.data import Replay
from npu_mlir.diagnostics import CompileError, suggest, warn
from npu_mlir.ir.function import Function
from npu_mlir.ir.passes import Pass, Pipeline
from npu_mlir.passes.accuracy.recipe import Quantize
from npu_mlir.passes.calibrate import Calibrate
from npu_mlir.passes.camera.fold_normalization import FoldNormalization
from npu_mlir.passes.camera.fuse_first_layer import FuseFirstLayer
from npu_mlir.passes.camera.inputs import camera_inputs
from npu_mlir.passes.camera.insert_aipp import InsertAipp
from npu_mlir.passes.camera.samples import model_samples
from npu_mlir.passes.canonicalize import Canonicalize
from npu_mlir.passes.check_precision import CheckPrecision
from npu_mlir.passes.compress.compress_weights import CompressWeights
from npu_mlir.passes.compress.pack_sparse import PackSparse
from npu_mlir.passes.compress.permute_channels import PermuteChannels
from npu_mlir.passes.compress.prune_2of4 import Prune2of4
from npu_mlir.passes.compress.set_io_type import SetIoType
from npu_mlir.passes.compress.to_fp16 import ToFp16
from npu_mlir.passes.fold_batch_norm import FoldBatchNorm
from npu_mlir.passes.fuse_activations import FuseActivations
from npu_mlir.passes.fuse_quant import FuseQuant
from npu_mlir.passes.fuse_residuals import FuseResiduals
from npu_mlir.passes.insert_quant import InsertQuant
from npu_mlir.passes.insertion import with_additions
from npu_mlir.passes.lower_to_npu import LowerToNpu
from npu_mlir.passes.options import Options
from npu_mlir.passes.plan_memory import PlanMemory
from npu_mlir.passes.ram.in_place import InPlace
from npu_mlir.passes.ram.make_views import MakeViews
from npu_mlir.passes.ram.order_ops import OrderOps
from npu_mlir.passes.ram.roll_rows import RollRows
from npu_mlir.passes.recognize import Recognize
from npu_mlir.passes.record.apply_record import RecordInputs, RecordWeights
from npu_mlir.passes.schedule.assign_engines import AssignEngines
from npu_mlir.passes.schedule.round_by_floats import RoundByFloats
from npu_mlir.passes.schedule.schedule import Schedule
from npu_mlir.passes.schedule.use_float_type import UseFloatType
from npu_mlir.passes.sink_transposes import SinkTransposes
from npu_mlir.passes.strip_quant import StripQuant
from npu_mlir.targets import load_target

FUSIONS = (FoldBatchNorm.name, FuseActivations.name, FuseResiduals.name)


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
        if self.calibration is not None and not isinstance(self.calibration, Replay):
            yield from replace(self, calibration=Replay(self.calibration)).stages()
            return
        self._refuse_unsupported()
        if self._is_float:
            yield StripQuant()
        yield from self._recorded(Simplify())
        yield from self._pruning()
        yield from self._camera_input(self._quantization())
        yield Lower()
        if load_target(self.target).rounding == "float32":
            yield RoundByFloats()
        if self._reads_camera:
            yield self._first_layer
        if self.integer_io or self.precision in ("int8", "int16"):
            yield CheckPrecision(self.integer_io, self.layer_precision)
        if self.opt != "O0":
            yield FuseResiduals()
        yield from self._storage()
        yield from self._memory()
        yield from self._scheduling()

    def expand(self) -> Sequence[Pass]:
        off = self.fusions_off.split(",") if isinstance(self.fusions_off, str) else self.fusions_off
        for name in off:
            if name and name not in FUSIONS:
                raise CompileError(f"fusions_off cannot be {name!r}; {suggest(name, FUSIONS)}")
        stages = [stage for stage in super().expand() if stage.name not in off]
        return with_additions(stages, self.before, self.after)

    def _recorded(self, simplify: Pass) -> Sequence[Pass]:
        """A record describes the source's own layers, so nothing may rescale them first."""
        if self.record is None:
            return [simplify]
        for name in ("calibration", "calibration_table", "layer_precision", "integer_io"):
            if getattr(self, name) is not getattr(Options, name):
                raise CompileError(f"record conflicts with {name}; drop one of them")
        if self.precision not in (None, "int8"):
            raise CompileError(f"record conflicts with precision {self.precision}; drop one")
        return [RecordInputs(self.record), simplify, RecordWeights(self.record)]

    def _memory(self) -> Iterator[Pass]:
        """An NPU moves tiles of whole tensors, so only a CPU gets views and rolling rows."""
        saves = self.reuse_memory and self.opt != "O0"
        shares = saves and not load_target(self.target).npu
        squeezes = self.opt == "size" or self.ram_limit is not None
        if saves and self.order_ops:
            yield OrderOps()
        if shares and squeezes and (self.roll_rows or self.overlap):
            yield RollRows(
                self.target,
                None if self.opt == "size" else self.ram_limit,
                RollRows.longest if self.roll_rows else 1,
                self.overlap,
                self.views,
                self.in_place,
                self.keep_input,
            )
        if shares and self.views:
            yield MakeViews()
        if shares and self.in_place:
            yield InPlace(self.keep_input)
        yield PlanMemory(
            self.target, self.reuse_memory, self.ram_limit, self.keep_input, self.overlap, squeezes
        )

    def for_model(self, function: Function) -> "Compile":
        """The same pipeline, with calibration data that is camera bytes made the model's inputs."""
        if self.calibration is None or not self._reads_camera:
            return self
        cameras = camera_inputs(function, self.aipp, self.input_source)
        return replace(self, calibration=model_samples(self.calibration, function, cameras))

    def _scheduling(self) -> Iterator[Pass]:
        if self.balance_factor != Options.balance_factor and self.opt != "balance":
            warn(f"balance_factor has no effect with opt '{self.opt}'; use opt 'balance'")
        if load_target(self.target).npu is None:
            for name in ("balance_factor", "cores", "cpu_fallback"):
                if getattr(self, name) != getattr(Options, name):
                    warn(f"{name} has no effect on a target without an NPU")
            if self.jobs != 1 and self.calibration is None:
                warn("jobs has no effect without calibration data or an NPU")
            return
        yield AssignEngines(self.target, self.cpu_fallback, self.small_channel)
        level = "O2" if self.opt == "size" else self.opt
        jobs = 1 if isinstance(self.jobs, Executor) else self.jobs
        yield Schedule(
            level, self.balance_factor, self.cores, jobs, self.cpu_fallback, self.ram_limit
        )

    @property
    def _is_float(self) -> bool:
        return self.precision in ("fp32", "fp16")

    @property
    def _reads_camera(self) -> bool:
        return self.aipp is not None or self.input_source not in (None, "ddr")

    @property
    def _first_layer(self) -> FuseFirstLayer:
        enable = self.enable_first_layer_quantization
        return FuseFirstLayer(self.target, enable, self.small_channel, self.integer_io)

    def _camera_input(self, quantization: Iterator[Pass]) -> Iterator[Pass]:
        """The inputs change only after the passes that run calibration data through them."""
        if not self._reads_camera:
            if self.enable_first_layer_quantization:
                warn("enable_first_layer_quantization has no effect without aipp or input_source")
            yield from quantization
            return
        has_ranges = self.calibration is not None or self.calibration_table is not None
        fuses = self.precision in (None, "int8") and not self._first_layer.missing_conditions()
        stages = list(quantization)
        if has_ranges and fuses:  # as late as can be, so that a table of the plain model fits
            first = next(i for i, s in enumerate(stages) if isinstance(s, Calibrate | InsertQuant))
            options = (self.layer_precision, self.calibration is None)
            stages.insert(first, FoldNormalization(self.aipp, self.input_source, *options))
        yield from stages
        yield InsertAipp(self.aipp, self.input_source, self.target, own_scales=not has_ranges)

    def _pruning(self) -> Iterator[Pass]:
        if self.sparsity != "prune":
            if self.dense_share != Options.dense_share:
                warn("dense_share has no effect without sparsity 'prune'")
            return
        if self.calibration is None:
            raise CompileError("sparsity 'prune' needs samples; give calibration data")
        views = {"quick": 1, "normal": 4, "high": 8}[self.effort]
        yield PermuteChannels(self.calibration, self.dense_share)
        yield Prune2of4(self.calibration, self.dense_share, views)

    def _storage(self) -> Iterator[Pass]:
        if self.weight_bits is not None:
            if self.sparsity != "off":
                raise CompileError("sparsity conflicts with weight_bits; drop one of them")
            if self.precision in ("int8", "int16"):
                raise CompileError(
                    f"weight_bits conflicts with precision {self.precision}; use fp32 or fp16"
                )
            yield CompressWeights(self.weight_bits, self.weight_coding, self.compress_layers)
        elif (self.weight_coding, self.compress_layers) != ("linear", "all"):
            warn("weight_coding and compress_layers have no effect without weight_bits")
        if self.io_type is not None:
            yield SetIoType(self.io_type)
        if self.precision == "fp16":
            yield ToFp16(self.keep_fp32)
        elif self.precision is None and load_target(self.target).float_type != "fp32":
            yield UseFloatType(self.target, self.keep_fp32)
        elif self.keep_fp32:
            warn("keep_fp32 has no effect unless the model is fp16")
        if self.sparsity != "off":
            yield PackSparse()

    def _quantization(self) -> Iterator[Pass]:
        has_ranges = self.calibration is not None or self.calibration_table is not None
        if self.layer_precision and not has_ranges:
            raise CompileError("layer_precision needs ranges; give calibration data or a table")
        if self._is_float and not self.layer_precision:
            if self.integer_io:
                raise CompileError(
                    f"integer_io conflicts with precision {self.precision}; drop one"
                )
            if has_ranges and self.sparsity != "prune":
                warn(f"calibration has no effect with precision {self.precision}")
            return
        if has_ranges or self.integer_io:
            precision = "fp32" if self.precision in ("fp32", "fp16") else self.precision or "int8"
            yield from Quantize(
                self.calibration,
                self.calibration_table,
                precision,
                self.layer_precision,
                self.integer_io,
                self.effort,
                self.estimator,
                self.layer_estimator,
                self.equalize,
                self.weight_rounding,
                self._reads_camera,
                self.jobs,
            ).stages()

    def _refuse_unsupported(self) -> None:
        if self.calibration is None or (self._is_float and not self.layer_precision):
            for name in ("estimator", "layer_estimator", "equalize", "weight_rounding"):
                if getattr(self, name) not in (None, False, "nearest"):
                    warn(f"{name} has no effect unless calibration data quantizes the model")
            if self.effort == "high":
                warn("effort has no effect unless calibration data quantizes the model")
        if self.opt not in ("O0", "O2", "size") and not load_target(self.target).npu:
            warn(f"opt '{self.opt}' is the same as O2 on this target")
