"""The parts of the `compile` pipeline, each as the passes that some options call for.

A pass that most compiles go without is imported where it is chosen, to keep the start short.
"""

from collections.abc import Iterator
from concurrent.futures import Executor
from typing import TYPE_CHECKING

from npu_mlir.ir.passes import Pass
from npu_mlir.passes.memory.fuse_in_cache import FuseInCache
from npu_mlir.passes.memory.in_place import InPlace
from npu_mlir.passes.memory.make_views import MakeViews
from npu_mlir.passes.memory.order_ops import OrderOps
from npu_mlir.passes.memory.plan_memory import PlanMemory
from npu_mlir.passes.pipeline.options import Options

if TYPE_CHECKING:
    from npu_mlir.passes.camera.fuse_first_layer import FuseFirstLayer


def with_record(o: Options, simplify: Pass) -> list[Pass]:
    """A record describes the source's own layers, so nothing may rescale them first."""
    if o.record is None:
        return [simplify]
    from npu_mlir.passes.quantize.apply_record import RecordInputs, RecordWeights

    return [RecordInputs(o.record), simplify, RecordWeights(o.record)]


def pruning(o: Options) -> Iterator[Pass]:
    if o.sparsity == "prune":
        from npu_mlir.passes.quantize.reconstruction import TRAINING
        from npu_mlir.passes.sparsity.permute_channels import PermuteChannels
        from npu_mlir.passes.sparsity.prune_2of4 import Prune2of4

        views = {"quick": 1, "normal": 4, "high": 16}[o.effort]
        # Where sparsity saves time too, the layers that are spared may not do most of the work.
        work = 0.5 if "sparsity" in o.machine.features else 1.0
        yield PermuteChannels(o.calibration, o.dense_share, work)
        yield Prune2of4(o.calibration, o.dense_share, views, TRAINING * (o.effort == "high"), work)


def quantization(o: Options) -> list[Pass]:
    if o.stays_float or not (o.has_ranges or o.integer_io):
        return []
    from npu_mlir.passes.quantize.recipe import Quantize

    known = o.machine.vector_precisions
    recipe = Quantize(
        o.calibration,
        o.calibration_table,
        "fp32" if o.precision in ("fp32", "fp16") else o.precision or "int8",
        o.layer_precision,
        o.integer_io,
        o.effort,
        o.estimator,
        o.layer_estimator,
        o.equalize,
        o.weight_rounding,
        o.reads_camera,
        o.jobs,
        wide="int16" in known or "int8" not in known,
        float_ends=o.cpu_fallback or "fp32" in known,
        tokens=o.machine.npu is None,
        weight_bits=4 if o.has_int4_weights else 8,
        weight_limit=o.weight_limit,
        weight_scales=o.weight_scales,
        wide_share=o.wide_share,
        compress_layers=o.compress_layers,
        io_type=o.io_type,
        reconstruct=o.sparsity != "prune",  # beside its error, that of rounding is nothing
    )
    return list(recipe.stages())


def with_camera_inputs(o: Options, stages: list[Pass]) -> list[Pass]:
    """The inputs change only after the passes that run calibration data through them."""
    if not o.reads_camera:
        return stages
    from npu_mlir.passes.camera.fold_normalization import FoldNormalization
    from npu_mlir.passes.camera.insert_aipp import InsertAipp
    from npu_mlir.passes.quantize.calibrate import Calibrate
    from npu_mlir.passes.quantize.insert_quant import InsertQuant

    fuses = o.precision in (None, "int8") and not first_layer(o).missing_conditions(o.machine)
    if o.has_ranges and fuses:  # as late as can be, so that a table of the plain model fits
        first = next(i for i, s in enumerate(stages) if isinstance(s, Calibrate | InsertQuant))
        fold = FoldNormalization(o.aipp, o.input_source, o.layer_precision, o.calibration is None)
        stages = [*stages[:first], fold, *stages[first:]]
    return [*stages, InsertAipp(o.aipp, o.input_source, own_scales=not o.has_ranges)]


def first_layer(o: Options) -> "FuseFirstLayer":
    from npu_mlir.passes.camera.fuse_first_layer import FuseFirstLayer

    enable = o.enable_first_layer_quantization
    return FuseFirstLayer(None, enable, o.small_channel, o.integer_io)


def arithmetic(o: Options) -> Iterator[Pass]:
    """What the target and the precision ask of the lowered ops."""
    if o.machine.rounding == "float32":
        from npu_mlir.passes.lower.round_by_floats import RoundByFloats

        yield RoundByFloats()
    if o.reads_camera:
        yield first_layer(o)
    if o.integer_io or o.precision in ("int8", "int16"):
        from npu_mlir.passes.quantize.check_precision import CheckPrecision

        yield CheckPrecision(o.integer_io, o.layer_precision)


def dead_channels(o: Options) -> Iterator[Pass]:
    if o.opt != "O0" and not o.stays_float:
        from npu_mlir.passes.lower.dead_channels import DropDeadChannels

        yield DropDeadChannels(keep_sparse=_packs_sparse(o), keep_int4=_packs_int4(o))


def _packs_int4(o: Options) -> bool:
    is_asked = o.weight_bits == 4 and o.precision not in ("fp32", "fp16")
    return is_asked or o.weight_limit is not None


def _packs_sparse(o: Options) -> bool:
    return o.sparsity != "off" or o.weight_limit is not None


def storage(o: Options) -> Iterator[Pass]:
    if _packs_int4(o):
        from npu_mlir.passes.lower.pack_int4 import PackInt4

        yield PackInt4(required=o.has_int4_weights)  # without ranges, for a file that has them
    if o.weight_bits is not None and not o.has_int4_weights:
        from npu_mlir.passes.lower.compress_weights import CompressWeights

        yield CompressWeights(o.weight_bits, o.weight_coding, o.compress_layers)
    if o.io_type is not None:
        from npu_mlir.passes.lower.set_io_type import SetIoType

        yield SetIoType(o.io_type)
    if o.precision == "fp16":
        from npu_mlir.passes.lower.to_fp16 import ToFp16

        yield ToFp16(o.keep_fp32)
    elif o.precision is None and o.machine.float_type != "fp32":
        from npu_mlir.passes.lower.use_float_type import UseFloatType

        yield UseFloatType(None, o.keep_fp32)
    if _packs_sparse(o):
        from npu_mlir.passes.sparsity.pack_sparse import PackSparse

        yield PackSparse(required=o.sparsity != "off")


def memory(o: Options) -> Iterator[Pass]:
    """An NPU moves tiles of whole tensors, so only a CPU gets views and rolling rows.

    A back end lays its buffers out anew, so it starts from one for each tensor.
    """
    saves = o.reuse_memory and o.opt != "O0"
    shares = saves and not o.machine.npu
    if saves and o.order_ops:
        yield OrderOps()
    if o.streams:
        from npu_mlir.passes.memory.stream_rows import StreamRows

        yield StreamRows(o.stream_inputs)
    if o.machine.backend:
        yield PlanMemory(reuse=False)
        return
    if o.opt not in ("O0", "O1") and o.machine.npu:
        from npu_mlir.passes.schedule.split_batch import SplitBatch

        yield SplitBatch()
    rolls = shares and o.saves_ram and (o.roll_rows or o.overlap)
    if rolls or o.streams:
        from npu_mlir.passes.memory.roll_rows import RollRows

        limit = None if o.opt == "size" else o.ram_limit
        longest = RollRows.longest if o.roll_rows else 1
        switches = o.overlap, o.views, o.in_place, o.keep_input
        yield RollRows(None, limit, longest, *switches, streams_only=not rolls)
    elif shares and not o.saves_ram and o.opt != "O1" and o.machine.is_vector:
        yield FuseInCache()
    if shares and o.views:
        yield MakeViews()
    if shares and o.in_place:
        yield InPlace(o.keep_input)
    yield _planning(o)


def _planning(o: Options) -> PlanMemory:
    return PlanMemory(None, o.reuse_memory, o.ram_limit, o.keep_input, o.overlap, o.saves_ram)


def scheduling(o: Options) -> Iterator[Pass]:
    if o.machine.npu is not None and not o.machine.backend:
        from npu_mlir.passes.schedule.assign_engines import AssignEngines
        from npu_mlir.passes.schedule.fuse_tile_loops import FuseTileLoops
        from npu_mlir.passes.schedule.prefetch_weights import PrefetchWeights
        from npu_mlir.passes.schedule.schedule import Schedule

        level = "O2" if o.opt == "size" else o.opt
        jobs = 1 if isinstance(o.jobs, Executor) else o.jobs
        yield AssignEngines(None, o.cpu_fallback, o.small_channel)
        yield Schedule(level, o.balance_factor, o.cores, jobs, o.cpu_fallback, o.ram_limit)
        if level not in ("O0", "O1"):
            ram = {"ram_limit": o.ram_limit, "keep_input": o.keep_input, "reuse": o.reuse_memory}
            yield FuseTileLoops(level, o.balance_factor, o.cores, **ram)  # type: ignore[arg-type]
            yield _planning(o)
            yield PrefetchWeights(o.ram_limit)
